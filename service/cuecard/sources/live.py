"""A worker's cache of what each source says of each person."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from threading import BoundedSemaphore, Lock
from time import monotonic
from typing import Any
from weakref import WeakValueDictionary

from anyio import from_thread

from cuecard import limits
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import UserRecord
from cuecard.errors import Throttled
from cuecard.logs import log
from cuecard.prompts.context import LiveValues
from cuecard.sources.connector import Connector, load_connectors
from cuecard.sources.definitions import no_source
from cuecard.sources.failures import FailureLog
from cuecard.sources.parameters import MissingParameter, SourceFailed
from cuecard.sources.trial import SourceTrial, try_source
from cuecard.storage.cache import Cache, Recent
from cuecard.storage.database import Database
from cuecard.storage.revisions import Invalidation
from cuecard.storage.watcher import Watcher
from cuecard.tokens.issuing import Issuer
from cuecard.web.fetch import Fetcher

CACHED_BYTES = 64 * limits.MIB
CACHED_TENANTS = 20_000
# A failure is remembered this long, so that a source that is down is not asked on every request.
FAILURE_SECONDS = 5
# Pages share their threads with writes, so only a few may wait for a source at once.
WAITING_THREADS = 8

# The tenant, the source as it is now defined, the person, and all else that the source is told of them.
_Key = tuple[str, Connector, str, str, tuple[str | None, ...]]


@dataclass(frozen=True, slots=True)
class _Reply:
    data: Any
    reason: str | None  # why there is no data, in words for the person
    expires: float
    footprint: int = 1_000


class LiveData:
    """Fetches and caches sources' replies. Call it from the event loop, unless a method says otherwise."""

    def __init__(self, database: Database, watcher: Watcher, issuer: Issuer, fetcher: Fetcher) -> None:
        self._database, self._issuer, self._fetcher = database, issuer, fetcher
        self.failures = FailureLog(database)
        self._connectors = Cache(self._load, CACHED_TENANTS)
        self._replies: Recent[_Key, _Reply] = Recent(CACHED_BYTES, lambda reply: reply.footprint)
        self._fetching: dict[_Key, asyncio.Task[_Reply]] = {}
        self._in_use: WeakValueDictionary[tuple[str, object], Connector] = WeakValueDictionary()
        self._loading = Lock()
        self._threads = BoundedSemaphore(WAITING_THREADS)
        watcher.listeners.append(self._forget)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self.failures.running():
            try:
                yield
            finally:
                for task in self._fetching.values():
                    task.cancel()

    async def trial(self, caller: Caller, name: str) -> SourceTrial:
        """Try a source as the caller. An admin cannot try it as someone else, whose data it is."""
        caller.require(Permission.MANAGE_SETTINGS)
        connectors = await self._connectors.get(caller.tenant.slug)
        if name not in connectors:
            raise no_source(name, connectors)
        return await try_source(connectors[name], caller.account)

    def trial_in_thread(self, caller: Caller, name: str) -> SourceTrial:
        """`trial`, for a page's thread."""
        with self.thread_slot() as may_wait:
            if not may_wait:
                raise Throttled("Too many pages are waiting for a source. Try again in a moment", 5)
            return from_thread.run(self.trial, caller, name)

    async def values(
        self, tenant: str, user: UserRecord, names: Sequence[str], patience: float | None = None
    ) -> LiveValues:
        """Return what these sources say of the person, fetching together those that are not cached.

        A fetch that outlasts `patience` seconds counts as failed here, but goes on for the next caller.
        """
        connectors = self._connectors.peek(tenant) or await self._connectors.get(tenant)
        data: dict[str, Any] = {}
        reasons: dict[str, str] = {}
        pending: dict[str, asyncio.Task[_Reply]] = {}
        for name in names:
            if (connector := connectors.get(name)) is None:
                reasons[name] = f"There is no source {name}. An admin can add it."
                continue
            attributes = tuple(map(user.attributes.get, connector.source.parameters))
            key = (tenant, connector, user.id, user.email, attributes)
            if (reply := self._replies.peek(key)) is None or reply.expires <= monotonic():
                pending[name] = self._fetching.get(key) or self._start(key, user)
            elif reply.reason is None:
                data[name] = reply.data
            else:
                reasons[name] = reply.reason
        if pending:
            await asyncio.wait(pending.values(), timeout=patience)
            for name, task in pending.items():
                if not task.done():
                    reasons[name] = f"The source {name} has not answered yet. Try again in a moment."
                elif (reply := task.result()).reason is None:
                    data[name] = reply.data
                else:
                    reasons[name] = reply.reason
        return LiveValues(data, reasons)

    def values_in_thread(self, tenant: str, user: UserRecord, names: Sequence[str]) -> LiveValues:
        """`values`, for a page's thread. If too many are waiting already, it gives only what is cached."""
        with self.thread_slot() as may_wait:
            return from_thread.run(self.values, tenant, user, names, None if may_wait else 0)

    @contextmanager
    def thread_slot(self) -> Iterator[bool]:
        """Yield whether this thread may wait for a source."""
        granted = self._threads.acquire(blocking=False)
        try:
            yield granted
        finally:
            if granted:
                self._threads.release()

    def _start(self, key: _Key, user: UserRecord) -> asyncio.Task[_Reply]:
        task = self._fetching[key] = asyncio.create_task(self._fetch(key, user))
        task.add_done_callback(lambda _: self._fetching.pop(key))
        return task

    async def _fetch(self, key: _Key, user: UserRecord) -> _Reply:
        tenant, connector = key[:2]
        name, seconds = connector.source.name, connector.source.cache_seconds
        try:
            data, size = await connector.fetch(user)
            reason = f"The source {name} has nothing for you." if data is None else None
            # Parsed JSON takes about ten times the memory of its text.
            reply = _Reply(data, reason, monotonic() + seconds, 1_000 + 10 * size)
        except Exception as error:
            if not isinstance(error, SourceFailed):
                log.error("source failed", tenant=tenant, source=name, exc_info=error)
            cause = str(error) if isinstance(error, SourceFailed) else "The server's log has the cause"
            self.failures.note(tenant, name, cause)
            reply = _Reply(None, _reason(name, error), monotonic() + min(seconds, FAILURE_SECONDS))
        if seconds:
            self._replies.put(key, reply)
            asyncio.get_running_loop().call_later(seconds, self._expire, key, reply.expires)
        return reply

    def _expire(self, key: _Key, expires: float) -> None:
        """Free a reply when its time is up, so that nobody's data stays in memory unused."""
        if (reply := self._replies.peek(key)) and reply.expires == expires:
            self._replies.drop(key)

    def _load(self, tenant: str) -> dict[str, Connector]:
        """Read a tenant's sources. One that has not changed keeps its replies, fetches and queue."""
        with self._database.read() as tx:
            loaded = load_connectors(tx, tenant, self._issuer, self._fetcher)
        with self._loading:
            return {
                name: self._in_use.setdefault((tenant, each.identity), each) for name, each in loaded.items()
            }

    def _forget(self, change: Invalidation) -> None:
        if change.everything:
            self._connectors.drop(change.tenant)


def _reason(name: str, error: Exception) -> str:
    if isinstance(error, MissingParameter):
        return f"The source {name} needs the attribute {error.name!r}, which your record lacks. Ask an admin."
    return f"The source {name} is not available. Try again shortly; an admin can see why it failed."
