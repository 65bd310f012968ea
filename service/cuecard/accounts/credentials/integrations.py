"""The service tokens, provisioning token and webhooks that an admin has made.

They belong to the tenant, so they keep working when that admin leaves. But the admin may have kept a copy of
their secrets, so whoever takes the admin's access away is told of them.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import sqlalchemy as sa

from cuecard.accounts.credentials.tables import tokens
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.provisioning.tables import scim_connections
from cuecard.accounts.records import UserRecord
from cuecard.accounts.tables import users
from cuecard.audit.tables import audit_log
from cuecard.outbox.tables import webhooks
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now

Kind = Literal["service_token", "provisioning_token", "webhook"]

# The audit action that makes each kind, and the detail that holds its id.
_MADE_BY: dict[Kind, tuple[str, str]] = {
    "service_token": ("token.create", "token"),
    "provisioning_token": ("scim.token", ""),
    "webhook": ("webhook.add", "webhook"),
}
# An entry follows its row in one transaction. The log is indexed by time, so only this much is read.
_ENTRY_WITHIN = timedelta(minutes=1)


@dataclass(frozen=True)
class Integration:
    """Something that `made_by` set up, and that still works. The provisioning token has an empty `id`."""

    kind: Kind
    id: str
    description: str
    made_by: str


def integrations_made_by(
    caller: Caller, tx: Transaction, people: Collection[UserRecord]
) -> list[Integration]:
    """List what these people made and is still in force, as the audit log tells."""
    caller.require(Permission.MANAGE_PEOPLE)
    tenant, emails, log = caller.tenant.slug, {each.id: each.email for each in people}, audit_log.c
    found = []
    for kind, id, description, made_at in _in_force(tx, tenant) if people else ():
        action, detail = _MADE_BY[kind]
        entries = (
            sa.select(log.actor_id, log.details).filter_by(tenant=tenant, action=action).order_by(log.at)
        )
        rows = tx.execute(entries.where(log.at.between(made_at, made_at + _ENTRY_WITHIN))).all()
        maker = next((row.actor_id for row in rows if row.details.get(detail, "") == id), None)
        if maker in emails:
            found.append(Integration(kind, id, description, emails[maker]))
    return found


def _in_force(tx: Transaction, tenant: str) -> Iterator[tuple[Kind, str, str, datetime]]:
    live = (
        sa.select(tokens, users.c.name)
        .join_from(tokens, users)
        .where(tokens.c.tenant == tenant, users.c.service)
        .where(tokens.c.revoked_at.is_(None), tokens.c.expires_at > now())
    )
    for row in tx.execute(live.order_by(tokens.c.created_at)).all():
        yield (
            "service_token",
            row.id,
            f"The token “{row.label}” of the service account {row.name}",
            row.created_at,
        )
    for row in tx.execute(scim_connections.select().filter_by(tenant=tenant)).all():
        yield "provisioning_token", "", "The provisioning token", row.created_at
    for row in tx.execute(webhooks.select().filter_by(tenant=tenant).order_by(webhooks.c.created_at)).all():
        yield "webhook", row.id, f"The webhook to {row.host}", row.created_at
