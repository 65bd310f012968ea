"""What a template reads, and whether it first makes sure that the value is there."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cuecard.prompts.interning import interned
from cuecard.prompts.template.lexer import (
    KEYWORDS,
    Lexeme,
    Tag,
    TagError,
    Tokens,
    is_collection,
    split,
    text_at,
)

Path = tuple[str, ...]
Facts = frozenset[Path]

# Any step below these can be absent: a source can fail, and a person can be in no team.
LIVE, TEAM = ("user", "live"), ("user", "team")
_ATTRIBUTES = (("user", "attributes"), (*TEAM, "attributes"), ("tenant", "attributes"))

CONSTANTS = frozenset({"true", "false", "none", "True", "False", "None"})
RESERVED = KEYWORDS | CONSTANTS | {"loop", "self"}
_UNSUPPORTED = ("extends", "block", "import", "from", "call", "do", "autoescape")
_BLANKS = ('""', "''")
_NOTHING: Facts = frozenset()
# The engine compiles each `elif` one level deeper than the last.
_BRANCHES = 100
_STEPS = 12


@dataclass(frozen=True, slots=True)
class Read:
    """A use of a variable, such as ("user", "name"), where the paths in `present` are known to exist."""

    path: Path
    offset: int
    present: Facts
    # Whether the use is itself a test or a default.
    tolerant: bool
    called: bool
    # Whether the use shows none of the value's fields, as in `if user.team`.
    shallow: bool

    @property
    def guarded(self) -> bool:
        """Whether the value's absence is no error."""
        return self.tolerant or self.path in self.present

    @property
    def rooted(self) -> bool:
        """Whether the absence of the variable itself, never mind its fields, is no error."""
        return (self.tolerant and len(self.path) == 1) or any(
            path[0] == self.path[0] for path in self.present
        )


@dataclass(frozen=True, slots=True)
class Include:
    name: str
    offset: int
    present: Facts
    local: frozenset[str]


@dataclass(slots=True)
class _Scope:
    """One open block. `present` is known in its current branch, and `otherwise` in the later ones."""

    present: Facts = _NOTHING
    otherwise: Facts = _NOTHING
    local: set[str] = field(default_factory=set)
    branches: int = 0


def _names(tokens: Tokens) -> Iterator[str]:
    for token in tokens:
        if token.kind == "name":
            yield token.text
        yield from _names(token.inner)


def _path(tokens: Tokens, at: int) -> tuple[Path, int]:
    """The variable at `at` with its literal fields, and the index after them."""
    path = [tokens[at].text]
    at += 1
    while at < len(tokens):
        inner = tokens[at].inner
        if tokens[at].text == "." and at + 1 < len(tokens) and text_at(tokens, at + 2) != "(":
            path.append(tokens[at + 1].text)
            at += 2
        elif tokens[at].text == "[" and len(inner) == 1 and inner[0].kind == "string":
            path.append(inner[0].text[1:-1])
            at += 1
        elif (
            tokens[at].text == "["
            and len(inner) == 1
            and inner[0].text.isdecimal()
            and tuple(path[:2]) == LIVE
        ):
            path.append(inner[0].text)
            at += 1
        else:
            break
    return tuple(path), at


