"""Keeps a push from undoing what was done elsewhere. docs/write/git.md has the rules."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller
from cuecard.errors import Conflict, Problem
from cuecard.library.actions.push_pull import sightings
from cuecard.library.audiences import sees_library
from cuecard.library.bases import base_key
from cuecard.library.changes.log import logs_of
from cuecard.library.changes.refusals import overwrite
from cuecard.library.changes.steps import Outcome, Step
from cuecard.library.records import BATCH, TENANT, Item, Records, Release, in_batches
from cuecard.library.tables import former_names, prompts, versions
from cuecard.library.visibility import readable_release

_MOST_DIFFS = 20
_RENAMED = (
    sa.select(prompts.c.owner_id, former_names.c.name, prompts.c.name)
    .join_from(former_names, prompts)
    .where(former_names.c.tenant == TENANT, prompts.c.archived_at.is_(None), former_names.c.name.in_(BATCH))
)


class _Marks(NamedTuple):
    """Digests for the table `sightings`. Each says that this person has pushed..."""

    anywhere: str  # this version; its number stands for the folder that last did
    here: str  # this version, from this file
    file: str  # some version, from this file


@dataclass(frozen=True, slots=True)
class PushedFolder:
    """Where a push comes from. Its fields are described at `Push`."""

    caller: Caller
    records: Records
    origin: str
    root: str
    bases: Mapping[str, str]

    def refuse_overwrites(self, steps: Sequence[Step]) -> None:
        clashes = [*self._replacing(steps), *self._reviving(steps)]
        problems = [overwrite(self.caller, self.records, step) for step in clashes[:_MOST_DIFFS]]
        problems += (Problem(f"{step.name} was changed elsewhere too.") for step in clashes[_MOST_DIFFS:])
        problems += self._renamed(steps)
        if problems:
            raise Conflict(
                "Nothing was changed, because the push would overwrite changes made elsewhere",
                problems,
                code="push_conflict",
            )

    def remember(self, steps: Sequence[Step], outcomes: Sequence[Outcome]) -> None:
        by_path = {step.file.path: step for step in steps if step.file}
        place = _place(self.root)
        numbers: dict[str, int | None] = {}
        for each in outcomes:
            if each.file:
                marks = self._marks(by_path[each.file], each.version, each.fingerprint)
                numbers |= {marks.here: None, marks.file: None, marks.anywhere: place}
        for folder in PurePosixPath(self.root).parents:
            numbers[self._inside(str(folder), place)] = None
        sightings.remember(self.records, numbers)

    def base(self, step: Step) -> str | None:
        return self.bases.get(base_key(step.group.label, step.name))

    def is_out_of_reach(self, step: Step) -> bool:
        """Whether a member has left a pulled file as it was, and no longer gets its audience's release.

        They may not learn whether that text still stands, and it is no change of theirs.
        """
        if step.group.owner or sees_library(self.caller):
            return False
        is_unedited = step.file is not None and self.base(step) == step.file.fingerprint
        return is_unedited and not readable_release(self.caller, self.records.items[step.key], step.group)

    def _replacing(self, steps: Sequence[Step]) -> Iterator[Step]:
        """Yield the steps that would replace a version which did not come from here."""
        doubtful: list[tuple[Step, Item, Release, _Marks]] = []
        for step in steps:
            item = self.records.items[step.key]
            current = readable_release(self.caller, item, step.group)
            expected = self.base(step), step.file and step.file.fingerprint
            if item and current and current.fingerprint not in expected:
                doubtful.append(
                    (step, item, current, self._marks(step, current.version, current.fingerprint))
                )
        known = sightings.recall(self.records, (digest for *_, marks in doubtful for digest in marks))
        places = {place for place in known.values() if place is not None}
        inner = sightings.recall(self.records, (self._inside(self.root, place) for place in places))
        old_texts = self._texts_of(
            {
                item.id
                for _, item, current, marks in doubtful
                if current.reason != "push" or marks.here not in known
            }
        )
        for step, item, _, marks in doubtful:
            # It is out of date: its text was rolled back, or has been replaced from another folder.
            is_old = step.file and (item.id, step.file.fingerprint) in old_texts
            is_behind = step.file and marks.here not in known and (marks.file in known or self.base(step))
            # A file that has been moved or deleted is known by its folder. 0.1.0 recorded no folder.
            place = known.get(marks.anywhere)
            if not self.root or place == _place(self.root):
                is_ours = marks.anywhere in known
            elif step.file:
                is_ours = marks.here in known
            else:
                is_ours = marks.anywhere in known and (
                    place is None or self._inside(self.root, place) in inner
                )
            if not is_ours or is_old or is_behind:
                yield step

    def _reviving(self, steps: Sequence[Step]) -> Iterator[Step]:
        """Yield the steps that would bring back what was taken away other than by a push."""
        absent = []
        for step in steps:
            item = self.records.items[step.key]
            current = item and item.releases.get(step.group.key)
            if item and not (current and current.version) and (item.owner or sees_library(self.caller)):
                absent.append((step, item))
        logs = logs_of(self.records, [item for _, item in absent])
        for step, item in absent:
            ending = next((each for each in logs[item.id] if each.before.releases.get(step.group.key)), None)
            if not (ending and step.file) or ending.reason == "push":
                continue
            last = self.records.file(item, ending.before.releases[step.group.key])
            if self.base(step) or step.file.fingerprint == last.fingerprint:
                yield step

    def _renamed(self, steps: Sequence[Step]) -> Iterator[Problem]:
        """A file under a former name would take that name from the prompt that still answers to it."""
        records = self.records
        new = {step.key: step.file for step in steps if step.file and records.items[step.key] is None}
        for owner, old, name in records.rows_in_batches(_RENAMED, {name for _, name in new}):
            if (owner, old) in new and (owner or sees_library(self.caller)):
                yield Problem(f"{old} was renamed to {name}. Rename the file.", new[owner, old].path)

    def _marks(self, step: Step, version: int | None, fingerprint: str | None) -> _Marks:
        def digest(*facts: object) -> str:
            return sightings.digest(self.caller.user_id, self.origin, step.group.key, step.name, *facts)

        path = posixpath.join(self.root, step.file.path) if self.root and step.file else ""
        return _Marks(digest("", version, fingerprint), digest(path, version, fingerprint), digest(path))

    def _inside(self, folder: str, place: int) -> str:
        """Return the digest which says that the folder with this number is inside `folder`."""
        return sightings.digest(self.caller.user_id, "inside", folder, place)

    def _texts_of(self, item_ids: set[str]) -> set[tuple[str, str]]:
        query = sa.select(versions.c.prompt_id, versions.c.fingerprint)
        query = query.where(versions.c.tenant == self.records.tenant)
        return set(map(tuple, in_batches(self.records.tx, query, versions.c.prompt_id, item_ids)))


def _place(root: str) -> int:
    """Return a number that stands for a folder."""
    return int(sightings.digest(root)[:13], 16)
