"""A prompt during conversion: each format's reader builds one, and `writer` turns it into our file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from cuecard import limits
from cuecard.errors import Problem
from cuecard.importers.names import argument_name
from cuecard.importers.source import unix_lines, unreadable
from cuecard.prompts.wording import fold

ROLES = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "model", "ai"], "assistant"),
}
SUMMARY_LENGTH = 200


@dataclass(frozen=True, slots=True)
class TemplateCode:
    """One tag of our template language. Every other part of a turn is literal text."""

    tag: str


Part = str | TemplateCode


@dataclass(slots=True)
class DraftArgument:
    name: str
    description: str = ""
    type: str = "string"
    default: str | None = None
    choices: Sequence[str] = ()
    required: bool = True
    title: str = ""

    @property
    def may_be_absent(self) -> bool:
        return not self.required and self.default is None

    @property
    def placeholder(self) -> TemplateCode:
        return printed(self.name)


def printed(expression: str, *, may_be_absent: bool = False) -> TemplateCode:
    return TemplateCode("{{ " + expression + (' | default("")' if may_be_absent else "") + " }}")


@dataclass(slots=True)
class DraftTurn:
    role: str
    parts: list[Part] = field(default_factory=list)


@dataclass(slots=True)
class Draft:
    name: str
    """As the source has it."""
    title: str = ""
    description: str = ""
    line: int | None = None
    """Where it starts, in a file of several prompts."""
    arguments: dict[str, DraftArgument] = field(default_factory=dict)
    """By the source's name for each."""
    turns: list[DraftTurn] = field(default_factory=lambda: [DraftTurn("user")])
    notes: list[Problem] = field(default_factory=list)
    accounted_for: list[str] = field(default_factory=list)
    """Text that may look like a placeholder, and that has a note already or needs none."""
    audience: str = ""
    """Set where the source names a narrower one than every member."""
    unnamed: bool = False
    """Set where the name says nothing of the prompt, as that of a lone `system.md`."""
    refusal: Problem | None = None
    """Set for a bad prompt in a file whose other prompts may be good."""
    input_lead: str | None = None
    """Set where the source's tool appends whatever was typed: the text that it puts before that."""

    def add(self, *parts: Part) -> None:
        self.turns[-1].parts.extend(unix_lines(part) if isinstance(part, str) else part for part in parts)

    def add_text(
        self, text: str, placeholder: re.Pattern[str], convert: Callable[[re.Match[str]], Part]
    ) -> None:
        """Add `text`, converting each placeholder, in one pass."""
        check_size(len(text))
        end = 0
        for found in placeholder.finditer(text):
            self.add(text[end : found.start()], convert(found))
            end = found.end()
        self.add(text[end:])

    def start_turn(self, role: str, line: int) -> None:
        ours = ROLES.get(fold(role))
        if ours == "system":
            self.note("MCP has no system role: this message starts the first user turn", line)
        elif ours is None:
            self.note(f"MCP has no role {role!r}: this message is a user turn", line)
        self.turns.append(DraftTurn(ours or "user"))

    def argument(
        self, label: str, description: str = "", default: str | None = None, *, required: bool = True
    ) -> DraftArgument:
        """The argument that the source calls `label`. Its first mention declares it."""
        if label not in self.arguments:
            if len(self.arguments) == limits.ARGUMENTS:
                raise unreadable(f"A prompt may have at most {limits.ARGUMENTS} arguments")
            name = argument_name(label, {each.name for each in self.arguments.values()})
            self.arguments[label] = DraftArgument(
                name,
                default=default,
                required=required and default is None,
                title="" if label.isascii() else label,
            )
        argument = self.arguments[label]
        argument.description = argument.description or description
        return argument

    def add_input(self, lead: str, label: str = "arguments", description: str = "") -> None:
        """Append an optional argument, for tools that add whatever was typed to the end of a prompt."""
        argument = self.argument(label, description, default="")
        self.add(
            TemplateCode(f"{{% if {argument.name} %}}"),
            lead,
            argument.placeholder,
            TemplateCode("{% endif %}"),
        )

    def note(self, message: str, line: int | None) -> None:
        self.notes.append(Problem(message, line=line))

    def kept(self, what: str, snippet: str, line: int) -> None:
        """Report something that a server cannot do, and that stays as text."""
        self.accounted_for.append(snippet)
        self.note(f"{what} kept as text: {shorten(snippet, 60)}", line)


def check_size(characters: int) -> None:
    """Refuse a text that is too large to save, before any work is spent converting it."""
    if characters > limits.TEMPLATE_BYTES:
        raise unreadable(f"The prompt is over the template limit of {limits.size(limits.TEMPLATE_BYTES)}")


def shorten(text: str, length: int = SUMMARY_LENGTH) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else line[: length - 1].rsplit(" ", 1)[0] + "…"
