"""Turning what a client sent into typed values. Prompt files and Python prompts share this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import methodcaller
from typing import Any

from cuecard import limits
from cuecard.errors import Invalid, Problem
from cuecard.prompts.context import Reader
from cuecard.prompts.interning import interned
from cuecard.prompts.template.values import STRUCTURE_LIMITS, STRUCTURED, TYPES, spelling
from cuecard.prompts.wording import fold, nearest, quoted

# Longer text is no choice, and is not worth normalising to find that out.
CHOICE_CHARACTERS = 1000


@dataclass(frozen=True, slots=True)
class Argument:
    name: str
    description: str | None = None
    type: str = "string"
    required: bool = True
    default: Any = None
    choices: tuple[str, ...] = ()
    suggestions: tuple[str, ...] = ()
    suggests_documents: bool = False
    title: str | None = None
    alias: str | None = None  # the name as its author spelt it, if that is not ASCII
    line: int | None = field(default=None, compare=False)
    _choices: dict[str, str] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_choices", {fold(choice): choice for choice in self.choices})

    @property
    def allowed(self) -> str:
        return f"one of {', '.join(self.choices)}" if self.choices else TYPES[self.type][1]

    @property
    def listing(self) -> dict[str, Any]:
        """The argument's entry in `prompts/list`.

        Its description names the choices and the default, since most clients show nothing else.
        """
        notes = [self.allowed] if self.choices or self.type != "string" else []
        if self.default not in (None, ""):
            notes.append(f"default: {spelling(self.default)}")
        note = "; ".join(notes)
        if self.description and note:
            description = f"{self.description} ({note})"
        else:
            description = self.description or note[:1].upper() + note[1:]
        entry = {"name": self.name, "title": self.title, "description": description}
        return {key: value for key, value in entry.items() if value} | {"required": self.required}

    def read(self, text: str) -> Any:
        """The value that `text` stands for, or None if it is not allowed."""
        if not self.choices:
            return TYPES[self.type][0](text)
        choice = self._choices.get(fold(text)) if len(text.strip()) <= CHOICE_CHARACTERS else None
        return None if choice is None else TYPES[self.type][0](choice)

    def refusal(self, text: str) -> str:
        hint = STRUCTURE_LIMITS if self.type in STRUCTURED else nearest(text, self.choices)
        return f"must be {self.allowed}, not {quoted(text)}.{hint}"


class ArgumentError(Invalid):
    """Bad arguments. `missing` holds the absent required ones, when nothing else is wrong."""

    def __init__(
        self, message: str, problems: Iterable[Problem] = (), missing: Sequence[Argument] = ()
    ) -> None:
        super().__init__(message, problems)
        self.missing = tuple(missing)


class Signature:
    """The arguments of one prompt: required first, then in the order declared."""

    __slots__ = ("_aliases", "_by_name", "_defaults", "_prompt", "_required", "arguments")

    def __init__(self, prompt: str, arguments: Iterable[Argument]) -> None:
        self._prompt = prompt
        self.arguments = tuple(sorted(arguments, key=lambda argument: not argument.required))
        self._by_name = {argument.name: argument for argument in self.arguments}
        self._aliases = {each.alias: each.name for each in self.arguments if each.alias}
        self._defaults = {each.name: each.default for each in self.arguments if each.default is not None}
        self._required = interned(frozenset(each.name for each in self.arguments if each.required))

    def listing(self, title: str | None, description: str | None) -> dict[str, Any]:
        """The prompt's entry in `prompts/list`."""
        entry = {"name": self._prompt, "title": title, "description": description}
        arguments = [argument.listing for argument in self.arguments]
        return {key: value for key, value in entry.items() if value} | {"arguments": arguments}

    def bind(self, given: Mapping[str, object] | None) -> dict[str, Any]:
        """Typed values by name. An optional argument with no value and no default is left out."""
        values = self._defaults.copy()
        refused: dict[str, str] = {}
        size = 0
        if given and self._aliases:
            given = {self._aliases.get(name, name): raw for name, raw in given.items()}
        for name, raw in given.items() if given else ():
            if raw is None:
                continue
            text = raw if type(raw) is str else spelling(raw)
            if not text or text.isspace():
                continue
            argument = self._by_name.get(name)
            if argument is None:
                if len(refused) < limits.ARGUMENTS:
                    refused[name] = self._unknown(name)
                continue
            try:
                size += len(text) if text.isascii() else len(text.encode())
            except UnicodeEncodeError:
                refused[name] = f"{name} is not valid Unicode: it holds half of a surrogate pair."
                continue
            if size > limits.ARGUMENT_BYTES:
                raise ArgumentError(
                    f"The arguments of {self._prompt} are over the limit of "
                    f"{limits.size(limits.ARGUMENT_BYTES)} together"
                )
            if text is not raw and isinstance(raw, list | dict) and argument.type not in STRUCTURED:
                refused[name] = f"{name} must be {argument.allowed}, not a list or an object."
            elif (value := argument.read(text)) is None:
                refused[name] = f"{name} {argument.refusal(text)}"
            else:
                values[name] = value
        if refused or not values.keys() >= self._required:
            raise self._error(values, refused)
        if self._aliases:
            values |= {alias: values[name] for alias, name in self._aliases.items() if name in values}
        return values

    def complete(self, name: str, typed: str, reader: Reader) -> list[str]:
        argument = self._by_name.get(name)
        if argument is None:
            return []
        if argument.suggests_documents:
            return matching_names(typed, reader.documents())
        booleans = ("true", "false") if argument.type == "boolean" else ()
        return matching(typed, argument.choices or argument.suggestions or booleans)

    def _unknown(self, name: str) -> str:
        takes = ", ".join(self._by_name) or "none"
        return f"{quoted(name)} is not an argument; this prompt takes {takes}.{nearest(name, self._by_name)}"

    def _error(self, values: Mapping[str, object], refused: Mapping[str, str]) -> ArgumentError:
        missing = [
            each for each in self.arguments if each.required and each.name not in values.keys() | refused
        ]
        messages = [f"{each.name} is required: {each.listing.get('description', 'text')}" for each in missing]
        problems = map(Problem, [*messages, *refused.values()])
        return ArgumentError(f"Invalid arguments for {self._prompt}", problems, () if refused else missing)


def matching(typed: str, candidates: Iterable[str]) -> list[str]:
    """The candidates that hold `typed` in any letter case, those that start with it first."""
    wanted = fold(typed[:CHOICE_CHARACTERS])
    starting: list[str] = []
    holding: list[str] = []
    for each in candidates:
        if wanted in (folded := fold(each)):
            (starting if folded.startswith(wanted) else holding).append(each)
    return starting + holding


def matching_names(typed: str, names: Iterable[str]) -> list[str]:
    """As `matching`, but faster, for thousands of documents' names that are folded already."""
    wanted = fold(typed[:CHOICE_CHARACTERS])
    return sorted(
        [name for name in names if wanted in name], key=methodcaller("startswith", wanted), reverse=True
    )
