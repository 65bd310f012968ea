"""Reads a small request and writes a whole reply straight from uvicorn's objects.

ASGI's messages, and a second write for the body, would make a get about a quarter slower.
"""

from uvicorn._types import ASGI3Application
from uvicorn.protocols.http.httptools_impl import RequestResponseCycle

from cuecard.server.uvicorn import BoundedProtocol
from cuecard.web.channel import SHORTCUT

_HEAD = (
    b"HTTP/1.1 200 OK\r\n%bcontent-type: application/json\r\ncontent-length: %d\r\nx-request-id: %b\r\n\r\n"
)


class ShortcutProtocol(BoundedProtocol):
    def _start_asgi_task(self, cycle: RequestResponseCycle, app: ASGI3Application) -> None:
        cycle.scope[SHORTCUT] = _Shortcut(cycle)  # type: ignore[literal-required]
        super()._start_asgi_task(cycle, app)


class _Shortcut:
    """Does what the cycle's `receive` and `send` do in the usual case, and declines any other."""

    __slots__ = ("_cycle",)

    def __init__(self, cycle: RequestResponseCycle) -> None:
        self._cycle = cycle

    def whole_body(self) -> bytes | None:
        cycle = self._cycle
        # Reading pauses for a long body or a pipelined request, so a body that passes here is within limits.
        if cycle.more_body or cycle.flow.read_paused or cycle.waiting_for_100_continue or cycle.disconnected:
            return None
        body = bytes(cycle.body)
        cycle.body.clear()
        cycle.message_event.clear()
        return body

    def send_json(self, request_id: str, body: bytes) -> bool:
        cycle = self._cycle
        if cycle.flow.write_paused or cycle.disconnected or not cycle.keep_alive:
            return False
        usual = b"".join(map(b"%b: %b\r\n".__mod__, cycle.default_headers))
        cycle.transport.writelines((_HEAD % (usual, len(body), request_id.encode()), body))
        cycle.response_started = cycle.response_complete = True
        cycle.on_response()
        return True
