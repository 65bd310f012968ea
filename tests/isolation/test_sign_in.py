"""One email has an account in two tenants. What signs it in to one does nothing in the other."""

import json
from contextlib import contextmanager
from dataclasses import replace

import pytest

from cuecard.accounts.directory import get_user
from cuecard.sign_in import links
from cuecard.storage.install import record_fact
from tests.oauth.flow import CALLBACK, EMAIL, PASSWORD, App, Person, add_person, claims, error_of, works
from tests.oauth.sso.company import SAM, Company
from tests.support.marked import marks_in, rows_by_tenant
from tests.support.remote import remote_server
from tests.support.site import serving

pytestmark = pytest.mark.both_databases

OURS, THEIRS = "/t/a/mcp", "/t/b/mcp"
REFUSED = (400, "invalid_grant")


@pytest.fixture
def browser(site):
    """Signed in to `a`. No page that it is sent may show `b`'s data."""
    for slug in "ab":
        add_person(site, tenant=slug, name=f"zz{slug}zz")

    def check(reply):
        assert marks_in(reply.read().decode()) <= {"zzazz"}, reply.text

    with Person(site, event_hooks={"response": [check]}) as person:
        assert person.sign_in(tenant="a").status_code == 303
        yield person


@contextmanager
def neighbour(site, client_id):
    """The same app is connected to `b`. Afterwards that still works, and no row of `b`'s has changed."""
    with Person(site) as person:
        app = App(site, person, client_id)
        tokens = app.connect(resource=site.url + THEIRS)
        assert "zzbzz" in site.text("user-context", tokens["access_token"], THEIRS)
        before = rows_by_tenant(site.database)["b"]
        yield
        assert rows_by_tenant(site.database)["b"] == before
        assert works(site, tokens, THEIRS) and app.refresh(tokens).is_success
        assert "zzbzz" in person.get("/account").text


def relabelled(secret):
    """A secret starts with its tenant. This one claims to be the neighbour's."""
    assert secret.startswith("a.")
    return f"b{secret[1:]}"


def assert_only_ours(site, tokens):
    assert claims(tokens)["tenant"] == "a"
    assert marks_in(site.text("user-context", tokens["access_token"], OURS)) == {"zzazz"}
    assert not works(site, tokens, THEIRS)


def asks_to_sign_in(reply):
    return 'name="password"' in reply.text


def test_codes_and_refresh_tokens(site, browser):
    app, ours, theirs = App(site, browser), site.url + OURS, site.url + THEIRS
    with neighbour(site, app.id):
        assert asks_to_sign_in(browser.post(app.url(resource=theirs), data={"decision": "approve"}))
        assert error_of(app.exchange(relabelled(app.code(resource=ours)))) == REFUSED
        assert error_of(app.exchange(app.code(resource=ours), resource=theirs)) == (400, "invalid_target")

        tokens = app.exchange(code := app.code({"tenant": "b"}, resource=None)).json()
        assert_only_ours(site, tokens)
        forged = relabelled(tokens["refresh_token"])
        assert error_of(app.refresh({"refresh_token": forged})) == REFUSED
        assert error_of(app.refresh(tokens, resource=theirs)) == (400, "invalid_target")
        app.post("/oauth/revoke", token=forged)
        assert_only_ours(site, app.refresh(tokens).json())

        # A replayed code and a revocation each end a sign-in to this app by this email.
        assert error_of(app.exchange(code)) == REFUSED and not works(site, tokens, OURS)
        tokens = app.connect(resource=ours)
        app.post("/oauth/revoke", token=tokens["access_token"])
        assert not works(site, tokens, OURS)


