"""Which account an issuer's subject stands for. An email only ever makes the first link."""

from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts.credentials.tables import identities
from cuecard.accounts.directory import get_user
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import UserRecord
from cuecard.errors import Conflict, NotFound
from cuecard.storage.database import Transaction
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import now
from cuecard.tokens.handovers import record_use

_LAPSES_AT = sa.select(sa.func.max(identities.c.lapses_at)).where(
    identities.c.tenant == sa.bindparam("tenant"), identities.c.user_id == sa.bindparam("user")
)


@dataclass(frozen=True, slots=True)
class Identity:
    tenant: str
    source: str
    issuer: str
    subject: str


def linked_user_id(tx: Transaction, identity: Identity) -> str | None:
    return tx.execute(sa.select(identities.c.user_id).filter_by(**asdict(identity))).scalar()


def lapses_at(tx: Transaction, tenant: str, user_id: str) -> datetime | None:
    """Return when a person's credentials stop working, unless they use company sign-in again before then."""
    return tx.execute(_LAPSES_AT, {"tenant": tenant, "user": user_id}).scalar()


def has_lapsed(tx: Transaction, tenant: str, user_id: str) -> bool:
    moment = lapses_at(tx, tenant, user_id)
    return moment is not None and moment <= now()


def require_unlinked(tx: Transaction, identity: Identity, user: UserRecord) -> None:
    """Refuse a second subject for one account: when an address is reassigned, the account must not follow."""
    held = sa.select(identities.c.subject).filter_by(
        tenant=identity.tenant, source=identity.source, issuer=identity.issuer, user_id=user.id
    )
    if tx.execute(held).first():
        raise Conflict("The account with this email is linked to another identity. An admin can unlink it")


def link(caller: Caller, tx: Transaction, identity: Identity, user: UserRecord) -> None:
    require_unlinked(tx, identity, user)
    record_use(tx, identity.tenant, user.id)
    tx.insert(identities, {**asdict(identity), "user_id": user.id, "created_at": now()})
    audit.record(tx, caller, "identity.link", user.email, issuer=identity.issuer, subject=identity.subject)


def unlink_all(tx: Transaction, tenant: str, user: UserRecord) -> None:
    if tx.execute(identities.delete().filter_by(tenant=tenant, user_id=user.id)).rowcount:
        tx.changed(tenant, Topic.TENANT)


def unlink(caller: Caller, tx: Transaction, source: str, email: str) -> None:
    """Let the next identity that comes with this person's email take the account."""
    caller.require(Permission.MANAGE_PEOPLE)
    tenant = caller.tenant.slug
    user = get_user(tx, tenant, email)
    if not tx.execute(identities.delete().filter_by(tenant=tenant, source=source, user_id=user.id)).rowcount:
        raise NotFound(f"{user.email} is not linked")
    audit.record(tx, caller, "identity.unlink", user.email, source=source)
    tx.changed(tenant, Topic.TENANT)
