"""Finding people, a page at a time."""

from dataclasses import dataclass

import sqlalchemy as sa

from cuecard.accounts import fields
from cuecard.accounts.directory import get_user, users_where
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import Role, UserRecord
from cuecard.accounts.tables import memberships, teams, users
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page, Window, page

MOST_WORDS = 10
YET_TO_SIGN_IN = users.c.first_used_at.is_(None) & users.c.active & ~users.c.service


@dataclass(frozen=True)
class PeopleFilter:
    """A blank field matches everyone."""

    search: str | None = None  # words, each somewhere in the name or email
    team: str | None = None
    role: Role | None = None
    active: bool | None = None
    service: bool = False  # true for service accounts, in place of people
    yet_to_sign_in: bool = False


def find_people(caller: Caller, tx: Transaction, wanted: PeopleFilter, window: Window) -> Page[UserRecord]:
    """Return a page of the matching people, in order of email."""
    caller.require(Permission.MANAGE_PEOPLE)
    tenant = caller.tenant.slug
    query = sa.select(users.c.email).filter_by(tenant=tenant, service=wanted.service)
    for word in fields.searchable((wanted.search or "")[:500]).split()[:MOST_WORDS]:
        query = query.where(users.c.search.contains(word, autoescape=True))
    if wanted.team:
        team = sa.select(teams.c.id).where(
            teams.c.tenant == tenant, teams.c.folded == fields.fold(wanted.team)
        )
        people = sa.select(memberships.c.user_id).where(
            memberships.c.tenant == tenant, memberships.c.team_id == team.scalar_subquery()
        )
        query = query.where(users.c.id.in_(people))
    if wanted.yet_to_sign_in:
        query = query.where(YET_TO_SIGN_IN)
    if wanted.role:
        query = query.where(users.c.role == wanted.role)
    if wanted.active is not None:
        query = query.where(users.c.active == wanted.active)
    found = page(tx, query, [users.c.email], window)
    emails = [row.email for row in found.items]
    return Page(users_where(tx, tenant, users.c.email.in_(emails)), found.next_cursor)


def read_person(caller: Caller, tx: Transaction, email: str) -> UserRecord:
    caller.require(Permission.MANAGE_PEOPLE)
    return get_user(tx, caller.tenant.slug, email)
