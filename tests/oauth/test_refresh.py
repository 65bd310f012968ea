"""Refreshing, revoking, and rotating the signing key."""

from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest

from cuecard.accounts.credentials.tables import tokens as sign_ins
from cuecard.oauth import tables
from tests.oauth.flow import EMAIL, App, claims, error_of, set_back, works
from tests.support.site import eventually

DEAD = (400, "invalid_grant")


@pytest.mark.both_databases
def test_every_racing_caller_ends_with_working_tokens(site, app):
    first = app.connect()
    with ThreadPoolExecutor(8) as pool:
        racers = [reply.json() for reply in pool.map(app.refresh, [first] * 8)]
    set_back(site, tables.refresh_tokens.c.used_at, seconds=100)
    racers.append(app.refresh(first).json())
    set_back(site, tables.refresh_tokens.c.used_at, hours=1)
    for tokens in racers:
        assert tokens["refresh_token"] != first["refresh_token"]
        assert works(site, tokens) and works(site, app.refresh(tokens).json())


@pytest.mark.both_databases
def test_later_reuse_revokes_the_family_and_no_other(site, app):
    first, separate = app.connect(), app.connect()
    second = app.refresh(first).json()
    assert works(site, second)
    set_back(site, tables.refresh_tokens.c.used_at, seconds=121)
    assert error_of(app.refresh(first)) == DEAD
    assert error_of(app.refresh(second)) == DEAD and not works(site, second)
    assert works(site, app.refresh(separate).json())


def test_refreshing_keeps_what_the_person_approved(site, app):
    first = app.connect({"write": "yes"})
    for scope in ("prompts:read offline_access", "admin"):
        again = claims(app.refresh(first, scope=scope).json())
        assert (again["scope"], again["aud"]) == (first["scope"], claims(first)["aud"])
    assert error_of(app.refresh(first, resource=f"{site.url}/api/v1")) == (400, "invalid_target")


def test_an_app_can_narrow_one_access_token(app):
    first = app.connect({"write": "yes"}, scope="prompts:read prompts:write")
    narrow = app.refresh(first, scope="prompts:read").json()
    assert narrow["scope"] == claims(narrow)["scope"] == "prompts:read"
    assert app.refresh(narrow).json()["scope"] == "prompts:read prompts:write"
    assert app.refresh(app.connect(), scope="prompts:write admin").json()["scope"] == "prompts:read"


def test_dead_refresh_tokens_get_invalid_grant(site, ada, app):
    tokens = app.connect()
    assert error_of(app.refresh({"refresh_token": "default.unknown"})) == DEAD
    assert error_of(App(site, ada).refresh(tokens)) == DEAD
    site.edit(EMAIL, active=False)
    assert error_of(app.refresh(tokens)) == DEAD
    site.edit(EMAIL, active=True)
    for column in (tables.refresh_tokens.c.expires_at, sign_ins.c.expires_at):
        tokens = app.connect()
        set_back(site, column, seconds=1)
        assert error_of(app.refresh(tokens)) == DEAD


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_revoking_either_token_ends_the_sign_in(site, ada, app, kind):
    tokens = app.connect()
    forged = jwt.encode(claims(tokens), "k" * 32)
    App(site, ada).post("/oauth/revoke", token=tokens[kind])
    assert app.post("/oauth/revoke", token=forged).status_code == 200
    assert works(site, tokens)
    for _ in range(2):
        assert app.post("/oauth/revoke", token=tokens[kind]).status_code == 200
    assert not works(site, tokens) and error_of(app.refresh(tokens)) == DEAD


def test_rotating_the_key_signs_nobody_out(site, app, cuecard):
    before = app.connect()
    new_key = cuecard("key", "rotate").stdout.strip()
    after = app.refresh(before).json()
    assert jwt.get_unverified_header(after["access_token"])["kid"] == new_key
    assert works(site, before) and works(site, after)
    assert len(site.http.get("/.well-known/jwks.json").json()["keys"]) == 2

    assert "rotate" in cuecard("key", "remove", new_key, fails=True).stderr
    cuecard("key", "remove", cuecard("key", "list").stdout.splitlines()[1].split()[0])
    eventually(lambda: not works(site, before))
    assert works(site, after)


def test_debug_logging_shows_no_token(app, caplog):
    caplog.set_level("DEBUG")
    first = app.connect()
    second = app.refresh(first).json()
    assert caplog.text
    assert first["refresh_token"] not in caplog.text and second["access_token"] not in caplog.text
