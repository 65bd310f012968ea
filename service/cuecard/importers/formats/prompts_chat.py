"""The prompts.chat CSV, and any sheet with a column of titles and a column of prompts."""

import re
from collections.abc import Iterator

from cuecard.errors import Invalid, Problem
from cuecard.importers.draft import Draft, Part
from cuecard.importers.lookalikes import NAME
from cuecard.importers.source import Lines, NotAPrompt, SourceFile
from cuecard.importers.spreadsheet import SheetRow, read_table

SUFFIXES: tuple[str, ...] = (".csv", ".tsv")

_TITLES = ("act", "title", "name", "promptname", "prompttitle")
_PROMPTS = ("prompt", "prompttext")
_PLACEHOLDER = re.compile(
    r"\$\{(?:(?P<name>[a-zA-Z_][a-zA-Z0-9_\s]*)|\w[\w -]*)(?::(?P<default>[^}]{0,2000}))?\}"
)
# prompts.chat, whose title column is `act`, leaves double braces alone. In other sheets they are blanks.
_WITH_BRACES = re.compile(_PLACEHOLDER.pattern + r"|(?<![${])\{\{ *(?P<braced>" + NAME + r") *\}\}")


def recognises(source: SourceFile) -> bool:
    # NUL bytes are dropped so that a UTF-16 sheet is refused with the reason, not passed over.
    return b"prompt" in source.data[:16_384].replace(b"\0", b"").lower()


def read(source: SourceFile) -> Iterator[Draft]:
    table = read_table(
        source.text, lambda keys: None not in (_column(keys, _TITLES), _column(keys, _PROMPTS))
    )
    if table is None:
        raise NotAPrompt("No header row with the columns `act` (or `title`, `name`) and `prompt`")
    keys = table.keys
    columns = [_column(keys, names) for names in (_TITLES, _PROMPTS, ("description",))]
    for at in columns:
        if at is not None and keys.count(keys[at]) > 1:
            raise Invalid(f"The header has the column {table.header[at]!r} twice")
    if not table.rows:
        raise NotAPrompt("No rows below the header")
    for row in table.rows:
        title, text, description = ("" if at is None else row.cells[at] for at in columns)
        draft = Draft(title, description=description, line=row.line)
        try:
            _fill(draft, row, text, _PLACEHOLDER if "act" in keys else _WITH_BRACES)
        except Invalid as error:
            draft.refusal = Problem(f"Row {row.number}: {error.message}", line=row.line)
        yield draft


def _column(keys: list[str], names: tuple[str, ...]) -> int | None:
    return next((keys.index(name) for name in names if name in keys), None)


def _fill(draft: Draft, row: SheetRow, text: str, placeholder: re.Pattern[str]) -> None:
    if row.problem:
        raise Invalid(row.problem)
    if not draft.name or not text:
        raise Invalid(f"the {'prompt' if draft.name else 'title'} is empty")
    lines = Lines(text, row.line)

    def convert(found: re.Match[str]) -> Part:
        if found.lastgroup == "braced":
            return draft.argument(found["braced"]).placeholder
        if found["name"]:
            default = (found["default"] or "").strip() or None
            return draft.argument(found["name"].strip(), default=default).placeholder
        draft.kept("name that prompts.chat does not fill in", found[0], lines.at(found.start()))
        return found[0]

    draft.add_text(text, placeholder, convert)
