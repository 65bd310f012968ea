"""`$ARGUMENTS`, `$1` and `$name`, as Claude Code and Codex have them.

Those tools replace every `$1`, even in a price or a script. We give the model what the author meant, so each
one is judged, and a note says how.
"""

import re
from bisect import bisect_right

from cuecard.importers.draft import Draft, DraftArgument, Part, TemplateCode
from cuecard.importers.loose_yaml import as_text
from cuecard.importers.markdown import MarkdownFile
from cuecard.prompts.parsing.markdown import CODE_SPAN

INPUT_LEAD = "\n\nARGUMENTS: "

# A `$` and one digit, unless that starts an amount: $25, $4,050, $2.5, $5M. Nor the cell B$1.
_POSITION = r"(?<![A-Z$]\$)(?P<digit>[0-9])(?![0-9A-Za-z]|[.,][0-9])"
_PRICE_BEFORE = re.compile(
    r"\b(?:costs?|prices?d?|pay|paid|spend|fee|budget|under|worth|most|least):? ?~?$", re.I
)
_PRICE_AFTER = re.compile(
    r"\+|[-–](?:\$\d)?\d|/(?:mo|month|yr|year|day|hr|hour|user|seat|unit)\b"
    r"| (?:per|each|an? (?:month|year|day|hour)|[mb]illion|USD|dollars?)\b"
)
_AMOUNT = re.compile(r"\$(?:[0-9][.,]?[0-9]|\[?X+\b)")
# On a line with other amounts: a sign, a sum, or a range or a row that has an amount at its other end.
_JOINT = r" ?(?:to|and|or|vs\.?|[-–+=,|→]) ?"
_SUM_BEFORE = re.compile(rf"(?:(?<!\w)[-+−~≈]|[×=] ?|\b(?:by|is|was|of|\d x) |\$[\d.,]{{2,}}\w?{_JOINT})$")
_SUM_AFTER = re.compile(rf" ?[x×*/] ?\d|{_JOINT}\$\d[.,]?\d| (?:off|more|less|cheaper|higher|lower)\b")
# Code that has positional parameters of its own.
_SCRIPT = re.compile(r"^[ \t]*(?:#!|function |local |case .* in$|[\w-]+ ?\(\) ?\{|shift\b)", re.MULTILINE)
_FUNCTION = re.compile(
    r"^([ \t]*+)(?:function |[\w-]+ ?\(\) ?\{)(?:.*\}$|(?s:.*?)(?:^\1\}|\Z))", re.MULTILINE
)
_ONE_LINER = re.compile(r"\b(?:g?awk|perl)\b|\.replace(?:All)?\(|\{ ?print ")
_SQL = re.compile(r"\b(?:VALUES|WHERE|SET|LIMIT)\b")
_SLOT = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\S+")
_SMALL_WORD = re.compile(r"a|an|the|or|and|of|for|to|in|on|with|about|any|your|what|optional|e\.g\.,?", re.I)
_NEARBY = 120


