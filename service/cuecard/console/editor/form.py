"""The editor's form, read back as a prompt file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from cuecard.console.context import PageContext
from cuecard.console.hints import FORM_HINTS, HINTS
from cuecard.console.library.audience_menu import chosen_audience, names_audience
from cuecard.console.library.diffs import side_by_side
from cuecard.errors import Invalid, Problem
from cuecard.library.actions import Intent, Result, edit
from cuecard.prompts import kind_of, path_for
from cuecard.prompts.parsing.file import normalise
from cuecard.prompts.parsing.form import Outline, Question, outline_of, with_outline
from cuecard.skills.version import is_skill_source
from cuecard.storage.database import Transaction
from cuecard.web.pages import field

_QUESTION = ("name", "description", "default", "choices", "type", "required", "origin")


@dataclass(frozen=True, slots=True)
class EditorForm:
    """What the editor sent, as a file. Its first `hidden_lines` stand for fields outside the text box."""

    name: str
    source: str
    audience: str
    hidden_lines: int
    in_form: bool

    def named(self, name: str) -> "EditorForm":
        return replace(self, name=name)

    def publish(self, ctx: PageContext, intent: Intent, base: str, move_from: str | None) -> Result:
        return ctx.publish(
            edit.save,
            intent,
            name=self.name,
            source=self.source,
            base=base,
            audience=self.audience,
            move_from=move_from,
        )

    def compared(self, ctx: PageContext, tx: Transaction, old: str) -> Mapping[str, Any]:
        if is_skill_source(old):
            return {"diff": None, "replaces_skill": True}
        return {"diff": side_by_side(old, self.source) if old else None}

    def wording(self, problem: Problem) -> str:
        return problem.worded(FORM_HINTS if self.in_form else HINTS).message

    def missing_question(self, problem: Problem) -> str | None:
        """Return the name of the question that would mend the problem, if one would."""
        return problem.facts["name"] if problem.code == "unknown_variable" and self.in_form else None

    def line_in_box(self, problem: Problem) -> int | None:
        if problem.line and problem.file in (None, path_for(self.name)) and problem.line > self.hidden_lines:
            return problem.line - self.hidden_lines
        return None

    def as_seen(self, problem: Problem) -> Problem:
        """Return the problem with its line as the text box numbers it, and no file."""
        if problem.file not in (None, path_for(self.name)):
            return problem
        line, message = self.line_in_box(problem), self.wording(problem)
        return Problem(f"Line {line}: {message}" if line else message)


def read_draft(ctx: PageContext) -> EditorForm:
    text = normalise(field(ctx.request, "text"))
    source, hidden, in_form = text, 0, ctx.text("view") != "file"
    if in_form:
        outline = Outline(ctx.text("title"), ctx.text("description"), _questions(ctx), text)
        source = with_outline(field(ctx.request, "original"), outline)
        hidden = source.count("\n") - text.count("\n")
    name = full_name(ctx.text("name") or "untitled", ctx.text("kind"))
    if ctx.text("kind") == "prompt" and kind_of(name) != "prompt":
        raise Invalid(
            "A prompt's name cannot start with _ or hold a dot, which mark snippets and documents. "
            "Choose another name"
        )
    return EditorForm(name, source, chosen_audience(ctx) or "me", hidden, in_form)


def require_one_audience(draft: EditorForm) -> None:
    """Refuse an audience line. The menu decides, and ignoring `audience: me` could share a private text."""
    try:
        named = names_audience(draft.source)
    except Invalid:
        return  # the library has a fuller account of what is wrong with it
    if named:
        raise Invalid("Remove the audience line from the file, and choose who gets it from the menu")


def as_form(source: str) -> Outline | None:
    try:
        return outline_of(source)
    except Invalid:
        return None


def full_name(name: str, kind: str) -> str:
    """Add a partial's underscore or a document's extension, so that nobody need know of them."""
    if kind == "partial" and not name.startswith("_"):
        return f"_{name}"
    return f"{name}.md" if kind == "document" and "." not in name else name


def _questions(ctx: PageContext) -> list[Question]:
    return [
        Question(
            name="_".join(name.split()),
            description=description,
            type=type,
            required=required == "yes" and not default,
            default=default,
            choices=tuple(filter(None, map(str.strip, choices.split("\n")))),
            origin=int(origin) if origin.isascii() and origin.isdigit() and len(origin) < 6 else None,
        )
        for name, description, default, choices, type, required, origin in ctx.rows(
            *(f"question.{each}" for each in _QUESTION)
        )
        if name or description or default or choices
    ]
