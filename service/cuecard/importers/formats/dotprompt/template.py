"""Handlebars blocks, roles and partials as ours."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from cuecard import limits
from cuecard.errors import Invalid
from cuecard.importers.draft import Draft, TemplateCode, check_size
from cuecard.importers.formats.dotprompt.handlebars import (
    Content,
    Expression,
    HelperCall,
    Mustache,
    TemplateNode,
    parse,
)
from cuecard.importers.formats.dotprompt.schema import Shape
from cuecard.importers.formats.dotprompt.values import Evaluator, NeedsApplication, TemplateScope, Value
from cuecard.importers.names import argument_name
from cuecard.importers.source import unreadable

_LOOP_DATA = {"@index": "loop.index0", "@first": "loop.first", "@last": "loop.last"}


class Translator:
    def __init__(self, draft: Draft, inputs: Shape, find_partial: Callable[[str], str | None]) -> None:
        self.draft = draft
        self.evaluator = Evaluator(draft, inputs)
        self.find_partial = find_partial
        self.inline_partials: dict[str, list[TemplateNode]] = {}
        self.open_blocks: list[list[str]] = []
        """The statements so far of each block that we are inside."""
        self.including: list[Mustache] = []
        self.tests: Counter[str] = Counter()
        self.size = 0

    def translate(self, text: str, first_line: int) -> None:
        self._nodes(parse(text, first_line), TemplateScope())
        # An undeclared value that is only ever tested is a switch; as text, "false" would be true.
        for argument in self.draft.arguments.values():
            if (
                argument.type == "string"
                and 0 < self.tests[argument.name] == self.evaluator.uses[argument.name]
            ):
                argument.type = "boolean"

    def _nodes(self, nodes: list[TemplateNode], scope: TemplateScope) -> None:
        for node in nodes:
            # Partials that include each other several times multiply.
            self.size += len(node if isinstance(node, str) else node.source)
            check_size(self.size)
            if isinstance(node, str):
                self.draft.add(node)
                continue
            try:
                self._tag(node, scope)
            except NeedsApplication:
                self._keep(node, scope)

    def _tag(self, tag: Mustache, scope: TemplateScope) -> None:
        match tag.sigil, tag.call:
            case "?", _:
                self.draft.kept("braces that are not a Handlebars tag", tag.source, self._line(tag))
                self.draft.add(tag.source)
            case ">" | "#>", _:
                self._partial(tag, scope)
            case "#*", HelperCall("inline", [Content(name)]):
                self.inline_partials[name] = tag.body
            case "" | "#", HelperCall("role", [Content(role)]):
                self._role(role, tag)
                self._nodes(tag.body, scope)
            case "" | "#", HelperCall("section", [Content()]):
                self._nodes(tag.body, scope)
            case "", HelperCall("media", [], {"url": url}):
                self.draft.add("[media: ", scope.printed(self.evaluator.value(url, scope)), "]")
                self.draft.kept("media address", tag.source, self._line(tag))
            case "", HelperCall("history", []):
                raise NeedsApplication
            case "", HelperCall("json", [subject], options) if self.draft.arguments and _is_root(
                subject, scope
            ):
                self.draft.add(*self.evaluator.arguments_as_json(scope, indented="indent" in options))
            case "", call:
                self.draft.add(scope.printed(self.evaluator.value(call, scope)))
            case _, HelperCall("each", [subject]):
                self._loop(tag, self.evaluator.value(subject, replace(scope, conditional=True)), scope)
            case _:
                self._conditional(tag, scope)

    def _conditional(self, tag: Mustache, scope: TemplateScope) -> None:
        call, negated = tag.call, tag.sigil == "^" or tag.call.name.startswith("unless")
        scope = inner = replace(scope, conditional=True)
        match call:
            case HelperCall("ifEquals" | "unlessEquals", [left, right]):
                test = self.evaluator.compare(left, "!=" if negated else "==", right, scope)
                return self._block(tag, f"if {test}", scope, scope)
            case HelperCall("if" | "unless" | "with", args):
                value = self.evaluator.condition(args, scope)
            case HelperCall(_, []):  # A Mustache section does what its value calls for.
                value = self.evaluator.value(call, scope)
                if value.shape.type == "array" and not negated:
                    return self._loop(tag, value, scope)
                if value.shape.type == "object" and not negated:
                    inner = inner.entering(value)
            case _:
                raise NeedsApplication
        if call.name == "with":
            inner = inner.entering(value).naming(dict.fromkeys(call.params, value))
        elif value.argument and value.argument.may_be_absent and value.shape == Shape():
            self.tests[value.code] += 1
        tested = scope.tested | {value.code}
        test = scope.truth(value, zero_counts=call.name == "with")
        if negated:
            return self._block(tag, f"if not {test}", scope, replace(scope, tested=tested))
        return self._block(tag, f"if {test}", replace(inner, tested=tested), scope)

    def _loop(self, tag: Mustache, over: Value, scope: TemplateScope) -> None:
        depth = sum(block[0].startswith("for") for block in self.open_blocks)
        taken = {each.name for each in self.draft.arguments.values()} | {each.code for each in scope.contexts}
        taken |= {each.code for each in scope.names.values()}
        # The name must also differ from arguments that only the loop's body mentions.
        taken |= set(_outer_names(tag.body))
        item = Value(argument_name((tag.call.params or ["item"])[0], taken), over.shape.items or Shape())
        if over.shape.type == "object" or (over.shape.type == "any" and "@key" in _sources(tag.body)):
            key = Value(argument_name(f"key{depth or ''}", taken | {item.code}))
            statement = f"for {key.code}, {item.code} in {scope.container(over, 'json')} | items"
        else:
            key = Value(_LOOP_DATA["@index"], Shape("integer"))
            statement = f"for {item.code} in {scope.container(over, 'list')}"
        names = {
            name: Value(code, Shape("integer" if name == "@index" else "boolean"))
            for name, code in _LOOP_DATA.items()
        } | {"@key": key}
        naming = ""
        if tag.call.params[1:] and key.code == _LOOP_DATA["@index"]:
            # An inner loop has its own `loop`, so a named index needs a variable.
            index = argument_name(tag.call.params[1], taken | {item.code})
            naming, key = f"set {index} = {key.code}", replace(key, code=index)
        names |= dict(zip(tag.call.params, (item, key), strict=False))
        scope = replace(scope, conditional=True)
        self._block(tag, statement, scope.entering(item).naming(names), scope, first=naming)

    def _block(
        self, tag: Mustache, statement: str, scope: TemplateScope, else_scope: TemplateScope, first: str = ""
    ) -> None:
        """Write a block. `first` is a statement to start its body with."""
        with self._opened(statement) as statements:
            if first:
                self._statement(first)
            self._nodes(tag.body, scope)
            if branch := tag.otherwise:
                statements.append("else")
                self._statement("else")
                self._nodes([replace(branch, sigil="#")] if branch.call.name else branch.body, else_scope)

    @contextmanager
    def _opened(self, statement: str) -> Iterator[list[str]]:
        self.open_blocks.append([statement])
        self._statement(statement)
        yield self.open_blocks[-1]
        self._statement("end" + self.open_blocks.pop()[0].split()[0])

    def _statement(self, statement: str) -> None:
        self.draft.add(TemplateCode(f"{{% {statement} %}}"))

    def _role(self, role: str, tag: Mustache) -> None:
        """Start a turn. Turns are split before rendering, so open conditions are closed and opened again."""
        if any(block[0].startswith("for") for block in self.open_blocks):
            raise NeedsApplication
        for _ in self.open_blocks:
            self._statement("endif")
        self.draft.start_turn(role, self._line(tag))
        for block in self.open_blocks:
            for statement in block:
                self._statement(statement)
        if self.open_blocks:
            self.draft.note("this role also applies to any text after its condition", self._line(tag))

    def _partial(self, tag: Mustache, scope: TemplateScope) -> None:
        name = tag.call.name.strip("\"'")
        if name == "@partial-block" and self.including:
            outer = self.including.pop()
            self._nodes(outer.body, scope)
            self.including.append(outer)
            return
        if len(self.including) == limits.PARTIAL_DEPTH:
            raise unreadable(
                f"Partials nest more than {limits.PARTIAL_DEPTH} deep at {name!r}", self._line(tag)
            )
        nodes = self.inline_partials.get(name) or self._load(name, tag)
        if nodes is None and tag.sigil == ">":
            self.draft.kept(f"partial with no file _{name}.prompt", tag.source, self._line(tag))
            self.draft.add(tag.source)
            return

        inner = scope
        for context in tag.call.args[:1]:
            is_root = _is_root(context, scope)
            inner = (
                replace(scope, contexts=())
                if is_root
                else scope.entering(self.evaluator.value(context, scope))
            )
        inner = inner.naming(
            {key: self.evaluator.value(each, scope) for key, each in tag.call.options.items()}
        )
        self.including.append(tag)
        self._nodes(tag.body if nodes is None else nodes, inner)
        self.including.pop()

    def _load(self, name: str, tag: Mustache) -> list[TemplateNode] | None:
        try:
            text = self.find_partial(name)
            if text is None:
                return None
            self.draft.note(f"copied in the partial _{name}.prompt", self._line(tag))
            return parse(re.sub(r"(?m)^(?=.)", tag.indent, text), 1)
        except Invalid as error:
            raise unreadable(f"In the partial {name!r}: {error.problems[0]}", self._line(tag)) from None

    def _keep(self, tag: Mustache, scope: TemplateScope) -> None:
        self.draft.kept("tag for the application's code", tag.source, self._line(tag))
        branch: Mustache | None = tag
        while branch:
            self.draft.add(branch.source)
            self.draft.accounted_for += [branch.source, tag.end]
            self._nodes(branch.body, scope)
            branch = branch.otherwise
        self.draft.add(tag.end)

    def _line(self, tag: Mustache) -> int:
        """Return a tag's line or, within a partial, that of the tag which includes it."""
        return (self.including[0] if self.including else tag).line


def _is_root(expression: Expression, scope: TemplateScope) -> bool:
    return expression == HelperCall("@root") or (
        not scope.contexts and expression in (HelperCall("this"), HelperCall("."))
    )


def _sources(nodes: list[TemplateNode]) -> str:
    """The tags in a block, as written."""
    tags = [node for node in nodes if isinstance(node, Mustache)]
    return " ".join(tag.source + _sources([*tag.body, tag.otherwise or ""]) for tag in tags)


def _outer_names(nodes: list[TemplateNode]) -> list[str]:
    return re.findall(r"(?:\.\./|@root[./])(\w+)", _sources(nodes))
