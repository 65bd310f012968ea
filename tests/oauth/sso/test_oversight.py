"""What the owner of an account and the audit log learn of company sign-in, and how long it holds."""

from datetime import timedelta

import pytest

from cuecard.accounts.credentials.tables import browser_sessions, tokens
from cuecard.errors import Invalid
from cuecard.storage.schema import now
from tests.oauth.flow import App, Person, audit_entries, words, works
from tests.oauth.sso.company import SAM


@pytest.fixture
def sam(site, company):
    """An app in the browser that signed in."""
    with Person(site) as browser:
        browser.get(company.start(browser))
        yield App(site, browser)


def test_an_admin_cannot_borrow_an_account_unseen_by_changing_the_provider(site, company, sam):
    connected = sam.connect()
    assert "If that was not you" not in words(sam.person.get(sam.url()))
    company.discovery["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    company.discovery["issuer"] = company.issuer = company.issuer + "/"
    company.set(client_id="the admin's")
    company.sign_in(aud="the admin's", sub="forged")
    assert not works(site, connected)

    company.discovery["issuer"] = company.issuer = company.issuer.rstrip("/")
    company.set()
    sam.person.get(company.start(sam.person))
    assert words(sam.person.get(sam.url())).count("First company sign-in through") == 2
    assert 'name="decision"' not in site.http.get(sam.url()).text


def test_an_admin_cannot_borrow_an_account_unseen_by_inviting_it(site, company, sam):
    connected, admin = sam.connect(), site.person("root@acme.test", role="admin")
    link = site.rest("POST", f"/people/{SAM}/invitation", admin).json()["url"]
    assert site.http.post(link, data={"password": "the admin's choice"}).status_code == 303
    assert not works(site, connected)
    sam.person.get(company.start(sam.person))
    assert "chosen with a link from an admin" in words(sam.person.get(sam.url()))


def test_changes_and_refusals_are_logged_under_their_own_names(site, company):
    company.sign_in()
    company.refusal(sub="u2", email="kim@elsewhere.test")
    entries = audit_entries(site)
    assert [(entry.actor, entry.action, entry.target) for entry in entries[-4:]] == [
        ("company sign-in", "user.add", SAM),
        ("company sign-in", "identity.link", SAM),
        (SAM, "sign_in", SAM),
        ("anonymous", "sign_in.fail", "kim@elsewhere.test"),
    ]
    assert "has no account" in entries[-1].details["reason"]


@pytest.mark.parametrize(("settings_given", "days"), [({}, [30, 7]), ({"sign_in_days": 2}, [2, 2])])
def test_a_sign_in_lasts_until_the_provider_must_be_asked_again(site, company, settings_given, days):
    company.set(**settings_given)
    with Person(site) as browser:
        browser.get(company.start(browser))
        App(site, browser).connect()
    with site.database.read() as tx:
        ends = [tx.execute(table.select()).one().expires_at for table in (tokens, browser_sessions)]
    assert [round((end - now()) / timedelta(days=1)) for end in ends] == days
    with pytest.raises(Invalid, match="from 1 to 90 days"):
        company.set(sign_in_days=91)


def test_a_stranger_cannot_store_a_long_path(site, company):
    assert (
        site.http.get("/sso/start", params={"tenant": "default", "next": "/" + "a" * 9000}).status_code == 422
    )
