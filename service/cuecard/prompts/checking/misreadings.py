"""Finds text that is valid, but probably does not do what its author meant.

These rules apply to new text only. `parse` and `check` leave them out, so a stored version always opens,
renders and can be released again.
"""

import re
from collections.abc import Iterator
from itertools import islice

from cuecard.errors import Problem
from cuecard.prompts.names import BELOW_DOCUMENTS, is_below_documents
from cuecard.prompts.parsing.file import FIELDS, PromptFile, layout_of
from cuecard.prompts.parsing.frontmatter import load, prose_values
from cuecard.prompts.parsing.markdown import CODE_SPAN, Layout, fences, without
from cuecard.prompts.parsing.turns import split
from cuecard.prompts.template.analysis import CONSTANTS
from cuecard.prompts.template.lexer import KEYWORDS, Tag, Tokens, scan
from cuecard.prompts.wording import Report, quoted

# A problem's offset or line, its code and its message.
_Finding = tuple[int, str, str]

_INVISIBLE = re.compile("[\ufeff\u200b-\u200f\u2060]")
_RULE = re.compile(r"[-–—−+=_*.]{2,}(?: *(?:ya?ml|toml|#.*))?|[–—]|-(?: -)+")
# What may stand above front matter by mistake: comments, a heading, a modeline or a fence around the file.
_PREAMBLE = re.compile(
    r"(?:\s++|<!--.*?-->|\{#.*?#\}|(?:#|//)[^\n]*+|`{3,}+(?:md|markdown)?(?=\n--))*+", re.DOTALL
)
_OUR_FIELD = re.compile(rf"""["']?(?:{"|".join(FIELDS["prompt"])})["']? *[:=]""")
_ANY_FIELD = re.compile(r"""["']?[\w-]+["']? *[:=]""")
_NARROW_AUDIENCE = re.compile(
    r"""(?:-{2,}|<!--)?\s*["']?audience["']?\s*[:=]\s*["']?(?:me|team:[^\n]+?|user:\S+?)["']?\s*+(?:#.*|-{2,}>?)?""",
    re.I,
)
_COMMENT = re.compile(r" (#.*)")
_NOT_WORDS = re.compile(r"[-+\d.]+|true|false|yes|no|documents", re.I)
_UNREAD = (
    "This looks like front matter, but would be published as text. Front matter comes first in the file, "
    "between two lines of exactly ---. To keep this as text, put it in a code fence below a line of prose."
)


def misreadings(file: PromptFile) -> list[Problem]:
    """Return why this text should not be saved as a new version, each with the way to write it."""
    if file.is_skill:
        return []
    layout = layout_of(file.source, file.kind == "document")
    found = [*_in_header(layout), *_unread_front_matter(file), *_in_templates(file)]
    problems = [Problem(message, file.path, line, code) for line, code, message in found[: Report.LIMIT]]
    if is_below_documents(file.path):
        problems.append(Problem(BELOW_DOCUMENTS, file.path))
    return problems


def _in_header(layout: Layout) -> Iterator[_Finding]:
    if "#" not in layout.header:
        return
    tree = load(layout, Report(""))
    if not tree.value:
        yield (
            layout.header_line,
            "dropped_heading",
            "Between these --- lines, a line that starts with # is a comment and would be dropped. "
            "To keep it as text, remove the --- lines. Otherwise remove the comment.",
        )
    for node in prose_values(tree):
        start, end = node.span
        value = layout.header[start:end]
        cut = _COMMENT.match(layout.header, end)
        if cut and not value.startswith(("'", '"', "|", ">")) and not _NOT_WORDS.fullmatch(value):
            yield (
                node.line,
                "dropped_comment",
                f"YAML would drop {quoted(cut[1])} as a comment. "
                "Put the value in quotes, or two spaces before the # of a comment.",
            )


def _unread_front_matter(file: PromptFile) -> Iterator[_Finding]:
    """Find fields at the top of the text, or a line anywhere in a prompt that narrows its audience."""
    body, document = _INVISIBLE.sub("", file.body), file.kind == "document"
    if document and layout_of(file.body, document=True).opening:
        return  # Only a block that was set apart on purpose can be here.
    preamble = _PREAMBLE.match(body)
    start = preamble.end() if preamble else 0
    first = file.body_line + body.count("\n", 0, start)
    top = [line.strip() for line in body[start:].split("\n", 100)[:100]]
    opened = bool(_RULE.fullmatch(top[0]))
    end = next((at for at in range(1, len(top)) if _RULE.fullmatch(top[at])), 0)
    block = [line for line in top[opened : end or len(top)] if line and not line.startswith("#")]
    fenced_off = (opened or end) and block and _ANY_FIELD.match(block[0])
    if fenced_off and not document and any(map(_OUR_FIELD.match, block if opened else block[:1])):
        yield first, "unread_front_matter", _UNREAD
        return
    lines = top if document else without(body, fences(body, nested=True)).split("\n")
    for index, line in enumerate(lines):
        if len(line) < 400 and _NARROW_AUDIENCE.fullmatch(line.strip()):
            yield (first if document else file.body_line) + index, "unread_front_matter", _UNREAD
            return


def _in_templates(file: PromptFile) -> Iterator[_Finding]:
    if all(template.literal for template in file.templates()):
        return
    for turn in split(file.body, file.body_line):
        for offset, code, message in islice(_in_template(turn.text), Report.LIMIT):
            yield turn.line + turn.text.count("\n", 0, offset), code, message


def _in_template(text: str) -> Iterator[_Finding]:
    prose = without(text, fences(text, nested=True))
    outside_code = CODE_SPAN.sub(lambda span: " " * len(span[0]), prose)
    for tag in scan(text):
        if effect := _surprise(tag, text, in_code=outside_code[tag.start] == " "):
            typed = text[tag.start : tag.end]
            way = f"{{% raw %}}{typed}{{% endraw %}}" if len(typed) < 40 and "raw" not in typed else None
            advice = f"write {way}" if way else f'start it with {{{{ "{typed[:2]}" }}}}'
            yield tag.start, "meant_as_text", f"{quoted(typed)} {effect}. To keep it as typed, {advice}."


def _surprise(tag: Tag, text: str, *, in_code: bool) -> str | None:
    """Say what would become of a tag that was more likely meant as text."""
    before, after = text[tag.start - 1 : tag.start], text[tag.end : tag.end + 1]
    if tag.opening == "{#":
        return "is a comment, and would be dropped from this code" if in_code else None
    if tag.opening == "{%":
        alone = before == after == "`" and in_code and tag.keyword != "include"
        return "is a statement, and would leave empty backticks" if alone else None
    if _has_names(tag.tokens):
        return None
    # Quoted text is the way to write braces. After a $ it is more likely another tool's expression.
    first = tag.tokens[0]
    if first.kind == "string" and (before != "$" or first.text[1] in "{'\""):
        return None
    return "names no value, and would lose its braces"


def _has_names(tokens: Tokens) -> bool:
    return any(
        (token.kind == "name" and token.text not in KEYWORDS | CONSTANTS) or _has_names(token.inner)
        for token in tokens
    )
