"""What provisioning does to accounts and teams that have a life of their own."""

import re
import subprocess
import sys

import pytest

from cuecard.accounts.credentials.revocation import end_all_credentials
from cuecard.scim import storage
from tests.console.acme import session
from tests.scim.provider import ENTERPRISE, USER, Provider, work_email

ADA, ROOT = "ada@acme.test", "root@acme.test"


def test_an_existing_account_and_team_are_adopted(site, admin, provider, record):
    token = site.person(ADA, role="editor", teams=["Payments"], attributes={"desk": "7"})
    [ada] = provider.find("/Users", f'userName eq "{ADA}"')
    assert provider.add_user(ADA, emails=work_email("lovelace@acme.test"), title="Analyst") == ada
    [team] = provider.find("/Groups", 'displayName eq "Payments"')
    assert provider.add_group("payments") == team
    provider.add_group("PAYMENTS", status=409)
    kept = ["editor", ["Payments"], {"desk": "7", "job_title": "Analyst"}]
    assert record("lovelace@acme.test", "role", "teams", "attributes") == kept
    assert site.rest("GET", "/me", token).status_code == 200
    log = site.rest("GET", "/audit?actor=provisioning", admin).json()["items"]
    assert sorted(entry["action"] for entry in log) == ["scim.adopt", "scim.adopt", "user.set"]


def test_the_provider_never_undoes_an_admins_disabling(site, provider, record):
    ada = provider.add_user(ADA)
    provider.patch(f"/Users/{ada}", ("replace", "active", False))
    site.edit(ADA, active=True)
    site.edit(ADA, active=False)
    for active in (True, False, True):
        answer = provider.patch(f"/Users/{ada}", ("replace", None, {"active": active, "title": str(active)}))
        assert [answer["active"]] == record(ADA, "active") == [False]


def test_someone_deleted_can_return_but_a_newcomer_does_not_inherit_their_account(site, provider, record):
    ada = provider.add_user(ADA, externalId="1")
    provider.add_group("Payments", ada)
    site.edit(ADA, role="editor")
    provider.send("DELETE", f"/Users/{ada}", status=204)
    assert provider.find("/Users", f'userName eq "{ADA}"') == []
    assert provider.add_user(ADA, externalId="1") == ada
    assert record(ADA, "active", "role", "teams") == [True, "editor", []]

    provider.send("DELETE", f"/Users/{ada}", status=204)
    assert provider.add_user(ADA, externalId="2") != ada
    assert record(ADA, "active", "role") == [True, "member"]
    assert record(f"{ada}@former.invalid", "active") == [False]


def test_an_odd_value_never_delays_a_leaver(provider, record):
    path = f"/Users/{provider.add_user(ADA)}"
    odd = {"schemas": [USER], "userName": ADA, "emails": work_email(ROOT), "timezone": "Mars"}
    assert provider.send("PUT", path, odd, 409)["scimType"] == "uniqueness"
    provider.send("PUT", path, odd | {"active": False, "displayName": "x" * 300})
    assert record(ADA, "active") == [False]


def test_a_group_survives_a_rename_on_either_side(site, admin, provider, record):
    ada = provider.add_user(ADA)
    group = provider.add_group("Payments")
    at = f"/Groups/{group}"
    site.rest("PATCH", f"/teams/{group}", admin, json={"name": "Billing"}).raise_for_status()
    assert provider.find("/Groups", 'displayName eq "Payments"') == [group]
    provider.patch(at, ("replace", None, {"displayName": "Payments"}), ("add", "members", [{"value": ada}]))
    assert record(ADA, "teams") == [["Billing"]]

    site.push(admin, {"refund.md": "---\naudience: team:Billing\n---\nRefund"})
    provider.patch(at, ("replace", "displayName", "Money"))
    token = site.token(ADA)
    assert (record(ADA, "teams"), site.text("refund", token)) == ([["Money"]], "Refund")
    provider.send("DELETE", at, status=204)
    provider.send("GET", at, status=404)
    assert site.text("refund", token) is None
    assert provider.add_group("Money", ada) == group
    assert site.text("refund", token) == "Refund"


def test_the_last_admin_stays_and_the_console_says_so(site, provider, record):
    root = provider.add_user(ROOT, title="Lead")
    provider.patch(f"/Users/{root}", ("replace", "active", False), status=409)
    assert record(ROOT, "active") == [True]
    headers = {"cookie": f"cuecard={session(site, ROOT)}"}
    page = site.http.get("/settings/provisioning", headers=headers).text
    assert "last called" in page and "no admin who can sign in" in page
    page = site.http.get(f"/people/person?person={ROOT}", headers=headers).text
    assert re.search(r"identity provider sets:\S+\s+email, whether they have access, job_title", page)


