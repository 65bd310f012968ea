"""The review queue, and deciding one proposal."""

from starlette.responses import Response

from cuecard.accounts.permissions import Permission
from cuecard.console.context import PageContext
from cuecard.console.evaluation.comparing import proposal_panels
from cuecard.console.library.argument_form import answers, arguments_of
from cuecard.console.library.diffs import side_by_side
from cuecard.console.review.skill_changes import SkillChanges
from cuecard.errors import NotFound
from cuecard.library.actions import Intent, State, proposals, review

STEPS_A_PAGE = 20


def queue(ctx: PageContext) -> Response:
    state = ctx.choice("state", {"approved": State.APPROVED, "all": None}, State.OPEN)
    with ctx.read() as tx:
        found = proposals.list_proposals(ctx.caller, tx, ctx.window, state)
    return ctx.page("review/review_queue", found=found, state=state or "all")


def show(ctx: PageContext) -> Response:
    """Show a page of a proposal's steps. `line` goes on through the first one's diff, if that is long."""
    number, first, line = _number(ctx), ctx.number("from") or 0, ctx.number("line") or 0
    impact = None
    with ctx.read() as tx:
        found = proposals.read_proposal(ctx.caller, tx, number)
        pending = found.proposal.state in (State.OPEN, State.APPROVED)
        if pending and not found.obstacle and ctx.caller.may(Permission.READ_LIBRARY):
            impact = review.assess_proposal(ctx.caller, tx, number)
        skills = SkillChanges.of(ctx, tx, found.steps, range(first, first + STEPS_A_PAGE))
        steps = list(enumerate(found.steps))[first : first + STEPS_A_PAGE]
        panels = proposal_panels(ctx, tx, number, steps, pending)
    if found.proposal.unread:
        with ctx.write() as tx:
            review.mark_read(ctx.caller, tx, number)
    return ctx.page(
        "review/proposal",
        proposal=found.proposal,
        summary=found.summary[:STEPS_A_PAGE],
        obstacle=found.obstacle,
        pending=pending,
        steps=[
            (at, step, side_by_side(step.old, step.new, line if at == first else 0)) for at, step in steps
        ],
        step_count=len(found.steps),
        impact=impact,
        skills=skills,
        panels=panels,
    )


def rendered(ctx: PageContext) -> Response:
    """Compare one step's two texts as the reviewer would get them, with stand-ins for the arguments."""
    number, at = _number(ctx), ctx.number("step") or 0
    with ctx.read() as tx:
        steps = proposals.read_proposal(ctx.caller, tx, number).steps
        if at >= len(steps) or not steps[at].new:
            raise NotFound("The proposal has no such text")
        values, _ = answers(ctx, arguments_of(steps[at].name, steps[at].new, steps[at].old))
        (texts,) = proposals.render_proposal(ctx.caller, tx, number, values, at)
    return ctx.piece(
        "library/rendered_diff", diff=side_by_side(texts.old, texts.new), labels=["Before", "Proposed"]
    )


def approve(ctx: PageContext) -> Response:
    number, hold = _number(ctx), bool(ctx.text("hold"))
    result = ctx.publish(review.approve, Intent(ctx.text("note")), number=number, hold=hold)
    news = "Approved. Nothing changes until someone releases it." if hold else ctx.say.outcome(result)
    return ctx.done(f"/review/{number}", news)


def release(ctx: PageContext) -> Response:
    number = _number(ctx)
    return ctx.changed(ctx.publish(review.release_approved, Intent(), number=number), f"/review/{number}")


def reject(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        proposal = review.reject(ctx.caller, tx, _number(ctx), ctx.text("note"))
    outcome = "Withdrawn" if proposal.state == State.WITHDRAWN else "Turned down"
    return ctx.done(f"/review/{proposal.number}", f"{outcome}. The library is unchanged.")


def _number(ctx: PageContext) -> int:
    return ctx.number("number") or 0
