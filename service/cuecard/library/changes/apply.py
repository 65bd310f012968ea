"""The one way to change what anyone gets: conflicts, permission, the review rule, checks, then storing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.tenants import choose_tenant
from cuecard.errors import Forbidden, Invalid, Problem, TooLarge
from cuecard.library.blobs.access import missing_blobs
from cuecard.library.changes import approvals, proposals
from cuecard.library.changes.briefing_rule import unapproved_reads
from cuecard.library.changes.checks import Checks
from cuecard.library.changes.outcomes import describe
from cuecard.library.changes.plan import Plan
from cuecard.library.changes.refusals import refuse_archived, refuse_stale, refuse_too_many
from cuecard.library.changes.steps import MESSAGE_CHARACTERS, Intent, PlanChanged, Result, Stamp, Step
from cuecard.library.changes.store import store_change, store_versions
from cuecard.library.records import Records
from cuecard.prompts.wording import counted


@dataclass(frozen=True, slots=True)
class Approval:
    """A second person's consent to a proposal's steps. With `hold`, the versions are kept unreleased."""

    stamp: Stamp
    hold: bool


def change(
    caller: Caller,
    records: Records,
    intent: Intent,
    steps: Sequence[Step],
    reason: str,
    approval: Approval | None = None,
) -> Result:
    """Take the steps, or file the shared ones as a proposal if they need review."""
    caller.require(Permission.WRITE)
    check_message(intent.message)
    records.load(step.key for step in steps)
    refuse_archived(caller, records, steps, reason)
    refuse_stale(caller, records, steps)
    plan = Plan(records, steps, caller)
    # The caller's copy of the setting comes from a cache, and may be a moment old.
    under_review = bool(plan.shared) and choose_tenant(records.tx, records.tenant).review_required
    proposed = approval is None and _becomes_proposal(caller, plan, intent, under_review)
    refuse_too_many(plan)
    checks = Checks(caller, plan).run()
    refuse(checks.problems + ([] if approval else misread(plan)))

    result = describe(caller, plan, proposed)
    if intent.expect not in (None, result.plan) and plan.changed:
        raise PlanChanged(
            "The library has changed since the preview, so nothing was changed", code="plan_changed"
        )
    notes = [*result.notes, *(f"This breaks your private {name}." for name in sorted(checks.broken_private))]
    result = replace(result, dry_run=intent.dry_run, notes=notes)
    stamp = approval.stamp if approval else Stamp(reason, intent.message.strip(), caller.user_id)
    if not proposed:
        refuse(unapproved_reads(caller, records, stamp, checks.readings))
    if not (intent.dry_run or approval):  # a dry run may come before the upload
        refuse(missing_blobs(caller, records.tx, (step.file for each in plan.changed for step in each.steps)))
    if proposed:
        return _propose(caller, plan, stamp, result)
    if intent.dry_run or not plan.changed:
        return result
    store_versions(plan, stamp)
    if stamp.proposal:
        proposals.attach_new_items(plan, stamp.proposal)
        if approval and approval.hold:
            approvals.hold(records, plan.shared, stamp.proposal)
            return result
    return replace(result, change=_release(caller, plan, stamp, under_review))


def check_message(message: str) -> None:
    if len(message) > MESSAGE_CHARACTERS:
        raise TooLarge(f"The message is over the limit of {MESSAGE_CHARACTERS:,} characters")


def misread(plan: Plan) -> list[Problem]:
    """Apply the stricter rules for new text. Stored text is exempt, so that it can always be released."""
    files = (file for each in plan.changed for file in each.new_versions.values())
    return [problem for file in files for problem in plan.records.checker.misreadings(file)]


def refuse(problems: Iterable[Problem]) -> None:
    if unique := sorted(dict.fromkeys(problems), key=lambda each: (each.file or "", each.line or 0)):
        raise Invalid(f"Nothing was changed, because of {counted(len(unique), 'problem')}", unique)


def _becomes_proposal(caller: Caller, plan: Plan, intent: Intent, under_review: bool) -> bool:
    """Decide whether the shared steps wait for review. Raises Forbidden if they can neither wait nor go."""
    if not plan.shared:
        return False
    if intent.propose or (intent.or_propose and not caller.may(Permission.RELEASE)):
        return True
    try:
        caller.require(Permission.RELEASE)
    except Forbidden as error:
        raise Forbidden(error.message, code="cannot_release") from None
    return under_review and approvals.needs_review(plan.records, plan.shared)


def _propose(caller: Caller, plan: Plan, stamp: Stamp, result: Result) -> Result:
    """File the shared steps. Private ones need no review, so they are taken now."""
    steps = [step for each in plan.changed for step in each.steps if each.item.owner and not step.follows]
    private = Plan(plan.records, steps)
    refuse(Checks(caller, private).run().problems)  # they must hold without the shared steps too
    same, earlier = proposals.earlier_proposals(caller, plan)
    replaced = (row.number for row in earlier if row.state in proposals.PENDING)
    result = replace(result, notes=[*result.notes, *(f"It replaces your proposal {n}." for n in replaced)])
    if result.dry_run:
        return result
    result = replace(result, proposal=same or proposals.file_proposal(caller, plan, stamp, earlier))
    if private.changed:
        store_versions(private, stamp)
        result = replace(result, change=store_change(caller, private, stamp))
    return result


def _release(caller: Caller, plan: Plan, stamp: Stamp, under_review: bool) -> int:
    records = plan.records
    held = approvals.HeldApprovals(records, plan.shared)
    stamp = replace(stamp, approver_id=stamp.approver_id or held.approver_id)
    number = store_change(caller, plan, stamp)
    if under_review or stamp.approver_id:
        approvals.vet(records, plan.shared, replaced_too=under_review)
    proposals.close(records.tx, records.tenant, held.fulfilled, proposals.State.RELEASED, number)
    return number
