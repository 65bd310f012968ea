"""Making filters and `~` print values as `{{ }}` does.

The engine spells a boolean `True` once it is joined to text, and that cannot be configured, so a checked
template is rewritten around those operations. Its `tojson` escapes text for HTML, so we have our own.
"""

import json
import re
from collections.abc import Iterator

from cuecard.prompts.template import sandbox
from cuecard.prompts.template.lexer import (
    Lexeme,
    Tag,
    TextEdit,
    Tokens,
    edited,
    insert,
    is_operator,
    scan,
    split,
    text_at,
)
from cuecard.prompts.template.values import seal, spelling, unsealed

# Filters that turn their input into text, and would show its capital.
_PRINTING = {"string", "trim", "indent", "truncate", "replace", "e", "escape", "safe", "urlencode"}
_GIVING_TEXT = {*_PRINTING, "join", "format", "tojson", "lower", "upper", "title", "capitalize"}
_REWRITTEN = {*_PRINTING, "join", "format"}
_AFFECTED = re.compile(rf"~|\b(?:{'|'.join(_REWRITTEN)})\b")
_COMPARISONS = ("==", "!=", "<", ">", "<=", ">=", "in")
_HOLDS_BOOLEANS = "{0} is iterable and {0}|select('boolean')|list"
# A person's teams hold no booleans, and testing them for some would be a fifth of a render.
_ALWAYS_TEXT = ["user", ".", "teams"]
# These bind more tightly than `~`, so the value beside one is not what is joined.
_TIGHTER = {"*", "**", "/", "%"}
_FORMAT_FIELD = re.compile(r"%[-+#0-9 .]*(.)")
# An operand that cannot be written out twice is printed by a macro, which is slower.
_PRINTER, _PRINTED = "{% macro __printed(value) %}{{ value }}{% endmacro %}", " __printed("


def _tojson(value: object, indent: int | None = None, compact: bool = False) -> str:
    spaces = 2 if indent is True else indent or None
    separators = (",", ":") if compact else None
    return json.dumps(unsealed(value), ensure_ascii=False, indent=spaces, separators=separators, default=str)


def _spelling(value: object) -> object:
    return spelling(value) if isinstance(value, bool) else "" if value is None else value


def _spelt(value: object) -> object:
    """Return a list or a mapping with its booleans as text."""
    try:
        copy = seal(value)
    except ValueError:
        raise sandbox.Overrun from None
    if isinstance(copy, dict):
        return {key: _spelling(each) for key, each in dict.items(copy)}
    return list(map(_spelling, copy)) if isinstance(copy, list) else _spelling(copy)


FILTERS = {"tojson": _tojson, "__spelling": _spelling, "__spelt": _spelt}


def respelled(source: str, typed: str, tags: list[Tag]) -> str:
    """Rewrite `source`, which is `typed` with its guards added. `tags` are those of `typed`."""
    if not _AFFECTED.search(typed):
        return source
    edits: list[TextEdit] = []
    for tag in tags if source == typed else scan(source, bounded=False):
        if not _AFFECTED.search(source, tag.start, tag.end):
            continue
        tokens = tag.tokens[1:] if tag.keyword else tag.tokens
        if tag.keyword == "filter" or (tag.keyword == "set" and len(split(tokens, "=")) == 1):
            # The filters' input is a block's text, so only their arguments can be booleans.
            for at, token in enumerate(tokens):
                edits += _filter_arguments(text_at(tokens, at - 1), token, (), source)
                edits += _edits(token.inner, source)
        else:
            edits += _edits(tokens, source)
    return _PRINTER * any(text == _PRINTED for _, _, text in edits) + edited(source, edits)


def _edits(tokens: Tokens, source: str) -> Iterator[TextEdit]:
    for start, end in _operands(tokens):
        operand, beside = tokens[start:end], {text_at(tokens, start - 1), text_at(tokens, end)}
        edits: list[TextEdit] = []
        for at, token in enumerate(operand):
            edits = _around(edits, _filtered(operand, at, source))
            edits += _edits(token.inner, source)
        if "~" in beside and not beside & _TIGHTER:
            edits = _around(edits, _as_text(operand, source))
        yield from edits


def _around(inner: list[TextEdit], outer: Iterator[TextEdit]) -> list[TextEdit]:
    """Order the edits so that the outer ones open first and close last, where they are at one place."""
    edits = list(outer)
    openings = [edit for edit in edits if edit[2] == _PRINTED]
    return [*openings, *inner, *(edit for edit in edits if edit[2] != _PRINTED)]


def _operands(tokens: Tokens) -> Iterator[tuple[int, int]]:
    """Yield the span of each value between operators. A test, such as `is not odd`, is part of its value."""
    start = 0
    for at in range(len(tokens) + 1):
        in_test = "is" in (text_at(tokens, at), text_at(tokens, at - 1) * (text_at(tokens, at) == "not"))
        if is_operator(tokens, at) and not in_test:
            if start < at:
                yield start, at
            start = at + 1


