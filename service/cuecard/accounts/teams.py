"""Teams. A team comes to be when someone is put in it, and its name matches in any letter case."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts import fields
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import Team
from cuecard.accounts.tables import memberships, teams
from cuecard.errors import Conflict, Invalid, NotFound
from cuecard.storage.bulk import insert_many
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page, Window, page
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import new_id

MOST_IN_A_TENANT = 10_000

_SIZE = sa.select(sa.func.count()).where(
    memberships.c.tenant == teams.c.tenant, memberships.c.team_id == teams.c.id
)
_SIZED = sa.select(teams.c.id, teams.c.name, _SIZE.scalar_subquery(), teams.c.attributes, teams.c.folded)
_NAMES = (
    sa.select(teams.c.id, teams.c.name, teams.c.folded)
    .where(teams.c.tenant == sa.bindparam("tenant"))
    .order_by(teams.c.folded)
)


@dataclass(frozen=True, slots=True)
class TeamSummary:
    id: str
    name: str
    people: int
    attributes: dict[str, str] | None  # none for a caller who may not read them


def all_teams(tx: Transaction, tenant: str) -> dict[str, Team]:
    """Return the tenant's teams by folded name, without their attributes."""
    return {row.folded: Team(row.id, row.name) for row in tx.execute(_NAMES, {"tenant": tenant})}


def ensure_teams(tx: Transaction, tenant: str, names: Iterable[str]) -> dict[str, Team]:
    """All of the tenant's teams by folded name, after adding those of `names` that are new."""
    known = all_teams(tx, tenant)
    save_teams(tx, tenant, extend_teams(known, names))
    return known


def extend_teams(known: dict[str, Team], names: Iterable[str]) -> dict[str, Team]:
    """Put those of `names` that are new into `known`, and return them. They are not yet saved."""
    added = {}
    for name in map(fields.team_name, names):
        if (folded := fields.fold(name)) not in known:
            if len(known) >= MOST_IN_A_TENANT:
                raise Invalid(f"A tenant can have at most {MOST_IN_A_TENANT:,} teams")
            known[folded] = added[folded] = Team(new_id(), name)
    return added


def save_teams(tx: Transaction, tenant: str, added: Mapping[str, Team]) -> None:
    rows = [{"tenant": tenant, "id": t.id, "name": t.name, "folded": folded} for folded, t in added.items()]
    insert_many(tx, teams, rows)


def list_teams(caller: Caller, tx: Transaction, window: Window) -> Page[TeamSummary]:
    """List the teams. Anyone may see the teams, since anyone may propose a prompt for one."""
    caller.require(Permission.USE)
    query = _SIZED.where(teams.c.tenant == caller.tenant.slug)
    return page(tx, query, [teams.c.folded], window).map(lambda row: _seen_by(caller, TeamSummary(*row[:4])))


def read_team(caller: Caller, tx: Transaction, team_id: str) -> TeamSummary:
    caller.require(Permission.USE)
    return _seen_by(caller, get_team(tx, caller.tenant.slug, team_id))


def _seen_by(caller: Caller, team: TeamSummary) -> TeamSummary:
    """Leave out the attributes unless the caller is in the team, or writes prompts for every team."""
    if caller.may(Permission.READ_LIBRARY) or any(own.id == team.id for own in caller.account.teams):
        return team
    return replace(team, attributes=None)


def get_team(tx: Transaction, tenant: str, team_id: str) -> TeamSummary:
    row = tx.execute(_SIZED.where(teams.c.tenant == tenant, teams.c.id == team_id)).first()
    if row is None:
        raise NotFound("There is no such team")
    return TeamSummary(*row[:4])


def add_team(caller: Caller, tx: Transaction, name: str) -> TeamSummary:
    caller.require(Permission.MANAGE_PEOPLE)
    tenant, name = caller.tenant.slug, fields.team_name(name)
    _require_free(tx, tenant, name)
    team = ensure_teams(tx, tenant, [name])[fields.fold(name)]
    audit.record(tx, caller, "team.add", name)
    return TeamSummary(team.id, name, 0, {})


def rename_team(caller: Caller, tx: Transaction, team_id: str, name: str) -> TeamSummary:
    """Rename a team. It keeps its people, attributes, releases and usage."""
    caller.require(Permission.MANAGE_PEOPLE)
    tenant, name = caller.tenant.slug, fields.team_name(name)
    team = get_team(tx, tenant, team_id)
    if name != team.name:
        _require_free(tx, tenant, name, team_id)
        update = teams.update().where(teams.c.tenant == tenant, teams.c.id == team_id)
        tx.execute(update.values(name=name, folded=fields.fold(name)))
        audit.record(tx, caller, "team.rename", name, was=team.name)
        reload_people(tx, tenant, team_id)
    return replace(team, name=name)


def set_team_attributes(
    caller: Caller, tx: Transaction, team_id: str, changes: Mapping[str, str | None]
) -> TeamSummary:
    """Merge the changes into the team's attributes. A blank value removes one."""
    caller.require(Permission.MANAGE_PEOPLE)
    tenant = caller.tenant.slug
    team = get_team(tx, tenant, team_id)
    before = team.attributes or {}
    after = fields.attributes(before, changes, "A team")
    if after != before:
        update = teams.update().where(teams.c.tenant == tenant, teams.c.id == team_id)
        tx.execute(update.values(attributes=after))
        audit.record(tx, caller, "team.set", team.name, attributes=fields.changed_names(before, after))
        reload_people(tx, tenant, team_id)
    return replace(team, attributes=after)


def reload_people(tx: Transaction, tenant: str, team_id: str) -> None:
    """Have every worker read the records of this team's people again."""
    query = sa.select(memberships.c.user_id).where(
        memberships.c.tenant == tenant, memberships.c.team_id == team_id
    )
    tx.changed(tenant, Topic.USER, *tx.execute(query).scalars())


def _require_free(tx: Transaction, tenant: str, name: str, but_for: str = "") -> None:
    query = sa.select(teams.c.name).where(
        teams.c.tenant == tenant, teams.c.folded == fields.fold(name), teams.c.id != but_for
    )
    if taken := tx.execute(query).scalar():
        raise Conflict(f"There is already a team named {taken}")
