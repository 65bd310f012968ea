"""Comparing what people type, and wording the errors about it."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from cuecard.errors import Invalid, Problem

NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_QUOTED_CHARACTERS = 60


def fold(text: str) -> str:
    """The form in which two spellings of one choice are equal."""
    text = text.strip()
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", text).casefold())


def quoted(text: str) -> str:
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…")


def nearest(typed: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """A sentence suggesting the closest of `known`, with a space before it; or nothing."""
    spellings = {fold(word): word for word in known}
    close = get_close_matches(fold(typed[:_QUOTED_CHARACTERS]), spellings, 1, likeness)
    return f" Did you mean {quoted(spellings[close[0]])}?" if close else ""


def counted(count: int, noun: str) -> str:
    plural = "people" if noun == "person" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


class Report:
    """Collects the problems of one file, so that its author hears of them all at once."""

    # Enough to act on, and a bound on the work that a file of nothing but mistakes can cause.
    LIMIT = 100

    def __init__(self, path: str) -> None:
        self.path = path
        self.problems: list[Problem] = []

    def add(self, line: int | None, message: str, code: str = "", **facts: str) -> None:
        self.problems.append(Problem(message, self.path, line, code, facts))
        if len(self.problems) >= self.LIMIT:
            self.raise_any()

    def raise_any(self) -> None:
        if self.problems:
            self.problems.sort(key=lambda problem: problem.line or 0)
            count = counted(len(self.problems), "problem")
            raise Invalid(f"{self.path} has {count}", self.problems, code="file_problems", count=count)
