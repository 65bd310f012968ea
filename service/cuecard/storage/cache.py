"""A bounded cache of what a worker has read from the database."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

# Loads have threads of their own, so that slow writes in REST and the console cannot hold up a sign-in.
# With more threads than pooled connections, each load would open and close a connection.
_loaders = ThreadPoolExecutor(4, "loader")


class Memo(dict[K, V]):
    """Values that are quick to work out again. Reading costs only a dict's `get`, as it keeps no order."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity

    def keep(self, key: K, value: V) -> V:
        """Add a value, first forgetting all the others if there is no room."""
        if len(self) >= self._capacity:
            self.clear()
        self[key] = value
        return value


class Recent(Generic[K, V]):
    """Keeps the most recently used values, up to a total weight. For one thread only."""

    def __init__(self, capacity: int, weigh: Callable[[V], int] = lambda _: 1) -> None:
        self._capacity, self._weigh = capacity, weigh
        self._values: OrderedDict[K, V] = OrderedDict()
        self._weight = 0

    def peek(self, key: K) -> V | None:
        value = self._values.get(key)
        if value is not None:
            self._values.move_to_end(key)
        return value

    def put(self, key: K, value: V) -> V:
        self.drop(key)
        self._values[key] = value
        self._weight += self._weigh(value)
        while self._weight > self._capacity and len(self._values) > 1:
            self._weight -= self._weigh(self._values.popitem(last=False)[1])
        return value

    def drop(self, key: K) -> None:
        if key in self._values:
            self._weight -= self._weigh(self._values.pop(key))

    def drop_where(self, is_stale: Callable[[K], bool]) -> None:
        for key in list(filter(is_stale, self._values)):
            self.drop(key)


class Cache(Generic[K, V]):
    """Loads a missing value in a thread, once however many callers ask for it.

    A value of None is not kept, nor is one whose key was dropped during its load. Use it from the event loop.
    On a hot path, `peek(key) or await get(key)` saves creating a coroutine.
    """

    def __init__(
        self, load: Callable[[K], V], capacity: int, weigh: Callable[[V], int] = lambda _: 1
    ) -> None:
        self._load = load
        self._recent: Recent[K, V] = Recent(capacity, weigh)
        self._loading: dict[K, list[asyncio.Future[V]]] = {}
        self.peek = self._recent.peek

    async def get(self, key: K, load: Callable[[K], V] | None = None) -> V:
        value = self.peek(key)
        if value is not None:
            return value
        loop = asyncio.get_running_loop()
        waiters = self._loading.setdefault(key, [])
        if not waiters:
            _loaders.submit(load or self._load, key).add_done_callback(
                lambda done: loop.is_closed() or loop.call_soon_threadsafe(self._loaded, key, waiters, done)
            )
        # A future for each caller, so that one giving up does not fail the others.
        waiters.append(loop.create_future())
        return await waiters[-1]

    def drop(self, key: K) -> None:
        self._recent.drop(key)
        self._loading.pop(key, None)

    def drop_where(self, is_stale: Callable[[K], bool]) -> None:
        self._recent.drop_where(is_stale)
        self._loading = {key: waiters for key, waiters in self._loading.items() if not is_stale(key)}

    def _loaded(self, key: K, waiters: list[asyncio.Future[V]], load: Future[V]) -> None:
        error = load.exception()
        if self._loading.get(key) is waiters:
            del self._loading[key]
            if error is None and load.result() is not None:
                self._recent.put(key, load.result())
        for waiter in waiters:
            if waiter.cancelled():
                continue
            if error is None:
                waiter.set_result(load.result())
            else:
                waiter.set_exception(error)
