"""Looking people up. These check no permission: they serve the functions that do."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import orjson
import sqlalchemy as sa

from cuecard.accounts.fields import SERVICE_DOMAIN
from cuecard.accounts.records import Role, Team, UserRecord
from cuecard.accounts.tables import memberships, teams, users
from cuecard.errors import NotFound
from cuecard.storage.database import Transaction

_WITH_TEAMS = (
    sa.select(*(column for column in users.c if column.name not in ("tenant", "search")))
    .add_columns(teams.c.id.label("team_id"), teams.c.name.label("team_name"))
    .add_columns(sa.cast(teams.c.attributes, sa.Text).label("team_attributes"))
    .select_from(users.outerjoin(memberships).outerjoin(teams))
    .where(users.c.tenant == sa.bindparam("tenant"))
    .order_by(users.c.email, memberships.c.position)
)
USER_BY_ID = _WITH_TEAMS.where(users.c.id == sa.bindparam("user"))
_BY_EMAIL = _WITH_TEAMS.where(users.c.email == sa.bindparam("email"))
_ANY_PERSON = sa.select(users.c.id).filter_by(tenant=sa.bindparam("tenant"), service=False).limit(1)


def users_where(tx: Transaction, tenant: str, *conditions: sa.ColumnElement[bool]) -> list[UserRecord]:
    """Return the matching accounts with their teams, in order of email."""
    return _users(tx.execute(_WITH_TEAMS.where(*conditions), {"tenant": tenant}).all())


def user_by_id(tx: Transaction, tenant: str, user_id: str) -> UserRecord | None:
    return user_in(tx.execute(USER_BY_ID, {"tenant": tenant, "user": user_id}).all())


def user_by_email(tx: Transaction, tenant: str, email: str) -> UserRecord | None:
    return user_in(tx.execute(_BY_EMAIL, {"tenant": tenant, "email": email.strip().lower()}).all())


def user_in(rows: Sequence[sa.Row[*tuple[Any, ...]]]) -> UserRecord | None:
    return next(iter(_users(rows)), None)


def get_user(tx: Transaction, tenant: str, email: str) -> UserRecord:
    """Return the account with this email, or the service account with this name."""
    user = user_by_email(tx, tenant, email if "@" in email else email.strip() + SERVICE_DOMAIN)
    if user is None:
        raise NotFound(f"There is no user {email} in {tenant}", code="no_user", email=email)
    return user


def actor_name(tx: Transaction, tenant: str, user_id: str | None) -> str:
    """Return the email of the account that did something, or "operator" if no account did."""
    email = user_id and tx.execute(sa.select(users.c.email).filter_by(tenant=tenant, id=user_id)).scalar()
    return email or "operator"


def has_users(tx: Transaction, tenant: str) -> bool:
    """Whether the tenant has any people. Service accounts do not count."""
    return tx.execute(_ANY_PERSON, {"tenant": tenant}).first() is not None


def admin_ids(tx: Transaction, tenant: str) -> set[str]:
    """Return the ids of the people who are admins and not disabled."""
    admins = sa.select(users.c.id).filter_by(tenant=tenant, role=Role.ADMIN, active=True, service=False)
    return set(tx.execute(admins).scalars())


def editor_ids(tx: Transaction, tenant: str) -> list[str]:
    """Return the ids of the people who are editors or admins, and not disabled."""
    people = sa.select(users.c.id).filter_by(tenant=tenant, active=True, service=False)
    return list(tx.execute(people.where(users.c.role != Role.MEMBER)).scalars())


def _users(rows: Sequence[sa.Row[*tuple[Any, ...]]]) -> list[UserRecord]:
    teams_of = defaultdict(list)
    for row in rows:
        if row.team_id is not None:
            teams_of[row.id].append(Team(row.team_id, row.team_name, _parsed(row.team_attributes)))
    return [
        UserRecord(
            id=row.id,
            email=row.email,
            name=row.name,
            role=Role(row.role),
            teams=tuple(teams_of[row.id]),
            timezone=row.timezone,
            attributes=row.attributes,
            active=row.active,
            created_at=row.created_at,
            updated_at=row.updated_at,
            about=row.about,
            language=row.language,
            has_timezone=row.has_timezone,
            briefing=row.briefing,
            service=row.service,
        )
        for row in {row.id: row for row in rows}.values()
    ]


@lru_cache(maxsize=256)
def _parsed(attributes: str) -> Mapping[str, str]:
    """Parse a team's attributes, so that the records of its people share one copy."""
    parsed: dict[str, str] = orjson.loads(attributes)
    return parsed
