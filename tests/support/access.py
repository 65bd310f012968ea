"""Calls a route as each kind of caller, and checks who got in, what they saw and what they changed.

The tests of an interface give a `Rule` for each of its routes, and a function that sends one as a caller.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

import sqlalchemy as sa
from fastapi.routing import iter_route_contexts

from cuecard.accounts.directory import get_user
from cuecard.accounts.permissions import Caller
from cuecard.accounts.service_accounts import add_service_account
from cuecard.accounts.users import Edit, add_user
from cuecard.evaluation.cases import KeptCase, keep_case
from cuecard.library.actions import Intent
from cuecard.library.actions.push_pull.push import Push, push
from cuecard.library.actions.release import archive, hide
from cuecard.library.actions.review import approve
from cuecard.library.actions.skills import save_skill
from cuecard.library.tables import releases
from cuecard.outbox.queue import record_mail
from cuecard.scim import connection
from cuecard.sources.definitions import HttpSpec, add_source
from cuecard.storage.schema import changes
from cuecard.tables import metadata
from cuecard.tokens.issuing import create_token
from tests.evaluation.support import add_evaluation
from tests.messaging.receivers import add_idle_webhook
from tests.skills.support import bundle_of, main_file

# `reader` is the admin with a read-only token. `outsider` is another tenant's admin.
CALLERS = ("anonymous", "outsider", "reader", "member", "editor", "admin")

ADMINS = frozenset({"admin"})
EDITORS = ADMINS | {"editor"}
MEMBERS = EDITORS | {"member"}
EDITORS_READING = EDITORS | {"reader"}
MEMBERS_READING = MEMBERS | {"reader"}
ANYONE = MEMBERS_READING | {"anonymous"}

# In all of the tenant's own texts and names, and in all of its author's private ones.
OURS, PRIVATE = "zzours", "zzprivate"
AUTHOR = "author@example.com"
ROLES = ("member", "editor", "admin")
# The tenant that each furnished one is a copy of. Nobody calls it.
_ORIGINAL = "original"

# All that is stored of a tenant, but for usage, which arrives in the background.
_STORED = [
    name
    for name, table in metadata.tables.items()
    if "tenant" in table.c and not name.startswith(("usage_", "last_"))
]


@dataclass(frozen=True)
class Rule:
    allowed: frozenset[str]
    request: Mapping = field(default_factory=dict)  # whatever the interface's `send` needs
    names_ours: bool = False  # it names something of the tenant's, which an outsider must not find
    hidden_from: frozenset[str] = frozenset()  # refused as if it did not exist

    def expected(self, caller):
        if caller in self.allowed:
            return "allowed"
        if caller == "outsider":
            return "not found" if self.names_ours else "allowed"
        if caller == "anonymous" and caller not in self.hidden_from:
            return "unauthenticated"
        return "not found" if caller in self.hidden_from else "forbidden"


def outcome_of(status):
    refusals = {401: "unauthenticated", 403: "forbidden", 404: "not found"}
    return "allowed" if 200 <= status < 300 else refusals.get(status, str(status))


def route_table(routes):
    """Such as `GET /people/{email}`."""
    return {
        f"{method} {route.path_format}"
        for route in iter_route_contexts(routes)
        for method in route.methods - {"HEAD"}
    }


def _fill_library(author, admin, tx):
    """Returns the numbers of an open proposal and of a held one."""
    names = ("review", "retired", "proposed", "approved")
    files = {f"{name}.md": f"{OURS} one" for name in names} | {"documents/guide.txt": f"{OURS} guide"}
    files[f"{PRIVATE}.md"] = f"---\naudience: me\n---\n{PRIVATE}"
    push(author, tx, Intent(), Push(files))
    push(author, tx, Intent(), Push({"review.md": f"{OURS} two"}))
    push(author, tx, Intent(), Push({"unseen.md": f"{OURS} one"}))
    hide(author, tx, Intent(), "unseen", [], "public")
    archive(author, tx, Intent(OURS), "retired")
    save_skill(
        author, tx, Intent(), bundle_of({"SKILL.md": main_file("kit", OURS), "file.txt": OURS}), quota_mib=0
    )
    proposed, approved = (
        push(author, tx, Intent(propose=True), Push({f"{name}.md": f"{OURS} two"})).proposal
        for name in names[2:]
    )
    approve(admin, tx, Intent(), approved, hold=True)
    return proposed, approved


def _fill_original(operator, tx, vault):
    """Add people and a library, and return the ids and numbers by which routes name them."""
    people = {
        role: add_user(operator, tx, f"{role}@example.com", Edit(role=role, name=OURS)) for role in ROLES
    }
    author = add_user(
        operator, tx, AUTHOR, Edit(role="editor", name=OURS, teams=[OURS], attributes={"desk": OURS})
    )
    add_service_account(operator, tx, "ci", Edit(role="admin", name=OURS))
    as_author, as_admin = (
        Caller.signed_in(operator.tenant, each, "rest") for each in (author, people["admin"])
    )
    proposed, approved = _fill_library(as_author, as_admin, tx)
    note_id = add_evaluation(as_admin, tx, vault, "review", proposed, OURS)
    keep_case(as_admin, tx, KeptCase("usual", "proposed"))
    return {"team_id": author.teams[0].id, "proposed": proposed, "approved": approved, "note_id": note_id}


def _copy_of(table):
    """A statement that copies the original's rows to the tenant `to`."""
    columns = [sa.bindparam("to", type_=each.type) if each.name == "tenant" else each for each in table.c]
    return table.insert().from_select(table.c, sa.select(*columns).where(table.c.tenant == _ORIGINAL))


