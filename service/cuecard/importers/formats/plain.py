"""Cursor commands and plain Markdown, which have no placeholders."""

import re

from cuecard.importers.draft import Draft
from cuecard.importers.markdown import MarkdownFile
from cuecard.importers.source import Lines, SourceFile
from cuecard.prompts.parsing.markdown import Layout

SUFFIXES: tuple[str, ...] = (".md", ".markdown", ".txt")

# A block with no such field is part of the prompt, as is `Role: You are a tutor` between two rules.
_METADATA = re.compile(r"^[ \t]*(?:[a-z_][\w-]*|(?i:title|name|description|audience|arguments))[ \t]*:", re.M)


def recognises(source: SourceFile) -> bool:
    return not {"commands", "prompts"}.isdisjoint(source.path.parent.parts)


def read(source: SourceFile) -> list[Draft]:
    draft = Draft(source.command_name())
    header = Layout.of(source.text).header
    document = MarkdownFile(
        source.text, draft, all_text=bool(header.strip()) and not _METADATA.search(header)
    )
    draft.title = document.field("title") or document.field("name")
    draft.description = document.description()
    if "arguments" in document.fields:
        draft.note(
            "`arguments` is left out: plain Markdown has none. If this is a Cuecard file, push it as it is",
            Lines(source.text).of_next("arguments"),
        )
    draft.add(document.body)
    return [draft]
