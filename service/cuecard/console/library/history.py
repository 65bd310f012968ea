"""A prompt's versions and changes, and each way to change who gets which."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starlette.responses import Response

from cuecard.accounts.permissions import Caller
from cuecard.conflicts import StaleRecord, fingerprint
from cuecard.console.context import PageContext
from cuecard.console.editor.form import full_name
from cuecard.console.evaluation.comparing import case_count
from cuecard.console.library.argument_form import answers, arguments_of
from cuecard.console.library.audience_menu import chosen_audience, team_names
from cuecard.console.library.diffs import side_by_side
from cuecard.console.library.prompt import look_up, standing
from cuecard.console.review.skill_changes import SkillChanges
from cuecard.console.words import prompt_link
from cuecard.errors import Conflict, Forbidden, NotFound
from cuecard.library.actions import Intent, Result, skills
from cuecard.library.actions import release as releasing
from cuecard.library.actions import rollback as reversing
from cuecard.library.actions.compare import Comparison, compare
from cuecard.library.actions.history import list_changes, list_versions
from cuecard.library.actions.impact import assess
from cuecard.prompts import kind_of
from cuecard.skills.version import is_skill_source
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Window
from cuecard.web.pages import redirect

CHANGES_A_PAGE = 15


def show(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        shown = look_up(ctx, tx)
        if shown.summary is None:  # it comes with the server
            return redirect(prompt_link(shown.name))
        versions = list_versions(ctx.caller, tx, shown.name, ctx.window, shown.private)
        older = Window(ctx.text("older") or None, CHANGES_A_PAGE)
        changes = list_changes(ctx.caller, tx, shown.name, older, shown.private)
        offers = reversing.offers(ctx.caller, tx, shown.name, shown.private)
        teams, seen = team_names(ctx, tx), fingerprint(standing(ctx, tx))
    return ctx.page(
        "library/history",
        shown=shown,
        versions=versions,
        changes=changes,
        teams=teams,
        seen=seen,
        for_audience={each.audience: each for each in offers if each.audience},
        for_change={each.change: each for each in offers if not each.audience},
    )


def compare_sources(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        shown, sources = look_up(ctx, tx), _compare(ctx, tx, None)
        files, line = None, ctx.number("line") or 0
        if is_skill_source(sources.old) or is_skill_source(sources.new):
            found = skills.compare_sources(ctx.caller, tx, sources.name, sources.old, sources.new)
            files = SkillChanges().shown(found.files, ctx.number("file") or 0, line)
        cases = case_count(ctx, tx, shown.name, shown.private) if sources.old_version else None
    return ctx.page(
        "library/compare",
        cases=cases,
        files=files,
        shown=shown,
        sources=sources,
        diff=side_by_side(sources.old, sources.new, line),
        arguments=arguments_of(sources.name, sources.new, sources.old),
    )


def compare_rendered(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        sources = _compare(ctx, tx, None)
        values, _ = answers(ctx, arguments_of(sources.name, sources.new, sources.old))
        texts = _compare(ctx, tx, values)
    labels = [
        f"Version {number}" if number else "Before" for number in (texts.old_version, texts.new_version)
    ]
    return ctx.piece("library/rendered_diff", diff=side_by_side(texts.old, texts.new), labels=labels)


def impact(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        found = assess(ctx.caller, tx, ctx.text("name"), None, ctx.number("version"), chosen_audience(ctx))
    return ctx.piece("library/impact", impact=found)


def release(ctx: PageContext) -> Response:
    version, move = ctx.number("version"), bool(ctx.text("move"))
    return _change(ctx, releasing.release, version=version, audience=chosen_audience(ctx), move=move)


def rollback(ctx: PageContext) -> Response:
    return _change(ctx, reversing.rollback, audience=chosen_audience(ctx), change=ctx.number("change"))


def withdraw(ctx: PageContext) -> Response:
    return _change(ctx, releasing.withdraw, audience=chosen_audience(ctx), version=ctx.number("version"))


def show_again(ctx: PageContext) -> Response:
    return _change(ctx, releasing.show, audience=chosen_audience(ctx))


def archive(ctx: PageContext) -> Response:
    return _change(ctx, releasing.archive)


def restore(ctx: PageContext) -> Response:
    return _change(ctx, releasing.restore)


def rename(ctx: PageContext) -> Response:
    new_name = full_name(ctx.text("new_name"), kind_of(ctx.text("name")))
    return _change(ctx, releasing.rename, new_name=new_name)


def hide(ctx: PageContext) -> Response:
    name = ctx.text("name")
    action = _unless_stale(ctx, releasing.hide)
    result = ctx.publish(action, Intent(), name=name, shipped=ctx.shipped, audience=chosen_audience(ctx))
    return ctx.changed(result, prompt_link(name, False, "history"))


def _change(ctx: PageContext, action: Callable[..., Result], **arguments: Any) -> Response:
    name, private = ctx.text("name"), bool(ctx.text("private"))
    intent = Intent(ctx.text("message"))
    result = ctx.publish(_unless_stale(ctx, action), intent, name=name, private=private, **arguments)
    name = result.changes[0].name if result.changes else name
    if private and arguments.get("move"):  # the draft is archived, so the shared prompt is the one to see
        return ctx.changed(result, prompt_link(name))
    return ctx.changed(result, prompt_link(name, private, "history"))


def _unless_stale(ctx: PageContext, action: Callable[..., Result]) -> Callable[..., Result]:
    """Wrap an action so that it is refused if who gets what has changed since the page was drawn."""

    def checked(caller: Caller, tx: Transaction, intent: Intent, **arguments: Any) -> Result:
        try:
            ctx.require_unchanged(standing(ctx, tx))
        except StaleRecord:
            cause = "Nothing was done, because this has changed since you opened the page."
            raise Conflict(f"{cause}{_latest_change(ctx, tx)} Reload the page") from None
        return action(caller, tx, intent, **arguments)

    return checked


def _latest_change(ctx: PageContext, tx: Transaction) -> str:
    """Say who changed the item last and how, if the caller may read its history."""
    with suppress(NotFound, Forbidden):
        changes = list_changes(ctx.caller, tx, ctx.text("name"), Window(limit=1), bool(ctx.text("private")))
        for last in changes.items:
            author = "you" if last.author == ctx.user.email else last.author or "the operator"
            return f" Its latest change was by {author}, {ctx.say.ago(last.created_at)}: {last.summary}"
    return ""


def _compare(ctx: PageContext, tx: Transaction, values: dict[str, str] | None) -> Comparison:
    old, new, private = ctx.number("old"), ctx.number("new"), bool(ctx.text("private"))
    return compare(ctx.caller, tx, ctx.text("name"), old, new, values, private)
