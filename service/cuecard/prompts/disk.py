"""Reading prompt files from disk, with their images and audio put inside them."""

import base64
import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from cuecard import limits
from cuecard.errors import Invalid, Problem
from cuecard.prompts.names import is_document
from cuecard.prompts.parsing.body import MEDIA_BYTES
from cuecard.prompts.parsing.file import FILE_BYTES, FILE_TOO_LARGE
from cuecard.prompts.parsing.markdown import Layout
from cuecard.prompts.parsing.turns import markers
from cuecard.prompts.walk import FolderEntry, relative_to, walk
from cuecard.prompts.walk import root_of as root_of
from cuecard.prompts.wording import Report, counted, quoted

_MEDIA_TYPES = {
    "image": {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"},
    "audio": {".wav": "wav", ".mp3": "mpeg", ".ogg": "ogg", ".flac": "flac", ".m4a": "mp4"},
}
# What `cuecard pull` writes: its record, and a folder for each audience.
BASE_FILE = ".cuecard-base.json"
_NARROW_FOLDER = re.compile(r"me|(?:team|user)-.+")
AUDIENCE_FIELD = re.compile(r"""^["']?audience["']? *:""", re.M)
_MEDIA_WORD = re.compile(r"^-.*(?:image|audio)", re.M | re.I)  # much quicker to find than a marker
_LEFT_OUT_SHOWN = 10


def read_files(path: Path) -> dict[str, str]:
    """Return the text of a file, or of a folder's prompt files, by relative path. Raises Invalid."""
    return DiskFiles.at(path).sources


class DiskFiles:
    """The prompt files that a walk found, read into `sources`, and an account of every other entry.

    `addressed` is a file or folder that has been given an audience, for whatever in it names none.
    """

    def __init__(self, root: Path, entries: Iterable[FolderEntry], addressed: Path | None = None) -> None:
        self._addressed = addressed
        self._narrow: dict[str, Path | None] = {}  # `narrow_folder` of the files in each folder
        self.sources: dict[str, str] = {}
        self.problems: list[Problem] = []
        self._root, self._real_root = root, root.resolve()
        self._embedded: set[str] = set()
        others = []
        for entry in entries:
            if entry.treatment == "leave out":
                others.append(entry)
            else:
                self._add(entry)
        self.left_out = [
            Problem(f"left out: {each.reason}", each.path.relative_to(root).as_posix())
            for each in others
            if os.path.realpath(each.path) not in self._embedded
        ]

    @classmethod
    def at(cls, path: Path) -> "DiskFiles":
        """Read a file or a folder. Raises Invalid unless all of it can be read."""
        files = cls(root_of(path), walk(path))
        if files.problems:
            count = len({problem.file for problem in files.problems})
            raise Invalid(f"{counted(count, 'file')} cannot be read", files.problems)
        return files

    def _add(self, entry: FolderEntry) -> None:
        report = Report(relative_to(self._root, entry.path))
        try:
            if entry.treatment == "refuse":
                report.add(None, entry.reason)
                report.raise_any()
            text = self._read(entry.path, report)
            report.raise_any()
            self.sources[report.path] = text
        except Invalid as error:
            self.problems += error.problems

    def _read(self, file: Path, report: Report) -> str:
        try:
            status = os.lstat(file)
            is_link = stat.S_ISLNK(status.st_mode)
            if is_link and not self._holds(file):
                report.add(None, "This links to a file outside the folder. Copy it in instead.")
            elif not (file.is_file() if is_link else stat.S_ISREG(status.st_mode)):
                report.add(None, "This is not a regular file.")
            elif (file.stat() if is_link else status).st_size > FILE_BYTES:
                report.add(None, FILE_TOO_LARGE)
            else:
                with open(file, "rb", buffering=0) as stream:
                    text = stream.read().decode().removeprefix("\ufeff")
                text = text.replace("\r\n", "\n").replace("\r", "\n")
                self._require_audience(text, file, report)
                has_media = _MEDIA_WORD.search(text) and not is_document(report.path)
                return self._with_media(text, file, report) if has_media else text
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            report.add(line, "This is not UTF-8 text. Save it as UTF-8.")
        except OSError as error:
            report.add(None, f"{error.strerror}.")
        return ""

    def _require_audience(self, text: str, file: Path, report: Report) -> None:
        """Refuse a file with no audience in a pulled folder such as `me`. Others would get it."""
        parent = report.path.rpartition("/")[0]
        if parent not in self._narrow:
            self._narrow[parent] = narrow_folder(file)
        folder = self._narrow[parent]
        if folder is None or AUDIENCE_FIELD.search(Layout.of(text).header):
            return
        # An audience that was given for the whole pulled folder was not chosen with this file in mind.
        if self._addressed is None or folder.parent.is_relative_to(self._addressed):
            report.add(
                1,
                f"This is in {folder.name}/ but names no audience, so others would get it. "
                "Put an audience in its front matter, such as `audience: me`.",
            )

    def _holds(self, file: Path) -> bool:
        return Path(os.path.realpath(file)).is_relative_to(self._real_root)

    def _with_media(self, text: str, file: Path, report: Report) -> str:
        layout = Layout.of(text)
        lines = layout.body.split("\n")
        size = 0
        for index, marker in markers(lines):
            kind, target = (marker["kind"] or "").lower(), (marker["target"] or "").strip()
            if marker["escape"] or kind not in _MEDIA_TYPES or target.startswith("data:") or "\0" in target:
                continue
            media, line = file.parent / target, layout.body_line + index
            subtype = _MEDIA_TYPES[kind].get(media.suffix.lower())
            if subtype is None:
                report.add(
                    line, f"{quoted(target)} must be a file ending in {', '.join(_MEDIA_TYPES[kind])}."
                )
            elif not self._holds(media):
                report.add(line, f"{quoted(target)} is outside the folder being read. Copy it in.")
            elif not media.is_file():
                report.add(
                    line, f"There is no file {quoted(target)}. The path starts from this file's folder."
                )
            elif (size := size + media.stat().st_size) > MEDIA_BYTES:
                report.add(
                    line, f"Images and audio are over the limit of {limits.size(MEDIA_BYTES)} together."
                )
            else:
                self._embedded.add(os.path.realpath(media))
                uri = f"data:{kind}/{subtype};base64,{base64.b64encode(media.read_bytes()).decode()}"
                lines[index] = f"{lines[index][: marker.start('target')]} {uri} ---"
        return layout.opening + layout.header + layout.closing + "\n".join(lines)


def left_out_lines(left_out: list[Problem]) -> list[str]:
    """Name the first few entries that were left out, and count the rest."""
    rest = len(left_out) - _LEFT_OUT_SHOWN
    return [*map(str, left_out[:_LEFT_OUT_SHOWN]), *([f"  and {rest:,} more left out"] if rest > 0 else [])]


def narrow_folder(file: Path) -> Path | None:
    """Return the pulled folder for one person or team, such as `me`, that this file is in."""
    narrow = (folder for folder in file.parents if _NARROW_FOLDER.fullmatch(folder.name))
    return next((folder for folder in narrow if (folder.parent / BASE_FILE).is_file()), None)


def is_pulled_for_members(file: Path, within: Path) -> bool:
    """Whether a file is in the folder `members` of a pulled folder that is `within` or is below it."""
    above = (folder.parent for folder in file.parents if folder.name == "members")
    return any(each.is_relative_to(within) and (each / BASE_FILE).is_file() for each in above)
