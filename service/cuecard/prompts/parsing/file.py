"""Parsing a prompt, partial or document, and editing one without disturbing the rest of it."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from types import EllipsisType
from typing import Any, ClassVar

from cuecard import limits
from cuecard.errors import Invalid
from cuecard.prompts.arguments import Argument, Signature
from cuecard.prompts.audience import MEMBERS, Audience
from cuecard.prompts.checking.test_cases import Case, read_cases
from cuecard.prompts.interning import interned
from cuecard.prompts.names import Kind, check_name, is_document, kind_of, label_for, name_for
from cuecard.prompts.parsing.body import MEDIA_BYTES, Block, DocumentBlock, Resource, TextBlock, read_body
from cuecard.prompts.parsing.declarations import read_arguments
from cuecard.prompts.parsing.frontmatter import Fields, Node, load
from cuecard.prompts.parsing.markdown import OPENING, Layout
from cuecard.prompts.template.compile import Template
from cuecard.prompts.wording import NOT_TEXT, Report, quoted

_COMMON = ("name", "title", "description", "audience")
FIELDS = {
    "prompt": (*_COMMON, "arguments", "template", "tests"),
    "partial": (*_COMMON, "template"),
    "document": _COMMON,
}
_OUR_HEADER = re.compile(rf"""^["']?({"|".join(FIELDS["prompt"])})["']? *:|\A( *+(#.*)?\n)*+\Z""", re.M)
_MIME_TYPES = {
    "md": "text/markdown",
    "markdown": "text/markdown",
    "csv": "text/csv",
    "html": "text/html",
    "json": "application/json",
    "xml": "application/xml",
    "yaml": "application/yaml",
    "yml": "application/yaml",
}
FILE_BYTES = limits.TEMPLATE_BYTES + MEDIA_BYTES * 4 // 3
FILE_TOO_LARGE = (
    f"The file is over the limits of {limits.size(limits.TEMPLATE_BYTES)} of template "
    f"and {limits.size(MEDIA_BYTES)} of images and audio."
)


@dataclass(frozen=True, slots=True)
class PromptFile:
    is_skill: ClassVar[bool] = False  # see `skills.version`

    name: str
    path: str
    source: str = field(repr=False)
    body_start: int
    body_line: int = field(compare=False)
    title: str | None
    description: str | None
    audience: Audience
    signature: Signature = field(repr=False, compare=False)
    tests: tuple[Case, ...] = field(repr=False, compare=False)
    blocks: tuple[Block, ...] = field(repr=False, compare=False)
    fingerprint: str
    # The partials and documents that this file names itself.
    uses: frozenset[str] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "uses", interned(frozenset(name for name, _ in self.references())))

    @property
    def body(self) -> str:
        return self.source[self.body_start :]

    @property
    def kind(self) -> Kind:
        return kind_of(self.name)

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return self.signature.arguments

    @property
    def mime_type(self) -> str:
        extension = self.name.rpartition(".")[2] if self.kind == "document" else "md"
        return _MIME_TYPES.get(extension, "text/plain")

    @property
    def listing(self) -> dict[str, Any]:
        entry = self.signature.listing(self.title, self.description)
        if self.kind == "document":
            del entry["arguments"]
            entry["mimeType"] = self.mime_type
        return entry

    def references(self) -> Iterator[tuple[str, int]]:
        """Each mention of a partial or document, with its line."""
        yield from ((block.name, block.line) for block in self.blocks if isinstance(block, DocumentBlock))
        for template in self.templates():
            yield from ((each.name, template.line_at(each.offset)) for each in template.includes)

    def templates(self) -> Iterator[Template]:
        for block in self.blocks:
            if isinstance(block, Resource):
                yield block.uri
            if isinstance(block, TextBlock | Resource):
                yield block.text


def normalise(source: str) -> str:
    return source.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def require_text(source: str, report: Report) -> None:
    if found := NOT_TEXT.search(source):
        line = source.count("\n", 0, found.start()) + 1
        report.add(line, "This is not text: it holds a NUL or half of a surrogate pair. Save it as UTF-8.")
    report.raise_any()


