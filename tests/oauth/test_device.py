"""The device grant, and `cuecard login` on top of it."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from cuecard.accounts.credentials import tables
from cuecard.client import logins
from cuecard.oauth import consent
from cuecard.sign_in.throttle import Throttle
from tests.oauth.flow import EMAIL, MCP, App, add_person, claims, error_of, set_back, words, works


@pytest.fixture
def terminal(site, ada):
    return App(site, ada, "cuecard-cli")


@pytest.mark.both_databases
def test_a_device_waits_then_gets_tokens_once(site, ada, terminal):
    device = terminal.post("/oauth/device").json()
    assert error_of(terminal.poll(device)) == (400, "authorization_pending")
    set_back(site, tables.device_codes.c.polled_at, seconds=-60)
    assert error_of(terminal.poll(device)) == (400, "slow_down")
    url = f"/device?user_code={device['user_code'].lower().replace('-', ' ')}"
    ada.sign_in(url)
    assert device["user_code"] in words(ada.get(url)) and "Manage people" in words(ada.get(url))
    assert "You are signed in" in words(ada.decide(url))
    assert ada.get(url).status_code == 404
    assert error_of(App(site, ada).poll(device)) == (400, "invalid_grant")
    with ThreadPoolExecutor(4) as pool:
        replies = sorted(pool.map(terminal.poll, [device] * 4), key=error_of)
    assert [reply.status_code for reply in replies] == [200, 400, 400, 400]
    said = claims(replies[0].json())
    assert said["scope"] == "prompts:read prompts:write admin"
    assert said["aud"] == [site.url + path for path in ("/mcp", MCP, "/api/v1")]


def test_the_role_and_the_app_bound_what_a_device_gets(site, ada, app, terminal):
    site.edit(EMAIL, role="member")
    for asking, asked, scope in [
        (terminal, "prompts:write admin", "prompts:read prompts:write"),
        (terminal, "prompts:read", "prompts:read"),
        (app, "prompts:write admin", "prompts:read"),
    ]:
        device = asking.post("/oauth/device", scope=asked).json()
        ada.decide(device["verification_uri_complete"])
        assert asking.poll(device).json()["scope"] == scope


def test_the_page_warns_of_a_code_that_was_asked_for_elsewhere(site, ada):
    ada.sign_in()
    for address, warned in [("127.0.0.1", False), ("203.0.113.9", True)]:
        form, headers = {"client_id": "cuecard-cli"}, {"x-forwarded-for": address}
        device = site.http.post("/oauth/device", data=form, headers=headers).json()
        assert (f"asked for from {address}" in words(ada.get(device["verification_uri_complete"]))) is warned


def test_refused_expired_and_guessed_codes(site, ada, terminal, monkeypatch):
    refused, late = (terminal.post("/oauth/device").json() for _ in range(2))
    ada.decide(refused["verification_uri_complete"], "deny")
    assert error_of(terminal.poll(refused)) == (400, "access_denied")
    set_back(site, tables.device_codes.c.expires_at, seconds=1)
    assert error_of(terminal.poll(late)) == (400, "expired_token")
    monkeypatch.setattr(consent, "CODE_GUESSES", Throttle("wrong codes", 2))
    assert [ada.get(late["verification_uri_complete"]).status_code for _ in range(3)] == [404, 404, 429]


@contextmanager
def logging_in(*arguments):
    """(the running command, the link that it printed)."""
    command = [sys.executable, "-m", "cuecard", "login", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ) as process:
        try:
            yield process, process.stderr.readline().removeprefix("Open ").strip()
        finally:
            process.kill()


def test_login_use_renew_and_logout(site, ada, cuecard):
    add_person(site, tenant="other", name="Another Ada")
    with logging_in(f"{site.url}/t/other/mcp") as (process, link):
        ada.decide(link)
        assert process.wait(60) == 0
    first = logins.load()
    logins.save(replace(first, expires_at=0))
    assert "Another Ada" in cuecard("get", "user-context").stdout
    tokens = {"access_token": logins.load().access_token}
    assert tokens["access_token"] != first.access_token and works(site, tokens, "/mcp")
    cuecard("logout")
    assert logins.load() is None and not works(site, tokens, "/mcp")


def test_login_asks_for_the_tenants_short_name(site, cuecard):
    assert "short name" in cuecard("login", site.url, "--tenant", "Acme Ltd", fails=True).stderr


def test_a_refused_login_saves_nothing(site, ada):
    with logging_in("--url", site.url) as (process, link):
        ada.decide(link, "deny")
        assert process.wait(60) == 1 and "refused in the browser" in process.stderr.read()
    assert logins.load() is None
