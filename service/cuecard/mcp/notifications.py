"""Tells connected clients when what they can see has changed, whichever process took the write."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from operator import ne

import mcp_types as types
import pydantic_core
from mcp.shared.subscriptions import (
    SUBSCRIPTION_ID_META_KEY,
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
    ToolsListChanged,
    event_matches,
    event_to_notification,
)
from starlette.types import Receive, Send

from cuecard import limits
from cuecard.errors import CuecardError, Throttled, TooLarge
from cuecard.library.serving.catalogue import resolve
from cuecard.library.serving.view import LibraryView
from cuecard.mcp.resources import DOCUMENTS
from cuecard.services import Services
from cuecard.storage.revisions import Invalidation, Topic
from cuecard.tokens.bearer import Authentication
from cuecard.web.exchange import Exchange

KEEP_ALIVE_SECONDS = 15
_KEEP_ALIVE_GROUPS = 15
STREAMS_PER_WORKER = 20_000
STREAMS_PER_CALLER = 100
MOST_WATCHED_DOCUMENTS = 100
# A stream keeps the request that opened it, for as long as it is open.
REQUEST_BYTES = 64 * limits.KIB
WOKEN_AT_ONCE = 50
# The official clients try twice to reconnect, so they outlast a restart of twice this long.
RETRY_SECONDS = 20

# Yields whether each event that the stream can carry is due: those of _LISTS, then one for each document.
Events = AsyncGenerator[list[bool], None]

_LISTS: tuple[ServerEvent, ...] = (PromptsListChanged(), ResourcesListChanged(), ToolsListChanged())
_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
]


@dataclass(frozen=True, slots=True)
class Subscription:
    """A `subscriptions/listen` request, cut down to what this server will announce."""

    id: types.RequestId | None
    wanted: types.SubscriptionFilter

    @classmethod
    def of(cls, id: types.RequestId | None, asked: types.SubscriptionFilter) -> "Subscription":
        documents = [
            uri for uri in dict.fromkeys(asked.resource_subscriptions or ()) if uri.startswith(DOCUMENTS)
        ]
        served = types.SubscriptionFilter(
            tools_list_changed=asked.tools_list_changed,
            prompts_list_changed=asked.prompts_list_changed,
            resources_list_changed=asked.resources_list_changed,
            resource_subscriptions=documents[:MOST_WATCHED_DOCUMENTS] or None,
        )
        return cls(id, served)

    @property
    def meta(self) -> dict[str, types.RequestId | None]:
        return {SUBSCRIPTION_ID_META_KEY: self.id}


async def serve_get(events: Events, receive: Receive, send: Send) -> None:
    """Serve the GET stream of the 2025 revisions, which the SDK lacks when it is stateless.

    It opens by announcing every list, since a client that is reconnecting may have missed a change.
    """
    frames = _plain_frames()
    first = b": listening\nretry: %d\n\n" % (RETRY_SECONDS * 1000) + b"".join(frames)
    await _serve(events, first, lambda due: b"".join(compress(frames, due)), b"", receive, send)


@cache
def _plain_frames() -> list[bytes]:
    methods = (event_to_notification(event, {}).method for event in _LISTS)
    return [_message(pydantic_core.to_json({"jsonrpc": "2.0", "method": method})) for method in methods]


async def serve_listen(
    events: Events, subscription: Subscription, result: bytes, receive: Receive, send: Send
) -> None:
    """Serve `subscriptions/listen`, ending with the JSON-RPC reply in `result`.

    It announces every list just before it ends, since a client may never listen again. That client then
    at least fetches the lists once more, and so learns if it has been signed out.
    """
    wanted, meta = subscription.wanted, subscription.meta
    uris = wanted.resource_subscriptions or ()
    agreed = types.SubscriptionsAcknowledgedNotificationParams(notifications=wanted, _meta=meta)
    first = _notification(types.SubscriptionsAcknowledgedNotification(params=agreed))
    lists = [
        _notification(event_to_notification(event, meta))
        if event_matches(wanted, frozenset(), event)
        else b""
        for event in _LISTS
    ]

    def announce(due: list[bool]) -> bytes:
        frames = list(compress(lists, due))
        # A document's frame is not kept, since each would repeat the request's id, which can be long.
        for uri in compress(uris, due[len(_LISTS) :]):
            frames.append(_notification(event_to_notification(ResourceUpdated(uri), meta)))
        return b"".join(frames)

    await _serve(events, first, announce, b"".join(lists) + _message(result), receive, send)


async def _serve(
    events: Events,
    first: bytes,
    announce: Callable[[list[bool]], bytes],
    last: bytes,
    receive: Receive,
    send: Send,
) -> None:
    async def forward() -> None:
        async with aclosing(events):
            await anext(events, None)
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            await send({"type": "http.response.body", "body": first, "more_body": True})
            async for due in events:
                body = announce(due) or b": still here\n\n"
                await send({"type": "http.response.body", "body": body, "more_body": True})
        await send({"type": "http.response.body", "body": last})

    async def disconnected() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    tasks = [asyncio.create_task(forward()), asyncio.create_task(disconnected())]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()


def _notification(notification: types.ServerNotification) -> bytes:
    fields = notification.model_dump(mode="json", by_alias=True, exclude_none=True)
    return _message(pydantic_core.to_json({"jsonrpc": "2.0", **fields}))


def _message(data: bytes) -> bytes:
    return b"event: message\ndata: %b\n\n" % data


@dataclass(slots=True, eq=False)
class _Stream:
    user_id: str | None
    wakeup: asyncio.Event = field(default_factory=asyncio.Event)
    view: LibraryView | None = None  # what it last saw; none while it is looking again
    alarm: asyncio.TimerHandle | None = None  # for checking its token again; none while that is due

    def check_token(self) -> None:
        self.cancel_alarm()
        self.wakeup.set()

    def cancel_alarm(self) -> None:
        if self.alarm:
            self.alarm.cancel()
            self.alarm = None


class Notifier:
    """The open streams of one worker."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._streams: dict[str, set[_Stream]] = defaultdict(set)
        self._waking: set[asyncio.Task[None]] = set()
        self._open: Counter[str] = Counter()
        self._count = 0
        self._closing = False
        services.watcher.listeners.append(self._wake)

    @property
    def open_streams(self) -> int:
        return self._count

    def close(self) -> None:
        """End every stream, so that shutdown need not wait for clients. They reconnect elsewhere."""
        self._closing = True
        for streams in self._streams.values():
            for stream in streams:
                stream.wakeup.set()

    async def events(
        self, exchange: Exchange, authentication: Authentication, uris: Sequence[str] = ()
    ) -> Events:
        """Yield which of the caller's lists, and of the documents at `uris`, have changed, as they do.

        It also yields once it is listening, and at each keep-alive. It ends when the caller's sign-in ends
        or is revoked, and outlasts the short-lived access token that opened it.
        """
        documents = [uri.removeprefix(DOCUMENTS) for uri in uris]
        seen: list[object] = []
        with self._opened(exchange, authentication) as stream, suppress(CuecardError):
            while not self._closing:
                stream.wakeup.clear()
                stream.view = None
                if stream.alarm is None:
                    authentication = await self._check_token(stream, exchange, authentication)
                stream.view = await self._services.view_of(authentication)
                before, seen = seen, _state(stream.view, documents)
                yield list(map(ne, before, seen))
                await stream.wakeup.wait()

    async def _check_token(self, stream: _Stream, exchange: Exchange, old: Authentication) -> Authentication:
        """Authenticate the stream again, and arrange the next check."""
        new = await self._services.bearer.identify(exchange, old.endpoint, streaming=True)
        # If it was woken meanwhile, that may have been for a change that this check has missed.
        if not stream.wakeup.is_set():
            seconds = min(_until_keep_alive(), new.expires - time.time())
            stream.alarm = asyncio.get_running_loop().call_later(seconds, stream.check_token)
        return new

    @contextmanager
    def _opened(self, exchange: Exchange, authentication: Authentication) -> Iterator[_Stream]:
        who = exchange.user_id or exchange.address
        tenant = exchange.tenant or authentication.endpoint.tenant or ""
        if len(exchange.body) > REQUEST_BYTES:
            raise TooLarge(f"The request to open a stream is over the limit of {limits.size(REQUEST_BYTES)}")
        if self._open[who] >= STREAMS_PER_CALLER:
            raise Throttled(f"Over the limit of {STREAMS_PER_CALLER} open streams for one caller", 30)
        if self._count >= STREAMS_PER_WORKER:
            raise Throttled(f"Over the limit of {STREAMS_PER_WORKER:,} open streams for one worker", 30)
        stream = _Stream(exchange.user_id)
        self._streams[tenant].add(stream)
        self._open[who] += 1
        self._count += 1
        try:
            yield stream
        finally:
            stream.cancel_alarm()
            self._streams[tenant].remove(stream)
            self._open[who] -= 1
            self._count -= 1
            if not self._streams[tenant]:
                del self._streams[tenant]
            if not self._open[who]:
                del self._open[who]

    def _wake(self, change: Invalidation) -> None:
        if change.tenant in self._streams:
            task = asyncio.create_task(self._wake_affected(change))
            self._waking.add(task)  # the event loop keeps only a weak reference
            task.add_done_callback(self._waking.discard)

    async def _wake_affected(self, change: Invalidation) -> None:
        """Wake the streams that a change bears on, a few at a time so that requests are answered between."""
        people, items = change.keys(Topic.USER), change.keys(Topic.PROMPT)
        for count, stream in enumerate(list(self._streams.get(change.tenant, ())), 1):
            if change.everything or stream.user_id in people:
                stream.check_token()
            elif items and await self._outdated(stream.view):
                stream.wakeup.set()
            if count % WOKEN_AT_ONCE == 0:
                await asyncio.sleep(0)

    async def _outdated(self, view: LibraryView | None) -> bool:
        """Whether any of a reader's audiences has changed. In doubt, the stream must look for itself."""
        try:
            libraries = self._services.libraries
            return view is None or view.layers != (await libraries.view(view.tenant, view.user)).layers
        except Exception:
            return True


def _until_keep_alive() -> float:
    """Return the seconds to the next keep-alive, rounded down so that streams wake together in groups."""
    return KEEP_ALIVE_SECONDS - time.monotonic() % (KEEP_ALIVE_SECONDS / _KEEP_ALIVE_GROUPS)


def _state(view: LibraryView, documents: list[str]) -> list[object]:
    """Return, for each event that a stream can carry, a value that changes when the event is due."""
    index = view.index
    prompts = index.prompts.digest
    state: list[object] = [prompts, index.resources.digest, prompts]  # The tools list the prompts and skills.
    for name in documents:
        entry = resolve(view.layers, name)
        state.append(entry and (entry.prompt_id, entry.version))
    return state
