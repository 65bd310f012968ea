"""Rendering, within bounds of time and size."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any

from minijinja import Environment, TemplateError

from cuecard import limits
from cuecard.errors import Invalid, Problem
from cuecard.prompts.arguments import Argument
from cuecard.prompts.context import FIELDS, LOCAL_USER, Reader, Variable, absence, sources_in, variables_for
from cuecard.prompts.interning import interned
from cuecard.prompts.parsing.body import Block, DocumentBlock, Media, Resource, TextBlock
from cuecard.prompts.parsing.file import PromptFile
from cuecard.prompts.template import sandbox
from cuecard.prompts.template.analysis import Path
from cuecard.prompts.template.compile import Template, engine
from cuecard.prompts.template.lexer import escape_template

Message = dict[str, Any]

# The engine reports a failure inside a partial only in this last line of its error's text.
_CAUSE = re.compile(r"caused by: (.{,100}).* \(in (\S+):(\d+)\)\s*\Z")
_CAUSES = {"undefined value": "UndefinedError", "engine ran out of fuel": "OutOfFuel"}
_NOT_PLAIN = "+, * and format work on text and numbers, not on lists or objects."
_RUNAWAY = (
    f"The template does too much work, or writes over the limit of {limits.size(limits.RENDERED_BYTES)}. "
    "Look for a large loop, repetition or recursion."
)
_REASONS = {
    "OutOfFuel": _RUNAWAY,
    "UndefinedError": "This line reads a value that is not there. Test for it, or give it a default.",
    "UnknownMethod": "This line calls a method that the value does not have.",
    "TooManyArguments": "A filter or function on this line has too many arguments.",
    "MissingArgument": "A filter or function on this line needs another argument.",
}
_OTHER_REASON = "This line cannot be worked out. Check the types of its values, and for endless recursion."

# A prompt with more code than this is kept compiled, since compiling it would take a tenth of a millisecond.
_SHORT_CODE_LENGTH = 2_000
# An abandoned render wastes the event loop's time. After this many in a row, few renders start there.
_OVERRUNS, _THEN_ONE_IN = 3, 16


class RenderError(Invalid):
    """A template failed. The message names a file, a line and a variable, but never a value."""


def text_message(role: str, text: str) -> Message:
    return {"role": role, "content": {"type": "text", "text": text}}


def too_large(prompt: str) -> RenderError:
    return RenderError(f"{prompt} is over the limit of {limits.size(limits.RENDERED_BYTES)} once rendered")


def _paths(templates: Mapping[str, Template]) -> frozenset[Path]:
    """Return what the templates read of the reader and the clock, which is the same for many prompts."""
    paths = (read.path for each in templates.values() for read in each.reads)
    found = frozenset(path[:3] for path in paths if path[0] in FIELDS)
    if any(each.reads_local_user for each in templates.values()):
        found |= {LOCAL_USER}
    return interned(found)


class Parts:
    """The partials and documents that some prompts include, compiled once for all of those prompts.

    A short prompt's own text is compiled at each use, which takes microseconds. Keeping it would take
    10 KB for each prompt and each team that has its own release of a partial.
    """

    def __init__(self, files: Mapping[str, PromptFile], long: PromptFile | None = None) -> None:
        """With a `long` prompt, these are that prompt's alone, and keep its text compiled too."""
        self.files = files
        self.templates = {name: _as_template(part) for name, part in files.items()}
        self.most_steps = max((each.steps for each in self.templates.values()), default=0)
        self.templates |= _own_templates(long) if long else {}
        self.paths = _paths(self.templates)

    @cached_property
    def engine(self) -> Environment:
        templates = self.templates.items()
        return engine({key: escape_template(t.source) if t.literal else t.source for key, t in templates})

    @property
    def footprint(self) -> int:
        """Roughly the bytes of memory that it holds."""
        compiled = sum(10_000 + 2 * len(t.source) + 20 * t.code_length for t in self.templates.values())
        return 8_000 + compiled + sum(map(_footprint, self.files.values()))


_NO_PARTS = Parts({})


@dataclass(slots=True)
class _Profile:
    """What is known of a prompt's own templates, whichever parts it is given."""

    paths: frozenset[Path]
    steps: int  # the most in any one template: see `Template.steps`
    includes: int  # likewise
    long: bool
    overruns: int = 0

    @classmethod
    def of(cls, file: PromptFile) -> "_Profile":
        templates = _own_templates(file)
        steps = max((each.steps for each in templates.values()), default=0)
        if len(templates) > 2:  # Fuel is per message, so several need the clock as much as one long one.
            steps = sandbox.MANY_STEPS
        includes = max((len(each.includes) for each in templates.values()), default=0)
        long = sum(each.code_length for each in templates.values()) > _SHORT_CODE_LENGTH
        return cls(_paths(templates), steps, includes, long)


