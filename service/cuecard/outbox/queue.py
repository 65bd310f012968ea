"""Adding mail and webhook events to the outbox."""

from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from cuecard.outbox.tables import outbox, webhooks
from cuecard.storage.database import Transaction
from cuecard.storage.install import fact, record_fact
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import new_id, now

Json = Mapping[str, Any]

_WEBHOOKS = sa.select(webhooks.c.id, webhooks.c.events).where(webhooks.c.tenant == sa.bindparam("tenant"))


class Event(StrEnum):
    PROPOSAL_OPENED = "proposal.opened"
    PROPOSAL_DECIDED = "proposal.decided"
    LIBRARY_CHANGED = "library.changed"
    FEEDBACK_RECEIVED = "feedback.received"
    PERSON_ADDED = "person.added"
    PERSON_CHANGED = "person.changed"
    PERSON_DISABLED = "person.disabled"
    PERSON_ERASED = "person.erased"


class MailKind(StrEnum):
    INVITATION = "invitation"
    PASSWORD = "password"
    SECURITY = "security"
    TEST = "test"
    PROPOSALS = "proposals"
    DECISIONS = "decisions"
    FEEDBACK = "feedback"


def announce(tx: Transaction, tenant: str, event: Event, payloads: Callable[[], Iterable[Json]]) -> None:
    """Queue an event for each webhook that wants it. `payloads` is called only if there is one.

    A payload has `summary` in plain words, the `path` of its console page, and the event's own fields. It
    must never hold a private prompt's name, an argument or an attribute's value.
    """
    hooks = tx.execute(_WEBHOOKS, {"tenant": tenant})
    if ids := [id for id, events in hooks if not events or event in events]:
        rows = ({"webhook_id": id, "kind": event, "payload": each} for each in payloads() for id in ids)
        enqueue(tx, tenant, rows)


def send_mail(
    tx: Transaction,
    tenant: str,
    kind: MailKind,
    user_ids: Iterable[str],
    *,
    subject: str,
    text: str,
    path: str = "",
    sealed_links: Mapping[str, str] | None = None,
    address: str | None = None,
) -> bool:
    """Queue a mail to each of these people, and return whether the server sends mail at all.

    It ends with that person's one-time link in `sealed_links`, or else with a link to the page at `path`.
    `address` is for a mail that must not go to the person's present one.
    """
    if not mail_is_on(tx):
        return False
    payload, links = {"subject": subject, "text": text, "path": path, "to": address}, sealed_links or {}
    rows = (
        {"user_id": id, "kind": kind, "payload": payload, "sealed_link": links.get(id)} for id in user_ids
    )
    enqueue(tx, tenant, rows)
    return True


def enqueue(tx: Transaction, tenant: str, rows: Iterable[Json]) -> None:
    """Store rows as due now, and wake the workers once the transaction commits."""
    blank = dict.fromkeys(("webhook_id", "user_id", "sealed_link"))
    shared = blank | {"tenant": tenant, "created_at": now(), "due_at": now(), "attempts": 0}
    if filled := [{**shared, "id": new_id(), **row} for row in rows]:
        tx.insert(outbox, filled)
        tx.changed(tenant, Topic.OUTBOX)


def quoted_text(text: str) -> str:
    """Mark someone's own words as a quotation, so that they cannot pass for Cuecard's in a mail."""
    return "".join(f"\n> {line}" for line in text.splitlines())


def mail_is_on(tx: Transaction) -> bool:
    """Whether the server has a mail server. It is read from the database, so that commands know too."""
    return fact(tx, "mail") == "on"


def record_mail(tx: Transaction, on: bool) -> None:
    """Store whether mail is on. If replicas disagree, the last to start decides."""
    if on != mail_is_on(tx):
        record_fact(tx, "mail", "on" if on else "off")


def keep_recipient(tx: Transaction, tenant: str, user_id: str, address: str) -> None:
    """Write a person's old address on the mail that has been sent to it, when their email changes."""
    sent = outbox.select().filter_by(tenant=tenant, user_id=user_id, due_at=None)
    for row in tx.execute(sent).all():
        payload = row.payload | {"to": row.payload["to"] or address}
        tx.execute(outbox.update().filter_by(tenant=tenant, id=row.id).values(payload=payload))
