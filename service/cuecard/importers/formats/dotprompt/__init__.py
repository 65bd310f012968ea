"""Dotprompt, the format of Genkit."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from cuecard.importers import loose_yaml
from cuecard.importers.draft import Draft
from cuecard.importers.formats.dotprompt import schema
from cuecard.importers.formats.dotprompt.template import Translator
from cuecard.importers.source import Lines, NotAPrompt, SourceFile, unreadable
from cuecard.prompts.parsing.markdown import OPENING, Layout

SUFFIXES: tuple[str, ...] = (".prompt",)


def recognises(source: SourceFile) -> bool:
    return True


def read(source: SourceFile) -> list[Draft]:
    if source.path.name.startswith("_"):
        raise NotAPrompt("A partial: its text goes into the prompts that use it")
    fields, body, line = _split(source.text)
    title, description = (loose_yaml.as_text(fields.get(key)).strip() for key in ("name", "description"))
    draft = Draft(source.path.stem, title, description)
    inputs = schema.declare(draft, fields.get("input"), Lines(source.text))
    Translator(draft, inputs, lambda name: _partial(source, name)).translate(body, line)
    return [draft]


def _split(text: str) -> tuple[dict[str, Any], str, int]:
    """The front matter, the template, and the line on which that starts."""
    layout = Layout.of(text, below_comments=True)
    if not layout.opening and OPENING.match(text):
        raise unreadable("The front matter is never closed. End it with a line of ---", 1)
    fields = loose_yaml.load(layout.header, layout.header_line, repair=True) or {}
    if not isinstance(fields, dict):
        raise unreadable("The front matter is not a list of `field: value`", layout.header_line)
    return fields, layout.body, layout.body_line


def _partial(source: SourceFile, name: str) -> str | None:
    """The nearest `_name.prompt` among the files being imported."""
    wanted = PurePosixPath(name)
    for folder in PurePosixPath(source.key).parents:
        for place in (folder, folder / "partials"):
            key = str(place / wanted.parent / f"_{wanted.name}.prompt")
            if key in source.files:
                return _split(replace(source, key=key).text)[1]
    return None
