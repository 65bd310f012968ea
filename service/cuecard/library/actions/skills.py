"""Uploading and reading the contents of skills' files. Other actions treat skills as prompts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from cuecard import limits
from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import NotFound, TooLarge
from cuecard.library.actions import edit
from cuecard.library.actions.edit import ItemText
from cuecard.library.blobs.access import usable_sizes
from cuecard.library.blobs.quota import require_room
from cuecard.library.blobs.store import add_blobs, read_blob
from cuecard.library.changes.steps import Intent, Result
from cuecard.prompts import path_for
from cuecard.prompts.wording import quoted
from cuecard.skills.comparison import SkillDifference, difference
from cuecard.skills.paths import MOST_BYTES
from cuecard.skills.reading import Bundle, UnreadFile
from cuecard.skills.skill import ReadFile, Skill, SkillFile
from cuecard.skills.version import is_skill_source, parse_skill, source_of
from cuecard.storage.database import Transaction


@dataclass(frozen=True, slots=True)
class StoredSkill:
    """One version as its author wrote it. `read` works until the transaction ends."""

    text: ItemText
    skill: Skill
    read: ReadFile

    def content(self, path: str) -> bytes:
        if path not in self.skill.files:
            raise NotFound(f"{self.skill.name} has no file {quoted(path)}")
        return self.skill.content(self.skill.files[path], self.read)

    def members(self) -> Mapping[str, UnreadFile]:
        """Return the files as `read_skill` takes them, so that a caller can change some and save."""
        files = self.skill.files.items()
        return {
            path: UnreadFile(file.size, partial(self.content, path), file.executable) for path, file in files
        }


def open_skill(
    caller: Caller,
    tx: Transaction,
    name: str,
    audience: str | None = None,
    version: int | None = None,
    private: bool | None = None,
) -> StoredSkill:
    """Return the version that `read_source` would choose."""
    text = edit.read_source(caller, tx, name, audience, version, private)
    if not is_skill_source(text.source):
        raise NotFound(f"{text.name} is not a skill")
    return StoredSkill(text, parse_skill(text.source, path_for(text.name)).skill, _reader(caller, tx))


def save_skill(
    caller: Caller,
    tx: Transaction,
    intent: Intent,
    bundle: Bundle,
    base: str = "",
    audience: str | None = None,
    move_from: str | None = None,
    *,
    quota_mib: int,
) -> Result:
    """Store a skill's files and release it, as `edit.save` does a prompt."""
    caller.require(Permission.WRITE)
    skill = bundle.skill
    if not intent.dry_run:
        held = usable_sizes(caller, tx, (file.digest for file in skill.bundled))
        new = {file.digest: file for file in skill.bundled if file.digest not in held}.values()
        require_room(caller, tx, sum(file.size for file in new), quota_mib)
        add_blobs(caller, tx, map(bundle.read, new))
    return edit.save(caller, tx, intent, skill.name, source_of(skill), base, audience, move_from)


def compare_sources(caller: Caller, tx: Transaction, name: str, old: str, new: str) -> SkillDifference:
    """Compare two sources that the caller was given by the library. Either may be a prompt's, or empty."""
    return difference(name, old, new, _reader(caller, tx))


def missing(caller: Caller, tx: Transaction, digests: Sequence[str]) -> list[str]:
    """Return the digests whose content the caller must upload before a skill of theirs can list it."""
    caller.require(Permission.WRITE)
    held = usable_sizes(caller, tx, digests)
    return [digest for digest in digests if digest not in held]


def upload(
    caller: Caller, tx: Transaction, contents: Sequence[bytes], join: Sequence[str] = (), *, quota_mib: int
) -> list[str]:
    """Store contents and return their digests. `join` makes one more from earlier ones, end to end."""
    caller.require(Permission.WRITE)
    if join:
        contents = [*contents, b"".join(download(caller, tx, join))]
    require_room(caller, tx, sum(map(len, contents)), quota_mib)
    return add_blobs(caller, tx, contents)


def download(caller: Caller, tx: Transaction, digests: Sequence[str]) -> list[bytes]:
    caller.require(Permission.USE)
    sizes = usable_sizes(caller, tx, digests)
    if unknown := next((digest for digest in digests if digest not in sizes), None):
        raise NotFound(f"There is no file with the digest {unknown}")
    if sum(sizes[digest] for digest in digests) > MOST_BYTES:
        raise TooLarge(f"Those files are over the limit of {limits.size(MOST_BYTES)} together")
    return [read_blob(tx, caller.tenant.slug, digest) for digest in digests]


def _reader(caller: Caller, tx: Transaction) -> ReadFile:
    def read(file: SkillFile) -> bytes:
        return read_blob(tx, caller.tenant.slug, file.digest)

    return read