class World:
    """A furnished tenant and an empty neighbour, each replaced by a new one once a call has changed it."""

    def __init__(self, site):
        self.site, self.tokens, self._numbers = site, {"anonymous": None}, itertools.count()
        with site.database.write(None) as tx:
            record_mail(tx, True)  # mail is queued, and with no mail server it stays there
        with site.operating(_ORIGINAL) as (operator, tx):
            self.names = {
                "email": AUTHOR,
                "source_name": "tickets",
                **_fill_original(operator, tx, site.issuer.vault),
            }
        rows = self._rows(_ORIGINAL)
        self._copies = [
            _copy_of(table)
            for table in metadata.sorted_tables
            if rows.get(table.name) and table is not changes
        ]
        self._furnish()
        self._add_neighbour()

    def check(self, rule, send):
        """`send(caller)` returns an outcome, and the text of the reply."""
        for caller in CALLERS:
            outcome, text = send(caller)
            assert outcome == rule.expected(caller), f"{caller} was {outcome}: {text}"
            assert PRIVATE not in text, f"{caller} saw something private"
            assert OURS not in text or caller not in ("anonymous", "outsider"), f"{caller} saw our data"

            rows = self._rows(self.tenant)
            if rows != self._furnished:
                assert outcome == "allowed", f"{caller} was refused, yet changed something"
                changed = {name for name in rows if rows[name] != self._furnished[name]}
                only_feedback = caller == "reader" and changed <= {"feedback", "outbox", "changes"}
                assert caller in MEMBERS or (only_feedback and "feedback" in changed), (
                    f"{caller} changed {changed}"
                )
                assert caller != "member" or self._shared(rows) == self._shared(self._furnished)
                self._furnish()
            if caller == "outsider" and self._rows(self._neighbour) != self._empty:
                self._add_neighbour()

    def _furnish(self):
        """Copy the original, which is far quicker than publishing again, and add what is tied to a tenant."""
        site, tenant = self.site, f"home{next(self._numbers)}"
        with site.operating(tenant) as (operator, tx):
            for copy in self._copies:
                tx.execute(copy, {"to": tenant})

            def new_token(email, **options):
                return create_token(operator, tx, site.issuer, get_user(tx, tenant, email), **options)

            for role in ROLES:
                self.tokens[role] = new_token(f"{role}@example.com")[1]
            self.tokens["reader"] = new_token("admin@example.com", scopes=["prompts:read"])[1]
            self.tokens["planner"] = new_token("ci", scopes=["push:dry-run"])[1]
            author_token, _ = new_token(AUTHOR)
            connection.create_token(operator, tx, site.issuer.vault)
            # Nobody has the attribute, so trying this source fetches nothing.
            add_source(
                operator, tx, site.issuer.vault, "tickets", HttpSpec(f"https://127.0.0.1/{OURS}/{{absent}}")
            )
            webhook = add_idle_webhook(operator, tx, site.issuer.vault, OURS)
        self.tenant = tenant
        self.names |= {"token_id": author_token.id, **webhook}
        self._furnished = self._rows(tenant)

    def _add_neighbour(self):
        self._neighbour = f"away{next(self._numbers)}"
        self.tokens["outsider"] = self.site.person("admin@example.com", self._neighbour)
        self._empty = self._rows(self._neighbour)

    def _rows(self, tenant):
        """Read through the driver, since this follows every call and SQLAlchemy is several times slower."""
        with self.site.database.read() as tx:
            run = tx.connection.connection.driver_connection.execute
            return {
                name: run(f"SELECT * FROM {name} WHERE tenant = '{tenant}'").fetchall() for name in _STORED
            }

    @staticmethod
    def _shared(rows):
        return {
            row for row in rows[releases.name] if not any(str(each).startswith("private:") for each in row)
        }
