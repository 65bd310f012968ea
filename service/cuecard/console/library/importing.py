"""The Import page: a preview of what each dropped file becomes, then exactly that as one change."""

from dataclasses import dataclass
from hashlib import sha256

from starlette.responses import Response

from cuecard.console.context import PageContext
from cuecard.console.editor.form import full_name
from cuecard.console.hints import IMPORT_HINTS
from cuecard.console.library.audience_menu import chosen_audience, names_audience, team_names, usual_audience
from cuecard.errors import Conflict, Invalid, Problem
from cuecard.importers.convert import Conversion
from cuecard.importers.dropped import DOCUMENT, OURS, SKILL, read_dropped
from cuecard.importers.names import derived_name
from cuecard.library.actions import Intent, Outcome, Result
from cuecard.library.actions.push_pull.push import Push, push
from cuecard.prompts import PromptFile, check_name, kind_of, path_for, with_fields
from cuecard.skills.paths import SKILL_FILE
from cuecard.skills.version import parse_item

FORMAT_LABELS = {
    OURS: "Cuecard prompt file",
    "markdown": "Plain text",
    "claude": "Claude Code command",
    "codex": "Codex prompt",
    "copilot": "VS Code prompt file",
    "gemini": "Gemini CLI command",
    "fabric": "Fabric pattern",
    "csv": "Spreadsheet",
    "dotprompt": "Dotprompt",
    "github-models": "GitHub Models",
    "langfuse": "Langfuse",
    "open-webui": "Open WebUI",
    SKILL: "Skill",
    DOCUMENT: "Reference document",
}
# A form may send 1,000 fields, and each of these rows has up to two.
EDITABLE_ROWS = 450


@dataclass(slots=True)
class ImportRow:
    """One prompt on the page, or a file that gave none. With a `file`, it can be renamed or left out."""

    number: int
    conversion: Conversion
    name: str = ""
    file: PromptFile | None = None
    left_out: bool = False
    problem: str = ""
    outcome: Outcome | None = None

    @property
    def path(self) -> str:
        own = f"{self.name}/{SKILL_FILE}" if self.conversion.format == SKILL else path_for(self.name)
        return f"{self.number}/{own}"

    @property
    def ready(self) -> bool:
        return bool(self.file and not self.left_out and not self.problem)

    def refuse(self, problem: Problem, added_lines: int = 0) -> None:
        """Keep the first problem. A converted file's lines are not those of the file that was dropped."""
        own_lines = self.conversion.format in (OURS, DOCUMENT) and problem.line and problem.file == self.path
        line = f"Line {max(1, (problem.line or 0) - added_lines)}: " if own_lines else ""
        self.problem = self.problem or line + problem.worded(IMPORT_HINTS).message


def show(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        teams = team_names(ctx, tx)
    return ctx.page("library/prompt_import", teams=teams, audience=usual_audience(ctx), formats=FORMAT_LABELS)


def take(ctx: PageContext) -> Response:
    rows = _rows(ctx)
    preview = _dry_run(ctx, rows)
    seen = _digest(rows, preview)
    confirmed = bool(ctx.text("confirmed"))
    if confirmed and preview and ctx.text("seen") == seen:
        try:
            return ctx.changed(_push(ctx, rows, Intent("Imported", expect=preview.plan)), "/")
        except (Conflict, Invalid):  # Someone else's change came in between.
            rows = _rows(ctx)
            seen = _digest(rows, _dry_run(ctx, rows))
    return ctx.piece(
        "library/prompt_import_plan",
        rows=rows,
        seen=seen,
        again=confirmed,
        ready=sum(bool(row.outcome and row.outcome.action != "unchanged") for row in rows),
        notes=preview.notes if preview else (),
        formats=FORMAT_LABELS,
        editable=EDITABLE_ROWS,
    )


def _rows(ctx: PageContext) -> list[ImportRow]:
    audience, left_out = chosen_audience(ctx) or "me", set(ctx.texts("leave_out"))
    rows, holders = [], dict[object, ImportRow]()
    for number, each in enumerate(read_dropped(ctx.files(), ctx.text("format") or None)):
        row = ImportRow(number, each, left_out=str(number) in left_out)
        rows.append(row)
        if each.text is None:
            reason = (each.cause or Problem(each.reason)).worded(IMPORT_HINTS).message
            row.problem = f"Line {each.line}: {reason}" if each.line else reason
            continue
        typed = ctx.text(f"name.{number}") or ("" if each.needs_name else each.name)
        _fill(row, each.text, typed, audience)
        first = holders.setdefault((row.name, row.file.audience), row) if row.ready and row.file else row
        if first is not row:
            row.problem = f"The one from {first.conversion.place} has this name too. Give this one another"
    return rows


def _fill(row: ImportRow, text: str, typed: str, audience: str) -> None:
    """Give the row its name and its file. The menu's audience is for a file that names none."""
    kind = kind_of(row.conversion.name)
    name = typed.lower() if kind == "document" else derived_name(typed)
    row.name = full_name(name, kind) if name else ""
    text = with_fields(text, name=None, audience=... if names_audience(text) else audience)
    try:
        row.file = parse_item(text, path_for(row.conversion.name))
        if not name:
            title = "" if row.file.is_skill else ". It keeps its own as its title"
            raise Invalid(f"Give it a name in the letters a to z{title}")
        check_name(row.name)
        if row.file.is_skill:  # its path does not give its name
            row.file = parse_item(with_fields(text, name=row.name), row.path)
    except Invalid as error:
        row.refuse(error.problems[0] if error.problems else error.at())


def _dry_run(ctx: PageContext, rows: list[ImportRow]) -> Result | None:
    """Try the import without saving, setting aside each row that is refused until the rest would pass."""
    while ready := {row.path: row for row in rows if row.ready}:
        try:
            result = _push(ctx, rows, Intent("Imported", dry_run=True))
        except (Conflict, Invalid) as error:
            blamed = [(ready[each.file], each) for each in error.problems if each.file in ready]
            # What is wrong elsewhere in the library can only come of a snippet or document that it uses.
            parts = [row for row in ready.values() if kind_of(row.name) != "prompt"]
            blamed = blamed or [(row, each) for each in error.problems[:1] for row in parts]
            if not blamed:
                raise
            for row, problem in blamed:
                source, text = row.file.source if row.file else "", row.conversion.text or ""
                row.refuse(problem, source.count("\n") - text.count("\n"))
        else:
            for outcome in result.changes:
                if outcome.file in ready:
                    ready[outcome.file].outcome = outcome
            return result
    return None


def _push(ctx: PageContext, rows: list[ImportRow], intent: Intent) -> Result:
    texts = {row.path: row.file.source for row in rows if row.file and row.ready}
    # The preview names each text that would be replaced, and nothing is taken from another audience.
    return ctx.publish(push, intent, request=Push(texts, add=True, force=True))


def _digest(rows: list[ImportRow], preview: Result | None) -> str:
    """Return a digest of all that a preview showed: the library's plan, and the text of each row."""
    texts = [(row.path, row.file.source) for row in rows if row.file and row.ready]
    return sha256(ascii((preview and preview.plan, texts)).encode()).hexdigest()[:32]
