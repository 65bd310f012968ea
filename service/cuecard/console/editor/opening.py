"""What an editor starts from: nothing, a released text, an older version or a proposal."""

from dataclasses import dataclass, replace

from cuecard.console.context import PageContext
from cuecard.console.library.audience_menu import usual_audience
from cuecard.errors import Conflict, Invalid, NotFound
from cuecard.library.actions import edit as editing
from cuecard.library.actions.browse import describe
from cuecard.library.actions.edit import ItemText
from cuecard.library.actions.proposals import Proposal, read_proposal
from cuecard.prompts import with_fields
from cuecard.storage.database import Transaction


@dataclass(frozen=True, slots=True)
class Opening:
    """`base` is the text that a save would replace. `older` is set if the source is not that text."""

    name: str
    source: str
    audience: str
    base: str
    proposal: Proposal | None = None
    older: int | None = None
    live: int | None = None


def opening(ctx: PageContext, tx: Transaction, name: str) -> Opening:
    if not name:
        audience = usual_audience(ctx)
        return Opening("", "", audience, base_of(None, audience))
    private, chosen = bool(ctx.text("private")), ctx.text("audience") or None
    number, version = ctx.number("proposal"), ctx.number("version")
    if not (number or private or version):
        number = editing.waiting_proposal(ctx.caller, tx, name, chosen)
    if number:
        return _revision(ctx, tx, name, number)
    found = editing.read_source(ctx.caller, tx, name, chosen, version, private)
    if found.version and describe(ctx.caller, tx, name, private).archived_at:
        raise Conflict(f"{found.name} is archived", code="archived")
    now = released(ctx, tx, name, found.audience)
    # A built-in may be public, which a change to it seldom should be.
    audience = found.audience if found.version else usual_audience(ctx)
    live = now.version if now else None
    return Opening(
        found.name,
        with_fields(found.source, audience=None),
        audience,
        base_of(now, audience),
        older=version if version != live else None,
        live=live,
    )


def released(ctx: PageContext, tx: Transaction, name: str, audience: str) -> ItemText | None:
    """Return the audience's own text, if it has one that the caller may read."""
    try:
        found = editing.read_source(ctx.caller, tx, name, audience)
    except NotFound:
        return None
    except Invalid as error:
        if error.code != "no_team":
            raise
        return None  # it was renamed or deleted while the editor was open
    return replace(found, source=with_fields(found.source, audience=None))


def base_of(text: ItemText | None, audience: str) -> str:
    """Spell a base for a form. A fingerprint holds for one audience only, so the two go together."""
    return f"{audience} {text.fingerprint if text else '-'}"


def read_base(base: str) -> tuple[str, str]:
    """Return a base's audience and its fingerprint, which is empty if the audience had no text."""
    audience, _, fingerprint = base.rpartition(" ")
    return audience, fingerprint.strip("-")


def _revision(ctx: PageContext, tx: Transaction, name: str, number: int) -> Opening:
    review = read_proposal(ctx.caller, tx, number)
    texts = [each for each in review.steps if each.new]
    step = texts[0] if len(texts) == 1 else next((each for each in texts if each.name == name), None)
    if step is None:
        raise NotFound(f"Proposal {number} has no text for {name[:100]}")
    # The base is what the proposal started from, so that a colleague's later edit is a conflict.
    return Opening(step.name, step.new, step.audience, f"{step.audience} {step.base or '-'}", review.proposal)
