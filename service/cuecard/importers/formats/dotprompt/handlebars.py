"""A Handlebars template as a tree, with its rules for white space already applied."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from cuecard.importers.draft import check_size, shorten
from cuecard.importers.source import Lines, unreadable

# A string stops at `{{`, so that an unclosed tag never scans the rest of the file.
_STRING = r""""(?:\\"|(?!\{\{)[^"\n])*+"|'(?:\\'|(?!\{\{)[^'\n])*+'"""
_TAG = re.compile(
    r"(?P<escape>\\?\\)(?=\{\{)(?:(?<!\\\\)\{\{)?"
    r"|\{\{\{\{\s*(?P<helper>\w+)\s*\}\}\}\}(?P<verbatim>.*?)(?:\{\{\{\{/(?P=helper)\}\}\}\}|\Z)"
    r"|\{\{~?(?P<comment>!--.*?(?:--~?\}\}|\Z)|!.*?(?:\}\}|\Z))"
    rf"|\{{\{{~?(?P<triple>\{{)?(?P<sigil>\#[>*]?|[\^/>&]|)(?P<body>(?:{_STRING}|[^{{}}\"'~])*+)(?(triple)\}})~?\}}\}}"
    r"|\{\{(?!\{)",
    re.DOTALL,
)
_WORD = re.compile(rf"{_STRING}|[<>!=]=+|[()|=]|(?:\[[^\]\[]*\]|[^\s()|=])+")
_LITERAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?|true|false|null|undefined")
_REST_OF_LINE = re.compile(r"[ \t]*(?:\n|\Z)")
_SPACE = re.compile(r"\s*")


@dataclass(frozen=True, slots=True)
class Content:
    """A quoted string."""

    value: str


@dataclass(frozen=True, slots=True)
class Constant:
    source: str


@dataclass(slots=True)
class HelperCall:
    """`name arg key=value as |param|`. A path is a call with nothing after its name."""

    name: str
    args: list["Expression"] = field(default_factory=list)
    options: dict[str, "Expression"] = field(default_factory=dict)
    params: list[str] = field(default_factory=list)


Expression = Content | Constant | HelperCall


@dataclass(slots=True)
class Mustache:
    sigil: str
    """Empty for a value, `?` for stray braces, `else`, or one of `#`, `^`, `>`, `#>`, `#*`, `/`."""
    call: HelperCall
    source: str
    """With the rest of its line, if it stands alone there."""
    line: int
    indent: str = ""
    body: list["TemplateNode"] = field(default_factory=list)
    otherwise: "Mustache | None" = None
    end: str = ""


TemplateNode = str | Mustache


def parse(text: str, first_line: int) -> list[TemplateNode]:
    check_size(len(text))
    root = Mustache("", HelperCall(""), "", first_line)
    # Each open block, and the branch of it that is being filled.
    stack = [(root, root)]
    for node in _scan(text, Lines(text, first_line)):
        block, branch = stack[-1]
        if isinstance(node, str):
            branch.body.append(node)
        elif node.sigil == "else":
            if block is root or not branch.call.name:
                raise unreadable("This {{else}} belongs to no block", node.line)
            branch.otherwise = node
            stack[-1] = (block, node)
        elif node.sigil == "/":
            if block is root or node.call.name != block.call.name:
                expected = "no block is open" if block is root else f"{_shown(block)} is open"
                raise unreadable(f"Found {_shown(node)} where {expected}", node.line)
            block.end = node.source
            stack.pop()
        else:
            branch.body.append(node)
            if node.sigil.startswith(("#", "^")):
                stack.append((node, node))
    if len(stack) > 1:
        raise unreadable(f"{_shown(stack[-1][0])} is never closed", stack[-1][0].line)
    return root.body


def _shown(tag: Mustache) -> str:
    return shorten(tag.source, 60)


def _scan(text: str, lines: Lines) -> Iterator[TemplateNode]:
    position = previous_end = 0
    while found := _TAG.search(text, position):
        start, end = found.span()
        tag = _tag(found, lines.at(start))
        if isinstance(tag, str):
            yield from (text[position:start], tag)
            position = previous_end = end
            continue

        line_start = text.rfind("\n", previous_end, start) + 1 or previous_end
        starts_line = text[line_start - 1 : line_start] in ("", "\n") and not text[line_start:start].strip(
            " \t"
        )
        rest = _REST_OF_LINE.match(text, end)
        previous_end = end
        if tag.sigil not in ("", "?") and starts_line and rest:
            tag.indent, tag.source = text[line_start:start], text[line_start : rest.end()]
            start, end = line_start, rest.end()
        before = text[position:start]
        yield before.rstrip() if found[0].startswith("{{~") else before
        if tag.sigil != "!":
            yield tag
        space = _SPACE.match(text, end)
        position = space.end() if space and found[0].endswith("~}}") else end
    yield text[position:]


def _tag(found: re.Match[str], line: int) -> TemplateNode:
    if found["escape"]:
        return found[0][1:]
    if found["helper"]:
        return found["verbatim"]
    if found["comment"]:
        if not found[0].endswith("}}"):
            raise unreadable("This comment is never closed", line)
        return Mustache("!", HelperCall(""), found[0], line)

    sigil = (found["sigil"] or "").replace("&", "")
    words = deque(_WORD.findall(found["body"] or ""))
    if sigil == "^" and not words:
        sigil = "else"
    elif not sigil and words and words[0] == "else":
        sigil = words.popleft()
    if not words:
        return Mustache(sigil if sigil == "else" else "?", HelperCall(""), found[0], line)
    return Mustache(sigil, _call(words), found[0], line)


def _call(words: deque[str]) -> HelperCall:
    call = HelperCall(words.popleft() if words else "")
    while words and (word := words.popleft()) != ")":
        if word == "as" and words and words[0] == "|":
            call.params = [name for name in words if name != "|"]
            words.clear()
        elif len(words) > 1 and words[0] == "=":
            words.popleft()
            call.options[word] = _expression(words.popleft(), words)
        else:
            call.args.append(_expression(word, words))
    return call


def _expression(word: str, words: deque[str]) -> Expression:
    if word == "(":
        return _call(words)
    if word[0] in "\"'":
        return Content(word[1:-1].replace("\\" + word[0], word[0]))
    return Constant(word) if _LITERAL.fullmatch(word) else HelperCall(word)