def _filtered(operand: Tokens, at: int, source: str) -> Iterator[TextEdit]:
    """Yield the edits for a filter or method whose name is at `at`: to its input, and to its arguments."""
    called, value = text_at(operand, at - 1) + operand[at].text, operand[: at - 1]
    group = operand[at + 1] if text_at(operand, at + 1) == "(" else None
    if called == "|join" or _maps_to_text(operand, at):
        yield from _as_texts(value, source)
    elif called == ".join" and group:
        yield from _as_texts(split(group.inner, ",")[0], source)
    elif called == "|urlencode" and not _is_text(value):
        if _repeatable(value):
            yield _wrapped(value, source, "{0} is boolean or {0} is mapping", "__spelt")
        elif value[0].text == "__copy":
            yield insert(value[-1].end, "|__spelt")
    elif called.startswith("|") and operand[at].text in _PRINTING:
        yield from _as_text(value, source)
    if called.startswith("|") and group:
        yield from _filter_arguments(operand[at].text, group, value, source)


def _filter_arguments(name: str, group: Lexeme, value: Tokens, source: str) -> Iterator[TextEdit]:
    arguments = split(group.inner, ",")
    if name == "format" and len(value) == 1 and value[0].kind == "string":
        kinds = [kind for kind in _FORMAT_FIELD.findall(value[0].text) if kind != "%"]
        arguments = [each for each, kind in zip(arguments, kinds, strict=False) if kind == "s"]
    elif name not in ("replace", "join"):
        return
    for argument in arguments:
        if len(split(argument, "=")) == 1:
            yield from _as_text(argument, source)


def _maps_to_text(tokens: Tokens, at: int) -> bool:
    is_map = [text_at(tokens, at + step) for step in (-1, 0, 1)] == ["|", "map", "("]
    return is_map and text_at(tokens[at + 1].inner, 0)[1:-1] in _PRINTING


def _as_text(operand: Tokens, source: str) -> Iterator[TextEdit]:
    if not operand or _is_text(operand):
        return
    if len(operand) == 1 and _is_comparison(operand[0]):
        yield insert(operand[0].end, "|lower ")
    elif _repeatable(operand):
        yield _wrapped(operand, source, "{0} is boolean", "lower")
    else:
        yield from [insert(operand[0].start, _PRINTED), insert(operand[-1].end, ")")]


def _as_texts(listed: Tokens, source: str) -> Iterator[TextEdit]:
    if not listed or [each.text for each in listed] == _ALWAYS_TEXT or _maps_to_text(listed, len(listed) - 2):
        return
    if _repeatable(listed):
        yield _wrapped(listed, source, _HOLDS_BOOLEANS, "__spelt")
    else:
        yield insert(listed[-1].end, "|map('__spelling')")


def _is_comparison(group: Lexeme) -> bool:
    compares = len(split(group.inner, *_COMPARISONS)) > 1
    return group.text == "(" and compares and len(split(group.inner, "if", "and", "or", ",")) == 1


def _is_text(operand: Tokens) -> bool:
    """Whether an operand is a constant, calls a macro, or ends in a filter that gives text."""
    if list(_operands(operand)) != [(0, len(operand))]:
        return False
    if len(operand) == 1:
        return (
            _is_text(operand[0].inner) if operand[0].text == "(" else operand[0].kind in ("string", "number")
        )
    if len(operand) == 2 and operand[1].text == "(":
        return operand[0].kind == "name" and operand[0].text not in ("__copy", "range")
    last = len(operand) - 1 - (operand[-1].text == "(")
    return text_at(operand, last - 1) == "|" and operand[last].text in _GIVING_TEXT


def _wrapped(operand: Tokens, source: str, test: str, filter: str) -> TextEdit:
    """Pass the operand through a filter if it meets a test. Otherwise it stays in the engine, untouched."""
    start, end = operand[0].start, operand[-1].end
    text = f"({source[start:end]})"
    copy = text.replace("\n", " ")  # so that errors keep their line numbers
    return start, end, f" ({copy}|{filter} if {test.format(copy)} else {text})"


def _repeatable(tokens: Tokens) -> bool:
    """Whether an expression may be written out again on one line: it calls no macro, and needs no edit."""
    for at, token in enumerate(tokens):
        before, called = text_at(tokens, at - 1), text_at(tokens, at + 1) == "("
        if before == "|" or (before == "." and called):
            if token.text in _REWRITTEN or token.text == "changed" or _maps_to_text(tokens, at):
                return False
        elif token.kind == "name" and called and not is_operator(tokens, at):
            if not token.text.startswith("__"):
                return False
        elif token.text == "~" or "\n" in token.text:
            return False
    return all(_repeatable(token.inner) for token in tokens)
