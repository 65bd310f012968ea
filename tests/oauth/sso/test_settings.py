import json

import pytest

from cuecard.accounts.credentials.passwords import set_password
from cuecard.errors import Conflict, Forbidden
from cuecard.sign_in.sso import providers
from tests.oauth.sso.company import SAM, SECRET

SET = ("sso", "set", "--issuer", "https://id.acme.test", "--client-id", "cuecard")


def options(site):
    with site.database.read() as tx:
        return providers.sign_in_options(tx, "default")[:2]


def test_set_changes_only_what_is_given(settings, cuecard):
    first = cuecard(
        *SET, "--secret-stdin", "--team", "CN=Pay,DC=acme=payments", "--scope", "groups", input=SECRET
    )
    assert first.stdout == "http://127.0.0.1:8000/t/default/sso/callback\n"
    cuecard("sso", "set", "--create-for", "@Acme.test, acme.example", "--scope", "", "--label", "Okta")
    shown = json.loads(cuecard("sso", "show", "--json").stdout)
    assert shown["teams"] == [["CN=Pay,DC=acme", "payments"]]
    assert (shown["create_for"], shown["scopes"], shown["has_secret"]) == (
        ["acme.test", "acme.example"],
        [],
        True,
    )
    assert "label\tOkta\n" in cuecard("sso", "show").stdout
    assert "secret again" in cuecard("sso", "set", "--issuer", "https://x.test", fails=True).stderr


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (SET[:4], "client id"),
        ((*SET, "--issuer", "id.acme.test"), "not a web address"),
        ((*SET, "--issuer", "https://login.microsoftonline.com/common/v2.0"), "Name your own"),
        ((*SET, "--issuer", "https://accounts.google.com", "--create-for", "*"), "named domains"),
        ((*SET, "--create-for", "sam@acme.test"), "not an email domain"),
        ((*SET, "--role", "it=owner"), "not a role"),
        ((*SET, "--team", "pay"), "GROUP=TEAM"),
        ((*SET, "--attr", "job title=title"), "cannot name an attribute"),
    ],
)
def test_a_bad_setting_says_why_and_saves_nothing(settings, cuecard, arguments, reason):
    assert reason in cuecard(*arguments, fails=True).stderr
    assert "no company sign-in" in cuecard("sso", "show", fails=True).stderr


def test_the_test_names_the_first_thing_that_is_wrong(company, cuecard, monkeypatch):
    assert len(cuecard("sso", "test").stdout.splitlines()) == 3
    cuecard("sso", "set", "--secret-stdin", input=f"\ufeff{SECRET}\r\n")  # as Notepad saves it
    cuecard("sso", "test")
    assert "no client secret" in cuecard("sso", "set", "--secret-stdin", input="\n").stderr
    company.set(secret="wrong")
    assert "refuses the client id or secret" in cuecard("sso", "test", fails=True).stderr
    company.remote.pages["/keys"] = {"keys": []}
    assert "no usable signing key" in cuecard("sso", "test", fails=True).stderr
    company.discovery["issuer"] = "https://login.microsoftonline.com/{tenantid}/v2.0"
    assert "calls itself" in cuecard("sso", "test", fails=True).stderr
    monkeypatch.delenv("CUECARD_FETCH_ALLOWED")
    assert "CUECARD_FETCH_ALLOWED" in cuecard("sso", "test", fails=True).stderr


def test_passwords_go_off_only_once_an_admin_can_do_without(company, site, cuecard):
    site.person(SAM)
    with site.operating() as (operator, tx):
        set_password(operator, tx, company.user(), "a hash")
    company.sign_in(sub="u2", email="kim@acme.test")
    assert "until an admin" in cuecard("sso", "set", "--no-passwords", fails=True).stderr
    company.sign_in()
    cuecard("sso", "set", "--no-passwords")
    assert options(site) == ("your company account", False)
    assert "until an admin" in cuecard("sso", "set", "--client-id", "untried", fails=True).stderr
    cuecard("sso", "remove")
    assert options(site) == (None, True)


def test_an_admin_cannot_turn_passwords_off_before_trying_the_provider(company, site):
    site.person(SAM)
    with site.acting(SAM) as (sam, tx), pytest.raises(Conflict):
        providers.set_provider(sam, tx, site.issuer.vault, passwords=False)


def test_with_passwords_off_a_secret_that_the_provider_refuses_is_not_saved(company, site):
    token = site.person(SAM)
    company.sign_in()
    for edit in ({"passwords": False, "secret": "wrong"}, {"passwords": False}, {"secret": ""}):
        reply = site.rest("PATCH", "/sso", token, json=edit)
        assert ("secret was not saved" in reply.text) == ("secret" in edit)
    site.rest("PATCH", "/sso", token, json={"secret": SECRET}).raise_for_status()
    company.sign_in()


def test_a_suspended_tenant_signs_nobody_in_and_makes_no_account(company, cuecard):
    cuecard("tenant", "suspend", "default")
    assert "suspended" in company.refusal()
    assert company.user() is None


def test_only_admins_see_or_change_the_provider(company, site):
    site.person(SAM, role="editor")
    with site.acting(SAM) as (sam, tx):
        for action in (providers.get_provider, providers.remove_provider):
            with pytest.raises(Forbidden):
                action(sam, tx)
        with pytest.raises(Forbidden):
            providers.set_provider(sam, tx, site.issuer.vault, label="Mine")