class Analysis:
    """Collects what a template reads, from its tags in order. Bad syntax is left for the engine to report."""

    def __init__(self) -> None:
        self.reads: list[Read] = []
        self.includes: list[Include] = []
        self.filters: list[Lexeme] = []
        self.tests: list[Lexeme] = []
        self.methods: list[Lexeme] = []
        # The end of each variable that is only compared, and so may be absent; and what it then counts as.
        self.compared: list[tuple[int, str]] = []
        # The span of each attribute used in a way that could hide its absence, such as a slice or a list.
        self.demanded: list[tuple[int, int]] = []
        # The same, for live data, which need not be text.
        self.demanded_live: list[tuple[int, int]] = []
        # Each tested or defaulted path below LIVE or TEAM: where it starts, and where each step ends.
        self.chains: list[tuple[int, list[int]]] = []
        # The span of each variable with its fields, local ones too; and each outermost expression.
        self.variables: list[tuple[int, int]] = []
        self.expressions: list[Tokens] = []
        # Whether it reads the whole of a local named `user`. If that was never set, it gets the reader.
        self.reads_local_user = False
        self._scopes = [_Scope()]
        self._listed_until = 0
        self._printed: int | None = None  # where the expression of the latest `{{ }}` starts
        self._conditions: set[int] = set()  # where each outermost token of a condition starts

    @property
    def steps(self) -> int:
        """How many variables and includes it has, which bounds its work unless something repeats."""
        return len(self.variables) + len(self.includes)

    def add(self, tag: Tag) -> None:
        if tag.opening == "{{":
            self._printed = tag.tokens[0].start if tag.tokens else None
            self._whole(tag.tokens, self._scopes[-1].present)
        elif tag.tokens:
            self._statement(tag.tokens[0], tag.tokens[1:])

    def _statement(self, keyword: Lexeme, rest: Tokens) -> None:
        scope = self._scopes[-1]
        match keyword.text:
            case "if":
                true, false = self._whole(self._deciding(rest), scope.present, tested=True)
                self._scopes.append(_Scope(scope.present | true, scope.present | false, scope.local))
            case "elif":
                true, false = self._whole(self._deciding(rest), scope.otherwise, tested=True)
                scope.present, scope.otherwise = scope.otherwise | true, scope.otherwise | false
                scope.branches += 1
            case "else":
                scope.present = scope.otherwise
            case "for":
                targets, *_ = split(rest, "in")
                items, *conditions = split(rest[len(targets) + 1 :], "if")
                self._whole(split(items, "recursive")[0], scope.present)
                inner = self._open("loop", *_names(targets))
                for condition in conditions:
                    inner.present |= self._whole(condition, scope.present, tested=True)[0]
            case "set":
                targets, *_ = split(rest, "=", "|")
                self._whole(rest[len(targets) :], scope.present)
                scope.local.update(_names(targets))
                if text_at(rest, len(targets)) != "=":
                    self._open()
            case "with":
                for assignment in split(rest, ","):
                    self._whole(assignment[len(split(assignment, "=")[0]) :], scope.present)
                self._open(*(name for each in split(rest, ",") for name in _names(split(each, "=")[0])))
            case "macro":
                scope.local.add(text_at(rest, 0))
                parameters = split(rest[1].inner if len(rest) > 1 else (), ",")
                for parameter in parameters:
                    self._whole(parameter[1:], scope.present)
                self._open(*(text_at(parameter, 0) for parameter in parameters))
            case "filter":
                self._whole([Lexeme("symbol", "|", 0, 0), *rest], scope.present)
                self._open()
            case "include":
                if len(rest) != 1 or rest[0].kind != "string":
                    raise TagError(keyword.start, 'include takes one name in quotes, such as "_house-style".')
                name, local = rest[0].text[1:-1], interned(frozenset(scope.local))
                self.includes.append(Include(name, keyword.start, interned(scope.present), local))
            case word if word in _UNSUPPORTED:
                raise TagError(keyword.start, f"{word} is not supported; share text with include.")
            case word if word.startswith("end") and len(self._scopes) > 1:
                self._scopes.pop()
        if sum(1 + each.branches for each in self._scopes) > _BRANCHES:
            raise TagError(keyword.start, f"Over the limit of {_BRANCHES} blocks and branches are open here.")

    def _open(self, *names: str) -> _Scope:
        outer = self._scopes[-1]
        self._scopes.append(_Scope(outer.present, outer.present, outer.local | set(names)))
        return self._scopes[-1]

    def _deciding(self, condition: Tokens) -> Tokens:
        """Note that only the truth of this expression is used, and return it."""
        self._conditions.update(token.start for token in condition)
        return condition

    def _whole(self, tokens: Tokens, present: Facts, tested: bool = False) -> tuple[Facts, Facts]:
        self.expressions.append(tokens)
        return self._expression(tokens, present, tested)

    def _expression(self, tokens: Tokens, present: Facts, tested: bool = False) -> tuple[Facts, Facts]:
        """Note the reads. Returns what is known to be present if the result is true, and if false."""
        if len(tokens) == 1:
            return self._operand(tokens, present, tested)
        if len(items := split(tokens, ",", ":")) > 1:
            for item in items:
                self._expression(item, present)
            return _NOTHING, _NOTHING
        tokens = split(tokens, "=")[-1]  # what is assigned, without the name that it gets
        if len(split(tokens, "if")) > 1:
            for branch in split(tokens, "else"):
                value, *conditions = split(branch, "if")
                known = present
                for condition in conditions:
                    true, false = self._expression(self._deciding(condition), present, tested=True)
                    known, present = known | true, present | false
                self._expression(value, known, tested)
            return _NOTHING, _NOTHING
        if len(options := split(tokens, "or")) > 1:
            either, neither = [], _NOTHING
            for option in options:
                true, false = self._expression(option, present | neither, tested or option is not options[-1])
                either.append(true)
                neither |= false
            return frozenset.intersection(*either), neither
        if len(terms := split(tokens, "and")) > 1:
            both = _NOTHING
            for term in terms:
                both |= self._expression(term, present | both, tested)[0]
            return both, _NOTHING
        nots = next((at for at, token in enumerate(tokens) if token.text != "not"), len(tokens))
        true, false = self._operand(tokens[nots:], present, tested or nots > 0)
        return (false, true) if nots % 2 else (true, false)

    def _operand(self, tokens: Tokens, present: Facts, tested: bool) -> tuple[Facts, Facts]:
        """Analyse an expression that has no `and`, `or`, `not` or `if` of its own."""
        if len(tokens) == 1 and tokens[0].text == "(":
            return self._expression(tokens[0].inner, present, tested)
        facts = _NOTHING, _NOTHING
        for at, token in enumerate(tokens):
            before = text_at(tokens, at - 1)
            if token.kind == "group":
                if is_collection(tokens, at) or before == "format":
                    self._listed_until = max(self._listed_until, token.end)
                self._expression(token.inner, present)
            elif token.kind != "name" or (token.text in KEYWORDS and before != "."):
                continue
            elif before == "|":
                self.filters.append(token)
            elif before == "is" or (before == "not" and text_at(tokens, at - 2) == "is"):
                self.tests.append(token)
            elif before == ".":
                if text_at(tokens, at + 1) == "(":
                    self.methods.append(token)
            elif token.text not in CONSTANTS:
                found = self._variable(tokens, at, present, tested)
                facts = found if any(found) else facts
        return facts

    def _variable(self, tokens: Tokens, at: int, present: Facts, tested: bool) -> tuple[Facts, Facts]:
        path, end = _path(tokens, at)
        after = [token.text for token in tokens[end : end + 3]]
        called = after[:1] == ["("]
        if not called:
            self.variables.append((tokens[at].start, tokens[end - 1].end))
        # Whether a true result shows that the value is present, or a false one; None if neither.
        proof: bool | None = None
        tolerant, compared = True, ""
        match after:
            case [] if at == 0 and tested:
                proof = True
            case ["|", "default" | "d", *_]:
                proof = True if at == 0 and tested and len(tokens) <= end + 3 else None
            case ["is", "defined"] | ["is", "not", "undefined"]:
                proof = True
            case ["is", "undefined"] | ["is", "not", "defined"]:
                proof = False
            case ["is", "none"] | ["is", "not", "none"]:
                proof, compared = "not" in after, "none"
            case ["==" | "!=" as operator, other] if at == 0 and other in _BLANKS:
                proof, compared = operator == "!=", other
            case ["==" | "in", *_] | ["!=", *_] | ["not", "in", *_] if at == 0:
                proof, compared = after[0] in ("==", "in"), "none"
            case [] if text_at(tokens, at - 1) in ("==", "!="):
                proof, compared = tokens[at - 1].text == "==", "none"
            case _:
                tolerant = False
        if path[0] not in self._scopes[-1].local:
            is_alone = not after and at == 0
            is_decided = is_alone and tokens[at].start in self._conditions
            # Printed by itself, a team is its name.
            is_printed = is_alone and path == TEAM and tokens[at].start == self._printed
            shallow = is_decided or is_printed or (after[:1] == ["is"] and tolerant)
            self.reads.append(Read(path, tokens[at].start, interned(present), tolerant, called, shallow))
        elif path == ("user",):
            self.reads_local_user = True
        hides_absence = after[:1] in (["|"], ["["]) or tokens[at].start < self._listed_until
        if hides_absence and not (tolerant or called):
            if path[:-1] in _ATTRIBUTES:
                self.demanded.append(self.variables[-1])
            elif path[:2] == LIVE:
                self.demanded_live.append(self.variables[-1])
        if tolerant and path[:2] in (LIVE, TEAM) and len(path) > 2:
            if len(path) > _STEPS:
                raise TagError(tokens[at].start, f"This path is over the limit of {_STEPS} steps.")
            self.chains.append((tokens[at].start, [each.end for each in tokens[at:end] if each.text != "."]))
        if compared:
            self.compared.append((tokens[end - 1].end, compared))
        if not after and at == 2 and tokens[0].kind == "string" and tokens[1].text == "in":
            return frozenset({(*path, tokens[0].text[1:-1])}), _NOTHING
        if proof is None:
            return _NOTHING, _NOTHING
        return (frozenset({path}), _NOTHING) if proof else (_NOTHING, frozenset({path}))
