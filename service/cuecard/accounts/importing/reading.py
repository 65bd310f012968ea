"""A workbook, CSV or JSON file of people as rows, with no database involved."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from cuecard import limits
from cuecard.accounts.importing import FILE_BYTES
from cuecard.accounts.importing.columns import (
    ATTRIBUTE,
    UNDECIDED,
    UNLISTED,
    Column,
    ColumnChoices,
    UnclearColumns,
    clashes,
    map_columns,
)
from cuecard.accounts.importing.leavers import NOTHING, possible_leaver, says_who_is_active
from cuecard.accounts.importing.workbook import MOST_CELLS, is_workbook, read_sheets
from cuecard.errors import Invalid, Problem, TooLarge
from cuecard.importers.spreadsheet import Table, column_key, read_table

MOST_COLUMNS = 500

# Part of a record as Cuecard prints it, and not for a file to set.
_KEPT_BY_CUECARD = ("id", "created_at", "updated_at")
_NO_EMAILS = Problem("No column is titled as holding people's emails", code="no_email_column")


@dataclass(frozen=True, slots=True)
class PersonRow:
    where: str  # such as "Row 7"
    titles: tuple[str, ...] = ()
    values: Sequence[Any] = ()
    problem: str | None = None


@dataclass(frozen=True)
class Roster:
    records: list[PersonRow]
    # The target of each title. A table has one set of titles; JSON has one for each shape of object.
    targets: dict[tuple[str, ...], list[str]]

    @property
    def columns(self) -> list[Column]:
        pairs = (zip(titles, targets, strict=True) for titles, targets in self.targets.items())
        columns = [Column(_printable(title), target) for shape in pairs for title, target in shape]
        return columns if len(self.targets) == 1 else list(dict.fromkeys(columns))


def read_people(data: bytes, mapping: Iterable[str] = ()) -> Roster:
    """Read a file and decide what its columns are. `mapping` holds choices such as `Department=teams`."""
    if len(data) > FILE_BYTES:
        raise TooLarge(f"The file is over the limit of {limits.size(FILE_BYTES)}")
    chosen = ColumnChoices(mapping)
    shapes, records = _rows(data, chosen)
    roster = Roster(records, {titles: map_columns(titles, chosen.targets) for titles in shapes})
    chosen.require_found(title for titles in shapes for title in titles)
    problems = [each for titles, targets in roster.targets.items() for each in clashes(titles, targets)]
    if shapes and not any("email" in targets for targets in roster.targets.values()):
        problems.append(_NO_EMAILS)
    problems += _find_leavers(roster, chosen)
    if problems:
        raise UnclearColumns(roster.columns, list(dict.fromkeys(problems)))
    return roster


def _find_leavers(roster: Roster, chosen: ColumnChoices) -> list[Problem]:
    """Use the columns that clearly say who has left, and return a problem for each ambiguous one."""
    cells: dict[str, dict[str, None]] = defaultdict(dict)
    unknown = {
        titles: [
            index
            for index, (title, target) in enumerate(zip(titles, targets, strict=True))
            if target.startswith((UNLISTED, ATTRIBUTE))
            and not title.startswith(ATTRIBUTE)
            and column_key(title) not in chosen.targets
        ]
        for titles, targets in roster.targets.items()
    }
    for record in roster.records:
        for index in unknown.get(record.titles, ()):
            value = record.values[index]
            if value not in (None, [], {}) and (text := str(value).strip()) and text not in NOTHING:
                cells[record.titles[index]][text] = None

    problems = []
    for titles, indexes in unknown.items():
        targets = roster.targets[titles]
        for index in indexes:
            title = titles[index]
            if says_who_is_active(title, cells[title]):
                targets[index] = "active"
            elif cell := possible_leaver(title, cells[title], harmless=targets[index].startswith(ATTRIBUTE)):
                targets[index] = UNDECIDED
                message = f"The column {title[:80]!r} may say who has left: it holds {cell[:80]!r}"
                facts = {"title": _printable(title[:80])}
                problems.append(Problem(message, code="may_have_left", facts=facts))
    return problems


def _rows(data: bytes, chosen: ColumnChoices) -> tuple[list[tuple[str, ...]], list[PersonRow]]:
    """Return each set of titles, and the rows."""
    if is_workbook(data):
        return _from_sheets(read_sheets(data), chosen)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid('The file is not UTF-8 text. In Excel, save it as "CSV UTF-8" or .xlsx') from None
    if not text.strip():
        raise Invalid("The file is empty")
    if re.match(r"\s*(//|/\*|```json|\{|\[\s*[\[{\]\"])", text):
        return _from_json(text, chosen)
    return _from_sheets({"": text}, chosen)


def _from_sheets(
    sheets: dict[str, str], chosen: ColumnChoices
) -> tuple[list[tuple[str, ...]], list[PersonRow]]:
    tables = {name: table for name, text in sheets.items() if (table := _table(text, chosen.has_email))}
    filled = [name for name, table in tables.items() if table.rows]
    if len(filled) > 1:
        names = ", ".join(repr(name) for name in filled[:10])
        raise Invalid(f"Several sheets list people: {names}. Hide or delete all but one")
    table = tables[filled[0]] if filled else next(iter(tables.values()), None) or _likely_table(sheets)
    titles = tuple(
        title if column_key(title) else f"(column {number})" for number, title in enumerate(table.header, 1)
    )
    return [titles], [
        PersonRow(f"Row {row.number}", titles, row.cells, row.problem and f"It {row.problem}")
        for row in table.rows
    ]


def _likely_table(sheets: dict[str, str]) -> Table:
    """Find a header with no known title for emails, so that the admin can be shown its columns."""
    tests: list[Callable[[list[str]], bool]] = [lambda keys: sum(map(bool, keys)) > 1, any]
    for is_header in tests:
        for text in sheets.values():
            table = _table(text, is_header) if "@" in text else None
            if table and not any("@" in title for title in table.header):
                return table
    raise Invalid("The file has no header row with a column of emails", code="no_header")


def _table(text: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    lines = max(text.count("\n"), text.count("\r"))

    def is_header_within_limits(keys: list[str]) -> bool:
        if not is_header(keys):
            return False
        _check_width(len(keys))
        if len(keys) * lines > MOST_CELLS:
            raise TooLarge(f"The file is over the limit of {MOST_CELLS:,} cells")
        return True

    return read_table(text, is_header_within_limits)


def _from_json(text: str, chosen: ColumnChoices) -> tuple[list[tuple[str, ...]], list[PersonRow]]:
    shapes: dict[tuple[str, ...], tuple[str, ...]] = {}
    every_title: set[str] = set()
    records = []
    for number, person in enumerate(_json_list(text, chosen), 1):
        if not isinstance(person, dict):
            records.append(PersonRow(f"Entry {number}", problem='It is not an object such as {"email": ...}'))
            continue
        attributes = person.pop("attributes") if isinstance(person.get("attributes"), dict) else None
        if attributes is not None:
            person = {title: value for title, value in person.items() if title not in _KEPT_BY_CUECARD}
            person |= {ATTRIBUTE + name: value for name, value in attributes.items()}
        titles = tuple(person)
        if titles not in shapes:
            every_title.update(titles)
            _check_width(len(every_title))
        records.append(PersonRow(f"Entry {number}", shapes.setdefault(titles, titles), list(person.values())))
    return list(shapes), records


def _json_list(text: str, chosen: ColumnChoices) -> list[Any]:
    """Return the file itself, the one list of objects in it (`{"users": [...]}`), or a lone person."""
    try:
        value = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise Invalid(f"The file is not valid JSON: {error.msg}, at line {error.lineno}") from None
    except RecursionError:
        raise Invalid("The file is nested too deeply") from None
    if isinstance(value, list):
        return value
    lists = [each for each in value.values() if isinstance(each, list)]
    inner = [each for each in lists if any(isinstance(item, dict) for item in each)]
    if not inner and chosen.has_email(map(column_key, value)):
        return [value]
    inner = inner or lists
    if len(inner) != 1:
        raise Invalid('The JSON must be a list of people, such as [{"email": "ada@example.com"}]')
    return inner[0]


def _check_width(count: int) -> None:
    if count > MOST_COLUMNS:
        raise TooLarge(f"The file is over the limit of {MOST_COLUMNS} columns")


def _printable(title: str) -> str:
    """Replace half of a surrogate pair, which JSON can spell and a reply cannot hold."""
    return title.encode(errors="replace").decode()
