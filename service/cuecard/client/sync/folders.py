"""Brings one library's folders into line with what it offers.

A folder is replaced or removed only if the state says that sync wrote it, and it still holds what was
written.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cuecard.client.sync import disk
from cuecard.client.sync.apps import TargetFolder
from cuecard.client.sync.items import OfferedItem, prompt_files, renamed
from cuecard.client.sync.source import LibrarySource, matches
from cuecard.client.sync.state import SyncState, WrittenFolder
from cuecard.errors import Conflict, NotFound
from cuecard.skills.paths import SKILL_FILE, folded

Verb = Literal["added", "updated", "removed"]


@dataclass
class SyncReport:
    changes: list[tuple[Verb, Path, WrittenFolder]] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # folders that are the person's, and were left alone
    failures: list[str] = field(default_factory=list)


class LibraryFolders:
    def __init__(self, state: SyncState, library: str) -> None:
        self._state, self._library = state, library
        self.report = SyncReport()
        self.edited: set[Path] = set()
        self._settle()
        inspected = [self._inspect(*each) for each in state.written_for(library)]
        self.intact = all(inspected)

    def layout(self, targets: Sequence[TargetFolder]) -> str:
        """Return a digest of everything on this computer that decides which folders get written."""
        places = sorted({place for target in targets for place in (target.path, *target.read_with)})
        others = [sorted(self._others_in(place).items()) for place in places]
        return disk.digest_of([[(str(target.path), sorted(target.kinds)) for target in targets], others])

    def update(self, target: TargetFolder, items: Sequence[OfferedItem], source: LibrarySource) -> None:
        wanted = self._placed(target, items, source.tenant)
        self.remove(target.path, keep=set(wanted))
        written, server_name = self._written(target.path), self._state.subscriptions[source.url].server_name
        due = {}
        for name, item in wanted.items():
            asked = disk.digest_of([item, server_name if item.kind == "prompt" else ""])
            if item.error:
                self.report.failures.append(f"The server cannot give you {item.name}. {item.error}")
            elif target.path / name in self.edited:
                self._keep(target.path / name, outdated=written[name].source != asked)
            elif name not in written or written[name].source != asked:
                due[name] = WrittenFolder(
                    self._library, item.name, item.kind, item.id, item.version, asked, ""
                )
        if not due:
            return
        with disk.workspace(target.path, self._state.computer) as work:
            staged = self._state.pending.setdefault(str(target.path), {})
            try:
                for name, record in due.items():
                    with self._failing(target.path / name):
                        disk.write(work / "new" / name, self._files(wanted[name], name, source, server_name))
                        record.content = disk.content_of(work / "new" / name)
                        staged[name] = record
            finally:  # if the network fails, what has arrived is still put in place
                self._state.save()
                for name, record in staged.items():
                    self._swap(work, target.path / name, record)
                self._state.pending.clear()

    def remove(self, place: Path, keep: set[str] | None = None) -> None:
        """Remove this library's folders from one skills folder."""
        written = self._written(place)
        going = [n for n, each in written.items() if each.library == self._library and n not in (keep or ())]
        if not going:
            return
        with disk.workspace(place, self._state.computer) as work:
            for name in going:
                with self._failing(place / name):
                    if self._is_unedited(place / name, written[name]):
                        disk.discard(work, place / name)
                        self.report.changes.append(("removed", place / name, written.pop(name)))
                    else:
                        self.report.kept.append(
                            f"Kept {place / name}: you no longer get it, but it was edited by hand. "
                            "Delete or rename it."
                        )

    def remove_all(self) -> None:
        for place in [*self._state.folders]:
            self.remove(Path(place))

    def _settle(self) -> None:
        """Record what a sync that was killed had already moved into place."""
        for place, staged in self._state.pending.items():
            for name, record in staged.items():
                if self._is_unedited(Path(place, name), record):
                    self._written(Path(place))[name] = record
        self._state.pending.clear()

    def _inspect(self, place: str, name: str, record: WrittenFolder) -> bool:
        """Return whether the folder is unedited. A missing one loses its record, and so is written again."""
        stamp = ""
        with suppress(OSError):
            if (stamp := _stamp(f"{place}/{name}", record)) == record.stamp:
                return True
        folder = Path(place, name)
        if self._is_unedited(folder, record):
            record.stamp = stamp
            return True
        if os.path.lexists(folder):
            self.edited.add(folder)
        else:
            del self._written(folder.parent)[name]
        return False

    def _placed(
        self, target: TargetFolder, items: Sequence[OfferedItem], tenant: str
    ) -> dict[str, OfferedItem]:
        """Name each item's folder.

        A name that another library has gets a suffix; the person's own skill wins.
        """
        others: dict[str, str | None] = {}
        for place in (*sorted(target.read_with), target.path):
            others |= self._others_in(place)
        placed: dict[str, OfferedItem] = {}
        for item in items:
            for name in item.folder_names(tenant):
                if name not in placed and others.get(name, "") is not None:
                    placed[name] = item
                    break
        wanted = {name: item for name, item in placed.items() if item.kind in target.kinds}
        for name in sorted(wanted.keys() & others.keys()):
            self.report.kept.append(f"Skipped {wanted.pop(name).name}: you have your own {others[name]}.")
        return wanted

    def _others_in(self, place: Path) -> dict[str, str | None]:
        """Return {folded name: its path, or None if another library wrote it} for what is not this one's."""
        written = self._state.folders.get(str(place), {})
        return {
            folded(name): None if name in written else str(place / name)
            for name in disk.names_in(place)
            if name not in written or written[name].library != self._library
        }

    def _files(
        self, item: OfferedItem, folder: str, source: LibrarySource, server_name: str
    ) -> Iterator[tuple[str, bytes, bool]]:
        if item.kind == "prompt":
            for path, content in prompt_files(item, folder, server_name, source.url).items():
                yield path, content, False
            return
        contents = self._on_disk(item, folder)
        for file in item.files:
            if file.text and matches(content := file.text.encode(errors="replace"), file.digest):
                contents[file.digest] = content
        if missing := [file for file in item.files if file.digest not in contents]:
            contents |= source.download(item.name, missing)
        for file in item.files:
            content = contents[file.digest]
            if file.path == SKILL_FILE and folder != item.name:
                content = renamed(content, folder)
            yield file.path, content, file.executable

    def _on_disk(self, skill: OfferedItem, folder: str) -> dict[str, bytes]:
        """Return {digest: content} for the files that its last version, or another app's copy, has."""
        copies = [Path(place, folder) for place, written in self._state.folders.items() if folder in written]
        contents = {}
        for file in skill.files:
            for path in (copy / file.path for copy in copies if copy not in self.edited):
                with suppress(OSError):
                    if path.stat().st_size == file.size and matches(
                        content := path.read_bytes(), file.digest
                    ):
                        contents[file.digest] = content
                        break
        return contents

    def _swap(self, work: Path, folder: Path, record: WrittenFolder) -> None:
        written = self._written(folder.parent)
        before = written.get(folder.name)
        # Checked again, since downloading takes time.
        if os.path.lexists(folder) and not (before and self._is_unedited(folder, before)):
            self._keep(folder, outdated=True)
            return
        with self._failing(folder):
            disk.swap(work, folder)
            written[folder.name] = record
            record.stamp = _stamp(str(folder), record)
            self.report.changes.append(("updated" if before else "added", folder, record))

    def _keep(self, folder: Path, *, outdated: bool) -> None:
        state = "it was edited by hand" + (", and the library's has changed since" if outdated else "")
        self.report.kept.append(f"Kept {folder}: {state}. Delete or rename it to get the library's.")

    def _written(self, place: Path) -> dict[str, WrittenFolder]:
        return self._state.folders.setdefault(str(place), {})

    @staticmethod
    def _is_unedited(folder: Path, record: WrittenFolder) -> bool:
        try:
            return disk.content_of(folder) == record.content
        except OSError:
            return False

    @contextmanager
    def _failing(self, folder: Path) -> Iterator[None]:
        """Report what goes wrong with one folder, such as a file that Windows holds open, and carry on."""
        try:
            yield
        except (OSError, Conflict, NotFound) as error:
            reason = error.strerror if isinstance(error, OSError) else error.message
            self.report.failures.append(f"Could not change {folder}: {reason}")


def _stamp(folder: str, record: WrittenFolder) -> str:
    """Return a folder's stamp. For prompts, which can number thousands, it covers only SKILL.md.

    Every file is still checked before a change.
    """
    return disk.stamp_of(folder if record.kind == "skill" else f"{folder}/{SKILL_FILE}")
