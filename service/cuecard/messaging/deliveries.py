"""The life of an outbox row: claimed by a worker, then delivered, tried again later, or given up."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from cuecard.accounts.tables import users
from cuecard.outbox.tables import outbox
from cuecard.storage.database import Database, Transaction, kept
from cuecard.storage.paging import Page
from cuecard.storage.schema import now, tenants

# The wait after each failed attempt: about two days in all.
RETRY_SECONDS: tuple[float, ...] = (5, 30, 120, 600, 1800, 3600, 2 * 3600, 6 * 3600, 12 * 3600, 24 * 3600)
# A claimed row is due again after this long, in case its worker has died.
LEASE_SECONDS: float = 120
KEPT_FOR = timedelta(days=14)
MOST_SHOWN = 50

OutboxRow = sa.Row[*tuple[Any, ...]]


class DeliveryChannel(NamedTuple):
    """One receiver: a tenant's webhook, or with no id its mail."""

    tenant: str
    webhook_id: str | None

    @property
    def rows(self) -> sa.ColumnElement[bool]:
        return (outbox.c.tenant == self.tenant) & (outbox.c.webhook_id == self.webhook_id)


class DeliveryFailed(Exception):
    """The message is shown to admins, so it never quotes a receiver's reply."""

    def __init__(self, cause: str, *, final: bool = False) -> None:
        super().__init__(cause)
        self.final = final


@dataclass(frozen=True)
class Delivery:
    id: str
    kind: str
    recipient: str | None  # of a mail
    summary: str | None  # of a webhook's event: its first line
    created_at: datetime
    state: Literal["waiting", "delivered", "failed"]
    attempts: int
    failure: str | None
    next_attempt_at: datetime | None


def recent_deliveries(tx: Transaction, channel: DeliveryChannel) -> Page[Delivery]:
    """Return the latest, newest first. Checks no permission."""
    query = sa.select(outbox, users.c.email).outerjoin(users).where(channel.rows)
    rows = tx.execute(query.order_by(outbox.c.created_at.desc(), outbox.c.id).limit(MOST_SHOWN))
    found = [
        Delivery(
            id=row.id,
            kind=row.kind,
            recipient=row.payload.get("to") or row.email,
            summary=row.payload["summary"].partition("\n")[0] if row.webhook_id else None,
            created_at=row.created_at,
            state="waiting" if row.due_at else "failed" if row.failure else "delivered",
            attempts=row.attempts,
            failure=row.failure,
            next_attempt_at=row.due_at,
        )
        for row in rows
    ]
    return Page(found, None)


def waiting_channels(database: Database) -> dict[DeliveryChannel, float]:
    """Return each channel that has something to send, with the seconds until that is due."""
    query = sa.select(outbox.c.tenant, outbox.c.webhook_id, sa.func.min(outbox.c.due_at))
    waiting = query.join(tenants).where(outbox.c.due_at.is_not(None), ~tenants.c.suspended)
    with database.read() as tx:
        rows = tx.execute(waiting.group_by(outbox.c.tenant, outbox.c.webhook_id)).all()
    return {
        DeliveryChannel(tenant, webhook_id): 0 if due > _latest_due() else (due - now()).total_seconds()
        for tenant, webhook_id, due in rows
    }


def claim(database: Database, channel: DeliveryChannel) -> OutboxRow | None:
    """Take the channel's row that has been due longest, so that no other worker sends it meanwhile."""
    due = (outbox.c.due_at <= now()) | (outbox.c.due_at > _latest_due())
    # Nothing is sent for a tenant that is suspended, or being deleted.
    stays = kept(tenants.c.slug, skip_locked=True).filter_by(slug=channel.tenant, suspended=False)
    first = sa.select(outbox.c.id).where(channel.rows, due, stays.exists()).order_by(outbox.c.due_at).limit(1)
    with database.write(None) as tx:
        id = tx.execute(first.with_for_update(skip_locked=True, of=outbox)).scalar()
        if id is None:
            return None
        taken = outbox.update().where(channel.rows, outbox.c.id == id)
        lease = {"due_at": now() + timedelta(seconds=LEASE_SECONDS), "attempts": outbox.c.attempts + 1}
        return tx.execute(taken.values(lease).returning(outbox)).one()


def settle(database: Database, row: OutboxRow, failure: DeliveryFailed | None) -> None:
    """Store how an attempt ended, unless another worker has claimed the row since."""
    values: dict[str, object] = {"due_at": None, "sealed_link": None, "expires_at": now() + KEPT_FOR}
    if failure and not failure.final and row.attempts <= len(RETRY_SECONDS):
        values = {"due_at": now() + timedelta(seconds=RETRY_SECONDS[row.attempts - 1])}
    same = outbox.update().filter_by(tenant=row.tenant, id=row.id, attempts=row.attempts)
    with database.write(None) as tx:
        tx.execute(same.values(**values, failure=failure and str(failure)))


def discard(database: Database, row: OutboxRow) -> None:
    with database.write(None) as tx:
        tx.execute(outbox.delete().filter_by(tenant=row.tenant, id=row.id))


def _latest_due() -> datetime:
    """Return the latest believable due time. A later one was written while the clock was ahead."""
    return now() + timedelta(seconds=2 * max(*RETRY_SECONDS, LEASE_SECONDS))
