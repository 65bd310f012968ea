"""Stores proposals and the decisions on them. `actions/review.py` has what people call.

A proposal names each item by id, so it follows a rename, and keeps the state that its author saw.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts.permissions import Caller
from cuecard.errors import TooLarge
from cuecard.library.audiences import containing, narrowest
from cuecard.library.blobs.store import keep_for_proposal
from cuecard.library.changes.announcements import announce_decision, announce_proposal
from cuecard.library.changes.plan import Plan, Transition
from cuecard.library.changes.steps import Reversal, Stamp, Step
from cuecard.library.records import Item, Records, Row
from cuecard.library.states import NAME, ItemState
from cuecard.library.tables import approvals, decisions, proposals
from cuecard.prompts import path_for
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now

MOST_OPEN = 200  # for each author


class State(StrEnum):
    OPEN = "open"
    APPROVED = "approved"  # and held back, to be released later
    RELEASED = "released"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"
    SUPERSEDED = "superseded"


PENDING = (State.OPEN, State.APPROVED)


class ProposalSubject(NamedTuple):
    """What one step is about, so that lists need not read the steps and their texts."""

    verb: str
    item_id: str | None  # none for an item that does not exist yet
    name: str
    audience: str | None

    @property
    def topic(self) -> tuple[str, str]:
        """The item, and the audience or verb. A proposal replaces an earlier one on the same topics."""
        return self.item_id or self.name, self.audience or self.verb


@dataclass(frozen=True, slots=True)
class StoredStep:
    """A stored step, under its item's present name."""

    step: Step
    item: Item | None
    seen: ItemState

    @property
    def is_stale(self) -> bool:
        """Whether what the step would replace differs from what its author saw."""
        step, seen = self.step, self.seen
        state = self.item.state if self.item else ItemState(seen.name)
        if step.reversal:
            return any(state.value(name) != seen.value(name) for name in step.reversal.fields)
        if step.audience:
            own = (
                narrowest(containing(step.audience), each.releases) == step.audience for each in (state, seen)
            )
            return len(set(own)) > 1 or state.version_of(step.audience) != seen.version_of(step.audience)
        differences = state.differences(seen)
        return NAME in differences if step.new_name else bool(set(differences) - {NAME})


def subjects_of(row: Row) -> list[ProposalSubject]:
    return [ProposalSubject(*each) for each in row.subjects]


def own_proposals(caller: Caller, tx: Transaction, *conditions: sa.ColumnElement[bool]) -> Sequence[Row]:
    """Return the number, state and subjects of the caller's proposals, newest first."""
    query = sa.select(proposals.c.number, proposals.c.state, proposals.c.subjects).where(
        proposals.c.tenant == caller.tenant.slug, proposals.c.author_id == caller.user_id, *conditions
    )
    return tx.execute(query.order_by(proposals.c.number.desc())).all()


def earlier_proposals(caller: Caller, plan: Plan) -> tuple[int | None, list[Row]]:
    """Return the caller's waiting proposal that is the same as this one, or else those that it replaces."""
    tx, subjects = plan.records.tx, _subjects(plan)
    topics = {each.topic for each in subjects} | {each._replace(item_id=None).topic for each in subjects}
    waiting = own_proposals(caller, tx, proposals.c.state.in_(PENDING) | proposals.c.unread)
    covered = [row for row in waiting if {each.topic for each in subjects_of(row)} <= topics]
    if not covered:
        return None, []
    same = sa.select(proposals.c.number).where(
        proposals.c.tenant == caller.tenant.slug,
        proposals.c.number.in_([row.number for row in covered if row.state in PENDING]),
        proposals.c.steps == _encoded(plan),
    )
    number = tx.execute(same).scalar()
    return number, [] if number else covered


def file_proposal(caller: Caller, plan: Plan, stamp: Stamp, replaced: Sequence[Row]) -> int:
    """Store a new proposal, in place of those that `earlier_proposals` found. Every one is stored here."""
    tx, tenant = plan.records.tx, plan.records.tenant
    close(tx, tenant, [row.number for row in replaced if row.state in PENDING], State.SUPERSEDED)
    mark_read(caller, tx, [row.number for row in replaced])
    if len(own_proposals(caller, tx, proposals.c.state.in_(PENDING))) >= MOST_OPEN:
        raise TooLarge(f"You are at the limit of {MOST_OPEN} open proposals. Withdraw some first")
    last = sa.select(sa.func.max(proposals.c.number)).where(proposals.c.tenant == tenant)
    number = int(tx.execute(last).scalar() or 0) + 1
    subjects = _subjects(plan)
    row = {
        "tenant": tenant,
        "number": number,
        "state": State.OPEN,
        "reason": stamp.reason,
        "message": stamp.message,
        "author_id": stamp.author_id,
        "created_at": now(),
        "unread": False,
        "subjects": subjects,
        "steps": _encoded(plan),
    }
    tx.insert(proposals, row)
    keep_for_proposal(tx, tenant, number, (step.file for _, step in _waiting(plan)))
    audit.record(tx, caller, "proposal.open", str(number), names=_names(subjects))
    announce_proposal(caller, tx, number, _names(subjects), stamp.message)
    return number


