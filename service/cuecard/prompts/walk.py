"""Deciding what each entry of a folder is, so that none is published or passed over unannounced."""

import errno
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cuecard.prompts.names import BELOW_DOCUMENTS, DOCUMENTS, is_below_documents, is_document, is_readme

_TOOL_FOLDERS = frozenset({"node_modules", "venv", "__pycache__", "__MACOSX"})
# In lower case these are likely prompts: /changelog, /security.
_ABOUT_THE_PROJECT = re.compile(
    r"(?:CHANGELOG|CONTRIBUTING|LICEN[CS]E|CODE.OF.CONDUCT|SECURITY|SUPPORT|NOTICE|AUTHORS|CLAUDE|AGENTS|GEMINI)"
    r"\.(?i:md)"
)
_MISNAMED = (".markdown", ".mdown", ".mkd", ".md.txt", ".md ")


@dataclass(frozen=True, slots=True)
class FolderEntry:
    """A file or folder, and what to do with it. One that is left out or refused has the reason."""

    path: Path
    treatment: Literal["read", "leave out", "refuse"]
    reason: str = ""


def root_of(path: Path) -> Path:
    """Return the folder that paths are relative to. It is above `documents`, as that name gives the kind."""
    folder = Path(os.path.abspath(path if path.is_dir() else path.parent))
    personal = folder == Path(os.path.expanduser("~"), "Documents")
    return folder.parent if folder.name.lower() == DOCUMENTS and not personal else folder


def relative_to(root: Path, path: Path) -> str:
    """Return a path below `root` as it is spelt from there. `Path.relative_to` is ten times as slow."""
    return str(path)[len(str(root)) :].replace(os.sep, "/").lstrip("/")


def walk(path: Path) -> Iterator[FolderEntry]:
    """List a file, or all below a folder but hidden entries, backups and READMEs."""
    path = Path(os.path.abspath(path))
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if not path.is_dir():
        yield _skill(path.parent) if path.name == "SKILL.md" else FolderEntry(path, "read")
        return
    root = root_of(path)
    for here, folders, names in os.walk(path, onerror=_raise):
        folder = Path(here)
        if "SKILL.md" in names:
            folders.clear()
            yield _skill(folder)
            continue
        inner = [_folder(folder / name) for name in sorted(folders) if not name.startswith(".")]
        folders[:] = [each.path.name for each in inner if each.treatment == "read"]
        yield from (each for each in inner if each.treatment != "read")
        for name in sorted(names):
            if not name.startswith(".") and not name.endswith("~") and (found := _file(folder / name, root)):
                yield found


def _skill(folder: Path) -> FolderEntry:
    """Refuse a skill's folder, so that none of its files is read as a prompt."""
    return FolderEntry(folder / "SKILL.md", "refuse", "This folder is a skill, not a prompt file.")


def _folder(path: Path) -> FolderEntry:
    if path.name in _TOOL_FOLDERS:
        return FolderEntry(path, "leave out", "a tool's folder")
    if path.is_symlink():
        return FolderEntry(
            path, "refuse", "This links to a folder, and links are not followed. Copy it in instead."
        )
    return FolderEntry(path, "read")


def _file(path: Path, root: Path) -> FolderEntry | None:
    relative, name = relative_to(root, path), path.name.lower()
    if is_readme(name):
        return FolderEntry(path, "leave out", "a README") if is_document(relative) else None
    if is_document(relative):
        return FolderEntry(path, "read")
    if is_below_documents(relative):
        return FolderEntry(path, "refuse", BELOW_DOCUMENTS)
    if name.endswith(_MISNAMED):
        return FolderEntry(path, "refuse", "A prompt's file name ends in .md. Rename this, or move it out.")
    if not name.endswith(".md"):
        return FolderEntry(path, "leave out", f"not a .md file, and not in {DOCUMENTS}/")
    if _ABOUT_THE_PROJECT.fullmatch(path.name):
        return FolderEntry(path, "leave out", f"about the project; to publish it, rename it {name}")
    return FolderEntry(path, "read")


def _raise(error: OSError) -> None:
    raise error
