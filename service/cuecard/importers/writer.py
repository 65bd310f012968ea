"""Writing a draft as one of our prompt files, with as little escaping as possible."""

import re
from collections.abc import Iterator
from itertools import groupby

from cuecard.importers.draft import Draft, DraftArgument, DraftTurn, Part, TemplateCode
from cuecard.prompts import escape_markers, escape_template, open_fence

_TAG_OPENING = re.compile(r"\{[{%#]")
_FENCE_START = re.compile(r"(?m)^(?= {0,3}(?:```|~~~))")
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")


def write(draft: Draft, *, mark_start: bool = False) -> str:
    """Spell a draft as a file. `mark_start` shows that text which looks like front matter is only text."""
    turns = _without_system(draft.turns)
    if mark_start:
        turns[0].parts.insert(0, TemplateCode('{{ "" }}'))
    literal = all(isinstance(part, str) for turn in turns for part in turn.parts)
    texts = [_joined(turn.parts, escape=not literal) for turn in turns]
    if literal and any(map(open_fence, texts[:-1])):
        literal, texts = False, [_joined(turn.parts, escape=True) for turn in turns]

    lines = ["---", *_front_matter(draft)]
    if literal and any(map(_TAG_OPENING.search, texts)):
        lines.append("template: false")
    lines.append("---")
    for index, (turn, text) in enumerate(zip(turns, texts, strict=True)):
        if index or turn.role != "user":
            lines.append(f"--- {turn.role} ---")
        if index < len(turns) - 1 and open_fence(text):
            text = _FENCE_START.sub('{{ "" }}', text)  # An open fence would hide the next marker.
        lines.append(escape_markers(text))
    return "\n".join(lines) + "\n"


def _without_system(turns: list[DraftTurn]) -> list[DraftTurn]:
    """Drop empty turns, and move the system messages to the start of the first user turn."""
    turns = [DraftTurn(turn.role, parts) for turn in turns if (parts := _trimmed(turn.parts))]
    opening = [turn for turn in turns if turn.role == "system"]
    rest = [turn for turn in turns if turn.role != "system"]
    if rest and rest[0].role == "user":
        opening.append(rest.pop(0))
    parts = [part for turn in opening for part in ("\n\n", *turn.parts)][1:]
    return [DraftTurn("user", _trimmed(parts)), *rest] if opening else rest


def _trimmed(parts: list[Part]) -> list[Part]:
    """Join neighbouring text, and remove blank lines at either end."""
    merged: list[Part] = []
    for is_text, group in groupby(filter(None, parts), lambda part: isinstance(part, str)):
        run = list(group)
        merged.extend(["".join(map(str, run))] if is_text else run)
    if merged and isinstance(merged[0], str):
        merged[0] = _LEADING_BLANK_LINES.sub("", merged[0])
    if merged and isinstance(merged[-1], str):
        merged[-1] = merged[-1].rstrip()
    return [part for part in merged if part]


def _joined(parts: list[Part], *, escape: bool) -> str:
    pieces: list[str] = []
    for part in parts:
        if not isinstance(part, TemplateCode):
            pieces.append(_escaped(part) if escape else part)
        elif part.tag.startswith("{%") and (not pieces or pieces[-1].endswith("\n")):
            pieces.append(part.tag + "\n")  # A statement alone on its line renders no line.
        else:
            pieces.append(part.tag)
    return "".join(pieces).rstrip()


def _escaped(text: str) -> str:
    """Escape text for a template. Several tags share one raw block, which keeps a code sample readable."""
    openings = [found.start() for found in _TAG_OPENING.finditer(text)]
    if len(openings) < 2 or "endraw" in text:
        return escape_template(text)
    start = text.rfind("\n", 0, openings[0]) + 1
    end = (text + "\n").index("\n", openings[-1])
    block = text[start:end].rstrip()
    return f"{text[:start]}{{% raw %}}{block}{{% endraw %}}{escape_template(text[start + len(block) :])}"


def _front_matter(draft: Draft) -> Iterator[str]:
    yield f"title: {_scalar(' '.join((draft.title or draft.name).split()))}"
    if draft.description:
        yield f"description: {_scalar(draft.description)}"
    if draft.audience:
        yield f"audience: {_scalar(draft.audience)}"
    if draft.arguments:
        yield "arguments:"
    for argument in draft.arguments.values():
        yield f"  - name: {_scalar(argument.name)}"
        yield from (f"    {line}" for line in _details(argument))


def _details(argument: DraftArgument) -> Iterator[str]:
    if argument.title:
        yield f"title: {_scalar(argument.title)}"
    if argument.description:
        yield f"description: {_scalar(argument.description)}"
    if argument.type != "string":
        yield f"type: {argument.type}"
    if argument.choices:
        yield f"choices: [{', '.join(_scalar(choice, in_list=True) for choice in argument.choices)}]"
    if argument.default is not None:
        yield f"default: {_scalar(argument.default)}"
    elif not argument.required:
        yield "required: false"


def _scalar(text: str, *, in_list: bool = False) -> str:
    risky = r"[:#,?\[\]{}]| $" if in_list else r": | #|[: ]$"
    if text[:1].isalnum() and text.isprintable() and not re.search(risky, text) and text.lower() != "null":
        return text
    return '"' + "".join(map(_quoted_character, text)) + '"'


def _quoted_character(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    return character if character.isprintable() else character.encode("unicode_escape").decode()
