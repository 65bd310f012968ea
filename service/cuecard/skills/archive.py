"""Reading and writing zip archives. Nothing is unpacked to disk, and sizes are checked before contents."""

import io
import posixpath
import stat
import struct
import zipfile
import zlib
from functools import partial
from typing import IO

from cuecard import limits
from cuecard.errors import Invalid, Problem, TooLarge
from cuecard.skills.paths import MOST_BYTES, SKILL_FILE, printable
from cuecard.skills.reading import LINK, Bundle, Tree, UnreadFile, outermost, read_skill, skill_folders
from cuecard.skills.skill import ReadFile, Skill

MOST_ENTRIES = 50_000
UNPACKED_BYTES = 512 * limits.MIB
SKILL_ZIP_BYTES = MOST_BYTES + limits.MIB  # the largest skill, stored, with its table of contents

_DAMAGED = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, ValueError, OverflowError)
_UNIX = 3


def open_zip(file: IO[bytes]) -> Tree:
    """List an archive's files, which stay readable while `file` is open."""
    try:
        archive = zipfile.ZipFile(file, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        raise Invalid(
            "The zip has a file name that is not UTF-8. Rename the file, and zip it again"
        ) from None
    except (*_DAMAGED, NotImplementedError):
        raise Invalid("This is not a zip, or it is damaged") from None
    entries = archive.infolist()
    if len(entries) > MOST_ENTRIES or sum(entry.file_size for entry in entries) > UNPACKED_BYTES:
        limit = f"{MOST_ENTRIES:,} files or {limits.size(UNPACKED_BYTES)}"
        raise TooLarge(f"The zip is over the limit of {limit} once unpacked")
    tree: dict[str, UnreadFile] = {}
    for entry in entries:
        # Windows PowerShell separates folders with a backslash.
        path = entry.orig_filename.replace("\\", "/").removeprefix("./")
        if path.startswith("/") or ".." in path.split("/") or path[1:2] == ":":
            raise _refusal("This path leaves the folder.", path)
        if path in tree:
            raise _refusal("The zip has this file twice.", path)
        if path and not path.endswith("/"):
            mode = entry.external_attr >> 16 if entry.create_system == _UNIX else 0
            read = partial(_read, archive, entry)
            tree[path] = UnreadFile(entry.file_size, read, bool(mode & stat.S_IXUSR), _fault(entry, mode))
    return tree


def _fault(entry: zipfile.ZipInfo, mode: int) -> str | None:
    if stat.S_IFMT(mode) not in (0, stat.S_IFREG):
        return LINK if stat.S_ISLNK(mode) else "This is not a regular file."
    if entry.flag_bits & 1:
        return "This is encrypted. Zip it again without a password."
    # Python cannot bound what the other methods expand to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "This is compressed in an unusual way. Zip it again with Deflate."
    return None


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(entry) as file:
            # With no size given, an entry that understates its own would be expanded whole.
            content = file.read(entry.file_size + 1)
        if len(content) == entry.file_size:
            return content
    except (*_DAMAGED, NotImplementedError):
        pass
    raise Invalid("This file is damaged in the zip.")


def _refusal(message: str, path: str) -> Invalid:
    return Invalid("The zip cannot be unpacked safely", [Problem(message, printable(path))])


def read_zip(data: bytes, file_name: str = "") -> Bundle:
    """Read an archive of one skill, whose SKILL.md is at the top or inside a folder."""
    if len(data) > SKILL_ZIP_BYTES:
        raise TooLarge(f"The skill is over the limit of {limits.size(MOST_BYTES)}")
    tree, stem = open_zip(io.BytesIO(data)), posixpath.splitext(file_name)[0]
    found = skill_folders(tree, stem, any_case=True)
    if len(found) != 1:
        raise Invalid(
            f"The zip must hold one skill, which is a folder with a {SKILL_FILE}. It has {len(found)}"
        )
    ((folder, members),) = found.items()
    bundle = read_skill(members, posixpath.basename(folder) or stem)
    outside = {printable(path.partition("/")[0]) for path in tree if outermost(path, found) is None}
    return Bundle(bundle.skill, bundle.members, (*bundle.left_out, *sorted(outside)), bundle.warnings)


def write_zip(skill: Skill, read: ReadFile) -> bytes:
    """Pack a skill as claude.ai takes it: one folder, named as the skill. Equal skills give equal bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in skill.files.values():
            entry = zipfile.ZipInfo(f"{skill.name}/{file.path}")
            entry.create_system = _UNIX
            entry.external_attr = (stat.S_IFREG | (0o755 if file.executable else 0o644)) << 16
            archive.writestr(entry, skill.content(file, read), zipfile.ZIP_DEFLATED)
    return packed.getvalue()
