"""Listing a folder's files without following links, and writing a skill's folder whole."""

import os
import secrets
import shutil
import stat
from functools import partial
from pathlib import Path

from cuecard.errors import Invalid
from cuecard.skills.exclusions import clutter_in
from cuecard.skills.paths import SKILL_FILE, check_paths
from cuecard.skills.reading import LINK, Tree, UnreadFile, declared_name
from cuecard.skills.skill import ReadFile, Skill, digest_of


def list_folder(folder: Path, but: Path | None = None) -> Tree:
    """List the files below a folder. A cache or a repository is listed as one entry, and not entered."""
    tree: dict[str, UnreadFile] = {}
    waiting, skipped = [(os.path.abspath(folder), "")], but and os.path.abspath(but)
    while waiting:
        here, prefix = waiting.pop()
        with os.scandir(here) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and not clutter_in(entry.name):
                    if entry.path != skipped:
                        waiting.append((entry.path, f"{prefix}{entry.name}/"))
                else:
                    tree[prefix + entry.name] = _member(entry)
    return tree


def _member(entry: os.DirEntry[str]) -> UnreadFile:
    status = entry.stat(follow_symlinks=False)
    fault = (
        None
        if stat.S_ISREG(status.st_mode)
        else LINK
        if entry.is_symlink()
        else "This is not a regular file."
    )
    read = partial(_read, entry.path, status.st_size)
    return UnreadFile(status.st_size, read, bool(status.st_mode & stat.S_IXUSR), fault)


def _read(path: str, size: int) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(size + 1)
    except OSError as error:
        raise Invalid(f"{error.strerror}.") from None


def folder_meant(path: Path) -> Path:
    """Return a skill's folder, given its SKILL.md. Any other path is returned as it is."""
    if path.name != SKILL_FILE or not path.is_file():
        return path
    folder = Path(os.path.abspath(path.parent))
    # A SKILL.md saved to Downloads must not take everything there with it.
    alone = all(name == SKILL_FILE or clutter_in(name) for name in os.listdir(folder))
    if alone or declared_name(UnreadFile(path.stat().st_size, path.read_bytes)) == folder.name:
        return path.parent
    raise Invalid(
        f"A skill is a whole folder. If all of {folder} is the skill, give that. "
        f"If not, move {SKILL_FILE} to a folder of its own"
    )


def write_skill(folder: Path, skill: Skill, read: ReadFile) -> None:
    """Make a folder hold exactly this skill. It is built beside the folder, then renamed into place."""
    check_paths(skill.files)
    draft = folder.with_name(f".cuecard-{secrets.token_hex(8)}")
    new, old = draft / "new", draft / "old"
    try:
        for file in skill.files.values():
            content, target = skill.content(file, read), new / file.path
            if digest_of(content) != file.digest:
                raise Invalid(f"{file.path} of {skill.name} does not match its digest")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.touch(0o777 if file.executable else 0o666, exist_ok=False)
            target.write_bytes(content)
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    except BaseException:
        if old.exists():
            old.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
        raise
    if old.exists():
        _keep_clutter(old, folder)
    shutil.rmtree(draft)


def _keep_clutter(old: Path, new: Path) -> None:
    """Carry over what was never part of the skill, such as its author's `.git`."""
    for path in filter(clutter_in, list_folder(old)):
        (new / path).parent.mkdir(parents=True, exist_ok=True)
        (old / path).rename(new / path)


def remove_skill(folder: Path) -> None:
    """Delete a skill's files and emptied folders. What was never part of it stays.

    SKILL.md goes last. Without it, the Markdown files left by an interruption would be read as prompts.
    """
    for path in sorted(list_folder(folder), key=lambda path: path.lower() == SKILL_FILE.lower()):
        if not clutter_in(path):
            (folder / path).unlink()
    for here, _, _ in os.walk(folder, topdown=False):
        if not clutter_in(os.path.relpath(here, folder)) and not os.listdir(here):
            os.rmdir(here)
