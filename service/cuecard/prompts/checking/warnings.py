"""Warnings about a valid prompt: likely slips, and what popular clients mishandle."""

import re
from collections.abc import Iterator

from cuecard.errors import Problem
from cuecard.prompts.checking.rules import unused_arguments
from cuecard.prompts.parsing.body import TextBlock
from cuecard.prompts.parsing.markdown import open_fence, unfenced
from cuecard.prompts.parsing.turns import MARKER
from cuecard.prompts.render import Prompt

# Claude Code caps a tool's result at 25,000 tokens, and `get_prompt` is a tool.
_LONG_CHARACTERS = 100_000
_NEAR_MARKER = re.compile(r"\s*(--|[–—])[-–—]* *(system|(user|assistant)( +\w+:.*)?):? *[-–—]*", re.I)


def advise(prompt: Prompt) -> list[Problem]:
    """Return a prompt's warnings. Each kind has one fixed text, so that repeats can be folded."""
    found = sorted([*_slips(prompt), *_client_limits(prompt)], key=lambda pair: pair[0] or 0)
    return [Problem(message, prompt.file.path, line) for line, message in found]


def _slips(prompt: Prompt) -> Iterator[tuple[int | None, str]]:
    file = prompt.file
    for argument in unused_arguments(file, prompt.parts):
        yield argument.line, "This argument is never used."
    lines = file.body.split("\n")
    if open_fence(file.body):
        yield file.blocks[-1].line, "A code fence is never closed, so any turn marker after it stays text."
    for index, line in unfenced(lines):
        if len(line) < 200 and _NEAR_MARKER.fullmatch(line.rstrip()) and not MARKER.fullmatch(line.rstrip()):
            yield (
                file.body_line + index,
                "This line stays text. A turn starts with --- user --- or --- assistant ---.",
            )


def _client_limits(prompt: Prompt) -> Iterator[tuple[int | None, str]]:
    file = prompt.file
    if not isinstance(file.blocks[0], TextBlock):
        yield file.blocks[0].line, "Gemini CLI needs the first message to be text."
    if len(file.blocks) > 1:
        yield file.blocks[1].line, "Gemini CLI uses only the first message, and VS Code joins them into one."
    for argument in file.arguments:
        offered = argument.choices or argument.suggestions or argument.suggests_documents
        if argument.required and argument.type == "string" and not offered:
            yield (
                argument.line,
                "Claude Code cuts this argument at its first space. "
                "For longer text, make it optional and ask for it in the conversation.",
            )
        elif any(" " in choice for choice in argument.choices):
            yield argument.line, "Claude Code cannot send a choice that holds a space."
    length = sum(len(template.source) for template in file.templates())
    if length + sum(len(part.body) for part in prompt.parts.values()) > _LONG_CHARACTERS:
        yield None, f"Over {_LONG_CHARACTERS:,} characters is more than Claude Code accepts from get_prompt."
