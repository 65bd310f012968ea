"""Ending credentials for good: tokens, browser sessions, password links and uncollected approvals.

These functions check no permission. They serve the functions that do.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts.credentials.tables import (
    authorization_codes,
    browser_sessions,
    device_codes,
    operator_tokens,
    password_links,
    tokens,
)
from cuecard.accounts.permissions import Caller
from cuecard.accounts.provisioning.tables import scim_connections
from cuecard.accounts.tables import users
from cuecard.storage.bulk import batches
from cuecard.storage.database import Transaction
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import now


def end_credentials(caller: Caller, tx: Transaction, user_ids: Sequence[str]) -> None:
    """End everything that these people hold but their passwords.

    That includes the links that they made for other people, since whoever has a link can use it.
    """
    tenant = caller.tenant.slug
    for batch in batches(user_ids):
        sign_out_everywhere(caller, tx, batch, personal_tokens=True)
        held = password_links.c.user_id.in_(batch) | password_links.c.made_by.in_(batch)
        tx.execute(password_links.delete().where(password_links.c.tenant == tenant, held))
        theirs = users.update().where(users.c.tenant == tenant, users.c.id.in_(batch))
        tx.execute(theirs.values(outside_tokens_since=now()))


def end_all_credentials(tx: Transaction) -> None:
    """Do what `end_credentials` does for everyone in every tenant, while no server is running.

    Provisioning tokens and operator tokens end too.
    """
    for table in (browser_sessions, password_links, authorization_codes, device_codes, scim_connections):
        tx.execute(table.delete())
    for table in (tokens, operator_tokens):
        tx.execute(table.update().filter_by(revoked_at=None).values(revoked_at=now()))
    tx.execute(users.update().values(outside_tokens_since=now()))


def sign_out_everywhere(
    caller: Caller, tx: Transaction, user_ids: Sequence[str], *, personal_tokens: bool = False
) -> None:
    """End these people's browser sessions, connected apps, and approvals that no app has collected."""
    for table in (browser_sessions, authorization_codes, device_codes):
        tx.execute(table.delete().where(table.c.tenant == caller.tenant.slug, table.c.user_id.in_(user_ids)))
    kinds = sa.true() if personal_tokens else tokens.c.client_id.is_not(None)
    revoke_where(caller, tx, sa.and_(tokens.c.user_id.in_(user_ids), kinds))


def end_links(tx: Transaction, tenant: str, user_ids: Sequence[str]) -> None:
    """End these people's invitation and reset links."""
    for batch in batches(user_ids):
        tx.execute(
            password_links.delete().filter_by(tenant=tenant).where(password_links.c.user_id.in_(batch))
        )


def revoke_where(caller: Caller, tx: Transaction, condition: sa.ColumnElement[bool]) -> int:
    """Revoke the tenant's matching tokens, and every token that was made with one. Returns how many."""
    tenant, count, conditions = caller.tenant.slug, 0, [condition]
    live = tokens.update().where(tokens.c.tenant == tenant, tokens.c.revoked_at.is_(None))
    revoke = live.values(revoked_at=now()).returning(tokens.c.id, tokens.c.user_id, tokens.c.label)
    while conditions:
        revoked = tx.execute(revoke.where(conditions.pop())).all()
        audit.record_many(tx, caller, "token.revoke", [(row.id, {"label": row.label}) for row in revoked])
        for row in revoked:
            tx.changed(tenant, Topic.USER, row.user_id)
        conditions += [tokens.c.parent_id.in_(batch) for batch in batches(row.id for row in revoked)]
        count += len(revoked)
    return count
