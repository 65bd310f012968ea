"""Finding skills among the files of a folder or an archive, and checking each one."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from anyascii import anyascii

from cuecard import limits
from cuecard.errors import Invalid, Problem
from cuecard.prompts.wording import counted
from cuecard.skills import paths
from cuecard.skills.exclusions import clutter_in, secret_by_name, secret_in
from cuecard.skills.front_matter import SkillText
from cuecard.skills.paths import SKILL_FILE, printable
from cuecard.skills.skill import Skill, SkillFile, digest_of, text_of

LINK = "This is a link. Copy in what it points to."
MAIN_TOO_LARGE = (
    f"{SKILL_FILE} is over the limit of {limits.size(limits.TEMPLATE_BYTES)}. Move the detail to other files."
)


@dataclass(frozen=True, slots=True)
class UnreadFile:
    """A file of a folder or an archive, not yet read. `read` raises Invalid if it cannot be."""

    size: int
    read: Callable[[], bytes]
    executable: bool = False
    fault: str | None = None  # why no skill can hold it

    @classmethod
    def of(cls, content: bytes, executable: bool = False) -> "UnreadFile":
        return cls(len(content), lambda: content, executable)


Tree = Mapping[str, UnreadFile]  # by relative path, with `/`


@dataclass(frozen=True)
class Bundle:
    """A checked skill, with the means to read its files again. It holds no bundled file in memory."""

    skill: Skill
    members: Tree = field(repr=False)
    left_out: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def read(self, file: SkillFile) -> bytes:
        content = self.members[file.path].read()
        if digest_of(content) != file.digest:
            raise Invalid(f"{file.path} of {self.skill.name} changed while it was being read. Try again")
        return content


def skill_folders(tree: Tree, root_name: str, *, any_case: bool = False) -> dict[str, dict[str, UnreadFile]]:
    """Return the files of each skill in a tree, by the skill's folder. One inside another is just files.

    `skill.md` in lower case may be a prompt called skill, so it counts only if it names its own folder.
    """
    roots = set()
    for path, member in tree.items():
        folder, name = posixpath.split(path)
        if name.lower() == SKILL_FILE.lower() and not clutter_in(path):
            own_name = posixpath.basename(folder) or root_name
            if any_case or name == SKILL_FILE or declared_name(member) == own_name:
                roots.add(folder)
    found: dict[str, dict[str, UnreadFile]] = {}
    for path in sorted(tree) if roots else ():
        if (root := outermost(path, roots)) is not None:
            found.setdefault(root, {})[path[len(root) + bool(root) :]] = tree[path]
    return found


def outermost(path: str, folders: Collection[str]) -> str | None:
    """Return the first of these folders on the way down to a file, if it is in one."""
    above = ("", *(path[: slash.start()] for slash in re.finditer("/", path)))
    return next((folder for folder in above if folder in folders), None)


def declared_name(member: UnreadFile) -> str | None:
    with suppress(Invalid):
        return read_main(member).name
    return None


def read_skill(tree: Tree, folder_name: str) -> Bundle:
    """Check one skill's files and take their digests. Raises Invalid with every problem found."""
    left_out = sorted({printable(found) for path in tree if (found := clutter_in(path))})
    members = {path: member for path, member in tree.items() if not clutter_in(path)}
    warnings = []
    if SKILL_FILE not in members:
        spelling = next((path for path in members if path.lower() == SKILL_FILE.lower()), None)
        if spelling is None:
            raise Invalid(f"A skill needs a {SKILL_FILE} at the top of its folder")
        members[SKILL_FILE] = members.pop(spelling)
        warnings.append(f"{spelling} is read as {SKILL_FILE}, which is the only spelling that apps know.")
    problems = layout_problems({path: member.size for path, member in members.items()})
    problems += (Problem(each.fault, printable(path)) for path, each in members.items() if each.fault)
    refuse(problems)

    bundled = []
    for path in sorted(members):
        try:
            if path == SKILL_FILE:
                text = read_main(members[path])
            else:
                bundled.append(_described(path, members[path]))
        except Invalid as error:
            problems += error.problems or [error.at(path)]
    refuse(problems)
    name = text.name or _slug(folder_name) or _slug(str(text.fields.get("name") or ""))
    if fault := paths.name_fault(name):
        refuse([Problem(f"{fault} Give it another `name`.", SKILL_FILE)])
    if text.name and folder_name and name != folder_name:
        warnings.append(
            f"The skill is called {name}, as its front matter says, not {printable(folder_name)}."
        )
    skill = Skill(name, text, tuple(bundled), members[SKILL_FILE].executable)
    return Bundle(skill, members, tuple(left_out), (*warnings, *text.departures(name)))


def layout_problems(sizes: Mapping[str, int]) -> list[Problem]:
    """Check what can be told from a skill's paths and sizes, before anything is read."""
    if len(sizes) > paths.MOST_FILES:
        return [Problem(f"The skill has {len(sizes):,} files, over the limit of {paths.MOST_FILES}.")]
    if sum(sizes.values()) > paths.MOST_BYTES:
        largest = printable(max(sizes, key=sizes.__getitem__))
        limit = limits.size(paths.MOST_BYTES)
        return [Problem(f"The skill is over the limit of {limit}. Its largest file is {largest}.")]
    problems = paths.path_problems(sizes)
    for path in sizes:
        if fault := secret_by_name(path) or (clutter_in(path) and "A skill cannot hold this file."):
            problems.append(Problem(fault, printable(path)))
    return problems


def read_main(member: UnreadFile) -> SkillText:
    """Read and check a SKILL.md."""
    if member.fault or member.size > limits.TEMPLATE_BYTES:
        raise Invalid(member.fault or MAIN_TOO_LARGE)
    content = member.read()
    source = text_of(content)
    if source is None:
        raise Invalid("This is not UTF-8 text, or holds a NUL. Save it as UTF-8.")
    if fault := secret_in(content):
        raise Invalid(fault)
    if "\r" in source and "\n" not in source:
        raise Invalid("Its lines end in a carriage return alone. Save it with LF or CRLF line endings.")
    text = SkillText.parse(source)
    if not text.description:
        raise Invalid("The skill has no description and no text. Write what it does, and when to use it.")
    return text


def _described(path: str, member: UnreadFile) -> SkillFile:
    content = member.read()
    if fault := secret_in(content):
        raise Invalid(fault)
    return SkillFile.of(path, content, member.executable)


def _slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", anyascii(text).lower()))[: paths.NAME_LENGTH].rstrip("-")


def refuse(problems: list[Problem]) -> None:
    if problems:
        raise Invalid(f"The skill has {counted(len(problems), 'problem')}", problems)


def located(problems: Iterable[Problem], folder: str) -> list[Problem]:
    """Return a skill's problems with their paths starting from above its folder."""
    return [replace(each, file=posixpath.join(folder, each.file or SKILL_FILE)) for each in problems]
