"""The editor's Run button, and its kept cases."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from starlette.responses import Response

from cuecard.console.context import PageContext
from cuecard.console.editor.form import EditorForm, read_draft
from cuecard.console.editor.saving import EditorInput, problems_as_seen
from cuecard.console.editor.skill_form import read_skill_draft
from cuecard.console.evaluation.streaming import AnswerStream
from cuecard.console.library.argument_form import answers, arguments_of
from cuecard.errors import Forbidden, Invalid, NotFound
from cuecard.evaluation import cases
from cuecard.evaluation.cases import KeptCase
from cuecard.evaluation.settings import has_model
from cuecard.evaluation.text_source import TextSource
from cuecard.library.actions.preview import Subject
from cuecard.prompts import Message
from cuecard.storage.database import Transaction

_NOT_YET = "It cannot be run yet"


def run_panel(ctx: PageContext, tx: Transaction, name: str) -> dict[str, Any] | None:
    """Return what `run_panel.html` needs, or None if there is no model."""
    if not has_model(tx, ctx.caller.tenant.slug):
        return None
    kept = None
    with suppress(NotFound, Forbidden, Invalid):  # it is not saved yet, or its cases are the editors'
        kept = cases.list_cases(ctx.caller, tx, name, _is_private(ctx)) if name else None
    return {"cases": kept, "private": _is_private(ctx)}


def run_prompt(ctx: PageContext) -> Response:
    stream, draft = AnswerStream(ctx), read_draft(ctx)
    if not ctx.text("text"):
        raise Invalid("Write the prompt first")
    with problems_as_seen(draft, _NOT_YET):
        values, _ = answers(ctx, arguments_of(draft.name, draft.source))
    messages = _rendered(ctx, draft, values)
    return stream.answer(draft.name, TextSource(lambda _: messages))


def run_skill(ctx: PageContext) -> Response:
    stream, draft = AnswerStream(ctx), read_skill_draft(ctx)
    messages = _rendered(ctx, draft, _request(ctx))
    return stream.answer(draft.name, TextSource(lambda _: messages, draft.bundle.skill, draft.bundle.read))


def keep_case(ctx: PageContext) -> Response:
    case = KeptCase(
        name=ctx.text("case.name"),
        prompt=ctx.text("name"),
        arguments=_request(ctx) if ctx.text("skill") else _answers(ctx, read_draft(ctx)),
        answer={
            check: [line.strip() for line in ctx.text(f"case.{check}").split("\n")]
            for check in ("contains", "not_contains")
        },
        rubric=ctx.text("case.rubric"),
    )
    with ctx.write() as tx:
        cases.keep_case(ctx.caller, tx, case, _is_private(ctx))
    return _cases(ctx)


def remove_case(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        cases.remove_case(ctx.caller, tx, ctx.text("name"), ctx.text("case"), _is_private(ctx))
    return _cases(ctx)


def _cases(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        kept = cases.list_cases(ctx.caller, tx, ctx.text("name"), _is_private(ctx))
    run = {"cases": kept, "private": _is_private(ctx)}
    return ctx.piece("evaluation/cases_swap", run=run, is_skill=bool(ctx.text("skill")))


def _is_private(ctx: PageContext) -> bool:
    return bool(ctx.text("private"))


def _answers(ctx: PageContext, draft: EditorForm) -> dict[str, str]:
    values, blank = answers(ctx, arguments_of(draft.name, draft.source))
    if blank:
        raise Invalid(f"Fill in {', '.join(blank)} in the preview first")
    return values


def _request(ctx: PageContext) -> dict[str, str]:
    if not ctx.text("answer.input"):
        raise Invalid("Type a request that the skill should help with")
    return {"input": ctx.text("answer.input")}


def _rendered(ctx: PageContext, draft: EditorInput, values: dict[str, str]) -> Sequence[Message]:
    with problems_as_seen(draft, _NOT_YET):
        preview = ctx.preview(Subject(draft.name, draft.source, audience=draft.audience, arguments=values))
        if not preview.messages:
            raise Invalid(_NOT_YET, preview.problems or preview.errors)
    return preview.messages
