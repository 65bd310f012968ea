"""Passwords, browser sessions and one-time links."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from starlette.testclient import TestClient

from cuecard.accounts.credentials.passwords import hash_password, set_password
from cuecard.accounts.credentials.tables import browser_sessions, password_links
from cuecard.accounts.directory import get_user
from cuecard.app import Cuecard
from cuecard.errors import Forbidden
from cuecard.sign_in import links, tables
from cuecard.sign_in.page import WRONG
from cuecard.sign_in.password_change import change_password
from cuecard.web import pages
from tests.oauth.flow import (
    EMAIL,
    PASSWORD,
    add_person,
    add_provider,
    audit_entries,
    query_of,
    set_back,
    words,
)
from tests.support.site import eventually, serving

NEW = "a brand new password"


def signed_in(app):
    return 'name="decision"' in app.person.get(app.url()).text


def actions(site):
    return [entry.action for entry in audit_entries(site)]


def test_signing_in_and_out(site, ada, app):
    reply = ada.sign_in("/sign-in?next=/library%3Fq%3Da", email=" ADA@acme.example ")
    assert (reply.status_code, reply.headers["location"]) == (303, "/library?q=a")
    assert "HttpOnly" in reply.headers["set-cookie"] and "SameSite=lax" in reply.headers["set-cookie"]
    assert signed_in(app)
    cookies = dict(ada.cookies)
    assert ada.post("/sign-out").headers["location"] == "/sign-in"
    ada.cookies = cookies
    assert not signed_in(app)
    assert actions(site)[-2:] == ["sign_in", "sign_out"]
    assert ada.sign_in("/sign-in?next=//elsewhere.example").headers["location"] == "/"


def test_behind_https_the_cookie_is_secure_and_bound_to_the_host(site, ada):
    url = "https://prompts.example"
    with TestClient(Cuecard(replace(site.settings, public_url=url)), url, follow_redirects=False) as browser:
        cookie = browser.post("/sign-in", data={"email": EMAIL, "password": PASSWORD}).headers["set-cookie"]
    assert cookie.startswith("__Host-") and "Secure" in cookie


def test_every_failure_gets_one_answer(site, ada):
    site.person("no-password@acme.example")
    add_person(site, "gone@acme.example", active=False)
    tries = [(EMAIL, "wrong"), ("nobody@acme.example", PASSWORD), ("no-password@acme.example", "")]
    answers = set()
    for email, password in [*tries, ("gone@acme.example", PASSWORD)]:
        reply = ada.sign_in(email=email, password=password)
        answers.add((reply.status_code, reply.text.replace(email, "")))
    assert len(answers) == 1 and WRONG in reply.text and not ada.cookies


def test_failures_are_logged_within_a_bound_and_never_with_what_was_typed(site, ada):
    ada.sign_in(email=PASSWORD)
    for _ in range(7):
        ada.sign_in(password="wrong")
    failures = [(e.actor, e.target, e.details) for e in audit_entries(site) if e.action == "sign_in.fail"]
    assert failures == [("anonymous", EMAIL, {"method": "password", "address": "127.0.0.1"})] * 5


def test_one_ipv6_network_is_one_address(ada):
    def guess(address):
        form = {"email": EMAIL, "password": "wrong"}
        return ada.post("/sign-in", data=form, headers={"x-forwarded-for": address}).status_code

    assert [guess(f"2001:db8::{number}") for number in range(11)] == [422] * 10 + [429]
    assert guess("2001:db8:0:1::1") == 422


def test_the_pages_count_against_the_rate_limit(settings):
    with serving(replace(settings, rate_limit=3)) as site:
        statuses = [site.http.get(path).status_code for path in ["/sign-in", "/device", "/welcome/x"] * 2]
    assert statuses == [200, 200, 404, 429, 429, 429]


def test_an_unknown_tenant_looks_like_an_untouched_one(site, ada):
    with site.operating("untouched"):
        pass
    real, unknown = (ada.sign_in(f"/sign-in?tenant={slug}") for slug in ("untouched", "nowhere"))
    assert unknown.text == real.text.replace("untouched", "nowhere") and WRONG in real.text


@pytest.mark.both_databases
def test_guesses_are_throttled_even_side_by_side(site, ada):
    for _ in range(11):
        assert ada.sign_in().status_code == 303
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda n: ada.sign_in(password=f"guess {n}").status_code, range(16))
    assert sorted(statuses) == [422] * 10 + [429] * 6
    refused = ada.sign_in()
    assert "Try again in 15 min" in words(refused) and refused.headers["retry-after"]
    elsewhere = {"x-forwarded-for": "203.0.113.9"}
    assert ada.post("/sign-in", data={"email": EMAIL, "password": PASSWORD}, headers=elsewhere).is_redirect
    set_back(site, tables.attempts.c.expires_at, seconds=1)
    assert ada.sign_in().status_code == 303


def test_a_crowd_of_sign_ins_holds_up_no_refresh(site, ada, app, monkeypatch):
    tokens, checked, arrived = app.connect(), threading.Event(), []
    form_of = pages.form_of
    monkeypatch.setattr(pages, "form_of", lambda request: arrived.append(request) or form_of(request))
    monkeypatch.setattr("cuecard.sign_in.page.password_matches", lambda *_: not checked.wait(60))
    with ThreadPoolExecutor(45) as pool:
        try:
            crowd = [pool.submit(ada.sign_in, email=f"{number}@acme.example") for number in range(45)]
            eventually(lambda: len(set(arrived)) == 45, 60)
            assert app.refresh(tokens).status_code == 200 and not any(each.done() for each in crowd)
        finally:
            checked.set()


def test_forms_from_other_sites_are_refused_and_no_page_can_be_framed(site, ada, app):
    ada.sign_in()
    for headers in (
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site", "origin": "http://127.0.0.1:1"},
        {"origin": "https://elsewhere.example"},
        {"origin": "null"},
    ):
        for url in (app.url(), "/sign-in", "/sign-out", "/device", "/welcome/x"):
            assert ada.post(url, data={"decision": "approve"}, headers=headers).status_code == 403
    assert ada.post(app.url(), data={"decision": "approve"}, headers={"origin": site.url}).status_code == 303
    for url in (app.url(), "/sign-in", "/device", "/welcome/x"):
        headers = ada.get(url).headers
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert ("form-action" in headers["content-security-policy"]) == (url == "/welcome/x")
        assert (headers["x-frame-options"], headers["cache-control"]) == ("DENY", "no-store")


def test_a_session_ends_with_time_a_new_password_or_the_account(site, ada, app):
    ada.sign_in()
    set_back(site, browser_sessions.c.expires_at, seconds=1)
    assert not signed_in(app)
    ada.sign_in()
    site.edit(EMAIL, active=False)
    assert not signed_in(app)
    site.edit(EMAIL, active=True)
    ada.sign_in()
    assert signed_in(app)
    with site.operating() as (operator, tx):
        set_password(operator, tx, get_user(tx, "default", EMAIL), hash_password(NEW))
    assert not signed_in(app)


@pytest.mark.both_databases
def test_an_invitation_works_once(site, ada, app, cuecard):
    replaced = cuecard("user", "invite", "Sam@acme.example", "--name", "Sam").stdout.strip()
    link = cuecard("user", "invite", "sam@acme.example").stdout.strip()
    assert ada.get(replaced).status_code == 404
    assert "sam@acme.example" in ada.get(link).text
    assert "from 8 to" in words(ada.post(link, data={"password": "short"}))
    with ThreadPoolExecutor(3) as pool:
        statuses = pool.map(lambda _: ada.post(link, data={"password": NEW}).status_code, range(3))
    assert sorted(statuses) == [303, 404, 404] and signed_in(app)
    assert actions(site)[-3:] == ["user.invite", "password.set", "sign_in"]
    assert ada.sign_in(email="sam@acme.example", password=NEW).status_code == 303
    assert "Reset it" in cuecard("user", "invite", "sam@acme.example", fails=True).stderr


def test_a_reset_ends_the_password_and_sessions_and_its_link_expires(site, ada, app, cuecard):
    ada.sign_in()
    link = cuecard("user", "reset", EMAIL).stdout.strip()
    assert not signed_in(app) and WRONG in ada.sign_in().text
    assert ada.get(link).status_code == 200
    set_back(site, password_links.c.expires_at, seconds=1)
    assert ada.post(link, data={"password": NEW}).status_code == 404


def test_only_an_admin_makes_links(site, ada):
    site.person("sam@acme.example", role="editor")
    for make in (links.invite, links.reset):
        with pytest.raises(Forbidden), site.acting("sam@acme.example") as (caller, tx):
            make(caller, tx, site.issuer, caller.user)


def test_with_passwords_off_neither_a_password_nor_a_link_signs_in(site, ada, cuecard):
    link = cuecard("user", "invite", "sam@acme.example").stdout.strip()
    add_provider(site, passwords=False)
    page = ada.get("/sign-in?next=/library")
    assert "Sign in with Okta" in words(page) and 'name="password"' not in page.text
    assert ada.sign_in().status_code == 403
    assert ada.post(link, data={"password": NEW}).status_code == 404 and not ada.cookies
    assert "turned off" in cuecard("user", "reset", EMAIL, fails=True).stderr
    with site.acting(EMAIL) as (caller, _):
        pass
    with pytest.raises(Forbidden, match="turned off"):
        change_password(site.app.services, caller, PASSWORD, NEW, "/")


def test_company_sign_in_among_several_tenants(site, ada):
    add_provider(site)
    add_person(site, tenant="other")
    onward = ada.post("/sign-in?next=/library", data={"tenant": "Default", "company": "yes"})
    assert query_of(onward.headers["location"]) == {"tenant": "default", "next": "/library"}
    assert "no company sign-in" in words(ada.post("/sign-in", data={"tenant": "other", "company": "yes"}))
