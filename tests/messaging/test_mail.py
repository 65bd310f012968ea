import csv
import io
import re
from dataclasses import replace

import pytest

from cuecard.accounts.credentials.passwords import lock_all
from cuecard.errors import Invalid
from cuecard.messaging.smtp import MailServer
from cuecard.sign_in.sso.providers import set_provider
from tests.console.acme import visitor
from tests.library.support import Office
from tests.manual.pages import examples
from tests.messaging.receivers import all_sent, certificate, link_in, mail_server
from tests.oauth.flow import EMAIL, App, Person, add_person, add_provider, words, works
from tests.scim.provider import Provider
from tests.support.site import eventually, serving

NEW_PASSWORD = "a quite new password"

SETTINGS, INVITE_ALL = examples("mail-and-webhooks.md#mail")


def test_editors_hear_of_a_proposal_and_its_author_of_the_decision(site, inbox):
    office = Office(site)
    number = office.member.push({"a.md": "A"}, propose=True, message="Look\nBcc: x@example.com")["proposal"]
    mails = inbox.take(site)
    assert set(mails) == {"ada@example.com", "eli@example.com"}
    mail = mails["eli@example.com"]
    assert mail["Subject"] == "max@example.com proposes a change to a"
    assert "> Bcc: x@example.com" in mail.get_content().splitlines()
    assert link_in(mail) == f"{site.url}/review/{number}"

    office.editor.post(f"/proposals/{number}/reject", note="Too short")
    ((recipient, mail),) = inbox.take(site).items()
    assert (recipient, mail["Subject"]) == ("max@example.com", "eli@example.com turned down proposal 1, on a")
    assert "> Too short" in mail.get_content()

    assert office.admin.call("PATCH", "/me/mail", json={"proposals": False})["proposals"] is False
    office.admin.call("PATCH", "/me/mail", 422, json={"security": False})
    with visitor(site, office.member.email) as console:
        assert "My proposal is approved or turned down" in console.get("/account").text
        console.post("/account/mail", data={"offered": "decisions"})
    number = office.member.push({"b.md": "B"}, propose=True)["proposal"]
    office.editor.post(f"/proposals/{number}/approve")
    assert set(inbox.take(site)) == {"eli@example.com"}


def test_an_organisation_s_name_stays_text_in_a_subject(site, inbox):
    office = Office(site)
    office.admin.call("PATCH", "/tenant", json={"name": "Zoë =?utf-8?q?=0ABcc:_x@example.com?="})
    assert office.admin.post("/invitations", 201, email="zoë@example.com")["mailed"]
    ((recipient, mail),) = inbox.take(site).items()
    assert (recipient, mail["Bcc"]) == ("zoë@example.com", None)
    assert mail["Subject"] == "Join Zoë = ?utf-8?q?=0ABcc:_x@example.com?= on Cuecard"


def test_a_forgotten_password(site, inbox):
    add_person(site)
    site.person("sam@example.com")  # who has no password
    with Person(site) as browser, Person(site) as stranger:
        tokens = App(site, browser).connect()
        assert "Forgot your password?" in words(stranger.get("/sign-in"))

        def ask(email):
            return stranger.post("/forgot-password?tenant=default", data={"email": email})

        assert len({words(ask(each)) for each in (EMAIL.upper(), "sam@example.com", "no@example.com")}) == 1
        ((recipient, mail),) = inbox.take(site).items()
        assert recipient == EMAIL
        assert works(site, tokens)  # asking alone ends nothing

        assert stranger.post(link_in(mail), data={"password": NEW_PASSWORD}).status_code == 303
        assert not works(site, tokens)
        assert "a link sent by mail" in inbox.take(site)[EMAIL].get_content()
        assert stranger.get(link_in(mail)).status_code == 404
        assert browser.sign_in(password=NEW_PASSWORD).status_code == 303
        assert [ask(EMAIL).status_code for _ in range(3)] == [200, 200, 429]


def test_the_old_address_is_told_of_a_new_one_unless_it_was_never_used(site, inbox):
    office = Office(site)
    office.admin.post("/people", 201, email="carol@wrong.example")
    for old, new in [("max@example.com", "other@example.com"), ("carol@wrong.example", "carol@example.com")]:
        office.admin.call("PATCH", f"/people/{old}", json={"email": new})
    ((recipient, mail),) = inbox.take(site).items()
    assert recipient == "max@example.com"
    assert "to other@example.com" in mail.get_content()


