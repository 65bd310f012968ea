import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuecard.accounts.credentials.passwords import (
    lock_all,
    password_matches,
    set_password,
    stored_hash,
    unlock,
)
from cuecard.accounts.directory import get_user
from cuecard.accounts.permissions import Caller, Permission, Scope
from cuecard.accounts.records import Role, Tenant
from cuecard.accounts.search import PeopleFilter, find_people
from cuecard.accounts.tenants import add_tenant, choose_tenant, update_tenant
from cuecard.accounts.users import Edit, new_user, update_user
from cuecard.errors import Conflict, Forbidden, InsufficientScope, Invalid, NotFound
from cuecard.reports.audit import AuditFilter, read_audit
from cuecard.storage.paging import Window
from cuecard.storage.schema import now

ADA, BOB = "ada@example.com", "bob@example.com"


@pytest.mark.both_databases
def test_an_email_is_one_account_in_a_tenant_and_unrelated_in_another(office):
    assert office.add(" Ada@Example.com ").role == "admin"
    assert office.add(BOB).role == "member"
    with pytest.raises(Conflict, match="already has an account"):
        office.add(ADA.upper())
    with pytest.raises(Conflict, match="already has an account"):
        office.do(update_user, BOB, Edit(email=ADA))

    office.add(ADA, tenant="other", name="Another Ada")
    with pytest.raises(NotFound):
        office.do(update_user, BOB, Edit(name="Taken"), by=ADA, tenant="other")
    assert [user.name for user in office.people().values()] == ["ada", "bob"]


@pytest.mark.both_databases
def test_an_edit_changes_only_what_it_names_and_is_audited_without_private_values(office):
    office.add(ADA, teams=["Sales", "EU"], timezone="europe/paris", attributes={"desk": "4", "pay": "high"})
    edit = Edit(teams=["eu", "SALES", "Eu"], attributes={"desk": None, "pay": "higher"})
    ada = office.do(update_user, ADA, edit)

    assert ada.profile["teams"] == ["EU", "Sales"]
    assert (ada.timezone, ada.attributes, ada.role) == ("Europe/Paris", {"pay": "higher"}, "admin")
    assert office.do(update_user, ADA, edit).updated_at == ada.updated_at
    [entry] = office.do(read_audit, AuditFilter(action="user.set"), Window()).items
    assert entry.details == {"changed": ["attributes", "teams"], "teams": ["EU", "Sales"]}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"email": "ada"}, "not an email address"),
        ({"email": "ada\u200b@example.com"}, "not an email address"),
        ({"name": "a\x1b[2Jb"}, "control character"),
        ({"role": "owner"}, "Use member, editor, admin"),
        ({"timezone": "Paris"}, "Did you mean Europe/Paris"),
        ({"attributes": {"job title": "x"}}, "job_title"),
        ({"attributes": {f"a{n}": "x" for n in range(65)}}, "at most 64 attributes"),
        ({"teams": [f"t{n}" for n in range(101)]}, "at most 100 teams"),
    ],
)
def test_a_bad_field_is_named_and_nothing_is_saved(office, fields, message):
    before = office.add(ADA)
    with pytest.raises(Invalid, match=message):
        office.do(update_user, ADA, Edit(**fields))
    assert office.people() == {ADA: before}


@pytest.mark.both_databases
def test_the_last_admin_stays(office):
    office.add(ADA)
    office.add(BOB, role="admin", active=False)
    for edit in (Edit(role="editor"), Edit(active=False)):
        with pytest.raises(Conflict, match="no admin"):
            office.do(update_user, ADA, edit, by=ADA)
    office.do(update_user, BOB, Edit(active=True), by=ADA)
    assert office.do(update_user, ADA, Edit(role="editor"), by=ADA).role == "editor"


