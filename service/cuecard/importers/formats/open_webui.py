"""Open WebUI's export of prompts: a JSON list of `{command, title, content}`."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from cuecard import limits
from cuecard.errors import Invalid, Problem
from cuecard.importers.draft import Draft, Part, TemplateCode, printed
from cuecard.importers.loose_yaml import as_text
from cuecard.importers.source import Lines, NotAPrompt, SourceFile, json_entries, load_json
from cuecard.prompts.wording import fold

SUFFIXES: tuple[str, ...] = (".json",)

_VARIABLE = re.compile(r"\{\{\s*+(?P<name>[^|{}\s\"]{1,100}+)\s*+(?:\|(?P<definition>[^{}]{1,4000}+))?\}\}")
_UNREAD = re.compile(r"\{\{\s*+[^|{}\s\"]{1,100}+\s*+\|")
# A definition is like `select:options=["a", "b"]:required`. A colon before no name is text, as in `09:30`.
_PROPERTY = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|[^:"]|:(?!\s*+[A-Za-z_]\w*+\s*+(?:[=:]|\Z)))++')
_CHAT = re.compile(rb'(?<!\\)"messages"\s*:\s*\[')
_BUILT_IN = {
    "CURRENT_DATE": printed("now.date"),
    "CURRENT_TIME": printed("now.time"),
    "CURRENT_DATETIME": TemplateCode("{{ now.date }} {{ now.time }}"),
    "CURRENT_TIMEZONE": printed("now.timezone"),
    "CURRENT_WEEKDAY": printed("now.weekday"),
    "USER_NAME": printed("user.name"),
    "USER_EMAIL": printed("user.email"),
    "USER_BIO": printed("user.about", may_be_absent=True),
    "USER_LANGUAGE": printed("user.language", may_be_absent=True),
}
_UNAVAILABLE = ("CLIPBOARD", "USER_LOCATION", "USER_GENDER", "USER_BIRTH_DATE", "USER_AGE")
_TYPES = {"checkbox": "boolean", "number": "number", "range": "number"}


def recognises(source: SourceFile) -> bool:
    return b'"command"' in source.data and b'"content"' in source.data and not _CHAT.search(source.data)


def read(source: SourceFile) -> Iterator[Draft]:
    entries = list(json_entries(load_json(source.text), Lines(source.text)))
    if not any(_is_prompt(entry) for entry, _ in entries):
        raise NotAPrompt("The JSON has no prompts with a `command` and `content`")
    for entry, lines in entries:
        if not _is_prompt(entry):
            yield Draft("", refusal=Problem("This entry needs a `command` and `content`", line=lines.first))
            continue
        title = as_text(entry.get("title") or entry.get("name"))
        draft = Draft(entry["command"].lstrip("/"), title, line=lines.first)
        if not _is_for_everyone(entry):
            draft.audience = "me"
            draft.note("not everyone had this in Open WebUI, so its audience is me", lines.first)
        try:
            _fill(draft, entry["content"], lines)
        except Invalid as error:
            draft.refusal = error.at()
        yield draft


def _is_prompt(entry: object) -> bool:
    return isinstance(entry, dict) and all(isinstance(entry.get(key), str) for key in ("command", "content"))


def _is_for_everyone(entry: dict[str, Any]) -> bool:
    """Older exports have `access_control`, which is null for everyone, and newer ones a list of grants."""
    if entry.get("is_active") is False or entry.get("access_control") is not None:
        return False
    grants = entry.get("access_grants")
    return not isinstance(grants, list) or any(
        isinstance(each, dict) and each.get("principal_id") == "*" for each in grants
    )


def _fill(draft: Draft, text: str, lines: Lines) -> None:
    # A variable may be used before the place that defines it.
    definitions = {
        each["name"]: each["definition"] for each in _VARIABLE.finditer(text) if each["definition"]
    }

    def convert(found: re.Match[str]) -> Part:
        name = found["name"]
        if name in _BUILT_IN:
            return _BUILT_IN[name]
        if name not in draft.arguments:
            if name in _UNAVAILABLE:
                draft.note(f"{found[0]} is asked for, since a server cannot read it", lines.of_next(found[0]))
            _declare(draft, name, _properties(definitions.get(name, "text")))
        return printed(draft.arguments[name].name, may_be_absent=draft.arguments[name].may_be_absent)

    draft.add_text(text, _VARIABLE, convert)
    for unread in islice(_UNREAD.finditer(_VARIABLE.sub("", text)), limits.ARGUMENTS):
        draft.kept("variable whose definition cannot be read", unread[0], lines.of_next(unread[0]))


def _declare(draft: Draft, name: str, properties: dict[str, Any]) -> None:
    kind = _TYPES.get(as_text(properties["type"]), "string")
    default = as_text(properties.get("default")) or ("false" if kind == "boolean" else None)
    description = as_text(properties.get("placeholder") or properties.get("label"))
    argument = draft.argument(name, description, default, required=properties.get("required") == "true")
    argument.type = kind
    if isinstance(options := properties.get("options"), list):
        choices: dict[str, str] = {}
        for choice in filter(None, map(as_text, options)):
            choices.setdefault(fold(choice), choice)
        argument.choices = list(choices.values())


def _properties(definition: str) -> dict[str, Any]:
    kind, *rest = _PROPERTY.findall(definition) or ["text"]
    properties: dict[str, Any] = {"type": kind.strip().removeprefix("type=")}
    for each in rest:
        key, equals, value = (piece.strip() for piece in each.partition("="))
        properties[key] = value if equals else "true"
        if value.startswith(('"', "'", "[")):
            with suppress(ValueError):
                properties[key] = json.loads(value if '"' in value else value.replace("'", '"'))
    return properties
