"""Which mail a person wants, and what an admin can see and try of the organisation's mail."""

from collections.abc import Mapping

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import Conflict, Invalid
from cuecard.messaging.deliveries import Delivery, DeliveryChannel, recent_deliveries
from cuecard.outbox import MailKind, send_mail
from cuecard.outbox.tables import muted_mail
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page

# The kinds that are not about security, and so can be turned off.
OPTIONAL: Mapping[str, str] = {
    MailKind.PROPOSALS: "A proposal is waiting for review",
    MailKind.DECISIONS: "My proposal is approved or turned down",
    MailKind.FEEDBACK: "Someone leaves a note on a prompt or skill",
}


def muted_kinds(tx: Transaction, tenant: str, user_id: str) -> set[str]:
    return set(tx.execute(sa.select(muted_mail.c.kind).filter_by(tenant=tenant, user_id=user_id)).scalars())


def own_choices(caller: Caller, tx: Transaction) -> dict[str, bool]:
    """Return whether the caller gets each optional kind of mail."""
    caller.require(Permission.USE)
    muted = muted_kinds(tx, caller.tenant.slug, caller.account.id)
    return {str(kind): kind not in muted for kind in OPTIONAL}


def choose(caller: Caller, tx: Transaction, choices: Mapping[str, bool]) -> dict[str, bool]:
    """Turn kinds of the caller's mail on or off. Those left out stay as they are."""
    caller.require(Permission.MANAGE_OWN_ACCOUNT)
    if unknown := choices.keys() - OPTIONAL.keys():
        raise Invalid(f"{min(unknown)[:80]!r} cannot be turned off. Only {', '.join(OPTIONAL)} can")
    own = {"tenant": caller.tenant.slug, "user_id": caller.account.id}
    tx.execute(muted_mail.delete().filter_by(**own).where(muted_mail.c.kind.in_(choices)))
    tx.insert(muted_mail, [own | {"kind": kind} for kind, wanted in choices.items() if not wanted])
    return own_choices(caller, tx)


def list_mail(caller: Caller, tx: Transaction) -> Page[Delivery]:
    caller.require(Permission.MANAGE_SETTINGS)
    return recent_deliveries(tx, DeliveryChannel(caller.tenant.slug, None))


def send_test(caller: Caller, tx: Transaction) -> None:
    """Send the caller a mail, to show that it gets through."""
    caller.require(Permission.MANAGE_SETTINGS)
    caller.require_not_service("be sent mail")
    user, text = caller.account, f"Mail from Cuecard reaches you at {caller.tenant.name}."
    if not send_mail(
        tx, caller.tenant.slug, MailKind.TEST, [user.id], subject="A test from Cuecard", text=text
    ):
        raise Conflict("This server sends no mail. Whoever runs it can set CUECARD_SMTP_URL")
    audit.record(tx, caller, "mail.test", user.email)
