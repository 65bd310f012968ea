"""Every change leaves an admin who can sign in, and company sign-in vouches for a person only for a while."""

import pytest

from cuecard.accounts.credentials.tables import identities
from tests.oauth.flow import PASSWORD, App, Person, add_person, error_of, set_back, words, works
from tests.oauth.sso.company import SAM, SECRET
from tests.support.site import eventually

KIM = "kim@acme.test"


@pytest.fixture
def sam(site, company):
    """The only admin, whose only way in is company sign-in."""
    with Person(site, headers={"hx-request": "true"}) as browser:
        browser.get(company.start(browser, groups=["Staff"]))
        site.edit(SAM, role="admin")
        yield browser


def test_the_last_admin_cannot_cut_off_her_own_sign_in(site, company, sam):
    def save(**fields):
        return sam.post("/settings/sign-in", data={"issuer": company.issuer, "client_id": "cuecard"} | fields)

    site.token(SAM)
    for refused in (
        sam.post("/settings/sign-in/remove"),
        sam.post("/people/unlink", params={"person": SAM}),
        save(passwords="yes", client_id="another"),
        save(passwords="yes", required_groups="staff"),
        save(required_groups="Staff", groups_claim="roles"),
        save(required_groups="staff"),
    ):
        assert refused.status_code == 409 and "no admin who can sign in" in words(refused)
    assert "groups were: Staff" in words(refused)
    assert "refuses the client id or secret" in words(save(secret="mistyped"))
    assert save(required_groups="Staff", secret=SECRET).status_code == 200
    company.sign_in(groups=["Staff"])

    save(passwords="yes")
    assert "Get an invitation link" in sam.get("/people/person", params={"person": SAM}).text
    link = words(sam.post("/people/link", params={"person": SAM})).split("/welcome/")[1].split("Copy")[0]
    sam.post(f"/welcome/{link.strip()}", data={"password": PASSWORD})
    assert sam.post("/settings/sign-in/remove").status_code == 200


@pytest.mark.both_databases
def test_an_admin_hands_over_only_to_one_who_can_sign_in(site, company, sam):
    token, file = site.token(SAM), f"email,role\n{SAM},member\n{KIM},admin"

    def hand_over(**params):
        return site.rest("POST", "/people/import", token, content=file, params=params)

    for reply in (hand_over(), hand_over(dry_run=True)):
        assert reply.status_code == 409 and "who can sign in" in reply.text
    site.rest("POST", "/people", token, json={"email": KIM, "role": "admin"})
    assert site.rest("DELETE", f"/people/{SAM}", token).status_code == 409
    company.set(roles=[("it", "admin")])
    company.sign_in(groups=[])
    assert company.user().role == "admin"

    site.rest("POST", f"/people/{KIM}/invitation", token)
    # The link would end with its maker's access.
    assert site.rest("PATCH", f"/people/{SAM}", token, json={"active": False}).status_code == 409
    assert hand_over().status_code == 200


@pytest.mark.both_databases
def test_every_credential_lapses_until_the_provider_vouches_again(site, company, sam, cuecard):
    add_person(site, KIM)
    with Person(site) as kim:

        def company_sign_in():
            assert kim.get(company.start(kim, sub="u2", email=KIM)).status_code == 303

        def lapse():
            set_back(site, identities.c.lapses_at, seconds=1)
            site.edit(KIM, name="Kim")  # any change has the server read her account again

        company_sign_in()
        app, personal = App(site, kim), {"access_token": site.token(KIM, seconds=365 * 86400)}
        connected = app.connect()
        assert "They pause on" in words(kim.get("/account")) and works(site, personal)
        lapse()
        assert not works(site, personal) and not works(site, connected)
        assert error_of(app.refresh(connected)) == (400, "invalid_grant")
        assert kim.get("/account").status_code == 303
        assert "Use company sign-in" in words(kim.sign_in(email=KIM))
        assert "company sign-in again" in cuecard("token", "create", KIM, fails=True).stderr

        company_sign_in()
        assert works(site, personal) and kim.sign_in(email=KIM).status_code == 303
        lapse()
        cuecard("sso", "remove")
        site.edit(KIM, name="Kim Lee")
        assert not works(site, personal)
        assert kim.get("/account").status_code == 303
        assert kim.sign_in(email=KIM).status_code == 422


def test_a_token_in_constant_use_lapses_on_time(site, company, sam):
    token = {"access_token": site.token(SAM)}
    set_back(site, identities.c.lapses_at, seconds=-1)
    assert works(site, token)
    eventually(lambda: not works(site, token))


def test_signing_in_ends_an_open_invitation_and_an_admin_can_unlink(site, company, sam, cuecard):
    link = cuecard("user", "invite", KIM).stdout.strip()
    company.sign_in(sub="u2", email=KIM)
    assert site.http.get(link).status_code == 404
    assert "If that was not you" not in site.http.get("/account").text

    token = {"access_token": site.token(KIM)}
    assert "unlink" in company.refusal(sub="u3", email=KIM)
    assert ">Unlink<" in sam.get("/people/person", params={"person": KIM}).text
    cuecard("user", "set", KIM, "--password-stdin", input=PASSWORD)
    sam.post("/people/unlink", params={"person": KIM})
    assert site.http.post("/sign-in", data={"email": KIM, "password": PASSWORD}).status_code == 422
    company.sign_in(sub="u3", email=KIM)
    assert not works(site, token)
