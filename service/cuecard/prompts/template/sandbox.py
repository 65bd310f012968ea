"""Closing the gaps in MiniJinja's fuel, so that no template can stall or abort the server.

Fuel counts steps and copied text. It does not count the size of a list's contents, so `[a, a]` repeated can
exhaust memory or the stack, and it takes some scans of a long value as one step. So a list built out of
variables is measured, and a template that could repeat work looks at the clock as it goes.
"""

import re
from collections.abc import Callable, Iterator
from time import perf_counter, thread_time
from typing import Any

from minijinja import pass_state

from cuecard.prompts.template.analysis import CONSTANTS, Analysis
from cuecard.prompts.template.lexer import (
    KEYWORDS,
    Lexeme,
    Tag,
    TagError,
    TextEdit,
    Tokens,
    insert,
    is_collection,
    is_operator,
    operand_start,
    split,
    text_at,
)
from cuecard.prompts.template.values import seal

FUEL = 300_000
_SECONDS, _QUICK_SECONDS = 0.05, 0.001
CLOCK = "__clock"
# With this few reads and includes, and no repetition, a render ends soon enough without the clock.
UNTIMED_STEPS = 12
MANY_STEPS = UNTIMED_STEPS + 1
# The cost of these is their input's size times their arguments', so those must be small.
_SMALL_ARGUMENTS = {
    "map",
    "sort",
    "unique",
    "sum",
    "min",
    "max",
    "tojson",
    "trim",
    "strip",
    "lstrip",
    "rstrip",
}
_SMALL_FIRST_ARGUMENT = {"select", "reject", "selectattr", "rejectattr"}
_SMALL_TEXT, _SMALL_NUMBER = 32, 8
_FORMAT_VALUES = 8
# Each is copied before the list can be measured.
_VARIABLE_ITEMS = 12
_COPY = " __copy("
_CONSTANT_WORDS = {*CONSTANTS, *",:.-"}
_DECIMAL = re.compile(r"[0-9_]+([eE][0-9]*)?")


class Overrun(Exception):
    """A template ran out of time or passed a size."""


class NotQuick(Exception):
    """A render that was to be quick has taken too long, though it may yet be within its limits."""


class NotPlain(Exception):
    """A list or an object was used where only text or a number may be."""


def clock(*, quick: bool) -> Callable[[], bool]:
    """A function that raises once this thread has worked too long. Waiting does not count."""
    seconds, late = (_QUICK_SECONDS, NotQuick) if quick else (_SECONDS, Overrun)
    # Most renders end before the cheap wall clock calls for the CPU clock. Starting that late also
    # forgives one pause, such as a garbage collection.
    start, deadline = perf_counter() + seconds * 0.1, 0.0

    def look() -> bool:
        nonlocal start, deadline
        if (now := perf_counter()) > start:
            deadline = deadline or thread_time() + seconds * 0.9
            if (left := deadline - thread_time()) < 0:
                raise late
            start = now + left
        return False

    return look


def _plain(value: object) -> object:
    if value is None or isinstance(value, str | int | float):
        return value
    raise NotPlain


@pass_state
def _copy(state: Any, value: object) -> Any:
    """Copy and measure a written list or a slice.

    The engine's slice is a view, and chained views are slow.
    """
    state.lookup(CLOCK)()
    try:
        return value if isinstance(value, str) else seal(value)
    except ValueError:
        raise Overrun from None


FILTERS = {"__plain": _plain}
GLOBALS = {"__copy": _copy, CLOCK: False}


def edits(text: str, tags: list[Tag], analysis: Analysis, *, partial: bool) -> tuple[list[TextEdit], bool]:
    """What to insert so that the template stays bounded, and whether it then needs the clock.

    Raises TagError for what cannot be made so.
    """
    found = []
    for tag in tags:
        _refuse_unclear(tag.tokens)
        if tag.keyword == "for":
            conditions = filter(None, split(tag.tokens, "if")[1:])
            found += [insert(condition[0].start, f" {CLOCK}() or ") for condition in conditions]
    for expression in analysis.expressions:
        if len(split(expression, ",")) > 1 and not _is_constant(split(expression, "=")[-1]):
            raise TagError(expression[0].start, "Put brackets round these values, as in [a, b].")
        found += _guards(expression)
    repeating = [tag for tag in tags if tag.keyword in ("for", "macro", "include")]
    timed = (
        any(partial or tag.keyword != "include" for tag in repeating)
        or any(inserted == _COPY for _, _, inserted in found)
        or analysis.steps > UNTIMED_STEPS
    )
    if timed or partial:
        # A short partial looks at the clock if it is given one, since it may be included many times.
        look = f"{CLOCK}()" if timed else f"{CLOCK} and {CLOCK}()"
        found += [(start, end, f"({look} or {text[start:end]})") for start, end in analysis.variables]
        found += [insert(tag.tokens[-1].end, f" %}}{{% if {look} %}}{{% endif ") for tag in repeating]
    return found, timed


