import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from cuecard.mcp import fast_path, tool
from cuecard.web import channel
from tests.support.site import ERAS, eventually, serving, serving_process


def test_a_slow_sender_is_cut_off(site, monkeypatch):
    monkeypatch.setattr(channel, "BODY_SECONDS", 0.1)
    with socket.create_connection(("127.0.0.1", int(site.url.rpartition(":")[2])), timeout=20) as connection:
        connection.sendall(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{")
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("fast", [True, False])
def test_a_crash_shows_its_place_in_the_log_and_its_message_nowhere(settings, capfd, monkeypatch, era, fast):
    @tool(public=True)
    def crash(word: str):
        raise RuntimeError(word)

    if not fast:
        monkeypatch.setattr(fast_path, "recognise", lambda exchange: None)
    with serving(settings, tools=[crash]) as site:
        reply = site.rpc("tools/call", {"name": "crash", "arguments": {"word": "confidential"}}, era=era)
    logged = capfd.readouterr().err
    assert reply.json()["error"]["code"] == -32603
    assert ("RuntimeError" in logged, "in crash" in logged) == (True, True)
    assert "confidential" not in logged + reply.text


def test_the_log_has_a_line_for_each_request_and_nothing_that_callers_sent(settings):
    with serving_process(settings) as site:
        token = site.person("sam@example.com")
        site.push(token, {"confidential.md": "---\naudience: me\n---\nconfidential"})
        for era in ERAS:
            for arguments in (
                {"name": "confidential"},
                {"style": "confidential"},
                {"name": ["confidential"]},
            ):
                site.rpc("prompts/get", {"name": "greeting", "arguments": arguments}, token, era=era)
            site.rpc("confidential", token=token, era=era)
        site.rest("GET", "/prompts/confidential?confidential", token)
        site.rpc("prompts/list", token="confidential")
        last = site.rpc("prompts/list", token=token).headers["x-request-id"]
        logged = eventually(lambda: last in (text := site.log.read_text()) and text)
    assert not [secret for secret in ("confidential", token.rpartition(".")[2]) if secret in logged]
    line = json.loads(logged.splitlines()[-1])
    assert (line["operation"], line["status"], line["tenant"]) == ("prompts/list", 200, "default")


def test_requests_that_arrive_together_are_each_logged_before_the_server_stops(settings):
    def ask(number):
        reply = site.rpc("prompts/get", {"name": "greeting", "arguments": {"name": f"<{number}>"}})
        assert f"<{number}>" in reply.text
        return reply.headers["x-request-id"]

    with serving_process(settings) as site, ThreadPoolExecutor(16) as pool:
        answered = list(pool.map(ask, range(203)))
    lines = [json.loads(line) for line in site.log.read_text().splitlines() if '"prompts/get"' in line]
    assert sorted(line["request"] for line in lines) == sorted(answered)
