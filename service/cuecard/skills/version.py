"""A skill in the form that the library stores and `push` sends: one text, as a prompt is.

The text lists the bundled files by digest, then gives SKILL.md. So whatever the library does with a prompt's
source, from review to rollback, it does with a skill's:

    ---
    template: false
    skill:
      - "755 1204 9f86d0…0a08 scripts/fill.py"
    ---
    (SKILL.md, with each carriage return written as ␍)
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from cuecard.errors import Invalid, Problem
from cuecard.prompts import Argument, Audience, PromptFile, Signature, parse, with_fields
from cuecard.prompts.parsing.body import TextBlock
from cuecard.prompts.parsing.file import FILE_BYTES
from cuecard.prompts.template.compile import Template, compile_template
from cuecard.prompts.wording import NOT_TEXT, Report, counted
from cuecard.skills.paths import SKILL_FILE, name_fault
from cuecard.skills.protocol import SKILL_MARK
from cuecard.skills.reading import UnreadFile, layout_problems, located, read_main, refuse
from cuecard.skills.runnable import SHELL_LINE
from cuecard.skills.skill import Skill, SkillFile, digest_of

_SOURCE = re.compile(r'---\n((?:(?:name|audience): .*\n)*+)template: \w+\nskill:\n((?:  - ".*\n)*+)---\n')
_FILE = re.compile(r'  - "(644|755) (\d{1,9}) ([0-9a-f]{64}) ([^"\n]+)"')
_MAIN_IS_EXECUTABLE = f'  - "755 {SKILL_FILE}"'
_ESCAPED = re.compile("␛(.)|␍")
_INPUT = Argument("input", "What to use the skill on", required=False)
_FILES_NAMED = 30


@dataclass(frozen=True, slots=True)
class SkillVersion(PromptFile):
    """A skill, which is also a prompt: its instructions, a note of its files, then the person's input."""

    is_skill: ClassVar[bool] = True

    skill: Skill = field(repr=False, compare=False, kw_only=True)

    @property
    def listing(self) -> dict[str, Any]:
        return self.signature.listing(None, self.description) | {"_meta": {SKILL_MARK: True}}

    def rendered(self, messages: list[dict[str, Any]]) -> Skill:
        """Return a personalised skill as one reader gets it, from this prompt rendered with no input."""
        instructions = messages[:-1] if self.skill.bundled else messages
        body = "".join(message["content"]["text"] for message in instructions)
        written = set(SHELL_LINE.findall(self.skill.text.body.replace("\r\n", "\n")))
        # A command that came from a record or a partial was never reviewed as one, so it must not run.
        body = SHELL_LINE.sub(lambda found: found[0] if found[0] in written else _defused(found[0]), body)
        return replace(self.skill, text=replace(self.skill.text, body=body))


def _defused(command: str) -> str:
    return command.replace("!`", "! `").replace("```!", "``` !")


def source_of(skill: Skill, audience: Audience | str | None = None) -> str:
    lines = ["---", f"template: {json.dumps(skill.personalised)}", "skill:"]
    lines += [_MAIN_IS_EXECUTABLE] * skill.executable
    lines += (
        f'  - "{755 if file.executable else 644} {file.size} {file.digest} {file.path}"'
        for file in skill.bundled
    )
    text = skill.main.decode().replace("␛", "␛␛").replace("␍", "␛␍").replace("\r", "␍")
    return with_fields("\n".join([*lines, "---", text]), name=skill.name, audience=audience)


def is_skill_source(source: str) -> bool:
    return _SOURCE.match(source) is not None


def parse_item(source: str, path: str) -> PromptFile:
    """Parse the source of a prompt, partial, document or skill."""
    return parse_skill(source, path) if is_skill_source(source) else parse(source, path)


def parse_skill(source: str, path: str) -> SkillVersion:
    """Parse a skill's source, which anyone may have written. Raises Invalid."""
    found = _SOURCE.match(source)
    if found is None or len(source) > FILE_BYTES or NOT_TEXT.search(source):
        raise Invalid(f"{path} is not a skill", [Problem("This is not the source of a skill.", path)])
    # The name and audience follow the same rules as a prompt's.
    stub = parse(f"---\n{found[1]}---\n-" if found[1] else "-", path)
    folder = path.removesuffix(f"/{SKILL_FILE}").removesuffix(".md")
    try:
        skill = _skill(stub.name, found[2].split("\n")[:-1], source[found.end() :])
    except Invalid as error:
        problems = located(error.problems or [error.at()], folder)
        raise Invalid(f"{folder} has {counted(len(problems), 'problem')}", problems) from None
    # As with a prompt, a rename leaves the fingerprint alone.
    fingerprint = digest_of(b"skill " + skill.named("x").digest.encode())
    skill = skill.named(stub.name)
    return SkillVersion(
        name=stub.name,
        path=path,
        source=source,
        body_start=found.end(),
        body_line=found[0].count("\n") + 1,
        title=None,
        description=skill.text.strict_fields(skill.name)["description"],
        audience=stub.audience,
        signature=Signature(stub.name, [_INPUT]),
        tests=(),
        blocks=tuple(_blocks(skill, f"{folder}/{SKILL_FILE}")),
        fingerprint=fingerprint,
        skill=skill,
    )


def _skill(name: str, lines: list[str], escaped: str) -> Skill:
    if fault := name_fault(name):
        raise Invalid(fault)
    main = _ESCAPED.sub(lambda found: found[1] or "\r", escaped).encode()
    entries = [_FILE.fullmatch(line) for line in lines if line != _MAIN_IS_EXECUTABLE]
    files = [SkillFile(each[4], each[3], int(each[2]), each[1] == "755") for each in entries if each]
    sizes = {SKILL_FILE: len(main)} | {file.path: file.size for file in files}
    if len(sizes) != len(entries) + 1:
        raise Invalid("Each file is listed once, as its mode, size, SHA-256 digest and path.")
    refuse(layout_problems(sizes))
    files.sort(key=lambda file: file.path)
    return Skill(name, read_main(UnreadFile.of(main)), tuple(files), _MAIN_IS_EXECUTABLE in lines)


def _blocks(skill: Skill, path: str) -> Iterator[TextBlock]:
    report, line = Report(path), skill.text.head.count("\n") + 1
    if skill.personalised:
        body = compile_template(skill.text.body.replace("\r\n", "\n"), line, report, partial=False)
    else:
        body = Template(skill.text.body, path, line)
    report.raise_any()
    yield TextBlock("user", line, body)
    if skill.bundled:
        yield TextBlock("user", 0, Template(_files_note(skill), path, 0))
    yield TextBlock(
        "user", 0, compile_template("{% if input %}{{ input }}{% endif %}", 0, report, partial=False)
    )


def _files_note(skill: Skill) -> str:
    named = [file.path for file in skill.bundled[:_FILES_NAMED]]
    more = len(skill.bundled) - len(named)
    return (
        f'This skill has files, which the tool get_skill(name="{skill.name}", path) reads: '
        + ", ".join(named)
        + (f" and {more} more." if more else ".")
    )
