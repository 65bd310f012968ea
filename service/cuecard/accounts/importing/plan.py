"""Checks a file's rows against the tenant, and applies all of them or none."""

from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from cuecard.accounts.attributes import list_attributes
from cuecard.accounts.credentials.integrations import Integration, integrations_made_by
from cuecard.accounts.credentials.lockout import require_an_admin
from cuecard.accounts.directory import users_where
from cuecard.accounts.importing.cells import edit_of
from cuecard.accounts.importing.columns import UNLISTED, Column, settle
from cuecard.accounts.importing.reading import Roster
from cuecard.accounts.importing.tables import disabled_by_import
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import Role, Team, UserRecord
from cuecard.accounts.tables import users
from cuecard.accounts.teams import all_teams, extend_teams, save_teams
from cuecard.accounts.users import Edit, changed_fields, edited, new_user, save_users
from cuecard.errors import CuecardError, Invalid, Problem
from cuecard.prompts.wording import counted
from cuecard.storage.database import Transaction

MOST_PROBLEMS = 100
MOST_LISTED = 1_000
# With more people than this in the file, reading the whole tenant is quicker than naming each.
MOST_NAMED = 5_000

Pair = tuple[UserRecord | None, UserRecord]  # before, which is None for someone new, and after


@dataclass(frozen=True, slots=True)
class PersonChange:
    email: str
    new: bool
    role: Role
    fields: list[str]
    active: bool
    summary: str  # such as "disable; change name, teams"


@dataclass(frozen=True)
class ImportPlan:
    """What an import of people did, or would do.

    `people` lists up to 1,000: first those whose access changes, then other changes, then new people.
    `disabled` and `enabled` count existing people. `kept_disabled` lists up to 1,000 people whom the file
    calls active, but who were disabled by hand and stay so. `integrations` were made by the admins whom the
    file disables or demotes, and keep working.
    """

    applied: bool
    columns: list[Column]
    added: int
    changed: int
    unchanged: int
    disabled: int
    enabled: int
    kept_disabled: list[str]
    new_teams: list[str]
    people: list[PersonChange]
    integrations: list[Integration]


def import_people(
    caller: Caller, tx: Transaction, roster: Roster, *, dry_run: bool = False, enable: Collection[str] = ()
) -> ImportPlan:
    """Add and update people by email, and never remove any. A dry run needs only a read transaction.

    `enable` holds the emails of people who were disabled by hand, and whom the admin agrees to enable.
    """
    caller.require(Permission.MANAGE_PEOPLE)
    tenant = caller.tenant.slug
    teams = all_teams(tx, tenant)
    stored_teams = set(teams)
    in_use = attributes_in_use(caller, tx, roster.columns)
    problems: dict[int, Problem] = {}
    edits = _edits(roster, in_use, stored_teams, problems)
    named = [users.c.email.in_(edits)] if len(edits) <= MOST_NAMED else []
    existing = {user.email: user for user in users_where(tx, tenant, *named)}
    pairs = _pairs(roster, edits, existing, teams, problems)
    if problems:
        raise _refusal(problems)
    by_import = _disabled_by_import(tx, tenant)
    kept_disabled = _keep_disabled(pairs, by_import, {email.strip().lower() for email in enable})

    new_teams = {folded: team for folded, team in teams.items() if folded not in stored_teams}
    changed = [(before, after) for before, after in pairs if before is not None and before != after]
    changed.sort(key=lambda pair: (pair[0].active == pair[1].active, pair[0].role == pair[1].role))
    added = [(before, after) for before, after in pairs if before is None]
    former_admins = [
        after
        for before, after in changed
        if before.role is Role.ADMIN and not (after.active and after.role is Role.ADMIN)
    ]
    if dry_run:
        require_an_admin(caller, tx, pairs)
    else:
        save_teams(tx, tenant, new_teams)
        save_users(caller, tx, pairs)
        _record_disabled(tx, tenant, [*changed, *added], by_import)
    return ImportPlan(
        applied=not dry_run,
        columns=[column.settled(in_use) for column in roster.columns],
        added=len(added),
        changed=len(changed),
        unchanged=len(pairs) - len(added) - len(changed),
        disabled=sum(before.active and not after.active for before, after in changed),
        enabled=sum(after.active and not before.active for before, after in changed),
        kept_disabled=kept_disabled[:MOST_LISTED],
        new_teams=[team.name for team in new_teams.values()],
        people=[_change(before, after) for before, after in [*changed, *added][:MOST_LISTED]],
        integrations=integrations_made_by(caller, tx, former_admins),
    )


