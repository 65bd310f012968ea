"""One prompt, skill, partial or document: try it, copy it, and see which version you get."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from starlette.responses import Response

from cuecard.accounts.permissions import Permission
from cuecard.conflicts import fingerprint
from cuecard.console.context import PageContext
from cuecard.console.feedback.pages import item_feedback
from cuecard.console.library import skill_files
from cuecard.console.library.argument_form import answers
from cuecard.errors import NotFound
from cuecard.library.actions.browse import Summary, describe
from cuecard.library.actions.edit import read_source
from cuecard.library.actions.preview import Subject
from cuecard.library.actions.why import Explanation, why
from cuecard.library.serving.catalogue import resolve
from cuecard.prompts import Argument, Prompt, PromptFile, kind_of, path_for
from cuecard.reports import usage
from cuecard.reports.period import Period
from cuecard.skills.version import parse_item
from cuecard.storage.database import Transaction


@dataclass(frozen=True, slots=True)
class PageItem:
    """The item on a page. With no summary it comes with the server; with no file it is written in Python."""

    name: str
    private: bool
    summary: Summary | None
    version: int | None
    file: PromptFile | None
    title: str | None
    description: str | None
    arguments: Sequence[Argument]

    @property
    def is_skill(self) -> bool:
        return bool(self.file and self.file.is_skill)


def look_up(ctx: PageContext, tx: Transaction, version: int | None = None) -> PageItem:
    name, private = ctx.text("name"), bool(ctx.text("private"))
    shipped = None if private else resolve(ctx.shipped, name)
    try:
        summary = describe(ctx.caller, tx, name, private)
    except NotFound:
        if shipped is None:
            raise
        why(ctx.caller, tx, name, ctx.shipped)  # not found, if it is hidden from a member
        summary = None
    if shipped and summary and (summary.name != name or not (summary.latest or summary.releases)):
        # It once had this name, or hid it.
        summary = None
    if shipped and shipped.ready and not (summary and (summary.latest or _gets_one(summary))):
        ready = shipped.ready
        file = ready.file if isinstance(ready, Prompt) else None
        return PageItem(
            name, False, summary, None, file, ready.listing.get("title"), ready.description, ready.arguments
        )
    assert summary
    source = read_source(ctx.caller, tx, name, None, version, private)
    file = parse_item(source.source, path_for(source.name))
    return PageItem(
        file.name, private, summary, source.version, file, file.title, file.description, file.arguments
    )


def show(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        shown = look_up(ctx, tx, ctx.number("version"))
        explanation = _explanation(ctx, tx, shown)
        counted = kind_of(shown.name) == "prompt" and not shown.private
        use = None
        if counted and ctx.caller.may(Permission.READ_USAGE):
            use = usage.total(ctx.caller, tx, Period.of(), shown.name)
        values = {"twin": _twin(ctx, tx, shown), "seen": fingerprint(standing(ctx, tx))}
        heard = item_feedback(ctx, tx, shown.name, shown.summary)
        files = skill_files.page_values(ctx, tx) if shown.is_skill else {}
    is_tried = kind_of(shown.name) == "prompt" and not shown.is_skill
    return ctx.page(
        "library/skill" if shown.is_skill else "library/prompt",
        shown=shown,
        why=explanation,
        gets_it=_gets_it(shown, explanation),
        use=use,
        heard=heard,
        **values,
        **files,
        **(_trial(ctx, shown, None) if is_tried else {}),
    )


def standing(ctx: PageContext, tx: Transaction) -> object:
    """Return which item the page's name means, and who gets what of it. A form holds only while this does."""
    try:
        found = describe(ctx.caller, tx, ctx.text("name"), bool(ctx.text("private")))
    except NotFound:
        return None
    return found.id, found.name, bool(found.archived_at), found.releases


def try_out(ctx: PageContext) -> Response:
    person = ctx.text("person") if ctx.text("as_person") else ""
    with ctx.read() as tx:
        shown = look_up(ctx, tx, ctx.number("version"))
    trial = _trial(ctx, shown, person or None)
    return ctx.piece("library/conversation", **trial)


def _trial(ctx: PageContext, shown: PageItem, person: str | None) -> dict[str, Any]:
    """Render what the person gets now; failing that, the version or the text that is on the page."""
    values, blank = answers(ctx, shown.arguments)
    subject = Subject(shown.name, private=shown.private, arguments=values, person=person)
    mine = shown.summary and shown.summary.mine
    if shown.file and not person and not (mine and mine.version == shown.version):
        if shown.version and (shown.private or ctx.caller.may(Permission.READ_LIBRARY)):
            subject = replace(subject, version=shown.version)
        else:
            subject = replace(subject, source=shown.file.source)
    return {"preview": ctx.preview(subject), "blank": blank, "person": person}


def _gets_it(shown: PageItem, explanation: Explanation | None) -> bool:
    """Whether the page shows the text that the person's apps get."""
    if shown.version is None:
        return bool(explanation and explanation.audience and explanation.version is None)
    mine = shown.summary and shown.summary.mine
    return bool(mine and mine.version == shown.version)


def _twin(ctx: PageContext, tx: Transaction, shown: PageItem) -> Summary | None:
    """Return the live shared item with a private one's name, or the private one with a shared one's."""
    try:
        found = describe(ctx.caller, tx, shown.name, not shown.private)
    except NotFound:
        return None
    return found if found.name == shown.name and _gets_one(found) else None


def _gets_one(summary: Summary) -> bool:
    return any(each.version for each in summary.releases)


def _explanation(ctx: PageContext, tx: Transaction, shown: PageItem) -> Explanation | None:
    if kind_of(shown.name) == "partial":
        return None
    try:
        return why(ctx.caller, tx, shown.name, ctx.shipped)
    except NotFound:
        return None