def test_inviting_everyone(site, inbox, cuecard):
    admin = Office(site).admin
    for email in ("bo@example.com", "gone@example.com", "left@example.com"):
        admin.post("/people", 201, email=email, active=email != "left@example.com")
    invite = admin.runner(cuecard)
    assert "on their way to 2 people" in invite(*INVITE_ALL.split()[1:]).stderr
    ((recipient, mail),) = inbox.take(site).items()
    assert recipient == "bo@example.com"
    failures = {
        each["recipient"]: (each["attempts"], each["failure"]) for each in admin.get("/mail")["recent"]
    }
    assert failures["gone@example.com"] == (1, "The mail server refused the recipient (550)")

    # A second press neither mails Bo again nor ends the link that Bo has.
    assert [
        each["person"]["email"] for each in admin.post("/invitations/all", 201, by_mail=True)["items"]
    ] == ["gone@example.com"]
    with Person(site) as bo:
        assert bo.post(link_in(mail), data={"password": NEW_PASSWORD}).status_code == 303
    assert not inbox.take(site)
    assert [each["email"] for each in admin.get("/people", yet_to_sign_in=True)["items"]] == [
        "gone@example.com"
    ]

    with site.operating() as (operator, tx):
        set_provider(operator, tx, site.issuer.vault, issuer="https://id.example", client_id="c", secret="s")
    ((invited),) = admin.post("/invitations/all", 201, by_mail=False)["items"]
    assert not invited["one_time"] and "/sign-in?" in invited["url"]


def test_inviting_everyone_again_reaches_those_whose_invitation_no_longer_works(site, inbox):
    admin = Office(site).admin

    def mail_all():
        admin.post("/invitations/all", 201, by_mail=True)
        return inbox.take(site)

    for email in ("bo@example.com", "carol@wrong.example", "di@example.com"):
        admin.post("/people", 201, email=email)
    assert len(mail_all()) == 3
    admin.call("PATCH", "/people/carol@wrong.example", json={"email": "carol@example.com"})
    assert "carol@wrong.example" in [each["recipient"] for each in admin.get("/mail")["recent"]]
    for active in (False, True):
        site.edit("di@example.com", active=active)
    assert set(mail_all()) == {"carol@example.com", "di@example.com"}
    admin.post("/invitations/all", 201, by_mail=False)  # which ends the links in the mails
    assert len(mail_all()) == 3

    add_provider(site)
    assert not mail_all()
    admin.call("PATCH", "/people/bo@example.com", json={"email": "bob@example.com"})
    ((recipient, mail),) = mail_all().items()
    assert recipient == "bob@example.com" and "days" not in mail.get_content()


def test_provisioning_s_placeholders_and_service_accounts_get_no_mail(site, inbox):
    admin, provider = Office(site).admin, Provider(site)
    leaver = provider.add_user("max@example.com", externalId="1")
    provider.send("DELETE", f"/Users/{leaver}", status=204)
    provider.add_user("max@example.com", externalId="2")
    assert not inbox.take(site)  # the address is the newcomer's, whose email has not changed

    provider.add_user("no-address")
    admin.post("/people", 201, email="ci", service=True, role="admin")
    service = admin.post("/tokens", 201, user="ci")["token"]
    site.rest("POST", "/invitations/all", service, json={"by_mail": True}).raise_for_status()
    ((recipient, mail),) = inbox.take(site).items()
    assert recipient == "max@example.com" and mail.get_content().startswith("An admin has invited")
    assert {each["state"] for each in admin.get("/mail")["recent"]} == {"delivered", "failed"}
    assert site.rest("POST", "/mail/test", service).status_code == 403


def test_a_forgotten_password_tells_a_stranger_nothing_and_lets_no_leaver_in(site, inbox, cuecard):
    def answer(email):
        return words(site.http.post("/forgot-password?tenant=default", data={"email": email}))

    add_person(site)
    add_person(site, "left@acme.example", active=False)
    assert answer("left@acme.example") == answer("no@acme.example")
    cuecard("tenant", "suspend", "default")
    assert answer(EMAIL) == answer("no@acme.example")
    cuecard("tenant", "resume", "default")
    with site.database.write(None) as tx:
        lock_all(tx)  # as a restore does, since she may have left after the backup
    assert answer(EMAIL) == answer("no@acme.example")
    assert not inbox.take(site)
    cuecard("unlock-passwords")
    add_provider(site, passwords=False)
    assert answer(EMAIL) == answer("nobody@acme.example")
    assert not inbox.take(site)


