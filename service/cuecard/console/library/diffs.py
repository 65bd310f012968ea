"""Draws the hunks of a diff as rows in two columns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

from cuecard.library.actions import Hunk, hunks, shared_start

ROWS_A_PAGE = 1_000
_WORD = re.compile(r"\w+|\W")


@dataclass(frozen=True, slots=True)
class DiffLine:
    """A line in three pieces, of which the middle one differs from the line beside it."""

    number: int
    before: str
    differing: str = ""
    after: str = ""


@dataclass(frozen=True, slots=True)
class DiffRow:
    kind: str  # same, changed, or gap for lines that are left out
    old: DiffLine | None = None
    new: DiffLine | None = None


@dataclass(frozen=True, slots=True)
class Diff:
    """One page of rows, after the first `skipped`."""

    rows: list[DiffRow]
    cut_short: bool
    skipped: int


def side_by_side(old: str, new: str, skip: int = 0) -> Diff:
    rows = list(islice(_rows(hunks(old, new)), skip, skip + ROWS_A_PAGE + 1))
    return Diff(rows[:ROWS_A_PAGE], len(rows) > ROWS_A_PAGE, skip)


def _rows(found: Iterable[Hunk]) -> Iterator[DiffRow]:
    for hunk in found:
        left, right = hunk.old_start, hunk.new_start
        if left > 1:
            yield DiffRow("gap")
        for run in hunk.runs:
            for old, new in zip_longest(run.old, run.new):
                if not run.changed or old is None or new is None:
                    sides = (
                        None if old is None else DiffLine(left, old),
                        None if new is None else DiffLine(right, new),
                    )
                else:
                    sides = _marked(left, old, right, new)
                yield DiffRow("changed" if run.changed else "same", *sides)
                left, right = left + (old is not None), right + (new is not None)


def _marked(left: int, old: str, right: int, new: str) -> tuple[DiffLine, DiffLine]:
    a, b = _WORD.findall(old), _WORD.findall(new)
    head = shared_start(a, b)
    tail = shared_start(a[head:][::-1], b[head:][::-1])

    def side(number: int, words: list[str]) -> DiffLine:
        end = len(words) - tail
        return DiffLine(number, "".join(words[:head]), "".join(words[head:end]), "".join(words[end:]))

    return side(left, a), side(right, b)
