"""Webhooks: adding one, testing it, and seeing and repeating its deliveries."""

from typing import Any

from starlette.responses import Response

from cuecard.console.context import PageContext
from cuecard.errors import Invalid
from cuecard.messaging import webhooks
from cuecard.outbox import Event

PAGE = "/settings/webhooks"
GROUPS = {
    "proposal": "Proposals, and the decisions on them",
    "library": "Changes to the library",
    "feedback": "Feedback, without its note or sender",
    "person": "Changes to people",
}
_TOPICS = {
    "proposal": "proposals",
    "library": "changes to the library",
    "feedback": "feedback",
    "person": "changes to people",
}


def show(ctx: PageContext) -> Response:
    return ctx.page("settings/webhooks", groups=list(GROUPS.items()), **_list_values(ctx))


def add(ctx: PageContext) -> Response:
    events, slack = ctx.texts("event"), ctx.text("format") == "slack"
    with ctx.write() as tx:
        webhook, secret = webhooks.add_webhook(
            ctx.caller, tx, ctx.services.vault, ctx.text("url"), events, slack=slack
        )
        if not events:  # which would mean all of them
            raise Invalid("Choose what to send")
    return ctx.piece("settings/webhook_added", webhook=webhook, secret=secret, **_list_values(ctx))


def show_webhook(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        webhook = webhooks.get_webhook(ctx.caller, tx, ctx.text("webhook_id"))
        deliveries = webhooks.list_deliveries(ctx.caller, tx, webhook.id).items
    return ctx.page("settings/webhook", webhook=webhook, deliveries=deliveries, describe=_describe)


def send_test(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        webhooks.send_test(ctx.caller, tx, ctx.text("webhook_id"))
    return ctx.done(f"{PAGE}/{ctx.text('webhook_id')}", "A test is on its way.")


def send_again(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        webhooks.send_again(ctx.caller, tx, ctx.text("webhook_id"), ctx.text("delivery_id"))
    return ctx.done(f"{PAGE}/{ctx.text('webhook_id')}", "It is on its way again.")


def remove(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        webhooks.remove_webhook(ctx.caller, tx, ctx.text("webhook_id"))
    return ctx.done(PAGE, "The webhook is removed.")


def _list_values(ctx: PageContext) -> dict[str, Any]:
    with ctx.read() as tx:
        found = webhooks.list_webhooks(ctx.caller, tx)
        latest = {each.id: webhooks.list_deliveries(ctx.caller, tx, each.id).items[:1] for each in found}
    return {"webhooks": found, "latest": latest, "describe": _describe}


def _describe(webhook: webhooks.Webhook) -> str:
    """Say what a webhook is sent: a whole group of events in words, and a single event by its name."""
    topics: list[str] = []
    for group, words in _TOPICS.items():
        events = [event for event in Event if event.startswith(group)]
        chosen = [event for event in events if not webhook.events or event in webhook.events]
        topics += [words] if chosen == events else chosen
    return f"{'Slack messages' if webhook.slack else 'Signed JSON'} for {', '.join(topics)}."