class Placeholders:
    """Adds a command's text to a draft, with an argument for each placeholder that was meant as one."""

    def __init__(self, draft: Draft, document: MarkdownFile, *, from_one: bool = False) -> None:
        self.draft, self.document = draft, document
        self.declared, described = _declared(document.fields.get("arguments"), document.body)
        self.hint = document.field("argument-hint") or described
        self.slots = _slots(self.hint)
        named = "|".join(map(re.escape, sorted(self.declared, key=len, reverse=True))) or "(?!)"
        whole = r"(?<!\$\$)ARGUMENTS" if from_one else "ARGUMENTS"  # Codex leaves what follows `$$` alone
        self.pattern = re.compile(
            rf"\\(?P<escaped>\$(?:[0-9]|ARGUMENTS|(?:{named})(?!\w)))"
            rf"|\$(?:ARGUMENTS\[(?P<index>[0-9]{{1,2}})\]|(?P<all>{whole})|(?P<name>{named})(?!\w)|{_POSITION})"
        )
        self.matches = list(self.pattern.finditer(document.body))
        self.positional = {at: digit for at, digit in self._positional().items() if digit or not from_one}
        # `$1` was the first argument until `$0` arrived, and files of both kinds are in use.
        zero_based = self.declared or 0 in self.positional.values() or self._has("index")
        self.base = 0 if zero_based and not from_one else 1
        self.used = {int(found["index"]) for found in self.matches if found["index"]}
        self.used |= {digit - self.base for digit in self.positional.values()}

    def convert(self) -> None:
        for name, description in self.declared.items():
            self.draft.argument(name, description, default="")
        whole = self._whole_input() if self._has("all") else None
        for position in sorted(self.used):
            self._at(position)
        if self.positional and self.base:
            self.draft.note("$1 is read as the first argument", self.document.lines.at(min(self.positional)))

        self.draft.add_text(
            self.document.body.rstrip(),
            self.pattern,
            lambda found: (found["all"] and whole) or self._part(found),
        )
        if self.declared and not (whole or self.used or self._has("name")):
            given = " or ".join(each.name for each in self.draft.arguments.values())
            self.draft.add(TemplateCode(f"{{% if {given} %}}"), INPUT_LEAD, self._whole_input())
            self.draft.add(TemplateCode("{% endif %}"))
        elif self.hint and not self.draft.arguments:
            self.draft.add_input(INPUT_LEAD, description=self.hint)

    def _whole_input(self) -> TemplateCode:
        """Return what `$ARGUMENTS` prints. Where the input also has positions, that is all of them."""
        if not self.used and not self.declared:
            return self.draft.argument("arguments", self.hint, default="").placeholder
        count = max(len(self.declared) or len(self.slots), max(self.used, default=0) + 1)
        pieces = [self._at(position) for position in range(count)]
        open_ended = len(_SLOT.findall(self.hint)) > len(self.slots) > 0 or "..." in self.hint
        if open_ended or not (self.hint or self.declared):
            pieces.append(self.draft.argument("arguments", "Anything that follows", default=""))
        later = "".join(f'{{{{ " " ~ {each.name} if {each.name} }}}}' for each in pieces[1:])
        return TemplateCode(pieces[0].placeholder.tag + later)

    def _part(self, found: re.Match[str]) -> Part:
        if found["name"]:
            return self.draft.argument(found["name"]).placeholder
        if found["index"]:
            return self._at(int(found["index"])).placeholder
        if found.start() in self.positional:
            return self._at(self.positional[found.start()] - self.base).placeholder
        text, line = found["escaped"] or found[0], self.document.lines.at(found.start())
        self.draft.accounted_for.append(text)
        if found["digit"] and not self._is_price(found):
            self.draft.note(f"{text} kept as text: it does not look like an argument", line)
        elif found["digit"] and int(found["digit"]) <= len(self.slots):
            self.draft.note(f"{text} kept as text: it looks like an amount", line)
        return text

    def _at(self, position: int) -> DraftArgument:
        if position < len(self.declared):
            return self.draft.argument(list(self.declared)[position])
        if self.used == {0} and _is_sentence(self.hint):
            return self.draft.argument("arguments", self.hint, default="")
        slot = self.slots[position] if position < len(self.slots) else ""
        label = slot.strip("<>[]. ")
        default = "" if slot.startswith("[") else None
        if slot == label and ("|" in self.hint or not slot):  # In `add [id] | list`, `add` is not a name.
            return self.draft.argument(f"arg{position + 1}", self.hint)
        if not re.fullmatch(r"[\w -]{1,32}", label) or self.slots.count(slot) > 1:
            return self.draft.argument(f"arg{position + 1}", slot, default=default)
        return self.draft.argument(label, default=default)

    def _has(self, group: str) -> bool:
        return any(found[group] for found in self.matches)

    def _positional(self) -> dict[int, int]:
        """Return the digit of each `$N` that is an argument, and not a price or sample code, by offset."""
        body = self.document.body
        announced = len(self.declared) or len(self.slots)
        unpriced = [found for found in self.matches if found["digit"] and not self._is_price(found)]
        scripts = [(f.start, f.end) for f in self.document.fences if _SCRIPT.search(body, f.start, f.end)]
        chosen = [
            found
            for found in unpriced
            if not _within(scripts, found.start()) and not self._in_code(found, _ONE_LINER, _SQL)
        ]
        if announced and not chosen and not self._has("name"):
            # The positions were announced, so they are somewhere: in a script, if nowhere else.
            functions = [each.span() for span in scripts for each in _FUNCTION.finditer(body, *span)]
            chosen = [
                found
                for found in unpriced
                if not _within(functions, found.start()) and not self._in_code(found, _ONE_LINER)
            ]
        candidates = {found.start(): int(found["digit"]) for found in chosen}
        outside_code = without_code_spans(self.document.prose)
        digits = {
            digit for at, digit in candidates.items() if outside_code[at] == "$" or digit <= announced > 0
        }
        # Where the subject is money, `$0` is the price of what is free, and `$1` is a price too.
        if 0 in digits and not announced and not self._has("index") and _AMOUNT.search(body):
            return {}
        # Arguments count up from the first, which a lone `$5` does not.
        last = announced
        while last + 1 in digits:
            last += 1
        return {at: digit for at, digit in candidates.items() if digit in digits and digit <= last}

    def _is_price(self, found: re.Match[str]) -> bool:
        before, after = _line_around(found)
        if _PRICE_AFTER.match(after) or (not self.slots and _PRICE_BEFORE.search(before[-12:])):
            return True
        in_a_sum = _SUM_BEFORE.search(before[-24:]) or _SUM_AFTER.match(after)
        return bool(in_a_sum and _AMOUNT.search(before + after))

    def _in_code(self, found: re.Match[str], *languages: re.Pattern[str]) -> bool:
        line = _line_around(found)[0]
        # With positions announced, "Port the perl script $1" is a sentence.
        in_prose = self.document.prose[found.start()] == "$" and "`" not in line and "'" not in line
        return not (self.slots and in_prose) and any(each.search(line) for each in languages)