def test_with_no_mail_server_the_links_are_exported(settings, cuecard):
    with serving(settings) as site, Person(site) as newcomer:
        admin = Office(site).admin
        admin.post("/people", 201, email="bo@example.com", name="=Bo()")
        assert not admin.post("/invitations", 201, email="bo@example.com")["mailed"]
        assert "--links" in admin.runner(cuecard)("user", "invite", "--all", fails=True).stderr
        assert "/welcome/" in admin.runner(cuecard)("user", "invite", "--all", "--links").stdout
        assert "Forgot your password?" not in newcomer.get("/sign-in").text
        assert newcomer.get("/forgot-password").status_code == 404
        with visitor(site, admin.email) as console:
            page = console.get("/people").text
            assert "1 person has yet to sign in" in page and "Mail their invitations" not in page
            exported = console.post("/people/newcomers/links").content.decode("utf-8-sig")
        (row,) = csv.DictReader(io.StringIO(exported))
        assert (row["email"], row["name"]) == ("bo@example.com", "'=Bo()")
        assert newcomer.post(row["link"], data={"password": NEW_PASSWORD}).status_code == 303
        assert admin.get("/mail") == {"enabled": False, "recent": []}


@pytest.mark.parametrize(
    ("kind", "failure"),
    [
        ("smtp", None),
        ("smtps", None),
        ("untrusted", "certificate"),
        ("no TLS", "STARTTLS"),
        ("wrong password", "user name or password"),
    ],
)
def test_mail_goes_only_over_verified_tls(settings, tmp_path, monkeypatch, kind, failure):
    pem = certificate(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(pem if kind != "untrusted" else tmp_path / "none"))
    with mail_server(None if kind == "no TLS" else pem, implicit=kind == "smtps") as inbox:
        url = inbox.url.removesuffix("?tls=off").replace("word", "x" if kind == "wrong password" else "word")
        with serving(replace(settings, smtp_url=url, mail_from="cuecard@example.com")) as site:
            token = site.person("ada@example.com")
            site.rest("POST", "/mail/test", token).raise_for_status()
            assert set(inbox.take(site)) == (set() if failure else {"ada@example.com"})
            (delivery,) = site.rest("GET", "/mail", token).json()["recent"]
    assert failure in delivery["failure"] if failure else delivery["state"] == "delivered"


def test_the_settings():
    url, sender = (line.partition("=")[2].strip('"') for line in SETTINGS.splitlines())
    server = MailServer.parse(url, sender)
    assert (server.port, server.start_tls, str(server.sender)) == (587, True, "Prompts <prompts@example.com>")
    for wrong in (
        "smtp://a:hunter2@host?tls=off",
        "https://a:hunter2@host",
        "smtp://a:hunter2/x@host",
        "host",
    ):
        with pytest.raises(Invalid, match="CUECARD_SMTP_URL") as refusal:
            MailServer.parse(wrong, sender)
        assert "hunter2" not in str(refusal.value)
    with pytest.raises(Invalid, match="CUECARD_MAIL_FROM"):
        MailServer.parse(url, None)


def personal_token(browser):
    """Make a token in My account, which takes one request where connecting an app takes three."""
    made = browser.post("/account/tokens", data={"label": "Laptop"}, headers={"hx-request": "true"})
    return {"access_token": re.search(r"eyJ[\w.-]+", made.text)[0]}


@pytest.mark.slow
@pytest.mark.both_databases
def test_two_hundred_people_from_provisioning_to_a_leaver(site, inbox):
    """After the first admin exists, everything is done over the network."""
    admin = site.person("root@example.com")
    provider = Provider(site, token=site.rest("POST", "/scim/token", admin).json()["token"])
    ids = {email: provider.add_user(email) for email in (f"p{number}@example.com" for number in range(200))}
    site.rest("POST", "/invitations/all", admin, json={"by_mail": True}).raise_for_status()
    eventually(lambda: len(inbox.received) == len(ids), 120)  # cheaper than asking the database meanwhile
    mails = inbox.take(site)
    assert mails.keys() == ids.keys()

    tokens = {}
    with Person(site) as browser:
        app = App(site, browser)
        for email, mail in mails.items():
            assert browser.post(link_in(mail), data={"password": NEW_PASSWORD}).status_code == 303
            tokens[email] = app.connect() if email.endswith("7@example.com") else personal_token(browser)
    assert site.rest("GET", "/people", admin, params={"yet_to_sign_in": True}).json()["items"] == []

    provider.patch(f"/Users/{ids['p7@example.com']}", ("replace", "active", False))
    assert (
        site.rpc(
            "prompts/list", token=tokens["p7@example.com"]["access_token"], path="/t/default/mcp"
        ).status_code
        == 401
    )
    assert [email for email, each in tokens.items() if not works(site, each)] == ["p7@example.com"]
    all_sent(site)
    assert not inbox.received