def test_the_token_opens_scim_alone_until_it_is_replaced(site, admin, provider, cuecard):
    assert site.rest("GET", "/scim", admin).json()["called_at"] is None
    provider.send("GET", "/Users")
    assert site.rest("GET", "/scim", admin).json()["called_at"]
    assert site.rest("GET", "/me", provider.token).status_code == 401

    new = cuecard("sso", "scim-token").stdout.strip()
    for token in (provider.token, admin, ""):
        provider.token = token
        provider.send("GET", "/Users", status=401)
    provider.token = new
    provider.send("GET", "/Users")
    assert "on\tyes" in cuecard("sso", "scim-status").stdout
    cuecard("sso", "scim-token", "--revoke")
    provider.send("GET", "/Users", status=401)


def test_the_token_ends_with_the_other_credentials_after_a_restore(site, provider):
    with site.database.write(None) as tx:
        end_all_credentials(tx)
    provider.send("GET", "/Users", status=401)


def test_bad_requests_get_scim_errors_and_change_nothing(site, provider, monkeypatch):
    for bad in (
        {"emails": work_email("nobody")},
        {"externalId": "\0"},
        {"title": "x" * 30_000},
        {"active": "maybe"},
    ):
        provider.add_user(ADA, status=400, **bad)
    provider.add_group("x" * 101, status=400)
    assert provider.send("GET", "/Users", status=400, filter="userName is")["scimType"] == "invalidFilter"
    assert provider.send("GET", "/Users", startIndex=10**30)["totalResults"] == 1
    assert len(provider.find("/Users", 'userName sw "root" or title pr')) == 1
    monkeypatch.setattr(storage, "MOST_SCANNED", 0)
    assert provider.send("GET", "/Users", status=400, filter="title pr")["scimType"] == "tooMany"


def test_a_provider_turned_off_owns_nothing(site, admin, provider):
    ada = provider.add_user(ADA)
    site.rest("DELETE", "/scim/token", admin).raise_for_status()
    page = site.http.get(f"/people/person?person={ADA}", headers={"cookie": f"cuecard={session(site, ROOT)}"})
    assert ADA in page.text and "identity provider sets" not in page.text
    assert Provider(site).send("GET", f"/Users/{ada}")["userName"] == ADA


def test_the_libraries_load_only_when_a_provider_calls():
    code = "import sys, cuecard.app; from cuecard.cli.administer import sso, user; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "cuecard.scim.endpoint" in loaded and not re.search(r"scim2_|calamine|\blark\b", loaded)


@pytest.mark.both_databases
@pytest.mark.parametrize("has_namesake", [False, True])
def test_an_erased_manager_leaves_other_peoples_records(site, admin, provider, record, has_namesake):
    boss = provider.add_user("zoe@acme.test", displayName="Zoë Old", externalId="E100")
    by_id = provider.add_user(ADA, title="Analyst", **{ENTERPRISE: {"manager": {"value": boss}}})
    named = {"manager": {"value": "E100", "displayName": "Zoë Old"}}
    by_number = provider.add_user("bob@acme.test", **{ENTERPRISE: named})
    provider.patch(f"/Users/{boss}", ("replace", "displayName", "Zoë Paris"))
    site.person("kim@acme.test", attributes={"reports_to": "Paris, Zoë", "manager_email": "Zoe@acme.test"})
    site.person(
        "lee@acme.test", attributes={"manager": "zoë paris", "buddy": "zoe@acme.test", "office": "Zoë Paris"}
    )
    if has_namesake:
        site.person("other@acme.test", name="Zoë Paris")

    site.rest("DELETE", "/people/zoe@acme.test", admin).raise_for_status()
    for report in (by_id, by_number):
        assert "manager" not in str(provider.patch(f"/Users/{report}", ("replace", "title", "Lead")))
    assert record(ADA, "attributes") == record("bob@acme.test", "attributes") == [{"job_title": "Lead"}]
    assert record("kim@acme.test", "attributes") == [{}]
    doubtful = {"manager": "zoë paris"} if has_namesake else {}
    assert record("lee@acme.test", "attributes") == [{"office": "Zoë Paris", **doubtful}]
