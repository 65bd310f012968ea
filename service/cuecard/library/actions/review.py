"""Deciding proposals. Nobody approves their own."""

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import Conflict, Forbidden
from cuecard.library.actions.impact import Impact, impact_of
from cuecard.library.actions.proposals import Proposal, current_steps, described, find_proposal
from cuecard.library.changes import proposals as stored
from cuecard.library.changes.apply import Approval, change, check_message
from cuecard.library.changes.proposals import PENDING, State
from cuecard.library.changes.steps import Intent, Result, Stamp
from cuecard.library.records import Records, Row
from cuecard.library.tables import decisions
from cuecard.storage.database import Transaction

_STANDING = {
    State.OPEN: "has not been approved yet",
    State.APPROVED: "has already been approved",
    State.RELEASED: "has already been approved and carried out",
    State.REJECTED: "has been turned down",
    State.WITHDRAWN: "has been withdrawn by its author",
    State.SUPERSEDED: "has been replaced by a newer one",
}


def assess_proposal(caller: Caller, tx: Transaction, number: int) -> Impact:
    caller.require(Permission.READ_LIBRARY)
    row, records = _expect(find_proposal(caller, tx, number), *PENDING), Records(tx, caller.tenant.slug)
    return impact_of(caller, records, current_steps(caller, records, row, stored.steps_of(records, number)))


def approve(caller: Caller, tx: Transaction, intent: Intent, number: int, hold: bool = False) -> Result:
    """Approve and release. With `hold`, only approve: any editor can then release it, to a team first."""
    caller.require(Permission.RELEASE)
    caller.require_not_service("approve a proposal")
    row = _expect(find_proposal(caller, tx, number), State.OPEN)
    if row.author_id == caller.user_id:
        raise Forbidden(f"You wrote proposal {number}, so someone else must approve it")
    result = _carry_out(caller, tx, intent, row, caller.user_id, hold)
    if not intent.dry_run:
        state = State.APPROVED if hold else State.RELEASED
        stored.decide(caller, tx, number, intent.message, state, result.change)
    return result


def release_approved(caller: Caller, tx: Transaction, intent: Intent, number: int) -> Result:
    """Carry out a proposal that was approved and held."""
    caller.require(Permission.RELEASE)
    row = _expect(find_proposal(caller, tx, number), State.APPROVED)
    approver = sa.select(decisions.c.user_id).where(
        decisions.c.tenant == caller.tenant.slug, decisions.c.proposal == number
    )
    result = _carry_out(caller, tx, intent, row, tx.execute(approver).scalar(), hold=False)
    if not intent.dry_run:
        stored.close(tx, caller.tenant.slug, [number], State.RELEASED, result.change)
    return result


def reject(caller: Caller, tx: Transaction, number: int, note: str = "") -> Proposal:
    """Turn a proposal down or, as its author, withdraw it. Any approval of it ends."""
    caller.require(Permission.WRITE)
    check_message(note)
    row = _expect(find_proposal(caller, tx, number), *PENDING)
    own = row.author_id == caller.user_id
    if not own:
        caller.require(Permission.RELEASE)
    stored.decide(caller, tx, number, note, State.WITHDRAWN if own else State.REJECTED)
    return described(caller, Records(tx, caller.tenant.slug), [find_proposal(caller, tx, number)])[0]


def _carry_out(
    caller: Caller, tx: Transaction, intent: Intent, row: Row, approver_id: str | None, hold: bool
) -> Result:
    records = Records(tx, caller.tenant.slug, intent.checker)
    steps = current_steps(caller, records, row, stored.steps_of(records, row.number))
    approval = Approval(Stamp(row.reason, row.message, row.author_id, approver_id, row.number), hold)
    return change(caller, records, intent, steps, row.reason, approval)


def _expect(row: Row, *states: State) -> Row:
    if row.state not in states:
        raise Conflict(f"Proposal {row.number} {_STANDING[row.state]}", code="proposal_state")
    return row


def mark_read(caller: Caller, tx: Transaction, number: int) -> None:
    """Note that the caller has seen why their proposal was turned down."""
    stored.mark_read(caller, tx, [number])
