"""One request's `receive` and `send`, as the edge hands them to the layers within."""

import asyncio
from collections.abc import Awaitable
from typing import Protocol

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Send

from cuecard import limits
from cuecard.errors import CuecardError, TooLarge
from cuecard.web.exchange import Exchange

BODY_SECONDS = 30
# The key under which a server may offer a `Shortcut` in the ASGI scope.
SHORTCUT = "cuecard.shortcut"


class TooSlow(CuecardError):
    status = 408


class Shortcut(Protocol):
    """A server's quicker way to read a small request and to send a whole reply. It may decline either."""

    def whole_body(self) -> bytes | None: ...

    def send_json(self, request_id: str, body: bytes) -> bool: ...


class Channel:
    """Reads the body within its limits, gives it again to whoever asks, and marks the reply with its id.

    Calling it is ASGI's `send`.
    """

    __slots__ = ("_exchange", "_receive", "_send", "_shortcut", "_unread")

    def __init__(self, exchange: Exchange, receive: Receive, send: Send, shortcut: Shortcut | None) -> None:
        self._exchange, self._receive, self._send = exchange, receive, send
        self._shortcut, self._unread = shortcut, True

    async def read_body(self) -> bytes:
        try:
            async with asyncio.timeout(BODY_SECONDS):
                return await self._read_body()
        except TimeoutError:
            raise TooSlow(
                f"The request body took over the limit of {BODY_SECONDS} seconds to arrive"
            ) from None

    async def receive(self) -> Message:
        if not self._unread:
            return await self._receive()
        self._unread = False
        return {"type": "http.request", "body": self._exchange.body}

    def __call__(self, message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.start":
            self._exchange.status = message["status"]
            message["headers"] = [*message.get("headers", ()), (b"x-request-id", self._exchange.id.encode())]
        return self._send(message)

    def send_json(self, body: bytes) -> bool:
        """Send a whole 200 reply if the server has a shortcut for that. Returns whether it was sent."""
        if self._shortcut is None or not self._shortcut.send_json(self._exchange.id, body):
            return False
        self._exchange.status = 200
        return True

    async def _read_body(self) -> bytes:
        declared = self._exchange.headers.get(b"content-length", b"")
        too_large = declared.isdigit() and int(declared) > limits.REQUEST_BYTES
        chunks, size = [], 0
        while not too_large:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunks.append(message.get("body", b""))
            size += len(chunks[-1])
            too_large = size > limits.REQUEST_BYTES
            if not too_large and not message.get("more_body"):
                return b"".join(chunks)
        raise TooLarge(f"The request body is over the limit of {limits.size(limits.REQUEST_BYTES)}")