def test_devices(site, browser):
    terminal = App(site, browser, "cuecard-cli")
    with neighbour(site, App(site, browser).id):
        device = terminal.post("/oauth/device", resource=site.url + THEIRS).json()
        for decision in ("approve", "deny"):
            assert asks_to_sign_in(
                browser.post(device["verification_uri_complete"], data={"decision": decision})
            )
        assert error_of(terminal.poll(device)) == (400, "authorization_pending")

        device = terminal.post("/oauth/device").json()
        browser.decide(device["verification_uri_complete"], tenant="b")
        assert_only_ours(site, terminal.poll(device).json())


def test_an_app_that_is_registered_for_the_neighbour(site, browser, cuecard):
    added = cuecard("client", "add", "Wiki", "--redirect-uri", CALLBACK, "--tenant", "b")
    app = App(site, browser, json.loads(added.stdout)["client_id"])
    with neighbour(site, app.id):
        refusal = browser.post(app.url(resource=site.url + OURS), data={"decision": "approve"})
        assert "error=invalid_target" in refusal.headers["location"]
        assert asks_to_sign_in(browser.post(app.url(resource=None), data={"decision": "approve"}))


def test_sessions_links_and_passwords(site, browser):
    new = "a password for one tenant"
    with neighbour(site, App(site, browser).id):
        with Person(site, cookies={"cuecard": relabelled(browser.cookies["cuecard"])}) as forger:
            assert forger.get("/account").headers["location"].startswith("/sign-in")
        with site.operating("a") as (operator, tx):
            link = links.reset(operator, tx, site.issuer, get_user(tx, "a", EMAIL))
        start, _, secret = link.rpartition("/")
        assert browser.post(f"{start}/{relabelled(secret)}", data={"password": new}).status_code == 404
        assert browser.post(f"{start}/{secret}", data={"password": new, "tenant": "b"}).status_code == 303
        assert "zzazz" in browser.get("/account").text
        browser.post("/sign-out")
    assert asks_to_sign_in(browser.sign_in(password=new, tenant="b"))
    assert browser.sign_in(password=new, tenant="a").status_code == 303


def test_a_forgotten_password_and_a_changed_one(site, browser):
    with site.database.write(None) as tx:
        record_fact(tx, "mail", "on")
    with neighbour(site, App(site, browser).id):
        assert (
            browser.post("/forgot-password?tenant=a", data={"email": EMAIL, "tenant": "b"}).status_code == 200
        )
        assert "password_links" in dict(rows_by_tenant(site.database)["a"])
        changed = browser.post(
            "/account/password", data={"current": PASSWORD, "password": "a newer password"}
        )
        assert changed.status_code == 303
    assert browser.sign_in(tenant="b").status_code == 303


def test_registering_an_app_reaches_no_tenant(site, browser):
    with neighbour(site, App(site, browser).id):
        before = rows_by_tenant(site.database)
        app = App(site, browser, tenant="b")
        assert rows_by_tenant(site.database) == before
        assert asks_to_sign_in(
            browser.post(app.url(resource=site.url + THEIRS), data={"decision": "approve"})
        )
        assert_only_ours(site, app.connect(resource=site.url + OURS))


def test_one_provider_signs_people_in_to_both(settings):
    with serving(replace(settings, fetch_allowed=("127.0.0.1",))) as site, remote_server() as remote:
        company = Company(site, remote)
        admin = site.person("admin@acme.test", "a")
        for slug in "ab":
            site.person(SAM, slug, about=f"zz{slug}zz")
            company.set(slug)
        company.sign_in(query={"tenant": "b"})
        before = rows_by_tenant(site.database)["b"]
        with Person(site) as browser:
            misdirected = company.start(browser, {"tenant": "a"}).copy_with(path="/t/b/sso/callback")
            assert browser.get(misdirected).status_code == 403
            assert browser.get(company.start(browser, {"tenant": "a"}, name="Renamed")).status_code == 303
            assert marks_in(browser.get("/account").text) == {"zzazz"}
        site.rest("DELETE", f"/sso/links/{SAM}", admin).raise_for_status()
        assert rows_by_tenant(site.database)["b"] == before
