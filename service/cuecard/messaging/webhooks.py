"""Adding, listing, testing and removing a tenant's webhooks."""

import base64
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from cuecard import audit
from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import Conflict, Invalid, NotFound
from cuecard.messaging.deliveries import Delivery, DeliveryChannel, recent_deliveries
from cuecard.outbox import Event
from cuecard.outbox.queue import enqueue
from cuecard.outbox.tables import outbox, webhooks
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import new_id, now
from cuecard.tokens.vault import Vault
from cuecard.web.fetch import web_url

MOST_WEBHOOKS = 10
TEST_EVENT = "webhook.test"


@dataclass(frozen=True)
class Webhook:
    """A webhook as admins see it. The rest of its URL is never shown again, since it can be a secret."""

    id: str
    host: str
    events: list[str]  # empty for all of them
    slack: bool
    created_at: datetime


def list_webhooks(caller: Caller, tx: Transaction) -> list[Webhook]:
    caller.require(Permission.MANAGE_SETTINGS)
    rows = tx.execute(webhooks.select().filter_by(tenant=caller.tenant.slug).order_by(webhooks.c.created_at))
    return [Webhook(row.id, row.host, row.events, row.slack, row.created_at) for row in rows]


def get_webhook(caller: Caller, tx: Transaction, id: str) -> Webhook:
    for webhook in list_webhooks(caller, tx):
        if webhook.id == id:
            return webhook
    raise NotFound("There is no such webhook")


def add_webhook(
    caller: Caller,
    tx: Transaction,
    vault: Vault,
    url: str,
    events: Sequence[str] = (),
    *,
    slack: bool = False,
) -> tuple[Webhook, str]:
    """Add a webhook, and return it with the secret that signs its requests."""
    caller.require(Permission.MANAGE_SETTINGS)
    tenant, url = caller.tenant.slug, url.strip()
    webhook = Webhook(new_id(), web_url(url).host, _events_named(events), slack, now())
    others = tx.execute(webhooks.select().filter_by(tenant=tenant)).all()
    if any(vault.unseal(other.sealed_url) == url for other in others):
        raise Conflict("There is already a webhook at that address. To change it, remove it first")
    if len(others) >= MOST_WEBHOOKS:
        raise Invalid(f"An organisation can have at most {MOST_WEBHOOKS} webhooks")
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    sealed = {"sealed_url": vault.seal(url), "sealed_secret": vault.seal(secret)}
    tx.insert(webhooks, {"tenant": tenant, **vars(webhook), **sealed})
    audit.record(tx, caller, "webhook.add", webhook.host, webhook=webhook.id, events=webhook.events or "all")
    return webhook, secret


def remove_webhook(caller: Caller, tx: Transaction, id: str) -> None:
    """Remove a webhook, with whatever is still waiting to be sent to it."""
    webhook = get_webhook(caller, tx, id)
    tx.execute(webhooks.delete().filter_by(tenant=caller.tenant.slug, id=id))
    audit.record(tx, caller, "webhook.remove", webhook.host, webhook=id)


def send_test(caller: Caller, tx: Transaction, id: str) -> None:
    webhook = get_webhook(caller, tx, id)
    payload = {"summary": "This is a test from Cuecard.", "path": f"/settings/webhooks/{id}"}
    enqueue(tx, caller.tenant.slug, [{"webhook_id": id, "kind": TEST_EVENT, "payload": payload}])
    audit.record(tx, caller, "webhook.test", webhook.host, webhook=id)


def send_again(caller: Caller, tx: Transaction, id: str, delivery_id: str) -> None:
    """Make a delivery due now, with its retries ahead of it. It keeps its `webhook-id`."""
    webhook, tenant = get_webhook(caller, tx, id), caller.tenant.slug
    again = outbox.update().filter_by(tenant=tenant, webhook_id=id, id=delivery_id)
    if not tx.execute(again.values(due_at=now(), attempts=0, failure=None, expires_at=None)).rowcount:
        raise NotFound("There is no such delivery")
    tx.changed(tenant, Topic.OUTBOX)
    audit.record(tx, caller, "webhook.resend", webhook.host, webhook=id, delivery=delivery_id)


def list_deliveries(caller: Caller, tx: Transaction, id: str) -> Page[Delivery]:
    return recent_deliveries(tx, DeliveryChannel(caller.tenant.slug, get_webhook(caller, tx, id).id))


def _events_named(names: Sequence[str]) -> list[str]:
    """Expand each name, which is an event or the word before the dot that a group of them shares."""
    chosen: set[str] = set()
    for name in names:
        typed = name.strip().lower().removesuffix(".*")
        matches = {event.value for event in Event if typed in (event, event.partition(".")[0])}
        if not matches:
            raise Invalid(f"{name[:80]!r} is not an event. They are {', '.join(Event)}")
        chosen |= matches
    return sorted(chosen)