def _line_around(found: re.Match[str]) -> tuple[str, str]:
    before = found.string[max(0, found.start() - _NEARBY) : found.start()]
    return before.rpartition("\n")[2], found.string[found.end() : found.end() + _NEARBY].partition("\n")[0]


def _within(spans: list[tuple[int, int]], offset: int) -> bool:
    index = bisect_right(spans, offset, key=lambda span: span[0])
    return bool(index) and offset < spans[index - 1][1]


def without_code_spans(prose: str) -> str:
    """Blank the code spans, keeping offsets. Code that Claude Code runs stays: its placeholders are real."""
    return CODE_SPAN.sub(
        lambda span: span[0] if prose[span.start() - 1 : span.start()] == "!" else " " * len(span[0]), prose
    )


def _is_sentence(hint: str) -> bool:
    """Whether a hint describes the input in words, as opposed to naming its positions."""
    words = _SLOT.findall(hint.partition("|")[0])
    if len(words) < 2 or any(word.startswith(("<", "[")) for word in words[:2]):
        return False
    bare = [word for word in words if not word.startswith(("<", "[", "-"))]
    return len(bare) > 3 or words[0].istitle() or any(map(_SMALL_WORD.fullmatch, bare))


def _slots(hint: str) -> list[str]:
    """Return the positions that a hint names: `<file> to [style] [--force] | help` has two."""
    slots = []
    for slot in [] if _is_sentence(hint) else _SLOT.findall(hint):
        if slot == "|" or slot.lstrip("[<").startswith(("-", "(")) or slot in ("—", "–"):
            break
        if not (_SMALL_WORD.fullmatch(slot) and hint.startswith(("<", "["))):
            slots.append(slot)
    return slots


def _declared(field: object, body: str) -> tuple[dict[str, str], str]:
    """Read `arguments:` as descriptions by name or, where it is a phrase and not names, as a hint."""
    if isinstance(field, list):
        entries = field
    else:
        text = as_text(field)
        entries = text.replace(",", " ").split()
        named = set(re.findall(r"\$([\w-]+)", body))
        if named.isdisjoint(entries) and (_is_sentence(text) or named.isdisjoint("0123456789")):
            return {}, text
    declared = {}
    for entry in entries:
        details = entry if isinstance(entry, dict) else {"name": entry}
        if re.fullmatch(r"[^\W\d][\w-]*", name := as_text(details.get("name"))):
            declared[name] = as_text(details.get("description"))
    return declared, ""
