"""Everything that `check` and `push` find under a path: its skills, and the prompt files around them."""

import json
import os
import posixpath
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from cuecard.errors import Invalid, Problem
from cuecard.prompts import Audience, Folder, parse, with_fields
from cuecard.prompts.disk import AUDIENCE_FIELD, DiskFiles, is_pulled_for_members, narrow_folder
from cuecard.prompts.folder import parts_in
from cuecard.prompts.walk import FolderEntry, relative_to, root_of, walk
from cuecard.prompts.wording import counted
from cuecard.skills.disk import folder_meant, list_folder
from cuecard.skills.paths import SKILL_FILE, printable
from cuecard.skills.reading import Bundle, Tree, located, outermost, read_skill, skill_folders
from cuecard.skills.skill import Skill
from cuecard.skills.version import parse_item, source_of

# `pull` leaves SKILL.md as it is, so it records a folder's audience in this file, beside the skills.
AUDIENCE_FILE = ".cuecard-audience.json"
HAS_EXECUTABLE_BIT = sys.platform != "win32"
_NOT_THE_AUTHORS = frozenset({"venv", "site-packages"})


class _ItemFolder(Folder):
    """A `Folder` whose sources may be skills."""

    parse = staticmethod(parse_item)


@dataclass
class FolderContents:
    """The prompt files and skills under a path, by path from `root`. A skill's is that of its SKILL.md."""

    root: Path
    is_one_skill: bool = False
    sources: dict[str, str] = field(default_factory=dict)
    skills: dict[str, Bundle] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    left_out: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path, audience: Audience | None = None) -> "FolderContents":
        """Read a file, a folder or one skill. `audience` is for whatever names none."""
        path = Path(os.path.abspath(folder_meant(path)))
        folders = _skill_folders(path) if path.is_dir() else {}
        contents = cls(path.parent if "" in folders else root_of(path), "" in folders)
        above = "" if not folders or path == contents.root else path.name
        folders = {posixpath.join(above, folder).rstrip("/"): tree for folder, tree in folders.items()}
        if not contents.is_one_skill:
            entries = _outside(walk(path), contents.root, folders) if folders else walk(path)
            files = DiskFiles(contents.root, entries, path if audience else None)
            contents.sources, contents.problems = files.sources, files.problems
            contents.left_out = files.left_out
            if audience:
                contents._address(audience, path)
        for folder, tree in folders.items():
            try:
                contents._add(folder, tree, path, audience)
            except Invalid as error:
                contents.problems += located(error.problems or [error.at()], printable(folder))
        return contents

    def checked(self) -> Folder:
        """Parse and check everything. One skill may use the partials and documents beside its folder."""
        folder = _ItemFolder(self.sources, parts_in(self.root) if self.is_one_skill else {})
        folder.add_unread(self.problems, self.left_out)
        return folder

    def take_modes(self, stored: Callable[[str, str], Skill | None]) -> None:
        """Where the disk has no executable bit, give each file the one that it has in the library.

        `stored` finds a skill by name and audience. A file that is new is executable if it starts with #!.
        """
        for path, bundle in () if HAS_EXECUTABLE_BIT else self.skills.items():
            audience = parse_item(self.sources[path], path).audience
            before = stored(bundle.skill.name, str(audience))
            known = before.files if before else {}
            bundled = tuple(
                replace(file, executable=known[file.path].executable)
                if file.path in known
                else replace(file, executable=bundle.read(file).startswith(b"#!"))
                for file in bundle.skill.bundled
            )
            skill = replace(bundle.skill, bundled=bundled, executable=bool(before and before.executable))
            self.skills[path], self.sources[path] = replace(bundle, skill=skill), source_of(skill, audience)

    def raise_problems(self) -> None:
        if self.problems:
            count = len({problem.file for problem in self.problems})
            raise Invalid(f"{counted(count, 'file')} cannot be read", self.problems)

    def _address(self, audience: Audience, asked_for: Path) -> None:
        """Give this audience to each prompt file that names none, unless it was pulled for members."""
        for path, source in self.sources.items():
            if is_pulled_for_members(self.root / path, asked_for):
                continue
            try:
                file = parse(source, path)
            except Invalid as error:
                self.problems += error.problems
            else:
                if not AUDIENCE_FIELD.search(file.source[: file.body_start]):
                    self.sources[path] = with_fields(source, audience=audience)

    def _add(self, folder: str, tree: Tree, asked_for: Path, default: Audience | None) -> None:
        bundle, path = read_skill(tree, posixpath.basename(folder)), f"{printable(folder)}/{SKILL_FILE}"
        audience = _audience(bundle.skill, self.root / folder, asked_for, default)
        self.skills[path], self.sources[path] = bundle, source_of(bundle.skill, audience)
        self.warnings += (Problem(warning, path) for warning in bundle.warnings)
        self.left_out += (
            Problem("left out: not part of a skill", f"{folder}/{each}") for each in bundle.left_out
        )


def _skill_folders(path: Path) -> dict[str, Tree]:
    """Find the skills below a path. Of hidden folders, only those like `.claude/skills` count."""
    found: dict[str, Tree] = {}
    for folder, tree in skill_folders(list_folder(path), path.name).items():
        parts = folder.split("/")
        hidden = any(part.startswith(".") for part in parts)
        if _NOT_THE_AUTHORS.isdisjoint(parts) and (not hidden or "skills" in parts):
            found[folder] = tree
    return found


def _outside(entries: Iterator[FolderEntry], root: Path, folders: dict[str, Tree]) -> Iterator[FolderEntry]:
    return (each for each in entries if outermost(relative_to(root, each.path), folders) is None)


def named_audience(skill: Skill) -> str:
    """Return the audience that a skill's front matter gives, as typed, or nothing."""
    return skill.text.setting("cuecard-audience") or str(skill.text.fields.get("audience") or "")


def _audience(skill: Skill, folder: Path, asked_for: Path, default: Audience | None) -> Audience | None:
    """Choose between the front matter, the folder that `pull` put the skill in, and the default."""
    named = named_audience(skill)
    record = next((file for each in folder.parents if (file := each / AUDIENCE_FILE).is_file()), None)
    if record:
        pulled, named_then = read_audience_file(record)
        if not named or named == named_then.get(skill.name):
            return pulled if default is None or record.is_relative_to(asked_for) else default
    if (
        not named
        and (narrow := narrow_folder(folder))
        and (default is None or narrow.parent.is_relative_to(asked_for))
    ):
        raise Invalid(
            f"This is in {narrow.name}/ but names no audience, so others would get it. "
            "Put one in its metadata, such as `cuecard-audience: me`."
        )
    if not named and is_pulled_for_members(folder, asked_for):
        return None
    return stated_audience(skill, default)


def stated_audience(skill: Skill, default: Audience | None) -> Audience | None:
    """Return the audience that a skill's front matter gives, or else the default."""
    try:
        return Audience.parse(named) if (named := named_audience(skill)) else default
    except Invalid as error:
        # Other tools put such words as `developers` here, but a mistyped team must not be guessed at.
        if default and not skill.text.setting("cuecard-audience"):
            return default
        raise Invalid(f"{error.message} Or, to overrule it, give an audience when you publish.") from None


def read_audience_file(file: Path) -> tuple[Audience, dict[str, str]]:
    """Return a pulled folder's audience and, by skill, any other that its front matter named at the time."""
    try:
        saved = json.loads(file.read_bytes())
        return Audience.parse(saved["audience"]), dict(saved["named"])
    except (Invalid, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Invalid(f"{file} is damaged, perhaps by a merge. Delete it, and pull again") from None
