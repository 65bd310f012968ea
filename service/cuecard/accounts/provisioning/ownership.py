"""Which people, fields and teams the identity provider manages, while provisioning is on."""

from collections.abc import Iterable
from dataclasses import replace

import sqlalchemy as sa

from cuecard.accounts import fields
from cuecard.accounts.provisioning.tables import scim_connections, scim_groups, scim_users
from cuecard.accounts.records import UserRecord
from cuecard.accounts.users import Edit
from cuecard.storage.database import Transaction

# A shorter id, such as an employee number, could equal someone else's subject by chance.
SHORTEST_OPAQUE_ID = 16


def owned_fields(tx: Transaction, tenant: str, user_id: str) -> list[str]:
    """Return the fields of a person's record that the provider sets, such as `attributes.job_title`."""
    query = sa.select(scim_users.c.owned).filter_by(tenant=tenant, user_id=user_id, deleted=False)
    return tx.execute(query.where(_is_on(tenant))).scalar() or []


def owned_teams(tx: Transaction, tenant: str) -> dict[str, str]:
    """Return the provider's name for each team that is one of its groups, by the team's id."""
    query = sa.select(scim_groups.c.team_id, scim_groups.c.display_name)
    rows = tx.execute(query.filter_by(tenant=tenant, deleted=False).where(_is_on(tenant)))
    return {row.team_id: row.display_name for row in rows}


def provisioned_user_id(
    tx: Transaction,
    tenant: str,
    subjects: Iterable[object],
    proven_email: str | None,
    holder: UserRecord | None,
) -> str | None:
    """Find the provisioned account of someone who signs in: by `externalId`, or else by `userName`.

    `holder` is the account that has their email, which comes before a `userName`.
    """
    opaque = [each for each in subjects if isinstance(each, str) and len(each) >= SHORTEST_OPAQUE_ID]
    matches: list[sa.ColumnElement[bool]] = [scim_users.c.external_id.in_(opaque)]
    if proven_email and holder is None:
        matches.append(scim_users.c.user_name == fields.fold(proven_email))
    for match in matches:
        query = sa.select(scim_users.c.user_id).filter_by(tenant=tenant).where(match)
        # Someone whom the provider deleted is still found, so that they are refused and not made anew.
        found = tx.execute(query.add_columns(scim_users.c.deleted)).all()
        current = [row for row in found if not row.deleted] or found[:1]
        if len(current) == 1:
            return str(current[0].user_id)
    return None


def without_owned(tx: Transaction, tenant: str, user: UserRecord, edit: Edit) -> Edit:
    """Return an edit from sign-in claims without what provisioning sets, so that the two never alternate."""
    owned, groups = owned_fields(tx, tenant, user.id), owned_teams(tx, tenant)
    teams = edit.teams
    if teams is not None and groups:
        wanted = set(map(fields.fold, teams))
        kept = [team.name for team in user.teams if team.id in groups or fields.fold(team.name) in wanted]
        teams = [*kept, *teams]
    return replace(
        edit,
        email=user.email if "email" in owned else edit.email,
        name=user.name if "name" in owned else edit.name,
        timezone=None if "timezone" in owned else edit.timezone,
        teams=teams,
        attributes={
            name: text for name, text in edit.attributes.items() if f"attributes.{name}" not in owned
        },
    )


def _is_on(tenant: str) -> sa.Exists:
    return sa.exists().where(scim_connections.c.tenant == tenant)
