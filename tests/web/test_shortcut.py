"""The shortcut through uvicorn must be indistinguishable from ASGI's own messages."""

import json
import re
import socket
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from cuecard import limits
from cuecard.app import Cuecard
from cuecard.prompts import prompt
from cuecard.server import shortcut
from cuecard.server.uvicorn import BoundedProtocol
from cuecard.settings import Settings
from tests.limits.capped import until_closed
from tests.support.threaded import in_thread

CLOSE = "Connection: close"


@prompt(public=True)
def repeat(text: str, times: int = 1) -> str:
    """Repeats a text."""
    return text * times


def message(method="prompts/get", **arguments):
    params = {"name": "repeat", "arguments": {"text": "Zoë"} | arguments}
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def post(body, *headers, version="1.1", chunked=False):
    data = json.dumps(body).encode()
    size = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {len(data)}"
    usual = ["Host: localhost", "Content-Type: application/json", "Accept: */*", size]
    head = "\r\n".join([f"POST /mcp HTTP/{version}", *usual, *headers, "", ""]).encode()
    return head + (b"%x\r\n%b\r\n0\r\n\r\n" % (len(data), data) if chunked else data)


GET, LAST = post(message()), post(message(text="last"), CLOSE)
# What a client writes, with a pause between the pieces.
CONVERSATIONS = {
    "one after another": [GET, GET, LAST],
    "pipelined": [GET + post(message(text="second")) + GET + LAST],
    "body sent later": [GET[:-30], GET[-30:], LAST],
    "chunked": [post(message(), chunked=True), LAST],
    "expecting 100": [post(message(), "Expect: 100-continue"), LAST],
    "HTTP/1.0": [post(message(), version="1.0")],
    "long body": [post(message(text="x" * 200_000)), LAST],
    "replies that wait to be read": [post(message(text="x" * 1000, times="3000")) * 4 + LAST],
    "from a browser": [post(message(), "Origin: https://claude.ai"), LAST],
    "batch": [post([message(), message(text="second")]), LAST],
    "left to the SDK": [post(message("ping")), LAST],
    "refused": [post(message(), "Authorization: Bearer x"), LAST],
}


@pytest.fixture(scope="module")
def ports(tmp_path_factory):
    """Those of two servers, one with the shortcut and one without."""
    settings = Settings(home=tmp_path_factory.mktemp("shortcut"))

    @contextmanager
    def serving(protocol):
        app = Cuecard(replace(settings, public_url="http://localhost"), prompts=[repeat])
        with socket.create_server(("127.0.0.1", 0)) as listener, in_thread(app, listener, http=protocol):
            yield listener.getsockname()[1]

    with serving(shortcut.ShortcutProtocol) as quick, serving(BoundedProtocol) as usual:
        yield quick, usual


def replies(port, pieces):
    """Return each reply's lines in order of text, since the order of headers means nothing."""
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        for piece in pieces:
            connection.sendall(piece)
            time.sleep(0.01)
        text = re.sub(rb"(date|x-request-id): [^\r]+", rb"\1", until_closed(connection))
    return [sorted(reply.split(b"\r\n")) for reply in text.split(b"HTTP/1.1 ")[1:]]


@pytest.mark.parametrize("pieces", CONVERSATIONS.values(), ids=CONVERSATIONS)
def test_replies_are_the_same_without_it(ports, pieces):
    quick, usual = (replies(port, pieces) for port in ports)
    assert quick == usual
    assert b"200 OK" in usual[-1]


def test_an_ordinary_get_takes_it_both_ways(ports, monkeypatch):
    monkeypatch.setattr(shortcut.RequestResponseCycle, "receive", None)
    monkeypatch.setattr(shortcut.RequestResponseCycle, "send", None)
    with socket.create_connection(("127.0.0.1", ports[0]), timeout=30) as connection:
        connection.sendall(GET)
        assert "Zoë".encode() in connection.recv(10_000)


def statuses(port, data):
    """Send without waiting for any reply, and return the status of each."""

    def send():
        with suppress(OSError):
            connection.sendall(data)

    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        sender = threading.Thread(target=send)
        sender.start()
        text = until_closed(connection)
        sender.join()
    return list(map(int, re.findall(rb"HTTP/1.1 (\d+)", text)))


def test_a_body_that_waits_behind_other_requests_is_still_limited(ports):
    too_large = post(message(text="x" * limits.REQUEST_BYTES), CLOSE)
    for port in ports:
        assert statuses(port, GET * 100 + too_large) == [200] * 100 + [413]


def test_no_more_is_read_while_requests_wait_their_turn(ports, monkeypatch):
    waiting, completed = [], BoundedProtocol.on_response_complete

    def noting(protocol):
        waiting.append(len(protocol.pipeline))
        completed(protocol)

    monkeypatch.setattr(BoundedProtocol, "on_response_complete", noting)
    padded = post(message(), "Padding: " + "x" * 20_000)
    for port in ports:
        assert statuses(port, padded * 100 + LAST) == [200] * 101
    assert max(waiting) <= 256 * limits.KIB / len(padded) + 1  # what one read can bring
