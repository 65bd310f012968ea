"""Passwords, apps, keys, company sign-in and outside tokens."""

import json

import jwt
import pytest

from cuecard.settings import Settings
from tests.manual.pages import examples, filled
from tests.oauth.flow import EMAIL, PASSWORD, App, Person, add_person, words, works
from tests.oauth.sso.company import SECRET, Company
from tests.support.identity import lasting, signer
from tests.support.remote import remote_server
from tests.support.site import eventually, serving

SAM = "sam@example.com"


def accepted(site, token):
    return works(site, {"access_token": token})


def test_passwords_and_links(shell, site):
    [commands] = examples("sign-in.md#passwords-and-links")
    invite, reset = commands.splitlines()
    with Person(site) as sam:
        sam.post(shell.run(invite).strip(), data={"password": PASSWORD})
        assert sam.sign_in(email=SAM).status_code == 303
        token = site.token(SAM)
        record = site.rest("GET", f"/people/{SAM}", token).json()
        assert (record["name"], record["teams"]) == ("Sam Lee", ["payments"])

        link = shell.run(reset).strip()
        assert sam.sign_in(email=SAM).status_code != 303
        eventually(lambda: not accepted(site, token))
        sam.post(link, data={"password": "another password"})
        assert sam.sign_in(email=SAM, password="another password").status_code == 303


def test_an_app_that_the_operator_adds(shell, site):
    [commands] = examples("sign-in.md#apps")
    add, list_all, remove = commands.splitlines()
    add_person(site, tenant="acme")
    made = json.loads(shell.run(add))
    with Person(site) as ada:
        wiki = App(site, ada, made["client_id"])
        wiki.registered = made
        # The redirect is read, and not followed.
        tokens = wiki.connect(
            redirect_uri="https://wiki.example.com/callback", resource=f"{site.url}/t/acme/mcp"
        )
        App(site, ada, client_name="Self-made")
    assert works(site, tokens, "/t/acme/mcp")
    assert {line.split("\t")[1] for line in shell.run(list_all).splitlines()} >= {"Team wiki", "Self-made"}
    shell.run(filled(remove, {"ID": wiki.id}))
    eventually(lambda: not works(site, tokens, "/t/acme/mcp"))


def test_signing_keys(shell, site):
    [commands] = examples("sign-in.md#signing-keys")
    rotate, list_keys, remove = commands.splitlines()
    before = site.person(SAM)
    old_key, new_key = jwt.get_unverified_header(before)["kid"], shell.run(rotate).strip()
    after = site.token(SAM)
    assert jwt.get_unverified_header(after)["kid"] == new_key
    assert [line.split("\t")[0] for line in shell.run(list_keys).splitlines()] == [new_key, old_key]
    assert accepted(site, before)
    shell.run(filled(remove, {"ID": old_key}))
    eventually(lambda: not accepted(site, before))
    assert accepted(site, after)


@pytest.fixture
def company(shell, settings, monkeypatch):
    """A provider on a private network, which is loopback, and a server that may reach it."""
    [allow] = examples("operating.md#reach-a-private-network")
    allow = filled(allow, {"keycloak.corp.example": "localhost", "10.20.0.0": "127.0.0.0"})
    monkeypatch.setenv("CUECARD_FETCH_ALLOWED", shell.run(f"{allow}printenv CUECARD_FETCH_ALLOWED").strip())
    with serving(Settings()) as site, remote_server() as remote:
        yield Company(site, remote)


def test_company_sign_in(shell, company):
    [set_up] = examples("company-sign-in.md#set-up-company-sign-in")
    [map_groups] = examples("company-sign-in.md#teams-roles-and-attributes")
    [no_passwords] = examples("company-sign-in.md#turn-passwords-off")
    site = company.site
    add_person(site)
    shell.write({"client-secret.txt": f"{SECRET}\n"})
    shell.run(filled(set_up, {"https://example.okta.com": company.issuer, "0oa1b2c3": "cuecard"}))
    assert "Sign in with Okta" in words(site.http.get("/sign-in"))
    company.sign_in(email=SAM)
    assert company.user(SAM).role == "member"

    shell.run(map_groups)
    claims = {"email": SAM, "title": "Analyst", "address": {"locality": "Leeds"}}
    company.sign_in(groups=["eng-all", "eng-payments", "prompt-leads"], **claims)
    sam = company.user(SAM).profile
    assert "groups" in company.asked["scope"].split()
    assert (sam["teams"], sam["role"]) == (["payments", "engineering"], "editor")
    assert sam["attributes"] == {"job_title": "Analyst", "city": "Leeds"}
    company.sign_in(groups=["it-admins"], **claims)
    assert company.user(SAM).role == "admin"

    with Person(site) as ada:
        assert ada.sign_in(email=EMAIL).status_code == 303
        shell.run(no_passwords)
        assert ada.sign_in(email=EMAIL).status_code == 403


def test_outside_tokens(shell, company):
    [commands] = examples("outside-tokens.md")
    site, build, secret = company.site, signer("build"), "a shared secret of 32 characters or more"
    site.person(SAM)
    shell.write({"build.pem": build.pem, "shared-secret.txt": f"{secret}\n"})
    shell.run(filled(commands, {"https://id.example.com": company.issuer}))
    claims = lasting({"aud": "cuecard", "sub": "u1", "email": SAM})
    tokens = [
        company.signer.sign(claims | {"iss": company.issuer}),
        build.sign(claims | {"iss": "build-system"}),
        jwt.encode(claims | {"iss": "intranet"}, secret),
    ]
    eventually(lambda: all(accepted(site, token) for token in tokens))
