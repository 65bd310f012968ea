"""Langfuse prompts: one from the API, an export of many, or a bare list of messages."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cuecard.errors import Invalid, Problem
from cuecard.importers.draft import Draft, Part
from cuecard.importers.formats import messages
from cuecard.importers.lookalikes import NAME
from cuecard.importers.loose_yaml import as_text
from cuecard.importers.source import Lines, NotAPrompt, SourceFile, json_entries, load_json

SUFFIXES: tuple[str, ...] = (".json",)

_PLACEHOLDER = re.compile(
    # `${{ github.sha }}` is a workflow's expression, while `${{price}}` is a dollar sign and a variable.
    r"(?!(?<=\$)\{\{ \w+\.)\{\{(?P<triple>\{)?\s*+(?P<name>" + NAME + r")\s*+(?(triple)\})\}\}"
    r"|(?P<reference>@@@langfusePrompt:[^@]*@@@)"
    r"|(?P<section>\{\{[#^]\s*\w+\s*\}\})"
    r"|(?P<single>(?<![{$])\{[a-z_]+\}(?!\}))"
)
_KEPT = {
    "reference": "reference to another prompt",
    "section": "Mustache section",
    "single": "single braces (not a Langfuse variable)",
}
_WRAPPED_LIST = re.compile(r'"(prompts|data)"\s*:\s*(?=\[)')


@dataclass(frozen=True, slots=True)
class _Version:
    fields: dict[str, Any]
    lines: Lines

    @property
    def number(self) -> int:
        number = self.fields.get("version")
        return number if isinstance(number, int) else 0

    def labelled(self, label: str) -> bool:
        labels = self.fields.get("labels")
        return isinstance(labels, list) and label in labels


def recognises(source: SourceFile) -> bool:
    shapes = [(b'"prompt"', b'"name"'), (b'"role"', b'"content"')]
    return any(all(key in source.data for key in shape) for shape in shapes)


def read(source: SourceFile) -> Iterator[Draft]:
    value, lines = _unwrapped(load_json(source.text), Lines(source.text))
    items = value if isinstance(value, list) else [value]

    if not any(map(_is_prompt, items)):
        if not any(isinstance(item, dict) and {"role", "content"} <= item.keys() for item in items):
            raise NotAPrompt("The JSON is neither Langfuse prompts nor a list of messages")
        yield _draft(Draft(source.stem(".prompt.json")), items, lines)
        return

    versions = defaultdict(list)
    for item, place in json_entries(value, lines):
        if _is_prompt(item):
            versions[as_text(item["name"])].append(_Version(item, place))
        else:
            yield Draft("", refusal=Problem("This entry needs a `name` and a `prompt`", line=place.first))
    for name, candidates in versions.items():
        served = max(
            candidates, key=lambda each: (each.labelled("production"), each.labelled("latest"), each.number)
        )
        draft = Draft(name, line=served.lines.first if items is value else None)
        if not served.labelled("production") and served.number:
            draft.note(f"no version is labelled production: took version {served.number}", served.lines.first)
        yield _draft(draft, served.fields["prompt"], served.lines)


def _unwrapped(value: Any, lines: Lines) -> tuple[Any, Lines]:
    """Take the list out of the object that backup scripts put around it, as in `{"prompts": [...]}`."""
    if isinstance(value, dict) and not _is_prompt(value):
        found = _WRAPPED_LIST.search(lines.text)
        if found and found[1] in value:
            inner, end = json.JSONDecoder().raw_decode(lines.text, found.end())
            if any(map(_is_prompt, inner)):
                return inner, Lines(lines.text[found.end() : end], lines.at(found.end()))
    return value, lines


def _is_prompt(item: object) -> bool:
    return isinstance(item, dict) and "name" in item and isinstance(item.get("prompt"), str | list)


def _draft(draft: Draft, prompt: str | list[object], lines: Lines) -> Draft:
    def convert(found: re.Match[str]) -> Part:
        if found["name"]:
            return draft.argument(found["name"]).placeholder
        draft.kept(_KEPT[str(found.lastgroup)], found[0], lines.of_next(found[0]))
        return found[0]

    try:
        for text in [prompt] if isinstance(prompt, str) else messages.texts(draft, prompt, lines, '"role"'):
            draft.add_text(text, _PLACEHOLDER, convert)
    except Invalid as error:
        draft.refusal = error.problems[0]
    return draft
