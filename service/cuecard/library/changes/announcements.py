"""What webhooks and mail are told of changes and proposals. Private items are never part of it."""

from collections.abc import Iterator, Sequence

from cuecard.accounts.directory import actor_name, editor_ids
from cuecard.accounts.permissions import Caller
from cuecard.library.changes.plan import Plan
from cuecard.library.changes.steps import Stamp
from cuecard.library.effects import who_gets_what
from cuecard.outbox import Event, MailKind, announce, mail_is_on, quoted_text, send_mail
from cuecard.outbox.queue import Json
from cuecard.storage.database import Transaction

MOST_ITEMS = 100
MOST_IN_WORDS = 5


def announce_change(caller: Caller, plan: Plan, stamp: Stamp, number: int) -> None:
    tx, tenant = plan.records.tx, caller.tenant

    def payloads() -> Iterator[Json]:
        told = plan.shared[:MOST_ITEMS]
        differences = [
            who_gets_what(each.before, each.after, plan.records.group, tenant.name) for each in told
        ]
        author = actor_name(tx, tenant.slug, stamp.author_id)
        lines = [f"{author} changed the library.{quoted_text(stamp.message)}"]
        lines += [each.summary for each in differences[:MOST_IN_WORDS]]
        if more := len(plan.shared[MOST_IN_WORDS:]):
            lines.append(f"And {more:,} more.")
        yield {
            "summary": "\n".join(lines),
            "path": f"/library/{told[0].after.name}/history" if len(plan.shared) == 1 else "/",
            "change": number,
            "action": stamp.reason,
            "message": stamp.message,
            "author": author,
            "approver": stamp.approver_id and actor_name(tx, tenant.slug, stamp.approver_id),
            "proposal": stamp.proposal,
            "item_count": len(plan.shared),
            "items": [
                {"name": each.after.name, "summary": difference.summary}
                for each, difference in zip(told, differences, strict=True)
            ],
        }

    if plan.shared:
        announce(tx, tenant.slug, Event.LIBRARY_CHANGED, payloads)


def announce_proposal(
    caller: Caller, tx: Transaction, number: int, names: Sequence[str], message: str
) -> None:
    """Tell of a new proposal, and mail the editors who could approve it."""
    tenant, author, path = caller.tenant.slug, caller.name, f"/review/{number}"
    headline = f"{author} proposes a change to {_listed(names)}"
    summary = f"{headline}.{quoted_text(message)}"
    facts = {"proposal": number, "names": names, "author": author, "message": message}
    announce(tx, tenant, Event.PROPOSAL_OPENED, lambda: [{"summary": summary, "path": path, **facts}])
    if not mail_is_on(tx):
        return
    reviewers = (id for id in editor_ids(tx, tenant) if id != caller.user_id)
    text = f"{summary}\n\nIt waits for an editor at {caller.tenant.name} to review it:"
    send_mail(tx, tenant, MailKind.PROPOSALS, reviewers, subject=headline, text=text, path=path)


def announce_decision(
    caller: Caller, tx: Transaction, number: int, author_id: str, names: Sequence[str], state: str, note: str
) -> None:
    """Tell of a decision, and mail the proposal's author unless it was their own."""
    tenant, decider, path = caller.tenant.slug, caller.name, f"/review/{number}"
    verb = {"rejected": "turned down", "withdrawn": "withdrew"}.get(state, "approved")
    headline = f"{decider} {verb} proposal {number}, on {_listed(names)}"
    outcome = {"approved": " It is not released yet.", "released": " It is released."}.get(state, "")
    summary = f"{headline}.{outcome}{quoted_text(note)}"
    facts = {"proposal": number, "names": names, "state": state, "decided_by": decider, "note": note}
    announce(tx, tenant, Event.PROPOSAL_DECIDED, lambda: [{"summary": summary, "path": path, **facts}])
    if author_id and author_id != caller.user_id:
        send_mail(tx, tenant, MailKind.DECISIONS, [author_id], subject=headline, text=summary, path=path)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_IN_WORDS]) + (" and more" if names[MOST_IN_WORDS:] else "")
