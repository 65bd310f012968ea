"""Exporting and deleting a tenant, and erasing a person."""

import gzip

import pytest

from cuecard import audit
from cuecard.accounts.fields import STAND_IN
from cuecard.admin.erasure import erase_user
from cuecard.audit.tables import audit_log
from cuecard.errors import Conflict, Forbidden
from tests.operations.sample import ADA, GRACE, PERSONAL, ZOE, dump
from tests.support.site import environment, eventually, serving


def test_an_export_has_one_tenant_and_no_credentials(sample_site, cuecard, empty):
    export = cuecard("tenant", "export", "Default", "-").stdout_bytes
    text = gzip.decompress(export).decode()
    for foreign in ("globex", "argon2", "sealed", "password_stamp", "code_challenge"):
        assert foreign not in text.lower()

    own = empty("sqlite", None)
    cuecard("restore", "-", input=export, env=environment(own))
    with serving(own) as site:
        assert site.text("review", site.token(ADA)) == "Second. Be brief."
        assert site.text(f"{PERSONAL}-diary", site.token(ZOE)) == PERSONAL


@pytest.mark.both_databases
def test_a_deleted_tenant_is_gone_from_every_table_and_from_a_running_worker(sample_site, cuecard):
    site = sample_site
    ada, neighbour = site.token(ADA), site.token(GRACE, "globex")
    assert "nothing was deleted" in cuecard("tenant", "delete", "default", input="y\n", fails=True).stderr
    cuecard("tenant", "delete", "default", input="", fails=True)
    assert site.text("review", ada)

    cuecard("tenant", "delete", "default", input="default\n")
    eventually(lambda: site.rpc("prompts/list", token=ada).status_code == 401)
    tables = dump(site.database)
    assert ("tenant.delete", "default") in [row[-2:] for row in tables.pop("operator_log")]
    rows = [row for rows in tables.values() for row in rows]
    assert [row for row in rows if "default" in row or "acme" in str(row)] == []
    assert site.text("review", neighbour) == "Globex reviews differently"

    assert site.text("review", site.person(ADA)) is None  # the slug's next holder inherits nothing


@pytest.mark.both_databases
def test_nothing_personal_outlives_erasure_and_shared_history_stays(sample_site):
    site = sample_site
    admin, zoe = site.token(ADA), site.token(ZOE)
    before = dump(site.database)
    assert {"users", "audit_log", "versions", "tokens"} <= _tables_with(PERSONAL, before)

    with site.acting(ADA) as (ada, tx):
        erase_user(ada, tx, ZOE.upper())

    after = dump(site.database)
    assert _tables_with(PERSONAL, after) == set()
    assert len(after["audit_log"]) > len(before["audit_log"])
    assert site.rpc("prompts/list", token=zoe).status_code == 401
    assert site.text("review", admin) == "Second. Be brief."
    versions = site.rest("GET", "/prompts/review/versions", admin).json()["items"]
    assert [(each["author"], each["message"]) for each in versions] == [(STAND_IN, "Tighter"), (ADA, "")]
    proposals = site.rest("GET", "/proposals", admin).json()["items"]
    assert [each["state"] for each in proposals] == ["withdrawn", "open", "withdrawn", "approved"]
    for number in (1, 2, 3, 4):
        assert site.rest("GET", f"/proposals/{number}", admin).status_code == 200
    assert site.rest("POST", "/prompts/review/rollback", admin, json={}).status_code == 200


def test_erasure_leaves_namesakes_alone(site):
    for email, tenant in [(ADA, "default"), ("al@x.example", "default"), ("sal@x.example", "default")]:
        site.person(email, tenant)
    namesake = site.person("al@x.example", "globex")
    with site.operating() as (operator, tx):
        erase_user(operator, tx, "al@x.example")
    entries = dump(site.database)["audit_log"]
    assert {row[0] for row in entries if "al@x.example" in row} == {"globex"}
    assert any("sal@x.example" in row for row in entries)
    assert site.text("greeting", namesake)
    assert STAND_IN not in str(dump(site.database)["users"])  # nothing was shared, so nobody stands in


@pytest.mark.parametrize(("erased", "kept"), [("old@x.example", "Newcomer"), ("al@x.example", "Leaver")])
def test_erasure_leaves_the_history_of_another_holder_of_the_address(site, erased, kept):
    admin = site.person(ADA)
    site.person("al@x.example", teams=["Leaver"])
    site.rest("PATCH", "/people/al@x.example", admin, json={"email": "old@x.example"}).raise_for_status()
    site.person("al@x.example", teams=["Newcomer"])
    with site.operating() as (operator, tx):
        erase_user(operator, tx, erased)
    about_al = str([row for row in dump(site.database)["audit_log"] if "al@x.example" in row])
    assert [team for team in ("Leaver", "Newcomer") if team in about_al] == [kept]


def test_erasure_leaves_longer_addresses_that_contain_theirs(site):
    others = ["o'neil@x.example", "a.neil@x.example", "neil@x.example.org"]
    site.person(ADA)
    site.person("neil@x.example")
    with site.operating() as (operator, tx):
        audit.record(tx, operator, "team.set", "Sales", people=["neil@x.example", *others])
        erase_user(operator, tx, "neil@x.example")
    with site.database.read() as tx:
        entry = tx.execute(audit_log.select().filter_by(action="team.set")).one()
    assert entry.details == {"people": ["erased@erased.invalid", *others]}


def test_only_an_admin_erases_and_never_the_last_one(site):
    site.person(ADA)
    site.person(ZOE, role="editor")
    with pytest.raises(Forbidden), site.acting(ZOE) as (zoe, tx):
        erase_user(zoe, tx, ADA)
    with pytest.raises(Conflict, match="no admin"), site.acting(ADA) as (ada, tx):
        erase_user(ada, tx, ADA)

    site.edit(ZOE, role="admin")
    with site.acting(ZOE) as (zoe, tx):
        erase_user(zoe, tx, ZOE)
    assert _tables_with(PERSONAL, dump(site.database)) == set()


def _tables_with(word, tables):
    return {name for name, rows in tables.items() if word in str(rows).lower()}
