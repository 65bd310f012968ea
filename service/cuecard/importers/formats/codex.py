"""Codex custom prompts."""

import re

from cuecard.importers.draft import Draft, Part
from cuecard.importers.formats.positions import Placeholders
from cuecard.importers.markdown import MarkdownFile
from cuecard.importers.source import SourceFile

SUFFIXES: tuple[str, ...] = (".md",)

# Codex would take the `$P` of `$Path`, which no author means.
_NAMED = re.compile(r"(?<!\$)\$(?!ARGUMENTS\b|[A-Z][a-z])([A-Z][A-Z0-9_]*)")
_NAMED_IN_HINT = re.compile(rb"[\r\n]argument[-_]hint:[ \t\"'\[]*+([A-Z][A-Z0-9_]*)=")


def recognises(source: SourceFile) -> bool:
    if {".codex", "prompts"} <= set(source.path.parent.parts):
        return True
    hinted = _NAMED_IN_HINT.search(source.data)
    return bool(hinted and b"$" + hinted[1] in source.data)


def read(source: SourceFile) -> list[Draft]:
    draft = Draft(source.path.stem)
    document = MarkdownFile(source.text, draft)
    draft.description = document.description()
    document.fields.setdefault("argument-hint", document.fields.get("argument_hint"))
    hint = document.field("argument-hint")

    def convert(found: re.Match[str]) -> Part:
        # The hint is like `FILE=<path> [FOCUS=<section>]`.
        hinted = re.search(rf"""(\[?)\b{found[1]}=["']?(?:<([^<>]*)>)?""", hint[:2000])
        if hinted is None and found[1] not in draft.arguments:
            draft.note(f"{found[0]} is read as an argument, as in Codex", document.lines.at(found.start()))
        default = "" if hinted and hinted[1] else None
        return draft.argument(found[1], (hinted and hinted[2]) or "", default).placeholder

    # Codex fills in names if there are any, and positions only if there are none.
    if _NAMED.search(document.body):
        draft.add_text(document.body.rstrip(), _NAMED, convert)
    else:
        Placeholders(draft, document, from_one=True).convert()
    return [draft]
