"""A folder that `pull` has written to, and its record of which texts it started from."""

import json
import os
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cuecard.cli.changes import Json
from cuecard.errors import Conflict, Invalid
from cuecard.library.bases import base_key
from cuecard.prompts.disk import BASE_FILE, DiskFiles
from cuecard.prompts.walk import FolderEntry, root_of
from cuecard.skills.disk import list_folder
from cuecard.skills.folder import FolderContents
from cuecard.skills.reading import Bundle, read_skill
from cuecard.skills.skill import Skill
from cuecard.skills.version import parse_item

# The base file is committed, and even the names of private prompts are private.
PRIVATE_BASE_FILE = "me/.cuecard-private.json"


@dataclass
class Checkout:
    folder: Path
    origin: str = field(default_factory=lambda: secrets.token_hex(8))
    bases: dict[str, str] = field(default_factory=dict)  # fingerprints, by `base_key`
    library: str = ""  # the id of the one that it was pulled from, if that is known

    @classmethod
    def at(cls, folder: Path) -> "Checkout | None":
        path = folder / BASE_FILE
        if not path.is_file():
            return None
        try:
            saved = json.loads(path.read_bytes())
            origin, bases = str(saved["origin"]), dict(saved["bases"].items())
            library = str(saved.get("library", ""))
            if (path := folder / PRIVATE_BASE_FILE).is_file():
                bases |= json.loads(path.read_bytes()).items()
            return cls(folder, origin, {key: str(value) for key, value in bases.items()}, library)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise Invalid(f"{path} is damaged, perhaps by a merge. Delete it, and pull again") from None

    @classmethod
    def holding(cls, folder: Path) -> "Checkout | None":
        return next(filter(None, map(cls.at, (folder, *folder.parents))), None)

    def save(self, *, with_private: bool = False) -> None:
        """Write the record. `with_private` prepares the folder `me`, though it has no file yet."""
        private = {key: value for key, value in self.bases.items() if key.startswith("me/")}
        shared = {key: value for key, value in self.bases.items() if key not in private}
        write_json(self.folder / BASE_FILE, {"origin": self.origin, "library": self.library, "bases": shared})
        if private or with_private or (self.folder / PRIVATE_BASE_FILE).exists():
            if not (ignore := self.folder / "me/.gitignore").exists():
                write_text(ignore, "*\n")
            write_json(self.folder / PRIVATE_BASE_FILE, private)

    def refuse_partial_prune(self, part: Path) -> None:
        """Refuse to prune from a subfolder whose audiences also have files elsewhere, which would be
        archived.
        """
        inside = Path(os.path.abspath(part)).relative_to(self.folder)
        if not inside.parts:
            return
        audiences = {path: key.rpartition("/")[0] for key, (path, _) in self.contents()[0].items()}
        pushed = {audience for path, audience in audiences.items() if Path(path).is_relative_to(inside)}
        outside = [
            path
            for path, audience in audiences.items()
            if audience in pushed and not Path(path).is_relative_to(inside)
        ]
        if outside:
            raise Conflict(
                f"That would archive {outside[0]}, which is outside {part}. Prune from {self.folder}"
            )

    def pushed(self, changes: Iterable[Json]) -> None:
        before = dict(self.bases)
        for change in changes:
            key = base_key(change["audience"], change["name"])
            if change["file"] and not change["proposed"]:
                self.bases[key] = change["fingerprint"]
            elif not change["version"] and not change["proposed"]:
                self.bases.pop(key, None)
        if self.bases != before:
            self.save()

    def contents(
        self, stored: Callable[[str, str], Skill | None] | None = None
    ) -> tuple[dict[str, tuple[str, str]], dict[str, Bundle]]:
        """Return the path and fingerprint of each file and skill by `base_key`, and the skills by path.

        `stored` is as for `FolderContents.take_modes`.
        """
        if not self.folder.exists():
            return {}, {}
        found = FolderContents.read(self.folder)
        found.raise_problems()
        if found.is_one_skill:
            raise Invalid(f"{self.folder} is a skill. Pull into a folder that holds skills, or an empty one")
        if stored:
            found.take_modes(stored)
        files = (parse_item(text, path) for path, text in found.sources.items())
        by_key = {base_key(str(file.audience), file.name): (file.path, file.fingerprint) for file in files}
        return by_key, found.skills

    def still_holds(self, path: str, key: str, fingerprint: str | None, bundle: Bundle | None) -> bool:
        """Read one file or skill again, and return whether it is as `contents` found it."""
        root = root_of(self.folder)
        place = root / path
        try:
            if bundle:
                return _digests(read_skill(list_folder(place.parent), place.parent.name)) == _digests(bundle)
            text = DiskFiles(root, [FolderEntry(place, "read")]).sources[path]
            file = parse_item(text, path)
        except (Invalid, KeyError, OSError):
            return False
        return (base_key(str(file.audience), file.name), file.fingerprint) == (key, fingerprint)


def _digests(bundle: Bundle) -> dict[str, str]:
    return {path: file.digest for path, file in bundle.skill.files.items()}


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, sort_keys=True) + "\n")


def write_text(path: Path, text: str) -> None:
    """Write a file whole or not at all, and never through a link."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    draft.write_bytes(text.encode())
    draft.replace(path)
