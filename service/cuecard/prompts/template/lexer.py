"""Finding the tags in a template and the tokens in them. MiniJinja does not expose its syntax tree."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

_OPENING = re.compile(r"\{[{%#]")
# A heading's anchor or a shell's length, which would swallow the text up to a later comment's end.
_NOT_A_COMMENT = re.compile(r"\{#[\w\[\]@*-]++\}")
_RAW = re.compile(r"\{%[-+]?[ \t\n\f]*raw[ \t\n\f]*[-+]?%\}")
_END_RAW = re.compile(r"\{%[-+]?[ \t\n\f]*endraw[ \t\n\f]*[-+]?%\}")
_CLOSING = {"{{": re.compile(r"\s*[-+]?\}\}"), "{%": re.compile(r"\s*[-+]?%\}")}
_TOKEN = re.compile(
    r"""[ \t\n]*+(?:(?P<name>[^\W\d]\w*)|(?P<number>\d\w*)"""
    r"""|(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')|(?P<symbol>[=!<>]=|\*\*|.))""",
    re.S,
)
KEYWORDS = frozenset({"and", "or", "not", "in", "is", "if", "else"})
_OPERATORS = {"+", "-", "*", "**", "/", "%", "~", "<", ">", "<=", ">=", "==", "!=", "=", ",", ":"} | KEYWORDS
# The engine compiles by recursion, and a long enough expression would overflow its stack.
TOKENS = 1000
NESTING = 20
LITERAL_HINT = "For literal braces, use {% raw %}…{% endraw %} or set template: false."


@dataclass(slots=True)  # not frozen, which would make it three times as slow to create
class Lexeme:
    """A token. That of a bracket holds everything up to its partner in `inner`."""

    kind: str
    text: str
    start: int
    end: int
    inner: tuple["Lexeme", ...] = ()


@dataclass(slots=True)
class Tag:
    opening: str
    start: int
    end: int
    tokens: tuple[Lexeme, ...] = ()

    @property
    def keyword(self) -> str:
        return text_at(self.tokens, 0) if self.opening == "{%" else ""


Tokens = Sequence[Lexeme]
# A span of a template, and the text to put there.
TextEdit = tuple[int, int, str]


class TagError(Exception):
    def __init__(self, offset: int, message: str, code: str = "", **facts: str) -> None:
        self.offset, self.message, self.code, self.facts = offset, message, code, facts


def _syntax(offset: int, detail: str) -> TagError:
    return TagError(offset, f"Syntax error: {detail}. {LITERAL_HINT}", "syntax", detail=detail)


def text_at(tokens: Tokens, at: int) -> str:
    return tokens[at].text if 0 <= at < len(tokens) else ""


def split(tokens: Tokens, *separators: str) -> list[Tokens]:
    pieces: list[Tokens] = []
    start = 0
    for at, token in enumerate(tokens):
        if token.text in separators and text_at(tokens, at - 1) != ".":
            pieces.append(tokens[start:at])
            start = at + 1
    return [*pieces, tokens[start:]]


def is_operator(tokens: Tokens, at: int) -> bool:
    """Whether the token at `at` is an operator. A position beyond either end counts as one."""
    return not 0 <= at < len(tokens) or (tokens[at].text in _OPERATORS and text_at(tokens, at - 1) != ".")


def is_collection(tokens: Tokens, at: int) -> bool:
    """Whether the bracket at `at` writes out a list, tuple or mapping."""
    group = tokens[at]
    listed = group.text == "[" or len(split(group.inner, ",")) > 1
    return group.text == "{" or (listed and is_operator(tokens, at - 1))


def operand_start(tokens: Tokens, at: int) -> int:
    """The offset where the value that has reached `at` began."""
    return next(tokens[start].start for start in range(at, -1, -1) if is_operator(tokens, start - 1))


def insert(offset: int, text: str) -> TextEdit:
    return offset, offset, text


def edited(text: str, edits: Iterable[TextEdit]) -> str:
    """Apply the edits. Those at one place apply in the order given."""
    pieces, at = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[at:start], replacement]
        at = end
    return "".join(pieces) + text[at:]


def escape_template(text: str) -> str:
    """Write `text` so that it renders as itself, even with a tag straight after it."""
    return re.sub(r"\{[{%#]+|\{\Z", lambda found: f'{{{{ "{found[0]}" }}}}', text)


def scan(source: str, *, bounded: bool = True) -> Iterator[Tag]:
    """Yield each tag in order. Comments and the two ends of a raw block have no tokens.

    The limits on a tag's size are for what an author wrote. Turn them off for what we have added to it.
    """
    at = 0
    while found := _OPENING.search(source, at):
        start = found.start()
        if found[0] == "{#":
            at = source.find("#}", found.end()) + 2
            if at < 2 or _NOT_A_COMMENT.match(source, start):
                raise _syntax(start, "{# starts a comment that no #} ends")
            yield Tag("{#", start, at)
        elif raw := _RAW.match(source, start):
            end = _END_RAW.search(source, raw.end())
            if end is None:
                raise _syntax(start, "{% raw %} has no {% endraw %} in the same message")
            yield Tag("{%", *raw.span())
            yield Tag("{%", *end.span())
            at = end.end()
        else:
            tag = _tag(source, start, bounded)
            yield tag
            at = tag.end


def _tag(source: str, start: int, bounded: bool) -> Tag:
    opening = source[start : start + 2]
    at = start + 2 + source.startswith(("-", "+"), start + 2)
    levels: list[list[Lexeme]] = [[]]
    for _ in range(TOKENS if bounded else len(source)):
        if len(levels) == 1 and (closing := _CLOSING[opening].match(source, at)):
            return Tag(opening, start, closing.end(), tuple(levels[0]))
        found = _TOKEN.match(source, at)
        if found is None:
            raise _syntax(start, f"{opening} is never closed")
        kind, at = found.lastgroup or "", found.end()
        text = found[kind]
        if kind == "symbol" and not text.isascii():
            raise _syntax(at, f"a tag holds a {unicodedata.name(text, 'stray character').lower()}")
        if text in ("'", '"'):
            raise _syntax(at, f"the quote {text} is never closed")
        if text in (")", "]", "}"):
            if len(levels) == 1:
                raise _syntax(at, f"unexpected `{text}`")
            inner = tuple(levels.pop())
            bracket = levels[-1].pop()
            levels[-1].append(Lexeme("group", bracket.text, bracket.start, at, inner))
            continue
        levels[-1].append(Lexeme(kind, text, found.start(kind), at))
        if text in ("(", "[", "{"):
            levels.append([])
            if bounded and len(levels) > NESTING:
                raise TagError(at, f"Brackets are nested over the limit of {NESTING} deep.")
    raise _syntax(start, f"{opening} is not closed within the limit of {TOKENS} words and symbols")