@pytest.mark.both_databases
def test_a_password_that_a_restore_locked_is_no_way_in(office, database):
    ada, bob = office.add(ADA), office.add(BOB, role="admin")
    office.do(set_password, bob, "a hash")
    with database.write("default") as tx:
        lock_all(tx)
    office.do(set_password, ada, "a newer hash")
    with pytest.raises(Conflict, match="no admin who can sign in"):
        office.do(update_user, ADA, Edit(role="member"), by=ADA)
    with database.write("default") as tx:
        unlock(tx, "default")
    office.do(update_user, ADA, Edit(role="member"), by=ADA)


def test_two_admins_demoting_each_other_at_once_leave_one(office, database):
    pair = office.add(ADA), office.add(BOB, role="admin")
    with database.read() as tx:
        tenant = choose_tenant(tx, None)
    together = threading.Barrier(2)

    def demote(actor, other):
        together.wait()
        with database.write("default") as tx:
            update_user(Caller.signed_in(tenant, actor, "rest"), tx, other.email, Edit(role="member"))

    with ThreadPoolExecutor(2) as pool:
        outcomes = [pool.submit(demote, *each) for each in (pair, pair[::-1])]
    assert sorted(isinstance(each.exception(), Conflict) for each in outcomes) == [False, True]
    assert sorted(user.role for user in office.people().values()) == ["admin", "member"]


@pytest.mark.both_databases
def test_finding_people(office):
    office.add(ADA, name="Ada Lovelace", teams=["Engines", "Maths"])
    office.add("jose@example.com", name="JOSÉ Ñúñez", teams=["Maths"], role="editor")
    office.add("o_1@example.com", name="Ольга", active=False)
    office.add(BOB, tenant="other", name="Ada", teams=["Maths"])

    def found(**wanted):
        page = office.do(find_people, PeopleFilter(**wanted), Window())
        return [user.email.partition("@")[0] for user in page.items]

    assert found(search="love ADA") == ["ada"]
    assert found(search="nunez") == found(search="José") == found(role=Role.EDITOR) == ["jose"]
    assert found(search="ОЛЬ") == found(search="_") == found(active=False) == ["o_1"]
    assert found(search="%") == found(team="nobody") == []
    assert found(team="MATHS") == ["ada", "jose"]

    first = office.do(find_people, PeopleFilter(), Window(limit=2))
    rest = office.do(find_people, PeopleFilter(), Window(first.next_cursor, 2))
    assert first.items + rest.items == list(office.people().values())
    assert rest.next_cursor is None


@pytest.mark.both_databases
def test_tenants(office, database):
    with database.write(None) as tx:
        assert add_tenant(tx, "Acme").slug == "acme"
        with pytest.raises(Conflict):
            add_tenant(tx, "ACME")
        with pytest.raises(Invalid, match="part of a URL"):
            add_tenant(tx, "a/b")
        with pytest.raises(Invalid, match="--tenant: acme, default"):
            choose_tenant(tx, None)
    changed = office.do(update_tenant, review_required=True, tenant="acme")
    assert (changed.name, changed.review_required) == ("Acme", True)
    assert not office.do(update_tenant).review_required


@given(st.sampled_from(Role), st.frozensets(st.sampled_from(Scope)), st.sampled_from(Permission))
def test_a_token_only_narrows_a_role(role, scopes, permission):
    caller = Caller(Tenant("t", "T", False, now()), new_user(ADA, role), scopes, "rest")
    rank = ["member", "editor", "admin"].index
    if rank(role) < rank(permission.least_role):
        with pytest.raises(Forbidden, match="It takes"):
            caller.require(permission)
    elif permission.scope not in scopes:
        with pytest.raises(InsufficientScope):
            caller.require(permission)
    else:
        caller.require(permission)


@pytest.mark.parametrize("piped", ["pass word é", "pass word é\n", "\ufeffpass word é\r\nmore"])
def test_a_piped_password_is_its_first_line(cuecard, database, piped):
    cuecard("user", "add", "pat@example.com", "--password-stdin", input=piped.encode())
    with database.read() as tx:
        hashed = stored_hash(tx, "default", get_user(tx, "default", "pat@example.com").id)
    assert password_matches(hashed, "pass word é")
