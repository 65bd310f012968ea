"""What the Markdown formats share: front matter, code fences, links and a first paragraph."""

import re
from typing import Any

from cuecard.errors import Invalid
from cuecard.importers import loose_yaml
from cuecard.importers.draft import Draft, check_size, shorten
from cuecard.importers.source import Lines, unreadable
from cuecard.prompts import Audience
from cuecard.prompts.parsing.markdown import Layout, fences, without

_OPENS_WITH_FIELD = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]*(?:[\w-]+[ \t]*:|\Z)")
_AUDIENCE = re.compile(r"^\s*audience\s*:", re.I | re.M)
# Not an audience as we spell one, but probably meant to be narrower than every member.
_MEANT_NARROW = re.compile(
    r"\W*(?:(?:(?:only|just) )?me|mine|myself|self|private|personal|team|user)\b", re.I
)
_RELATIVE_LINK = re.compile(r"\[[^\[\]\n]*\]\((?![a-zA-Z][\w+.-]*:|[#/<${])[^()\[\s]*\.\w+(?:#[\w-]*)?\)")


class MarkdownFile:
    """A Markdown file's fields and body. Broken front matter is left out, with a note."""

    def __init__(self, text: str, draft: Draft, first_line: int = 1, *, all_text: bool = False) -> None:
        """With `all_text`, nothing is taken for front matter."""
        check_size(len(text))
        self.fields: dict[str, Any] = {}
        layout = Layout.of(text)
        # Prose between two horizontal rules is not front matter.
        has_fields = not all_text and _OPENS_WITH_FIELD.match(layout.header)
        read = has_fields and self._read_fields(layout, draft, first_line)
        self.body = layout.body if read else text
        self.lines = Lines(self.body, first_line + (layout.body_line - 1 if read else 0))
        self.fences = list(fences(self.body, nested=True))
        self.prose = without(self.body, self.fences)
        """The body with its fences blanked, so offsets still hold."""

    def _read_fields(self, layout: Layout, draft: Draft, first_line: int) -> bool:
        """Return whether the block was front matter, and so is no part of the body."""
        try:
            fields = loose_yaml.load(layout.header, first_line + layout.header_line - 1, repair=True)
        except Invalid as error:
            line = error.problems[0].line
            if _AUDIENCE.search(layout.header):
                raise unreadable(f"{error.message}; so the audience cannot be read", line) from None
            draft.note(f"{error.message}; imported without the front matter", line)
            return True
        if isinstance(fields, dict):
            self.fields = {str(key).lower(): value for key, value in fields.items()}
        if typed := self.field("audience"):
            line = Lines(layout.header.lower(), first_line + layout.header_line - 1).of_next("audience")
            _read_audience(draft, typed, line)
        return bool(self.fields) or not layout.header.strip()

    def field(self, key: str) -> str:
        value = self.fields.get(key)
        if isinstance(value, list):  # `argument-hint: [file]` is a list by accident.
            return f"[{', '.join(map(loose_yaml.as_text, value))}]"
        return loose_yaml.as_text(value).strip()

    def description(self) -> str:
        return self.field("description") or summary(self.prose)

    def report(self, draft: Draft, what: str, pattern: re.Pattern[str]) -> None:
        """Note each match outside code fences."""
        for found in pattern.finditer(self.prose):
            draft.kept(what, found[0], self.lines.at(found.start()))

    def report_links(self, draft: Draft) -> None:
        self.report(draft, "link to a local file", _RELATIVE_LINK)


def _read_audience(draft: Draft, typed: str, line: int) -> None:
    try:
        audience = Audience.parse(typed)
    except Invalid as error:
        if _MEANT_NARROW.match(typed):
            raise unreadable(error.message, line) from None
        # Other tools use the field for words such as "developers".
        draft.note(f"the audience {shorten(typed, 60)!r} is left out, so every member would get this", line)
    else:
        draft.audience = "" if audience.kind in ("public", "members") else str(audience)


def summary(text: str) -> str:
    """The first paragraph, or failing that the first heading."""
    paragraphs = re.sub(r"(?m)^(?:#.*|[-=*_ ]+)$", "", text).strip().split("\n\n", 1)
    return shorten(paragraphs[0] or text.strip().split("\n", 1)[0].lstrip("# "))
