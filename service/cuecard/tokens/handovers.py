"""Handovers: sign-ins that did not use the password or identity that the account already had.

Usually that is its owner. It can be an admin, who makes links, edits emails and chooses the provider. So the
owner is shown each one, and nobody can dismiss it: whoever got in would be the first to do so.
"""

from datetime import datetime, timedelta

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller
from cuecard.accounts.tables import users
from cuecard.outbox import MailKind, quoted_text, send_mail
from cuecard.storage.database import Transaction
from cuecard.storage.schema import new_id, now
from cuecard.tokens.tables import handovers

# As long as an app's sign-in can last, so that everyone passes the consent page in that time.
SHOWN_FOR = timedelta(days=90)

_UNUSED = users.update().filter_by(tenant=sa.bindparam("slug"), id=sa.bindparam("user"), first_used_at=None)


def record_handover(tx: Transaction, tenant: str, user_id: str, how: str) -> bool:
    """Record a handover, before its sign-in. Returns whether the account was in use already."""
    first_use = record_use(tx, tenant, user_id)
    row = {"tenant": tenant, "id": new_id(), "user_id": user_id, "how": how, "first_use": first_use}
    tx.insert(handovers, row | {"expires_at": now() + SHOWN_FOR})
    if not first_use:
        text = f"Someone has got into your Cuecard account in a new way:{quoted_text(how)}\n\n"
        text += "If that was not you, tell whoever runs this server."
        subject = "A new way into your Cuecard account"
        send_mail(tx, tenant, MailKind.SECURITY, [user_id], subject=subject, text=text, path="/account")
    return not first_use


def record_use(tx: Transaction, tenant: str, user_id: str) -> bool:
    """Note that the account has had a session, a token or an identity. Returns whether this is its first."""
    return bool(tx.execute(_UNUSED, {"slug": tenant, "user": user_id, "first_used_at": now()}).rowcount)


def own_handovers(caller: Caller, tx: Transaction) -> list[tuple[datetime, str]]:
    """Return the time and method of each of the caller's handovers, newest first.

    The first use of an account is listed only once there is another, since until then the reader made it.
    """
    query = handovers.select().filter_by(tenant=caller.tenant.slug, user_id=caller.user_id)
    recent = query.where(handovers.c.expires_at > now()).order_by(handovers.c.expires_at.desc())
    rows = tx.execute(recent).all()
    if len(rows) == 1 and rows[0].first_use:
        return []
    return [(row.expires_at - SHOWN_FOR, row.how) for row in rows]