def attach_new_items(plan: Plan, number: int) -> None:
    """Give a proposal the ids of the items that its approval has just created."""
    tx, one = plan.records.tx, _one(plan.records.tenant, number)
    ids = {each.item.name: each.item.id for each in plan.shared}
    row = tx.execute(sa.select(proposals.c.subjects, proposals.c.steps).where(one)).one()
    subjects = [each._replace(item_id=each.item_id or ids.get(each.name)) for each in subjects_of(row)]
    steps = [each | {"item": each["item"] or ids.get(each["seen"][NAME])} for each in json.loads(row.steps)]
    tx.execute(proposals.update().where(one).values(subjects=subjects, steps=json.dumps(steps)))


def steps_of(records: Records, number: int) -> list[StoredStep]:
    query = sa.select(proposals.c.steps).where(_one(records.tenant, number))
    stored = json.loads(records.tx.execute(query).scalar_one())
    items = {item.id: item for item in records.by_ids([each["item"] for each in stored if each["item"]])}
    records.load((None, each["seen"][NAME]) for each in stored if not each["item"])
    records.load_groups(each["group"] for each in stored)
    found = []
    for each in stored:
        seen, source, back = ItemState.from_json(each["seen"]), each["source"], each["reversal"]
        item = items.get(each["item"]) if each["item"] else records.items[None, seen.name]
        name = item.name if item else seen.name
        step = Step(
            verb=each["verb"],
            name=name,
            group=records.group(each["group"]),
            file=None if source is None else records.checker.parse(source, path_for(name)),
            version=each["version"],
            reversal=back
            and Reversal(back["change"], tuple(back["fields"]), ItemState.from_json(back["to"])),
            new_name=each["new_name"],
            follows=each["group"].startswith("private:"),
        )
        found.append(StoredStep(step, item, seen))
    return found


def close(
    tx: Transaction, tenant: str, numbers: Sequence[int], state: State, change: int | None = None
) -> None:
    """End these proposals, and with them any approval that was held."""
    if numbers:
        tx.execute(approvals.delete().where(approvals.c.tenant == tenant, approvals.c.proposal.in_(numbers)))
        chosen = (proposals.c.tenant == tenant) & proposals.c.number.in_(numbers)
        values = {"state": state, "change": change, "unread": state == State.REJECTED}
        tx.execute(proposals.update().where(chosen).values(values))


def decide(
    caller: Caller, tx: Transaction, number: int, note: str, state: State, change: int | None = None
) -> None:
    """Store a decision, and the state that it leaves the proposal in. Every one is stored here."""
    tenant = caller.tenant.slug
    action = {State.REJECTED: "reject", State.WITHDRAWN: "withdraw"}.get(state, "approve")
    if state == State.APPROVED:
        tx.execute(proposals.update().where(_one(tenant, number)).values(state=state))
    else:
        close(tx, tenant, [number], state, change)
    decision = {"action": action, "user_id": caller.user_id, "note": note.strip(), "created_at": now()}
    tx.insert(decisions, decision | {"tenant": tenant, "proposal": number})
    row = tx.execute(sa.select(proposals.c.subjects, proposals.c.author_id).where(_one(tenant, number))).one()
    names = _names(subjects_of(row))
    audit.record(tx, caller, f"proposal.{action}", str(number), names=names)
    announce_decision(caller, tx, number, row.author_id, names, state, note.strip())


def mark_read(caller: Caller, tx: Transaction, numbers: Sequence[int]) -> None:
    if numbers:
        own = (proposals.c.tenant == caller.tenant.slug) & (proposals.c.author_id == caller.user_id)
        tx.execute(proposals.update().where(own, proposals.c.number.in_(numbers)).values(unread=False))


def _one(tenant: str, number: int) -> sa.ColumnElement[bool]:
    return (proposals.c.tenant == tenant) & (proposals.c.number == number)


def _names(subjects: Sequence[ProposalSubject]) -> list[str]:
    return sorted({each.name for each in subjects})[:20]


def _waiting(plan: Plan) -> list[tuple[Transition, Step]]:
    """Return the shared steps that change something, and the private ones that follow them."""
    return [
        (each, step)
        for each in plan.changed
        for step in each.steps
        if (step.follows or not each.item.owner) and step.audience in (None, *each.audiences)
    ]


def _subjects(plan: Plan) -> list[ProposalSubject]:
    return [
        ProposalSubject(step.verb, None if each.is_new else each.item.id, step.name, step.audience)
        for each, step in _waiting(plan)
        if not step.follows
    ]


def _encoded(plan: Plan) -> str:
    def encode(each: Transition, step: Step) -> dict[str, Any]:
        back = step.reversal
        # Other audiences are left out, so that a change to one of them does not make this a new proposal.
        seen = (
            ItemState(step.name).taking(each.before, step.group.containing) if step.audience else each.before
        )
        return {
            "verb": step.verb,
            "item": None if each.is_new else each.item.id,
            "seen": seen.as_json(),
            "group": step.group.key,
            "source": step.file and plan.records.checker.bare(step.file),
            "version": step.version,
            "reversal": back and {"change": back.change, "fields": back.fields, "to": back.before.as_json()},
            "new_name": step.new_name,
        }

    return json.dumps([encode(each, step) for each, step in _waiting(plan)])