def _refuse_unclear(tokens: Tokens) -> None:
    """Refuse what the engine might split into other tokens, such as `0or`, since the guards would miss it."""
    for at, token in enumerate(tokens):
        if token.kind == "name" and token.text.startswith("__"):
            raise TagError(token.start, "Names that start with __ are reserved.")
        if token.kind == "number":
            bare_point = text_at(tokens, at + 1) == "." and text_at(tokens, at + 2) in KEYWORDS
            if bare_point or not _DECIMAL.fullmatch(token.text):
                raise TagError(token.start, "Write a number as 12 or 1.5, with a space before the next word.")
        _refuse_unclear(token.inner)


def _guards(tokens: Tokens) -> Iterator[TextEdit]:
    for at, token in enumerate(tokens):
        if token.text in ("*", "**") and is_operator(tokens, at - 1):
            raise TagError(token.start, f"Unpacking with {token.text} is not supported.")
        if token.kind == "group":
            yield from _bracket(tokens, at)
        if not is_operator(tokens, at) and is_operator(tokens, at - 1):
            end = next(end for end in range(at, len(tokens) + 1) if is_operator(tokens, end))
            beside = {text_at(tokens, at - 1), text_at(tokens, end)}
            number = all(each.kind == "number" or each.text == "." for each in tokens[at:end])
            if beside & {"+", "*"} and not number:
                yield insert(tokens[end - 1].end, "|__plain ")


def _bracket(tokens: Tokens, at: int) -> Iterator[TextEdit]:
    group = tokens[at]
    if is_collection(tokens, at):
        yield from _collection(group)
        return
    arguments = split(group.inner, ",")
    if group.text == "(" and not is_operator(tokens, at - 1) and text_at(tokens, at - 2) in ("|", "."):
        yield from _filter_arguments(tokens[at - 1], [each for each in arguments if each])
    elif group.text == "[" and len(arguments) > 1 and not _is_constant(group.inner):
        raise TagError(group.start, "Look up one key at a time, as in table[a][b].")
    elif group.text == "[" and len(split(group.inner, ":")) > 1:
        yield from [insert(operand_start(tokens, at), _COPY), insert(group.end, ")")]
    yield from _guards(group.inner)


def _filter_arguments(name: Lexeme, arguments: list[Tokens]) -> Iterator[TextEdit]:
    if name.text == "format":
        if len(arguments) > _FORMAT_VALUES or any(text_at(each, 1) == "=" for each in arguments):
            raise TagError(name.start, f"format takes at most {_FORMAT_VALUES} values, none of them by name.")
        for each in arguments:
            yield insert(each[0].start, "(")
            yield insert(each[-1].end, ")|__plain")
    elif name.text == "map" and len(arguments) > 1 and any(text_at(each, 1) != "=" for each in arguments):
        raise TagError(name.start, "map passes its filter no arguments. Use a for loop.")
    elif name.text in _SMALL_ARGUMENTS | _SMALL_FIRST_ARGUMENT:
        for each in arguments if name.text in _SMALL_ARGUMENTS else arguments[:1]:
            if not _is_small(each[2:] if text_at(each, 1) == "=" else each):
                raise TagError(
                    name.start,
                    f"{name.text} takes a constant here: text of up to {_SMALL_TEXT} characters, "
                    f"a number up to {_SMALL_NUMBER}, true or false.",
                )


def _is_small(tokens: Tokens) -> bool:
    if len(tokens) != 1:
        return False
    text = tokens[0].text
    if tokens[0].kind == "string":
        return len(text) - 2 <= _SMALL_TEXT
    return text in CONSTANTS or text in map(str, range(_SMALL_NUMBER + 1))


def _collection(group: Lexeme) -> Iterator[TextEdit]:
    variable = [item for item in split(group.inner, ",") if not _is_constant(item)]
    if len(variable) > _VARIABLE_ITEMS:
        raise TagError(
            group.start,
            f"At most {_VARIABLE_ITEMS} items here may hold variables. Split it up, or use if.",
        )
    if variable:
        yield insert(group.start, _COPY)
        yield from _guards(group.inner)
        yield insert(group.end, ")")


def _is_constant(tokens: Tokens) -> bool:
    return all(
        is_operator(tokens, at - 1) and _is_constant(token.inner)
        if token.kind == "group"
        else token.kind in ("string", "number") or token.text in _CONSTANT_WORDS
        for at, token in enumerate(tokens)
    )