class Prompt:
    """A prompt file with its parts, ready to render from any thread."""

    __slots__ = ("_parts", "_profile", "_timed", "_variables", "file", "sources")

    def __init__(
        self, file: PromptFile, parts: Mapping[str, PromptFile] | Parts, profile: _Profile | None = None
    ) -> None:
        profile = profile or _Profile.of(file)
        if not isinstance(parts, Parts):
            parts = Parts(parts, file) if profile.long else Parts(parts) if parts else _NO_PARTS
        self.file, self._profile, self._parts = file, profile, parts
        self._timed = profile.steps + profile.includes * parts.most_steps > sandbox.UNTIMED_STEPS
        # `sources` are those of live data, which must be loaded before it is rendered.
        self._variables, self.sources = _needs(profile.paths, parts.paths)

    def with_parts(self, parts: Parts) -> "Prompt":
        """Return the same prompt for a reader who gets these parts. It is cheap enough for each request."""
        return Prompt(self.file, parts, self._profile)

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def description(self) -> str | None:
        return self.file.description

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return self.file.arguments

    @property
    def is_long(self) -> bool:
        return self._profile.long

    @property
    def parts(self) -> Mapping[str, PromptFile]:
        return self._parts.files

    @property
    def listing(self) -> dict[str, Any]:
        return self.file.listing

    @property
    def footprint(self) -> int:
        """Roughly the bytes of memory that it holds."""
        return _footprint(self.file) + (0 if self._parts is _NO_PARTS else self._parts.footprint)

    def complete(self, argument: str, typed: str, reader: Reader) -> list[str]:
        return self.file.signature.complete(argument, typed, reader)

    def render_quickly(self, arguments: Mapping[str, object] | None, reader: Reader) -> list[Message] | None:
        """Render the prompt, or return None if that is too slow for an event loop."""
        profile = self._profile
        if profile.overruns < _OVERRUNS or not profile.overruns % _THEN_ONE_IN:
            try:
                messages = self._render(arguments, reader, quickly=True)
            except sandbox.NotQuick:
                pass
            else:
                profile.overruns = 0
                return messages
        profile.overruns += 1
        return None

    def render(self, arguments: Mapping[str, object] | None, reader: Reader) -> list[Message]:
        """Return the messages in MCP's wire form. Raises ArgumentError or RenderError."""
        return self._render(arguments, reader, quickly=False)

    def _render(
        self, arguments: Mapping[str, object] | None, reader: Reader, *, quickly: bool
    ) -> list[Message]:
        values = self.file.signature.bind(arguments)
        for name, make in self._variables:
            if (value := make(reader)) is not None:
                values[name] = value
        if self._timed:
            values[sandbox.CLOCK] = sandbox.clock(quick=quickly)
        messages, size = [], 0
        for block in self.file.blocks:
            if type(block) is TextBlock:
                text = self._fill(block.text, values)
                if text and not text.isspace():
                    messages.append(text_message(block.role, text))
            else:
                content, text = self._attachment(block, values)
                messages.append({"role": block.role, "content": content})
            size += len(text) if text.isascii() else len(text.encode())
            if size > limits.RENDERED_BYTES:
                raise too_large(self.name)
        return messages

    def _attachment(self, block: Block, values: dict[str, Any]) -> tuple[dict[str, Any], str]:
        """Return the content, and the text in it that counts towards the limit."""
        if isinstance(block, Media):
            return {"type": block.kind, "data": block.data, "mimeType": block.mime_type}, block.data
        if isinstance(block, DocumentBlock):
            document = self.parts[block.name]
            uri, mime_type, text = f"docs://{block.name}", document.mime_type, document.body
        else:
            assert isinstance(block, Resource)
            uri, mime_type = self._fill(block.uri, values), block.mime_type
            text = self._fill(block.text, values)
        return {"type": "resource", "resource": {"uri": uri, "mimeType": mime_type, "text": text}}, uri + text

    def _fill(self, template: Template, values: dict[str, Any]) -> str:
        if template.literal:
            return template.source
        try:
            if self._timed:
                values[sandbox.CLOCK]()
            if template.key in self._parts.templates:
                return self._parts.engine.render_template(template.key, **values)
            return self._parts.engine.render_str(template.source, template.key, **values)
        except sandbox.NotQuick:
            raise
        except TemplateError as error:
            problem = self._explain(error, template, values)
        except Exception as error:
            reason = {sandbox.Overrun: _RUNAWAY, sandbox.NotPlain: _NOT_PLAIN}.get(type(error), _OTHER_REASON)
            problem = Problem(reason, template.path, template.line)
        # Raised outside `except`, so that the engine's error, which can quote values, is not attached.
        raise RenderError(f"{self.name} could not be rendered", [problem])

    def _explain(self, error: TemplateError, template: Template, values: dict[str, Any]) -> Problem:
        values = {
            name: vars(each) if isinstance(each, SimpleNamespace) else each for name, each in values.items()
        }
        kind, number, partials = error.kind, error.line or 1, self._parts.templates
        if kind == "BadInclude" and (cause := _CAUSE.search(str(error))) and cause[2] in partials:
            kind, template, number = _CAUSES.get(cause[1], ""), partials[cause[2]], int(cause[3])
        line = template.line + number - 1
        for read in template.reads:
            absent = not (read.guarded or read.called) and _absent(read.path, values)
            if absent and kind != "OutOfFuel" and template.line_at(read.offset) == line:
                return Problem(absence(read.path, values), template.path, line)
        return Problem(_REASONS.get(kind, _OTHER_REASON), template.path, line)


def _own_templates(file: PromptFile) -> dict[str, Template]:
    return {each.key: each for each in file.templates() if not each.literal}


@lru_cache(maxsize=1024)
def _needs(
    own: frozenset[Path], included: frozenset[Path]
) -> tuple[tuple[tuple[str, Variable], ...], tuple[str, ...]]:
    return variables_for(own | included), sources_in(own | included)


def _footprint(file: PromptFile) -> int:
    reads = sum(len(each.reads) for each in file.templates())
    return 2_000 + 3 * len(file.source) + 400 * (len(file.arguments) + reads)


def _as_template(part: PromptFile) -> Template:
    text = part.body.removesuffix("\n") if part.kind == "document" else ""
    return next(part.templates(), Template(text, part.path, 1))


def _absent(path: Path, values: Any) -> bool:
    for step in path:
        if isinstance(values, list) and step.isdecimal():
            values = {str(index): item for index, item in enumerate(values)}
        if not isinstance(values, dict):
            return False
        if step not in values:
            return True
        values = values[step]
    return False
