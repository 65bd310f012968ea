"""People, the audit log and REST."""

import csv
import json
from datetime import UTC, datetime

from cuecard.accounts.users import Edit, add_user
from cuecard.audit.tables import audit_log
from tests.manual.pages import examples, filled, typed
from tests.support.programs import need

ADA, ANALYST = "ada@example.com", {"job_title": "Analyst"}


def check_ada(site, token, **fields):
    record = site.rest("GET", f"/people/{ADA}", token).json()
    assert {name: record[name] for name in fields} == fields


def test_managing_a_person(shell, site):
    [steps] = examples("people.md#people-and-teams")
    admin = site.person("root@example.com")
    said = shell.run(steps).splitlines()
    assert any(line.startswith(f"{site.url}/welcome/") for line in said)
    assert [line.split("\t")[0] for line in said[-2:]] == [ADA, "root@example.com"]
    check_ada(site, admin, name="Ada Lovelace", teams=["engines"], attributes=ANALYST)
    check_ada(site, admin, role="editor", timezone="Europe/London", active=False)


def test_the_plan_of_an_import(shell, site):
    [transcript] = examples("people.md#importing")
    [command] = typed(transcript)
    admin = site.person(ADA, name="Ada Lovelace")
    rows = ["Work Email,First Name,Last Name,Department,Job Title"]
    rows += [f"{ADA},Ada,Lovelace,Engines,Analyst", "bob@example.com,Bob,Hale,,"]
    with site.operating() as (operator, tx):
        for number in range(198):
            rows.append(f"{add_user(operator, tx, f'{number}@example.com', Edit()).email},,,,")
    shell.write({"staff.csv": "\n".join(rows)})
    assert f"$ {command}\n{shell.screen(command)}" == transcript
    check_ada(site, admin, teams=[])


def test_mapping_columns(shell, site):
    [command] = examples("people.md#columns")
    admin = site.person("root@example.com")
    shell.write({"hr.csv": f"Email,Role,Department,Salary\n{ADA},Analyst,Engines,90000"})
    shell.run(command)
    check_ada(site, admin, role="member", teams=["Engines"], attributes=ANALYST)


def test_people_as_json(site, cuecard):
    [people] = examples("people.md#files")
    admin = site.person("root@example.com")
    cuecard("user", "import", "-", input=people)
    check_ada(site, admin, teams=["Engines"], attributes=ANALYST)


def test_usage_and_the_audit_log(shell, office, site):
    [commands] = examples("activity.md")
    office.admin.call("PATCH", "/people/max@example.com", json={"name": "Maxine"})
    office.editor.push({"standup.md": "What is done?"})
    with site.database.write(None) as tx:
        tx.execute(audit_log.update().values(at=datetime(2026, 9, 1, tzinfo=UTC)))
        earlier = audit_log.update().filter_by(actor="operator")
        tx.execute(earlier.values(at=datetime(2026, 8, 31, tzinfo=UTC)))
    shell.use(site, office.admin.token)
    unused, entry = shell.run(commands).splitlines()
    assert unused.startswith("standup")
    assert "user.set\tmax@example.com" in entry
    [row] = csv.DictReader(shell.read("ada.csv").splitlines())
    assert (row["actor"], row["action"]) == (ADA, "user.set")


def test_rest(shell, site):
    request, problem = examples("rest.md")
    need("curl")
    admin = site.person(ADA)
    me = shell.run(filled(request, {"http://127.0.0.1:8000": site.url}))
    assert json.loads(me) == site.rest("GET", "/me", admin).json() and ADA in me
    reply = site.rest("POST", "/people/import", admin, content=f"Email\n{ADA}\nbob\n")
    assert (reply.headers["content-type"], reply.json()) == ("application/problem+json", json.loads(problem))
