"""Audiences, and the one copy of the order in which they apply to a person.

An audience's key holds a team's or user's id, so renaming either changes nothing.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import sqlalchemy as sa

from cuecard.accounts import fields
from cuecard.accounts.directory import user_by_email
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import Team, UserRecord
from cuecard.accounts.tables import memberships, users
from cuecard.accounts.teams import all_teams
from cuecard.errors import Invalid
from cuecard.prompts import Audience
from cuecard.prompts.wording import nearest, quoted
from cuecard.storage.database import Transaction

T = TypeVar("T")

Order = tuple[str, ...]  # audience keys, narrowest first

_WIDE = ("members", "public")


def audiences_of(user: UserRecord | None) -> Order:
    """Return the keys of the audiences that hold this person, narrowest first."""
    return containing("public") if user is None else _order(user.id, [team.id for team in user.teams])


def _order(user_id: str, team_ids: list[str]) -> Order:
    return (f"private:{user_id}", f"user:{user_id}", *[f"team:{each}" for each in team_ids], *_WIDE)


def containing(key: str) -> Order:
    """Return the audiences that contain this one whoever is in which team, narrowest first."""
    return _WIDE[_WIDE.index(key) :] if key in _WIDE else (key, *_WIDE)


def is_narrow(key: str) -> bool:
    """Whether this is one team or one person."""
    return key not in _WIDE


def narrowest(order: Iterable[str], released_to: Container[str]) -> str | None:
    """Return the audience whose release applies, even if that release hides the name."""
    return next((key for key in order if key in released_to), None)


def among(order: Order, keys: Container[str]) -> Order:
    """Drop the teams and people that are not among `keys`, so that readers who fare alike compare equal."""
    return tuple(key for key in order if key in keys or key in _WIDE)


def included(releases: Iterable[tuple[str, T | None]], *, private: bool) -> T | None:
    """Choose the release of a partial or document that a reader gets inside a prompt.

    `releases` are the reader's, narrowest first, with None for a hiding. A shared prompt passes over hidings
    and private releases. A private prompt gets only what its owner could read directly.
    """
    for key, release in releases:
        if private or (release and not key.startswith("private:")):
            return release
    return None


def everyones_audiences(tx: Transaction, tenant: str) -> dict[str, Order]:
    """Return the audiences of each enabled person, by email."""
    query = (
        sa.select(users.c.email, users.c.id, memberships.c.team_id)
        .select_from(users.outerjoin(memberships))
        .where(users.c.tenant == tenant, users.c.active, ~users.c.service)
        .order_by(users.c.email, memberships.c.position)
    )
    teams: dict[tuple[str, str], list[str]] = defaultdict(list)
    for email, user_id, team_id in tx.execute(query):
        teams[email, user_id] += [team_id] if team_id else []
    return {email: _order(user_id, team_ids) for (email, user_id), team_ids in teams.items()}


@dataclass(frozen=True, slots=True)
class Group:
    """An audience of this tenant."""

    key: str  # as `audiences_of` spells it
    label: str = field(compare=False)  # as a prompt file spells it

    def id_of(self, kind: str) -> str | None:
        """The team's, user's or private owner's id, if the group is of that kind."""
        own_kind, _, identifier = self.key.partition(":")
        return identifier if own_kind == kind else None

    @property
    def owner(self) -> str | None:
        return self.id_of("private")

    @property
    def containing(self) -> Order:
        return containing(self.key)


MEMBERS = Group("members", "members")
PUBLIC = Group("public", "public")


def private_group(user_id: str) -> Group:
    return Group(f"private:{user_id}", "me")


def stored_group(key: str, team: str | None, email: str | None) -> Group:
    kind = key.partition(":")[0]
    team, email = team or "(deleted)", email or "(erased)"
    return Group(key, {"team": f"team:{team}", "user": f"user:{email}", "private": "me"}.get(kind, key))


def groups_of(user: UserRecord | None) -> dict[str, Group]:
    """Return the audiences that a person can name as their own, by key."""
    groups = [MEMBERS, PUBLIC]
    if user:
        groups += [private_group(user.id), Group(f"user:{user.id}", f"user:{user.email}")]
        groups += map(_team_group, user.teams)
    return {group.key: group for group in groups}


def sees_library(caller: Caller) -> bool:
    """Whether the caller may know of shared prompts that are not released to them."""
    return caller.may(Permission.READ_LIBRARY) or caller.may(Permission.RELEASE)


class Groups:
    """Finds the group that an audience names. A member can only name those that hold them."""

    def __init__(self, caller: Caller, tx: Transaction) -> None:
        self._caller, self._tx = caller, tx
        self._known = {fields.fold(group.label): group for group in groups_of(caller.user).values()}

    def find(self, audience: Audience | str) -> Group:
        if isinstance(audience, str):
            audience = Audience.parse(audience)
        label = fields.fold(str(audience))
        if label not in self._known:
            self._known[label] = self._look_up(audience)
        return self._known[label]

    def _look_up(self, audience: Audience) -> Group:
        if audience.name is None:
            raise Invalid("The operator has no private prompts")
        if not sees_library(self._caller):
            self._caller.require(Permission.RELEASE)
        if audience.kind == "user":
            if user := user_by_email(self._tx, self._caller.tenant.slug, audience.name):
                return Group(f"user:{user.id}", f"user:{user.email}")
            raise Invalid(f"There is no user {quoted(audience.name)}.")
        if team := self._teams.get(fields.fold(audience.name)):
            return _team_group(team)
        hint = nearest(audience.name, self._teams) or " Put someone in it first."
        team_name = quoted(audience.name)
        raise Invalid(f"There is no team {team_name}.{hint}", code="no_team", team=team_name)

    @cached_property
    def _teams(self) -> dict[str, Team]:
        return all_teams(self._tx, self._caller.tenant.slug)


def _team_group(team: Team) -> Group:
    return Group(f"team:{team.id}", f"team:{team.name}")
