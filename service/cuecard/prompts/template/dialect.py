"""Which of Jinja's names a template may use, and the spellings of Jinja that the engine needs rewritten."""

from collections.abc import Collection, Iterator

from cuecard.prompts.template.lexer import TextEdit, Tokens, insert, operand_start, split, text_at
from cuecard.prompts.wording import nearest

FILTERS = (
    "abs", "bool", "capitalize", "count", "d", "default", "dictsort", "e", "escape", "first", "float",
    "format", "indent", "int", "items", "join", "last", "length", "lines", "list", "lower", "map", "max",
    "min", "pluralize", "reject", "rejectattr", "replace", "reverse", "round", "safe", "select", "selectattr",
    "sort", "split", "string", "sum", "title", "tojson", "trim", "truncate", "unique", "upper", "urlencode",
)  # fmt: skip
TESTS = (
    "boolean", "defined", "divisibleby", "endingwith", "eq", "equalto", "even", "false", "float", "ge", "gt",
    "integer", "iterable", "le", "lower", "lt", "mapping", "ne", "none", "number", "odd", "sameas",
    "sequence", "startingwith", "string", "true", "undefined", "upper",
)  # fmt: skip
METHODS = (
    "capitalize", "changed", "count", "cycle", "endswith", "get", "isdigit", "items", "join", "keys", "lower",
    "lstrip", "replace", "rstrip", "split", "splitlines", "startswith", "strip", "title", "upper", "values",
)  # fmt: skip
FUNCTIONS = ("range",)

_DATES = "Use the fields of now, such as now.date, now.weekday and now.year."
_TOTALS = "Use loop.index, or filters such as select, sum and length."
_INSTEAD = {
    "append": "Build the list with filters such as select and map.",
    "cycler": 'Write loop.cycle("a", "b").',
    "date": _DATES,
    "dict": 'Write {"name": value}.',
    "format": 'Write "%s of %s" | format(a, b), or join text with ~.',
    "joiner": 'Use the join filter, or {{ ", " if not loop.last }}.',
    "namespace": _TOTALS,
    "now": _DATES,
    "strftime": _DATES,
    "wordcount": "Write text | split | length.",
}
_MAPPING_METHODS = {"items": "|items ", "keys": "|list ", "values": "|items|map('last') "}
_TRUNCATE_PARAMETERS = ("length", "killwords", "end", "leeway")


def unknown(what: str, name: str, known: Collection[str]) -> str:
    hint = f" {_INSTEAD[name]}" if name in _INSTEAD else nearest(name, known)
    return f"Unknown {what} {name}.{hint or f' The {what}s are ' + ', '.join(known) + '.'}"


def respellings(tokens: Tokens) -> Iterator[TextEdit]:
    """Yield edits for the Jinja that the engine spells differently.

    Templates' mappings have no methods, and the engine's truncate takes its arguments only by name.
    """
    for at, group in enumerate(tokens):
        if group.kind != "group":
            continue
        yield from respellings(group.inner)
        called = text_at(tokens, at - 2) + text_at(tokens, at - 1) + group.text
        arguments = split(group.inner, ",")
        if called == "|truncate(":
            for name, each in zip(_TRUNCATE_PARAMETERS, arguments, strict=False):
                if each and text_at(each, 1) != "=":
                    yield insert(each[0].start, f"{name}=")
        elif called == ".get(" and len(arguments) <= 2 and all(arguments):
            yield from _get(tokens, at, arguments[0])
        elif called[0] == "." and called[1:-1] in _MAPPING_METHODS and group.end == group.start + len("()"):
            yield tokens[at - 2].start, group.end, _MAPPING_METHODS[called[1:-1]]


def _get(tokens: Tokens, at: int, key: Tokens) -> Iterator[TextEdit]:
    group = tokens[at]
    yield tokens[at - 2].start, group.start + 1, "["
    if len(key) == len(group.inner):
        yield group.end - 1, group.end, "]"
        return
    comma = group.inner[len(key)]
    yield comma.start, comma.end, "]|default("
    if text_at(tokens, at + 1) in (".", "["):
        yield from [insert(operand_start(tokens, at), " ("), insert(group.end, ")")]