def parse(source: str, path: str) -> PromptFile:
    """Read a file, or raise Invalid with its problems. `check` and `misreadings` find those that remain."""
    report = Report(path)
    source = normalise(source)
    if len(source) > FILE_BYTES:
        report.add(None, FILE_TOO_LARGE)
    require_text(source, report)

    name, size = name_for(path), len(source.encode())
    document = is_document(path)
    layout = layout_of(source, document)
    if (size if document else len(layout.header)) > limits.TEMPLATE_BYTES:
        report.add(None, f"The text is over the limit of {limits.size(limits.TEMPLATE_BYTES)}.")
    elif not document and not layout.opening and OPENING.match(source):
        report.add(1, "The front matter is never closed. End it with a line of ---.")
    tree = load(layout, report)
    report.raise_any()

    kind = "document" if document else "partial" if name.startswith("_") else "prompt"
    header = Fields.of(tree, f"a {kind}", FIELDS[kind], report)
    name = _name(header, name, kind)
    signature, tests = Signature(name, read_arguments(header)), read_cases(header)
    blocks: tuple[Block, ...] = ()
    if not document:
        blocks = read_body(layout.body, layout.body_line, size, header.flag("template") is not False, report)
        if kind == "partial" and (len(blocks) > 1 or any(_is_turn(block) for block in blocks)):
            message = "A partial is text inside one message, so it takes no turn markers."
            report.add(blocks[-1].line, message, "partial_turns")
        if kind == "prompt" and not blocks and not report.problems:
            report.add(
                layout.body_line, "The prompt has no text. Write it below the front matter.", "no_text"
            )
    title, description, audience = header.label("title"), header.label("description"), _audience(header, tree)
    report.raise_any()
    fields = _edited(layout.header, tree, {"audience": None, "name": None})
    if not label_for(path).isascii() and isinstance(tree.value, dict) and "title" not in tree.value:
        # The name cannot be spelt as the file's is, so that spelling is kept as the title.
        title = label_for(path)
        line = f"title: {_scalar(title)}\n"
        fields, source = fields + line, _joined(replace(layout, header=layout.header + line))
    return PromptFile(
        name=name,
        path=path,
        source=source,
        body_start=len(source) - len(layout.body),
        body_line=layout.body_line,
        title=title,
        description=description,
        audience=audience,
        signature=signature,
        tests=tests,
        blocks=blocks,
        fingerprint=hashlib.sha256(f"{fields}\0{layout.body}".encode()).hexdigest(),
    )


def _is_turn(block: Block) -> bool:
    return not isinstance(block, TextBlock) or block.role != "user"


def layout_of(source: str, document: bool) -> Layout:
    """Split a source. A --- block that has none of our fields stays in a document's text."""
    layout = Layout.of(source)
    return Layout("", "", "", source) if document and not _OUR_HEADER.search(layout.header) else layout


def _name(header: Fields, from_path: str, kind: str) -> str:
    name = header.label("name") or from_path
    try:
        check_name(name)
    except Invalid as error:
        unspelt = "" if name.isascii() else " Give it one with `name:` in the front matter."
        header.refuse("name", error.message + unspelt, "bad_name", reason=error.message)
    else:
        if kind_of(name) != kind:
            header.refuse(
                "name",
                f"{quoted(name)} cannot name a {kind}. Only a partial's name and file name start with _, "
                "and only a document's name has a dot, as in documents/glossary.md.",
                "name_of_another_kind",
                name=quoted(name),
            )
    return name


def _audience(header: Fields, tree: Node) -> Audience:
    if isinstance(tree.value, dict) and "audience" not in tree.value:
        return MEMBERS
    try:
        # A blank audience is more likely a slip than a wish to share with every member.
        return Audience.parse(header.text("audience") or "")
    except Invalid as error:
        header.refuse("audience", error.message)
        return MEMBERS


def _edited(header: str, tree: Node, changes: dict[str, str | None]) -> str:
    """The header with these top-level fields set or, for None, removed."""
    nodes = tree.value if isinstance(tree.value, dict) else {}
    for key, node in reversed(nodes.items()):
        if key in changes:
            value, end = changes[key], node.span[1]
            end -= header[end - 1] == "\n"
            if value is None:
                start, end = header.rfind("\n", 0, node.key_start) + 1, header.index("\n", end) + 1
                header = header[:start] + header[end:]
            else:
                header = f"{header[: node.key_start]}{key}: {_scalar(value)}{header[end:]}"
    added = [(key, value) for key, value in changes.items() if value is not None and key not in nodes]
    return "".join(f"{key}: {_scalar(value)}\n" for key, value in added) + header


def _scalar(value: str) -> str:
    plain = re.fullmatch(r"\w[\w.@+:-]*(?<!:)", value) and value.lower() != "null"
    return value if plain else json.dumps(value, ensure_ascii=False)


def with_fields(
    source: str,
    *,
    audience: Audience | str | EllipsisType | None = ...,
    name: str | EllipsisType | None = ...,
) -> str:
    """Set or, with None, remove these fields. The rest, and so the fingerprint, is unchanged."""
    given = {"name": name, "audience": audience}
    changes = {key: None if value is None else str(value) for key, value in given.items() if value is not ...}
    # A valid prompt's front matter passes the stricter test that a document's must.
    layout = layout_of(normalise(source), document=True)
    report = Report("The front matter")
    tree = load(layout, report)
    report.raise_any()
    return _joined(replace(layout, header=_edited(layout.header, tree, changes)))


def with_body(source: str, body: str) -> str:
    """A document's source with new text. Nothing in that text can become front matter."""
    return _joined(replace(layout_of(normalise(source), document=True), body=normalise(body)))


def _joined(layout: Layout) -> str:
    body = layout.body
    ambiguous = (
        Layout.of(body).opening or OPENING.match(body) if layout.opening else layout_of(body, True).opening
    )
    if not layout.header and not ambiguous and not body.startswith("\ufeff"):
        return body
    closing = layout.closing if layout.closing.endswith("\n") else "---\n"
    return (layout.opening or "---\n") + layout.header + closing + layout.body
