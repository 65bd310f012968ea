"""Service accounts act through tokens that admins make, and are never taken for people."""

import re

import pytest

from tests.console.acme import visitor
from tests.oauth.flow import Person, add_person, audit_entries
from tests.scim.provider import Provider, work_email
from tests.support.identity import signer
from tests.support.site import eventually

ADA, SAM, CI = "ada@example.com", "sam@example.com", "ci@service.invalid"


@pytest.fixture
def admin(site, laptop):
    add_person(site, ADA)
    run = laptop(site.token(ADA, seconds=600))
    run("user", "add", "ci", "--service", "--role", "admin")
    return run


def token_of(admin, *options):
    return admin("token", "create", "ci", *options).stdout.strip()


def test_it_publishes_after_its_maker_has_left_but_never_approves(site, admin):
    ci = token_of(admin)
    add_person(site, SAM, role="admin")
    sam = site.token(SAM)
    site.rest("DELETE", f"/people/{ADA}", sam).raise_for_status()
    site.push(ci, {"review.md": "One"})
    assert [e.actor for e in audit_entries(site) if e.action == "prompt.release"] == [CI]

    number = site.push(sam, {"other.md": "Two"}, propose=True)["proposal"]
    for body in ({}, {"hold": True}):
        refused = site.rest("POST", f"/proposals/{number}/approve", ci, json=body)
        assert refused.status_code == 403 and "service account" in refused.text
    assert site.rest("POST", "/tokens", ci, json={}).status_code == 403
    assert site.rest("PATCH", f"/people/{SAM}", ci, json={"role": "member"}).status_code == 409

    site.rest("PATCH", "/people/ci", sam, json={"active": False}).raise_for_status()
    site.rest("PATCH", "/people/ci", sam, json={"active": True}).raise_for_status()
    assert site.rest("GET", "/me", ci).status_code == 401


@pytest.mark.both_databases
def test_whoever_removes_an_admin_is_told_what_they_made(site, admin, laptop):
    add_person(site, SAM, role="admin")
    token = site.token(SAM)
    sam = laptop(token)
    admin("sso", "scim-token")
    token_of(admin, "--label", "Deploys")
    admin("token", "revoke", token_of(admin, "--label", "Revoked"))
    token_of(sam, "--label", "Of Sam")
    site.rest(
        "POST", "/webhooks", site.token(ADA), json={"url": "https://127.0.0.1/", "events": ["feedback"]}
    )
    made = [
        "The token “Deploys” of the service account ci",
        "The provisioning token",
        "The webhook to 127.0.0.1",
    ]

    def listed(text):
        return re.findall(r"(The [^<>\n]+?)(?:</a>)?, made by ada@", text)

    roster = f"Email,Role\n{ADA},member\n"
    assert listed(sam("user", "import", "-", "--dry-run", input=roster).stderr) == made
    assert "integrations" not in site.rest("PATCH", f"/people/{ADA}", token, json={"name": "Ada"}).json()
    with visitor(site, SAM) as browser:
        assert listed(browser.post("/people/import", files={"files": ("people.csv", roster)}).text) == made
        assert listed(browser.get(f"/people/person?person={ADA}").text) == []
        assert listed(sam("user", "set", ADA, "--role", "editor").stderr) == made
        assert listed(browser.get(f"/people/person?person={ADA}").text) == made

    sam("sso", "scim-token")
    told = sam("user", "disable", ADA).stderr
    assert listed(told) == [made[0], made[2]]
    sam(*re.search(r"cuecard (webhook remove \w+)", told)[1].split(), input="y")
    told = sam("user", "erase", ADA, "--yes").stderr
    assert listed(told) == [made[0]]
    sam(*re.search(r"cuecard (token revoke \w+)", told)[1].split())


def test_it_cannot_sign_in_or_be_adopted(site, admin, cuecard):
    for command in (("invite", CI), ("reset", "ci"), ("set", "ci", "--password-stdin")):
        assert "service account" in cuecard("user", *command, input="a long password", fails=True).stderr
    assert "cannot name a service" in admin("user", "set", "ci", "--email", SAM, fails=True).stderr
    assert "kept for service" in admin("user", "set", ADA, "--email", "x@service.invalid", fails=True).stderr
    assert "already" in admin("user", "add", "CI", "--service", fails=True).stderr
    assert "kept for service" in admin("user", "import", "-", input=f"Email\n{CI}", fails=True).stderr
    admin("user", "import", "-", input=admin("user", "list", "--json").stdout)
    with Person(site) as browser:
        assert browser.sign_in(email=CI).status_code == 422

    outside = ("https://app.example", "--audience", "cuecard", "--public-key", "-", "--create-for", "*")
    cuecard("issuer", "add", *outside, input=signer().pem)
    minted = signer().sign({"iss": outside[0], "aud": "cuecard", "sub": "1", "email": CI})
    assert site.rpc("prompts/list", token=minted, path="/t/default/mcp").status_code == 401

    before = site.rest("GET", "/people/ci", site.token(ADA)).json()
    provider, path = Provider(site), f"/Users/{before['id']}"
    assert [each["userName"] for each in provider.send("GET", "/Users")["Resources"]] == [ADA]
    assert provider.find("/Users", f'userName eq "{CI}"') == []
    provider.patch(path, ("replace", "active", False), status=404)
    provider.send("DELETE", path, status=404)
    provider.add_user("ci", emails=work_email(CI), status=400)
    assert provider.add_user("ci") != before["id"]
    assert site.rest("GET", "/people/ci", site.token(ADA)).json() == before


def test_it_does_not_count_in_adoption(site, admin):
    ada, ci = site.token(ADA), token_of(admin)
    site.push(ci, {"review.md": "One"})
    site.text("review", ci), site.text("review", ada)

    def adoption():
        found = site.rest("GET", "/usage", ada).json()["adoption"]
        return found["connected"] and (found["people"], found["connected"], found["active"])

    assert eventually(adoption) == (1, 1, 1)
    assert [each["email"] for each in site.rest("GET", "/usage/people", ada).json()["items"]] == [ADA]


def test_the_first_person_is_still_the_first_admin(settings, cuecard):
    assert "as member" in cuecard("user", "add", "ci", "--service").stderr
    assert "as admin" in cuecard("user", "add", ADA).stderr


def test_a_dry_run_token_shows_the_real_plan_and_changes_nothing(site, admin, laptop, tmp_path):
    publish, plan = laptop(token_of(admin)), laptop(planner := token_of(admin, "--scope", "push:dry-run"))
    folder = tmp_path / "prompts"
    (folder / "kit").mkdir(parents=True)
    (folder / "review.md").write_text("One")
    publish("push", folder, "--ci")
    (folder / "review.md").write_text("Two")
    (folder / "kit/SKILL.md").write_text("---\nname: kit\ndescription: A kit\n---\nUse it")
    (folder / "kit/notes.txt").write_text("Notes")

    planned = plan("push", folder, "--ci", "--dry-run").stdout
    assert "review" in planned and "kit" in planned
    assert planned == publish("push", folder, "--ci", "--dry-run").stdout
    for command in ("push --ci", "propose"):
        assert "prompts:write" in plan(*command.split(), folder, fails=True).stderr
    assert site.text("review", site.token(ADA)) == "One"
    assert site.rpc("prompts/list", token=planner).status_code == 403
    assert site.rest("POST", "/tokens", site.token(ADA, scopes=["admin"]), json={}).status_code == 403
