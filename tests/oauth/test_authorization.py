"""The authorization code grant."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from cuecard.accounts.credentials import tables
from tests.oauth.flow import (
    CALLBACK,
    EMAIL,
    MCP,
    App,
    add_person,
    claims,
    error_of,
    query_of,
    set_back,
    words,
    works,
)


@pytest.mark.both_databases
def test_from_consent_to_a_token_for_that_resource_alone(site, ada, app):
    assert "Sign in to Default Test App (127.0.0.1:7777)" in words(ada.get(app.url()))
    ada.sign_in(app.url())
    consent = ada.get(app.url())
    for shown in ("Test App", "Default", "ada@acme.example", "127.0.0.1:7777", "Read prompts"):
        assert shown in words(consent)
    back = ada.decide(app.url())
    answer = query_of(back.headers["location"])
    assert (back.status_code, answer["state"], answer["iss"]) == (303, "some state", site.url)

    reply = app.exchange(answer["code"], resource=site.url + MCP)
    tokens, said = reply.json(), claims(reply.json())
    assert reply.headers["cache-control"] == "no-store"
    assert (tokens["scope"], tokens["expires_in"]) == ("prompts:read", 3600)
    assert said["exp"] - said["iat"] == pytest.approx(3600, abs=5)
    assert (said["iss"], said["aud"], said["tenant"]) == (site.url, [site.url + MCP], "default")
    assert "Ada Okafor" in site.text("user-context", tokens["access_token"], MCP)
    assert not works(site, tokens, "/mcp")


def test_the_person_chooses_the_scopes_whatever_the_app_asks(ada, app):
    for scope in (None, "openid email profile", "prompts:read offline_access", "prompts:write admin"):
        assert app.connect(scope=scope)["scope"] == "prompts:read"
    assert "checked" not in ada.get(app.url(scope="prompts:write")).text
    assert app.connect({"write": "yes"}, scope="admin")["scope"] == "prompts:read prompts:write"


def test_resources_are_normalised_and_default_to_both_mcp_urls(site, app):
    both = ["/mcp", MCP]
    for resource, paths in [
        (None, both),
        (f"{site.url}/", both),
        (f"{site.url}{MCP}/".upper(), [MCP]),
        (f"{site.url}/mcp", ["/mcp"]),
        (f"{site.url}/api/v1", ["/api/v1"]),
    ]:
        assert claims(app.connect(resource=resource))["aud"] == [site.url + path for path in paths]
    code = app.code()
    assert error_of(app.exchange(code, resource=f"{site.url}/api/v1")) == (400, "invalid_target")
    assert works(site, app.exchange(code, resource=f"{site.url}/").json())


def test_errors_go_back_to_the_app_with_state_and_issuer(site, ada, app):
    for changes, error in [
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://elsewhere.example/mcp"}, "invalid_target"),
        ({"resource": f"{site.url}/t/default/public/mcp"}, "invalid_target"),
        ({"resource": "http://["}, "invalid_target"),
        ({"resource": [f"{site.url}/mcp", site.url + MCP]}, "invalid_target"),
    ]:
        answer = query_of(ada.get(app.url(**changes)).headers["location"])
        assert (answer["error"], answer["state"], answer["iss"]) == (error, "some state", site.url)
    answer = query_of(ada.decide(app.url(), "deny").headers["location"])
    assert (answer["error"], answer["state"], answer["iss"]) == ("access_denied", "some state", site.url)
    assert "code" not in answer


def test_an_app_with_a_secret_needs_pkce_too(site, ada):
    app = App(site, ada, token_endpoint_auth_method="client_secret_post")
    refused = ada.get(app.url(code_challenge=None, code_challenge_method=None))
    assert query_of(refused.headers["location"])["error"] == "invalid_request"
    assert error_of(app.exchange(app.code(), code_verifier=None)) == (400, "invalid_request")


def test_nobody_is_sent_to_an_unchecked_place(site, ada, app):
    stranger = App(site, ada, redirect_uris=["https://stranger.example/"])
    unknown_scheme = App(site, ada, redirect_uris=["reader://stranger.example/"])
    ada.sign_in()
    for url in (
        app.url(redirect_uri="https://stranger.example/"),
        app.url(redirect_uri=[CALLBACK, "https://stranger.example/"]),
        app.url(client_id="unknown\0"),
        app.url(client_id=None),
        unknown_scheme.url(redirect_uri=None, response_type="token"),
        stranger.url(redirect_uri=None, response_type="token"),
    ):
        for reply in (ada.get(url), ada.post(url, data={"decision": "approve"})):
            assert reply.status_code == 400 and "location" not in reply.headers
    assert "Return to stranger.example" in words(reply)


def test_a_link_cannot_approve(ada, app):
    ada.sign_in()
    assert ada.get(app.url(decision="approve")).status_code == 200


def test_a_code_is_bound_to_its_app_verifier_redirect_and_time(site, ada, app):
    code, other = app.code(), App(site, ada)
    for reply in (
        app.exchange(code, code_verifier="x" * 43),
        app.exchange(code, redirect_uri="http://127.0.0.1:1/callback"),
        app.exchange(code, client_id=other.id),
        app.exchange(code.replace("default", "other")),
        app.exchange("\0"),
    ):
        assert error_of(reply) == (400, "invalid_grant")
    set_back(site, tables.authorization_codes.c.expires_at, seconds=1)
    assert error_of(app.exchange(code)) == (400, "invalid_grant")


@pytest.mark.both_databases
def test_a_code_works_once_even_in_a_race_and_reuse_revokes(site, app):
    code = app.code()
    with ThreadPoolExecutor(8) as pool:
        replies = sorted(pool.map(app.exchange, [code] * 8), key=error_of)
    assert [error_of(reply) for reply in replies] == [(200, None)] + [(400, "invalid_grant")] * 7
    assert not works(site, replies[0].json())


def test_a_session_in_one_tenant_approves_nothing_in_another(site, ada, app):
    add_person(site, tenant="other", name="Another Ada")
    ada.sign_in(app.url())
    url = app.url(resource=f"{site.url}/t/other/mcp")
    assert "Sign in to other" in words(ada.post(url, data={"decision": "approve"}))
    tokens = app.connect(resource=f"{site.url}/t/other/mcp")
    assert "Another Ada" in site.text("user-context", tokens["access_token"], "/t/other/mcp")
    assert not works(site, tokens)


def test_the_shared_url_asks_for_the_tenant_only_when_there_are_several(site, ada, app):
    url = app.url(resource=f"{site.url}/mcp")
    assert 'name="tenant"' not in ada.get(url).text
    add_person(site, tenant="other")
    assert 'name="tenant"' in ada.get(url).text and 'name="tenant"' not in ada.get(app.url()).text
    assert ada.sign_in(url, tenant=" Other ").status_code == 303
    assert claims(app.connect(resource=f"{site.url}/mcp"))["tenant"] == "other"


def test_malformed_token_requests_get_oauth_errors(site, app):
    assert error_of(app.post("/oauth/token", grant_type='pass"word')) == (400, "unsupported_grant_type")
    assert error_of(app.exchange(["a", "b"])) == (400, "invalid_request")
    assert error_of(site.http.post("/oauth/token", json={"grant_type": "x"})) == (400, "invalid_request")
    for header in (b"Basic", b"Basic !", b"Basic /w==", b"Basic \xe9", b"Basic YQ==", b"Basic JTAwOng="):
        form = {"grant_type": "refresh_token", "refresh_token": "x"}
        reply = site.http.post("/oauth/token", data=form, headers={b"authorization": header})
        assert error_of(reply) == (401, "invalid_client")


def test_consent_grants_only_the_account_that_it_showed(site, ada, app):
    add_person(site, "bob@acme.example")
    device = App(site, ada, "cuecard-cli").post("/oauth/device").json()

    def allow(url, page):
        return ada.post(
            url, data={"decision": "approve", "seen": re.search(r'"seen" value="(\w+)', page.text)[1]}
        )

    for url in (app.url(), device["verification_uri_complete"]):
        ada.sign_in()
        page = ada.get(url)
        ada.sign_in(email="bob@acme.example")
        redrawn = allow(url, page)
        assert redrawn.status_code == 409 and "bob@acme.example" in redrawn.text and EMAIL not in redrawn.text
        assert allow(url, redrawn).status_code in (200, 303)
