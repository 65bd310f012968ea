"""Finds the files of a large push that need not be read again, since parsing them is most of its cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuecard.accounts.permissions import Caller
from cuecard.library.actions.push_pull import sightings
from cuecard.library.changes.steps import Outcome
from cuecard.library.records import Records, Release
from cuecard.prompts import kind_of
from cuecard.prompts.names import name_for


@dataclass(frozen=True, slots=True)
class SettledFiles:
    """A file is settled if the caller pushed that text from here, and it is its prompt's only release."""

    caller: Caller
    records: Records
    place: tuple[str, str]  # the push's origin and root
    files: Mapping[str, str]

    def find(self) -> dict[str, Release]:
        """Return the release of each settled file, by path."""
        names = {path: name for path in self.files if kind_of(name := name_for(path)) == "prompt"}
        self.records.load((None, name) for name in names.values())
        candidates = {}
        for path, name in names.items():
            item = self.records.items[None, name]
            if item and not item.archived_at and len(item.releases) == 1:
                [release] = item.releases.values()
                candidates[self._mark(unchanged(path, release))] = path, release
        return dict(candidates[mark] for mark in sightings.recall(self.records, candidates))

    def remember(self, outcomes: Sequence[Outcome]) -> None:
        sightings.remember(self.records, {self._mark(each): None for each in outcomes if each.file})

    def _mark(self, outcome: Outcome) -> str:
        path = str(outcome.file)
        release = outcome.name, outcome.audience, outcome.version, outcome.fingerprint
        return sightings.digest(self.caller.user_id, self.place, path, self.files[path], release)


def unchanged(path: str, release: Release) -> Outcome:
    return Outcome(
        name=name_for(path),
        audience=release.group.label,
        action="unchanged",
        version=release.version,
        previous_version=release.version,
        file=path,
        fingerprint=release.fingerprint,
    )
