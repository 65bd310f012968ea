"""A file being imported, and finding the line numbers of its parts."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from cuecard import limits
from cuecard.errors import Invalid, Problem

_VALUE_START = re.compile(r"[^\s,\]]")


class NotAPrompt(Invalid):
    """The file is sound, but holds something else."""


def unreadable(message: str, line: int | None = None) -> Invalid:
    return Invalid(message, [Problem(message, line=line)])


@dataclass
class SourceFile:
    files: Mapping[str, bytes]
    key: str
    root: PurePosixPath
    """The last folders above `files`, which can decide a format or a name."""

    @cached_property
    def path(self) -> PurePosixPath:
        # A name that is not UTF-8 could not be written as a title.
        return PurePosixPath(str(self.root / self.key).encode(errors="replace").decode())

    @cached_property
    def data(self) -> bytes:
        return self.files[self.key]

    @cached_property
    def text(self) -> str:
        try:
            text = self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise unreadable("The file is not UTF-8; save it as UTF-8", line) from None
        if "\0" in text:
            raise unreadable("The file holds NUL bytes; save it as UTF-8 text")
        return unix_lines(text)

    @cached_property
    def lines(self) -> "Lines":
        return Lines(self.text)

    def has_suffix(self, *suffixes: str) -> bool:
        return self.key.lower().endswith(suffixes)

    def stem(self, *suffixes: str) -> str:
        """The file's name without the first of `suffixes` that it has, or else without its extension."""
        name = self.path.name
        return next((name[: -len(end)] for end in suffixes if self.has_suffix(end)), self.path.stem)

    def command_name(self) -> str:
        """The path below `commands/` as people type it: `git:finish`."""
        folders = self.path.parent.parts
        start = max((at + 1 for at, name in enumerate(folders) if name == "commands"), default=len(folders))
        return ":".join([*folders[start:], self.path.stem])


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Lines:
    """Line numbers within a piece of a file."""

    def __init__(self, text: str, first: int = 1) -> None:
        self.text = text
        self.first = first
        self._cursors: dict[str, int] = {}

    @cached_property
    def _starts(self) -> list[int]:
        return [found.end() for found in re.finditer("\n", self.text)]

    def at(self, offset: int) -> int:
        return self.first + bisect_right(self._starts, offset)

    def after(self, offset: int) -> "Lines":
        return Lines(self.text[offset:], self.at(offset))

    def near(self, needle: str, line: int | None) -> int | None:
        """Find `needle` in the prompt that starts at `line`. Return its line, or else that one."""
        start = self._starts[line - 2] if line and 1 < line <= len(self._starts) + 1 else 0
        offset = self.text.find(needle, start, start + limits.TEMPLATE_BYTES)
        return line if offset < 0 else self.at(offset)

    def of_next(self, needle: str) -> int:
        """Where `needle` next stands. YAML, TOML and JSON parsers do not say where a string came from."""
        offset = self.text.find(needle, self._cursors.get(needle, 0))
        self._cursors[needle] = len(self.text) if offset < 0 else offset + 1
        return self.at(max(offset, 0))


def load_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise unreadable(f"Invalid JSON: {error.msg}", error.lineno) from None
    except ValueError:
        raise unreadable("Invalid JSON: a number is too long") from None


def json_entries(value: Any, lines: Lines) -> Iterator[tuple[Any, Lines]]:
    """Yield each entry of an array with its own text. Any other value is one entry."""
    if not isinstance(value, list):
        yield value, lines
        return
    decoder, end = json.JSONDecoder(), lines.text.index("[") + 1
    while found := _VALUE_START.search(lines.text, end):
        entry, end = decoder.raw_decode(lines.text, found.start())
        yield entry, Lines(lines.text[found.start() : end], lines.at(found.start()))
