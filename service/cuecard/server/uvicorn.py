"""Extends uvicorn with limits on each connection, and with a shutdown that fails no request."""

import asyncio
import select
import socket
from collections.abc import Sized
from http import HTTPStatus
from time import monotonic

import uvicorn
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from cuecard import limits
from cuecard.web.problems import problem

HEADER_BYTES = 64 * limits.KIB
HEADER_SECONDS = 30
REPLY_SECONDS = 120
# Longer than proxies keep an idle connection, so that they never write to a closed one. Google Cloud's load
# balancer keeps one for 600 seconds.
IDLE_SECONDS = 620
DRAIN_SECONDS = 1.0


class DrainingServer(uvicorn.Server):
    """Closes the port first, then gives open connections time for a last request.

    A proxy retries a refused connection on another replica, but never a POST whose connection closed under
    it. Uvicorn's own lame-duck period keeps the port open, which only moves that race to its end.
    """

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Closing the port resets any connection that is waiting to be accepted.
        deadline = monotonic() + DRAIN_SECONDS
        while sockets and select.select(sockets, [], [], 0)[0] and monotonic() < deadline:
            await asyncio.sleep(0)
        for server in self.servers:
            server.close()
        await asyncio.sleep(0.05)  # the last to be accepted join the connections that uvicorn shuts down
        await super().shutdown(sockets)


class DrainingProtocol(HttpToolsProtocol):
    def shutdown(self) -> None:
        self.retire(within=DRAIN_SECONDS)  # the next reply says `Connection: close`
        self.loop.call_later(DRAIN_SECONDS, super().shutdown)


class _PipelineFlow(FlowControl):
    """Reads no more while pipelined requests wait. Uvicorn reads on after each reply, without limit."""

    def __init__(self, transport: asyncio.Transport, waiting: Sized) -> None:
        super().__init__(transport)
        self._waiting = waiting

    def resume_reading(self) -> None:
        if self.read_paused and not self._waiting:
            super().resume_reading()


class BoundedProtocol(DrainingProtocol):
    """Limits the size of headers and the time that a peer may take. Uvicorn itself limits neither."""

    _header_bytes = 0  # received since the last whole head or piece of body, so trailers count too
    _sending: asyncio.TimerHandle | None = None
    _reading: asyncio.TimerHandle | None = None
    _idling: asyncio.TimerHandle | None = None
    _replied_at = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _PipelineFlow(transport, self.pipeline)
        self._sending = self.loop.call_later(HEADER_SECONDS, self._too_slow)
        self._idling = self.loop.call_later(IDLE_SECONDS, self._close_if_idle)

    def connection_lost(self, exc: Exception | None) -> None:
        for timer in filter(None, (self._sending, self._reading, self._idling)):
            timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            room = HEADER_BYTES - self._header_bytes
            piece, data = data[:room], data[room:]
            self._header_bytes += len(piece)
            super().data_received(piece)
            if self._header_bytes == HEADER_BYTES:
                self._refuse(431, f"The URL and headers are over the limit of {limits.size(HEADER_BYTES)}")
        # Any byte after a reply starts the clock, even one of a body that has already been refused.
        if self._sending is None and (self.cycle is None or self.cycle.response_complete):
            self._sending = self.loop.call_later(HEADER_SECONDS, self._too_slow)

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        if self._sending is not None:
            self._sending.cancel()
            self._sending = None
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        if self.pipeline:
            super().on_response_complete()
        elif not self.transport.is_closing():
            # Uvicorn would set a new idle timer after each reply, which is a thirtieth of a request.
            self._replied_at = monotonic()
            self.flow.resume_reading()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._reading = self.loop.call_later(REPLY_SECONDS, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._reading is not None:
            self._reading.cancel()

    def _close_if_idle(self) -> None:
        idle = self._sending is None and self.cycle.response_complete
        left = self._replied_at + IDLE_SECONDS - monotonic() if idle else IDLE_SECONDS
        if left > 0:
            self._idling = self.loop.call_later(left, self._close_if_idle)
        else:
            self.transport.close()

    def _too_slow(self) -> None:
        if self._header_bytes:
            self._refuse(408, f"The headers took over the limit of {HEADER_SECONDS} seconds to arrive")
        self.transport.close()

    def _refuse(self, status: int, message: str) -> None:
        if not self.transport.is_closing():
            reply = problem(status, message)
            lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}".encode(), b"connection: close"]
            self.transport.write(b"\r\n".join([*lines, *map(b": ".join, reply.raw_headers), b"", reply.body]))
            self.transport.close()
