"""Lenient YAML parsing, which accepts the mistakes that other tools accept in prompt files."""

import json
import re
from typing import Any, ClassVar

import yaml
from yaml.composer import Composer, ComposerError

from cuecard import limits
from cuecard.importers.source import unreadable

MOST_REPAIRS = 20
_ENTRY = re.compile(r"""(\s*(?:- +)?[^\s:#'"][^:]*:[ \t]+)(\S.*)""")
# Text that is copied from a web page can have a no-break space after a field's name.
_PASTED_SPACE = re.compile(r"^( *+[\w-]++:)\xa0", re.MULTILINE)
# A field that holds a sentence, with the lines that it wraps onto.
_PROSE = re.compile(
    r"^((?:description|title|argument[-_]hint):)[ \t]*+(\n[ \t]++)?+(?![\"'|>&*!{#-]|null$|~$)"
    r"(\S.*(?:\n(?:[ \t]++[^\s#]|(?![\w.-]+[ \t]*:(?:\s|$))[^\s#\"'-]).*)*)",
    re.MULTILINE | re.IGNORECASE,
)


class Decimal(str):
    """An unquoted number with a point, as it was typed."""

    __slots__ = ()


class _Loader(yaml.CSafeLoader, Composer):
    """Only null, true, false and plain integers are typed, so `no` and `1.10` stay as written."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def __init__(self, text: str) -> None:
        super().__init__(text)
        Composer.__init__(self)
        self._repeated = 0  # characters that aliases have stood for
        self._sizes: dict[yaml.Node, int] = {}  # of each finished anchor, with its own aliases spelt out

    def get_single_node(self) -> yaml.Node | None:
        # The C composer would not call `compose_node`.
        return Composer.get_single_node(self)

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event: Any = self.peek_event()
        before = self._repeated
        # PyYAML's constructors fail in arbitrary ways on a value that does not fit its tag.
        if getattr(event, "tag", None) not in (None, "!", self.DEFAULT_SCALAR_TAG):
            raise ComposerError(problem="tags are not supported", problem_mark=event.start_mark)
        node: Any = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            if node not in self._sizes:
                raise unreadable("The YAML has an alias inside its own anchor")
            self._repeated += self._sizes[node]
            if self._repeated > limits.TEMPLATE_BYTES:
                raise unreadable(f"The YAML's aliases expand past {limits.size(limits.TEMPLATE_BYTES)}")
        elif event.anchor:
            self._sizes[node] = node.end_mark.index - node.start_mark.index + self._repeated - before
        return node


for _tag, _pattern in {
    "null": "null|~|",
    "bool": "true|false",
    "int": "0|-?[1-9][0-9]{0,17}",
    "float": r"-?[0-9]+\.[0-9]+",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:float", lambda loader, node: Decimal(node.value))


def load(text: str, first_line: int = 1, *, repair: bool = False) -> Any:
    """Parse YAML. With `repair`, a value that is not YAML, such as `hint: [a] [b]`, is read as typed."""
    if repair:
        text = _PROSE.sub(_quoted_prose, _PASTED_SPACE.sub(r"\1 ", text))
    lines = text.split("\n")
    failure = None
    for _ in range(MOST_REPAIRS):
        try:
            return yaml.load("\n".join(lines), _Loader)
        except yaml.MarkedYAMLError as error:
            marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
            failure = failure or unreadable(f"Invalid YAML: {error.problem}", first_line + marks[0])
            if not (repair and any(_quote(lines, number) for number in marks if number < len(lines))):
                break
        except (yaml.YAMLError, ValueError) as error:
            raise unreadable(f"Invalid YAML: {str(error).splitlines()[0]}", first_line) from None
    assert failure
    raise failure


def _quoted_prose(field: re.Match[str]) -> str:
    """Quote a sentence, in which YAML would misread `: ` and ` #`. Later lines keep their numbers."""
    sentence = json.dumps(" ".join(line.strip() for line in field[3].split("\n")), ensure_ascii=False)
    return f"{field[1]} {sentence}" + "\n" * field[0].count("\n")


def _quote(lines: list[str], number: int) -> bool:
    entry = _ENTRY.fullmatch(lines[number])
    if not entry:
        return False
    try:
        yaml.load(lines[number], _Loader)
    except yaml.YAMLError:
        lines[number] = entry[1] + json.dumps(entry[2].strip(), ensure_ascii=False)
        return True
    return False


def as_text(value: object) -> str:
    """Return a value as text, in JSON if it is of another type."""
    if value is None or isinstance(value, str):
        return str(value or "")
    return json.dumps(_with_numbers(value), ensure_ascii=False, default=str, skipkeys=True)


def _with_numbers(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_numbers(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    return float(value) if isinstance(value, Decimal) else value