def attributes_in_use(caller: Caller, tx: Transaction, columns: Sequence[Column]) -> set[str]:
    """Return the names of the tenant's attributes, if any of these columns depends on them."""
    needed = any(column.becomes.startswith(UNLISTED) for column in columns)
    return {use.name for use in list_attributes(caller, tx)} if needed else set()


def _change(before: UserRecord | None, after: UserRecord) -> PersonChange:
    if before is None:
        summary = f"add as {after.role}{'' if after.active else ', disabled'}"
        return PersonChange(after.email, True, after.role, [], after.active, summary)
    fields = changed_fields(before, after)
    parts = ["enable" if after.active else "disable"] if "active" in fields else []
    if "role" in fields:
        parts.append(f"make {after.role}")
    if others := [name for name in fields if name not in ("active", "role")]:
        parts.append(f"change {', '.join(others)}")
    return PersonChange(after.email, False, after.role, fields, after.active, "; ".join(parts))


def _disabled_by_import(tx: Transaction, tenant: str) -> set[str]:
    query = sa.select(users.c.id).join(disabled_by_import).where(users.c.tenant == tenant, ~users.c.active)
    return set(tx.execute(query.where(users.c.updated_at == disabled_by_import.c.updated_at)).scalars())


def _keep_disabled(pairs: list[Pair], by_import: set[str], agreed: set[str]) -> list[str]:
    """Undo in `pairs` each enabling that the admin has not agreed to, and return those people's emails."""
    kept = []
    for index, (before, after) in enumerate(pairs):
        returning = before is not None and after.active and not before.active
        if returning and after.id not in by_import and after.email not in agreed:
            pairs[index] = (before, replace(after, active=False))
            kept.append(after.email)
    return kept


def _record_disabled(tx: Transaction, tenant: str, saved: list[Pair], by_import: set[str]) -> None:
    disabled = [
        {"user": after.id}
        for before, after in saved
        if not after.active and (before is None or before.active or after.id in by_import)
    ]
    if disabled:
        table, user = disabled_by_import, sa.bindparam("user", type_=sa.Text)
        tx.execute(table.delete().where(table.c.tenant == tenant, table.c.user_id == user), disabled)
        current = sa.select(users.c.tenant, users.c.id, users.c.updated_at)
        current = current.where(users.c.tenant == tenant, users.c.id == user)
        tx.execute(table.insert().from_select(list(table.c), current), disabled)


def _edits(
    roster: Roster, in_use: Container[str], teams: set[str], problems: dict[int, Problem]
) -> dict[str, tuple[int, Edit]]:
    """Return each email's row index and edit. A row that repeats an earlier one exactly is skipped."""
    targets = {titles: [settle(each, in_use) for each in found] for titles, found in roster.targets.items()}
    edits: dict[str, tuple[int, Edit]] = {}
    for index, record in enumerate(roster.records):
        try:
            email, edit = edit_of(record, targets.get(record.titles, ()), teams)
            first, earlier = edits.setdefault(email, (index, edit))
            if first != index and earlier != edit:
                where = roster.records[first].where.lower()
                raise Invalid(f"{email} is also in {where}, with other details")
        except Invalid as error:
            problems[index] = _in_row(record.where, error)
            if len(problems) > MOST_PROBLEMS:
                break
    return edits


def _pairs(
    roster: Roster,
    edits: dict[str, tuple[int, Edit]],
    existing: dict[str, UserRecord],
    teams: dict[str, Team],
    problems: dict[int, Problem],
) -> list[Pair]:
    pairs = []
    for email, (index, edit) in edits.items():
        try:
            extend_teams(teams, edit.teams or ())
            before = existing.get(email)
            pairs.append((before, edited(before or new_user(email, Role.MEMBER), edit, teams)))
        except Invalid as error:
            problems[index] = _in_row(roster.records[index].where, error)
            if len(problems) > MOST_PROBLEMS:
                break
    return pairs


def _refusal(problems: dict[int, Problem]) -> Invalid:
    count = len(problems)
    words = f"over {MOST_PROBLEMS} problems" if count > MOST_PROBLEMS else counted(count, "problem")
    listed = [problems[index] for index in sorted(problems)[:MOST_PROBLEMS]]
    return Invalid(f"Nothing was imported: the file has {words}", listed)


def _in_row(where: str, error: CuecardError) -> Problem:
    return Problem(f"{where}: {error.message}", code=error.code, facts=error.facts)
