"""Registration and redirects, with the metadata that real clients are known to send."""

import asyncio
import json
from datetime import timedelta

import pytest

from cuecard.accounts.credentials import tables
from cuecard.oauth import endpoints
from cuecard.sign_in.tables import attempts
from cuecard.sign_in.throttle import Throttle
from cuecard.storage import housekeeping
from cuecard.storage.schema import now
from tests.oauth.flow import CALLBACK, DEVICE_GRANT, App, claims, error_of, register, set_back, words, works
from tests.support.site import eventually

CURSOR = [
    "cursor://anysphere.cursor-mcp/oauth/callback",
    "https://www.cursor.com/agents/mcp/oauth/callback",
    "http://localhost:8787/callback",
]
VS_CODE = ["https://vscode.dev/redirect", "https://insiders.vscode.dev/redirect", "http://127.0.0.1:33418/"]
CHATGPT = ["https://chatgpt.com/connector_platform_oauth_redirect", "https://chatgpt.com/connector/oauth/a1"]
INSPECTOR = ["http://localhost:6274/oauth/callback", "http://127.0.0.1:6276/oauth/callback"]
CLAUDE = ["https://claude.ai/api/mcp/auth_callback"]

CLIENTS = {
    "Claude": ({"redirect_uris": CLAUDE, "token_endpoint_auth_method": "client_secret_post"}, CLAUDE),
    "Claude Code": (
        {"redirect_uris": ["http://localhost/callback", "http://127.0.0.1/callback"], "scope": "other"},
        ["http://localhost:51234/callback", "http://127.0.0.1:51235/callback"],
    ),
    "VS Code": (
        {"redirect_uris": VS_CODE, "grant_types": ["authorization_code", "refresh_token", DEVICE_GRANT]},
        [*VS_CODE, "http://127.0.0.1:40000/"],
    ),
    "Cursor": ({"redirect_uris": CURSOR}, CURSOR),
    "ChatGPT": ({"redirect_uris": CHATGPT}, CHATGPT),
    "Inspector": ({"redirect_uris": INSPECTOR}, [*INSPECTOR, "http://localhost:6280/oauth/callback"]),
}


@pytest.mark.parametrize("name", CLIENTS)
def test_a_known_client_registers_and_connects(site, ada, name):
    metadata, used = CLIENTS[name]
    app = App(site, ada, client_name=name, **metadata)
    for uri in used:
        assert works(site, app.connect(redirect_uri=uri))
        assert ada.decide(app.url(redirect_uri=uri)).headers["location"].startswith(f"{uri}?code=")


def test_grants_that_we_lack_are_dropped(site):
    reply = register(site, grant_types=["authorization_code", "urn:ietf:params:oauth:grant-type:jwt-bearer"])
    assert (reply.status_code, reply.json()["grant_types"]) == (201, ["authorization_code"])


@pytest.mark.parametrize("method", ["client_secret_post", "client_secret_basic", None])
def test_an_app_with_a_secret_must_send_it_one_way_or_the_other(site, ada, method):
    app = App(site, ada, token_endpoint_auth_method=method)
    code, basic = app.code(), (app.id, app.registered["client_secret"])
    for secret in (None, "wrong"):
        assert error_of(app.exchange(code, client_secret=secret)) == (401, "invalid_client")
    tokens = app.exchange(code).json()
    assert works(site, app.refresh(tokens, client_id=None, client_secret=None, auth=basic).json())


def test_bad_metadata_is_refused_by_name(site):
    for uris in (["javascript://a/x"], [CALLBACK, "http://app.example/"], [], CALLBACK, [1], [CALLBACK] * 21):
        assert error_of(register(site, redirect_uris=uris)) == (400, "invalid_redirect_uri")
    for metadata in ({"client_name": 7}, {"token_endpoint_auth_method": ["private_key_jwt"]}):
        assert error_of(register(site, **metadata)) == (400, "invalid_client_metadata")
    for body in (b"", b"[]", b"\xff", b"[" * 20_000):
        assert error_of(site.http.post("/oauth/register", content=body)) == (400, "invalid_client_metadata")
    assert "32 KiB" in register(site, client_name="x" * 40_000).text


def test_a_name_stays_text(site, ada):
    app = App(site, ada, client_name="<img src=x>\u202e\n\0 App")
    ada.sign_in()
    page = ada.get(app.url())
    assert "<img src=x>" not in page.text and "Let <img src=x> App use" in words(page)


@pytest.mark.both_databases
def test_registrations_are_rate_limited(site, monkeypatch):
    monkeypatch.setattr(endpoints, "REGISTRATIONS", Throttle("registrations", 2))
    replies = [register(site) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [201, 201, 429]
    assert 0 < int(replies[2].headers["retry-after"]) <= 900
    set_back(site, attempts.c.expires_at, seconds=1)
    assert register(site).status_code == 201


def test_a_week_on_only_used_registrations_and_live_sign_ins_are_left(site, app, monkeypatch):
    unused, tokens = App(site, app.person), app.connect()
    app.post("/oauth/device")
    monkeypatch.setattr(housekeeping, "now", lambda: now() + timedelta(days=8))
    asyncio.run(housekeeping.sweep(site.database))
    with site.database.read() as tx:
        for table in (
            attempts,
            tables.authorization_codes,
            tables.browser_sessions,
            tables.device_codes,
        ):
            assert tx.execute(table.select()).all() == []
    assert app.refresh(tokens).status_code == 200
    assert "add it again" in words(app.person.get(unused.url()))


def test_the_operator_adds_and_removes_an_app(site, ada, cuecard):
    add = ("client", "add", "Wiki", "--redirect-uri", CALLBACK)
    made = json.loads(cuecard(*add, "--secret", "--tenant", "default").stdout)
    app = App(site, ada, made["client_id"])
    app.registered = made
    tokens = app.connect(resource=None)
    assert claims(tokens)["client_id"] == app.id
    assert "invalid_target" in ada.get(app.url(resource=f"{site.url}/t/other/mcp")).headers["location"]
    assert cuecard("client", "list").stdout == f"{app.id}\tWiki\toperator\tdefault\t{CALLBACK}\n"
    assert "already exists" in cuecard(*add, "--id", app.id, fails=True).stderr
    assert "cannot be a redirect" in cuecard(*add, "--redirect-uri", "file:///x", fails=True).stderr
    cuecard("client", "remove", app.id)
    eventually(lambda: not works(site, tokens))
