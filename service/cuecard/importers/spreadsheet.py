"""CSV as Excel, Google Sheets and people save it."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from cuecard.errors import Invalid

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50

# The default of 128 KiB is less than a long prompt. Callers bound the whole file instead.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True, slots=True)
class SheetRow:
    number: int
    """As a spreadsheet numbers it."""
    line: int
    """Where it starts in the file: later than `number` once a cell has spanned lines."""
    cells: list[str]
    """Trimmed, and one for each column."""
    problem: str | None = None
    """Why the cells cannot be trusted."""


@dataclass(frozen=True, slots=True)
class Table:
    header: list[str]
    """As typed."""
    rows: list[SheetRow]

    @property
    def keys(self) -> list[str]:
        return [column_key(title) for title in self.header]


def column_key(title: str) -> str:
    """A column's title without case, spaces or punctuation: `E-mail Address` is `emailaddress`."""
    return re.sub(r"[\W_]+", "", title.casefold())


def read_table(text: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    """The rows below the first one whose column keys pass `is_header`; None if there is no such row.

    Empty rows and repeats of the header are left out. Broken quoting raises `Invalid`.
    """
    text = text.removeprefix("\ufeff")
    declared = re.match(r'"?sep=(.)"?[,;\t]*(?:\r\n?|\n)', text, re.IGNORECASE)
    separators = declared[1] if declared and declared[1] in SEPARATORS else SEPARATORS
    # Excel hides the `sep=` line, so it counts as a line but not as a row.
    text, first_line = (text[declared.end() :], 2) if declared else (text, 1)

    found = [(header, each) for each in separators if (header := _header(text, each, is_header))]
    if not found:
        return None
    header, separator = min(found, key=lambda pair: (pair[0].number, -len(pair[0].cells)))
    width = len(header.cells)
    titles = [title.casefold() for title in header.cells]

    rows = []
    for row in islice(_records(text, separator, first_line), header.number, None):
        cells = row.cells
        if not cells or (len(cells) == width and [cell.casefold() for cell in cells] == titles):
            continue
        problem = None
        if len(cells) > width:
            problem = (
                f"has {len(cells)} cells but the header has {width}; "
                f"put quotes around a value that contains {separator!r}"
            )
        rows.append(SheetRow(row.number, row.line, (cells + [""] * width)[:width], problem))
    return Table(header.cells, rows)


def _header(text: str, separator: str, is_header: Callable[[list[str]], bool]) -> SheetRow | None:
    with suppress(Invalid):  # With the wrong separator, good quoting looks broken.
        for row in islice(_records(text, separator, 1), HEADER_WITHIN):
            if is_header([column_key(cell) for cell in row.cells]):
                return row
    return None


def _records(text: str, separator: str, first_line: int) -> Iterator[SheetRow]:
    """Every record, without the empty cells at its end."""
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True
    )
    number, line = 1, first_line
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            yield SheetRow(number, line, cells)
            number, line = number + 1, first_line + reader.line_num
    except csv.Error:
        raise Invalid(
            f'Row {number} has a stray or unclosed quote; inside a quoted cell, write a quote as ""'
        ) from None
