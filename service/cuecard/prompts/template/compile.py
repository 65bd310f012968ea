"""One stretch of Jinja text: checked, analysed, and made ready for the engine."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from minijinja import Environment, TemplateError

from cuecard.prompts.template import dialect, printing, sandbox
from cuecard.prompts.template.analysis import Analysis, Include, Read
from cuecard.prompts.template.lexer import LITERAL_HINT, Tag, TagError, TextEdit, edited, insert, scan
from cuecard.prompts.template.values import finalize
from cuecard.prompts.wording import Report

_UNBOUNDED_GLOBALS = ("cycler", "debug", "dict", "joiner", "namespace")
_SPLIT_HINT = "A block must end in the message where it starts."
_SEVERAL_NAMES = "unexpected identifier, expected end of variable block"
_LINE_END = re.compile(r"[ \t]*(\n|\Z)")


def engine(templates: Mapping[str, str]) -> Environment:
    """Make an engine that compiles each template on first use.

    `debug` is off, so that its errors hold no copy of the variables.
    """
    environment: Environment = Environment(
        templates=templates,
        fuel=sandbox.FUEL,
        filters=sandbox.FILTERS | printing.FILTERS,
        globals=sandbox.GLOBALS,
        finalizer=finalize,
        debug=False,
        undefined_behavior="semi_strict",  # type: ignore[call-overload]
        keep_trailing_newline=True,
    )
    for name in _UNBOUNDED_GLOBALS:
        environment.remove_global(name)
    return environment


_PARSER = engine({})


@dataclass(frozen=True, slots=True)
class Template:
    """A checked template. If `literal`, `source` is the finished text and the engine never sees it."""

    source: str
    path: str
    line: int
    literal: bool = True
    reads: tuple[Read, ...] = ()
    includes: tuple[Include, ...] = ()
    newlines: tuple[int, ...] = ()
    # Its name in the engine. No two templates of a file start on the same line.
    key: str = ""
    steps: int = 0  # its variables and includes, or MANY_STEPS if it needs the clock in any case
    code_length: int = 0  # the characters inside tags, which are what takes time to compile
    reads_local_user: bool = False

    def line_at(self, offset: int) -> int:
        return self.line + bisect_left(self.newlines, offset)


def compile_template(text: str, line: int, report: Report, *, partial: bool) -> Template:
    if not re.search(r"\{[{%#]", text):
        return Template(text, report.path, line)
    analysis = Analysis()
    try:
        tags = list(scan(text))
        if respellings := [edit for tag in tags for edit in dialect.respellings(tag.tokens)]:
            text = edited(text, respellings)
            tags = list(scan(text))
        for tag in tags:
            analysis.add(tag)
        _PARSER.add_template("checked", text)
        guards, timed = sandbox.edits(text, tags, analysis, partial=partial)
        source = edited(text, [*_conveniences(text, analysis), *guards, *_own_lines(text, tags)])
        source = printing.respelled(source, text, tags)
        if source != text:
            _PARSER.add_template("checked", source)
    except TagError as error:
        report.add(line + text.count("\n", 0, error.offset), error.message, error.code, **error.facts)
        return Template(text, report.path, line)
    except TemplateError as error:
        # Nothing has been rendered, so the detail can only quote the author's own text.
        detail, at = error.detail or "", line + (error.line or 1) - 1
        if "end of input" in detail:
            report.add(at, f"Syntax error: {detail}. {_SPLIT_HINT}")
        else:
            code = "several_names" if detail == _SEVERAL_NAMES else "syntax"
            report.add(at, f"Syntax error: {detail}. {LITERAL_HINT}", code, detail=detail)
        return Template(text, report.path, line)
    newlines = tuple(found.start() for found in re.finditer("\n", text))
    reads, includes = tuple(analysis.reads), tuple(analysis.includes)
    key, length = f"line {line}", sum(tag.end - tag.start for tag in tags) + len(source) - len(text)
    steps = sandbox.MANY_STEPS if timed else analysis.steps
    template = Template(
        source,
        report.path,
        line,
        False,
        reads,
        includes,
        newlines,
        key,
        steps,
        length,
        analysis.reads_local_user,
    )
    for what, used, known in (
        ("filter", analysis.filters, dialect.FILTERS),
        ("test", analysis.tests, dialect.TESTS),
        ("method", analysis.methods, dialect.METHODS),
    ):
        for token in used:
            if token.text not in known:
                report.add(template.line_at(token.start), dialect.unknown(what, token.text, known))
    return template


def _conveniences(text: str, analysis: Analysis) -> Iterator[TextEdit]:
    """Rewrite reads so that an absent value can be tested, compared or defaulted, but never prints blank."""
    for start, ends in analysis.chains:
        # The engine refuses a field of an absent value, so each step on the way is tested first.
        steps = (text[start:end].replace("\n", " ") for end in ends[1:-1])
        tests = " and ".join(f"{step} is defined" for step in steps)
        yield from [insert(start, "("), insert(ends[-1], f" if {tests})")]
    for start, end in analysis.demanded_live:
        # Reading any field raises the engine's error if the value is absent, and is harmless otherwise.
        value = text[start:end].replace("\n", " ")
        yield from [insert(start, "("), insert(end, f" if {value}.a or true)")]
    for offset, stand_in in analysis.compared:
        yield insert(offset, f"|default({stand_in})")
    for start, end in analysis.demanded:
        yield from [insert(start, "("), insert(end, " ~ '')")]


def _own_lines(text: str, tags: list[Tag]) -> Iterator[TextEdit]:
    """Move the line break inside a statement or comment that is alone on its line, so none is left."""
    floor = 0
    for tag in tags:
        before = text[floor : tag.start].rstrip(" \t")
        start, floor = floor + len(before), tag.end - 1
        if tag.opening == "{{" or tag.keyword == "include" or before[-1:] not in ("", "\n"):
            continue
        if after := _LINE_END.match(text, tag.end):
            closing = tag.end - 2 - (text[tag.end - 3] in "-+")
            yield from [(start, tag.start, ""), insert(closing, after[1]), (tag.end, after.end(), "")]
