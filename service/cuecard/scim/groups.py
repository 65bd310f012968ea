"""SCIM's Groups, as teams. They are tied by the team's id, so a rename on either side breaks nothing."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa
from scim2_models import Meta

from cuecard import audit
from cuecard.accounts import fields
from cuecard.accounts.directory import users_where
from cuecard.accounts.permissions import Caller
from cuecard.accounts.provisioning.tables import scim_groups
from cuecard.accounts.tables import memberships, teams, users
from cuecard.accounts.teams import add_team, all_teams, rename_team
from cuecard.accounts.users import save_users
from cuecard.admin.teams import delete_team
from cuecard.errors import Conflict, Invalid
from cuecard.scim.schemas import GroupMember, ScimGroup
from cuecard.scim.users import LONGEST_ID, visible_users
from cuecard.storage.bulk import batches
from cuecard.storage.database import Transaction


class GroupStore:
    def __init__(self, caller: Caller, tx: Transaction) -> None:
        self._caller, self._tx, self._tenant = caller, tx, caller.tenant.slug
        # If set, other members are neither read nor changed, so a large group costs no more than a small one.
        self.only_members: Collection[str] | None = None

    def all_ids(self) -> sa.Select[str]:
        query = sa.select(teams.c.id).outerjoin(scim_groups).order_by(teams.c.id)
        return query.where(teams.c.tenant == self._tenant, scim_groups.c.deleted.is_not(True))

    def ids_with(self, path: str, value: str) -> list[str] | None:
        """Return the ids that may have this value, or None if the attribute has no index."""
        own, sent, folded = sa.select(teams.c.id), sa.select(scim_groups.c.team_id), fields.fold(value)
        queries = {
            "id": [own.filter_by(id=value)],
            "displayname": [sent.filter_by(folded=folded), own.filter_by(folded=folded)],
            "externalid": [sent.filter_by(external_id=value)],
            "members": [sa.select(memberships.c.team_id).filter_by(user_id=value)],
        }.get(path.removesuffix(".value"))
        if queries is None:
            return None
        return [
            each for q in queries for each in self._tx.execute(q.filter_by(tenant=self._tenant)).scalars()
        ]

    def load(self, ids: Sequence[str]) -> list[ScimGroup]:
        query = self.all_ids().add_columns(
            teams.c.name, scim_groups.c.display_name, scim_groups.c.external_id
        )
        members = self._member_ids(ids)
        return [
            ScimGroup(
                id=row.id,
                display_name=row.display_name or row.name,
                external_id=row.external_id,
                members=[
                    GroupMember.model_validate({"value": each, "$ref": f"Users/{each}"})
                    for each in members.get(row.id, ())
                ],
                meta=Meta(resource_type="Group"),
            )
            for row in self._tx.execute(query.where(teams.c.id.in_(ids))).all()
        ]

    def create(self, sent: ScimGroup) -> str:
        """Make a team, or adopt the one that has this name. An adopted team keeps its people."""
        name = fields.team_name(sent.display_name or "")
        self._require_free(name)
        team = all_teams(self._tx, self._tenant).get(fields.fold(name))
        linked = sa.select(scim_groups.c.display_name).filter_by(tenant=self._tenant, deleted=False)
        if team and (other := self._tx.execute(linked.filter_by(team_id=team.id)).scalar()):
            raise Conflict(f"The team {team.name} is already the group {other}. An admin can rename the team")
        team_id = team.id if team else add_team(self._caller, self._tx, name).id
        self._link(team_id, sent)
        if team:
            audit.record(self._tx, self._caller, "scim.adopt", team.name)
        self._move(team_id, joining=_ids(sent))
        return team_id

    def update(self, team_id: str, sent: ScimGroup) -> None:
        [current] = self.load([team_id])
        # Okta sends the name again with every change of members, which must not undo an admin's rename.
        if sent.display_name != current.display_name:
            name = fields.team_name(sent.display_name or "")
            self._require_free(name, but_for=team_id)
            rename_team(self._caller, self._tx, team_id, name)
        self._link(team_id, sent)
        self._move(team_id, joining=_ids(sent) - _ids(current), leaving=_ids(current) - _ids(sent))

    def delete(self, team_id: str) -> None:
        """Empty the team, and delete it unless prompts are released to it."""
        [current] = self.load([team_id])
        self._move(team_id, leaving=_ids(current))
        self._link(team_id, current, deleted=True)
        audit.record(self._tx, self._caller, "scim.delete", current.display_name or "")
        with suppress(Conflict), self._tx.connection.begin_nested():
            delete_team(self._caller, self._tx, team_id)

    def _member_ids(self, team_ids: Sequence[str]) -> dict[str, list[str]]:
        query = sa.select(memberships.c.team_id, users.c.id).join_from(users, memberships)
        query = query.where(visible_users(self._tenant), memberships.c.team_id.in_(team_ids)).order_by(
            users.c.id
        )
        if self.only_members is not None:
            query = query.where(users.c.id.in_(self.only_members))
        found: dict[str, list[str]] = {}
        for team_id, user_id in self._tx.execute(query):
            found.setdefault(team_id, []).append(user_id)
        return found

    def _move(self, team_id: str, joining: Collection[str] = (), leaving: Collection[str] = ()) -> None:
        """Change who is in the team. An unknown id is skipped, so that it never holds up a removal."""
        ids = [*joining, *leaving]
        if not ids:
            return
        team = next(each for each in all_teams(self._tx, self._tenant).values() if each.id == team_id)
        for named in map(users.c.id.in_, batches(ids)):
            pairs = []
            for user in users_where(self._tx, self._tenant, named, visible_users(self._tenant)):
                others = tuple(each for each in user.teams if each.id != team_id)
                if user.id in leaving:
                    pairs.append((user, replace(user, teams=others)))
                elif len(others) >= fields.MOST_TEAMS:
                    raise Invalid(f"{user.email} can be in at most {fields.MOST_TEAMS} teams")
                elif others == user.teams:
                    pairs.append((user, replace(user, teams=(*others, team))))
            save_users(self._caller, self._tx, pairs)

    def _link(self, team_id: str, sent: ScimGroup, *, deleted: bool = False) -> None:
        if len(sent.external_id or "") > LONGEST_ID:
            raise Invalid(f"The externalId is over the limit of {LONGEST_ID} characters")
        name = sent.display_name or ""
        row = {
            "display_name": name,
            "folded": fields.fold(name),
            "external_id": sent.external_id,
            "deleted": deleted,
        }
        self._tx.put(scim_groups, {"tenant": self._tenant, "team_id": team_id, **row})

    def _require_free(self, name: str, but_for: str = "") -> None:
        query = sa.select(scim_groups.c.team_id).where(scim_groups.c.team_id != but_for)
        if self._tx.execute(
            query.filter_by(tenant=self._tenant, folded=fields.fold(name), deleted=False)
        ).first():
            raise Conflict(f"There is already a group named {name}")


def _ids(group: ScimGroup) -> set[str]:
    return {member.value for member in group.members or () if member.value}
