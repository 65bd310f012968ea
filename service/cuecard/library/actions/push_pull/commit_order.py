"""Keeps a push of an old commit, such as a CI job that is run again, from undoing a newer one.

The texts cannot tell such a push from a revert, so the commits are compared. A caller that does not
describe its commit may still have put the commit's id in its message.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cuecard.accounts.permissions import Caller
from cuecard.errors import Conflict
from cuecard.library.actions.push_pull import sightings
from cuecard.library.changes.log import logs_of
from cuecard.library.changes.steps import Step
from cuecard.library.records import Records
from cuecard.library.tables import changes
from cuecard.storage.schema import now

_COMMIT_ID = re.compile(r"\b(?=[a-f]*\d)[0-9a-f]{7,64}\b")


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    time: int  # when it was committed, in seconds since 1970
    ancestors: Sequence[str] = ()  # a shallow checkout knows only the parents
    repository: str = ""  # tells one repository, and one folder in it, from another


@dataclass(frozen=True, slots=True)
class PushOrder:
    """Compares a push's commit with those that the caller has pushed before."""

    caller: Caller
    records: Records
    message: str
    commit: Commit | None

    def refuse_older(self, steps: Sequence[Step]) -> None:
        """Refuse a push that would change something, if a later commit has been pushed."""
        effective = [step for step in steps if self._changes_something(step)]
        if effective and (self._is_behind() or self._repeats_message(effective)):
            raise Conflict(
                "Nothing was changed, because a newer commit has been pushed, and this would undo it",
                code="older_commit",
            )

    def remember(self, *, forced: bool = False) -> None:
        """Record a push that went through. An old commit becomes the latest only by force."""
        numbers: dict[str, int | None] = {}
        if _COMMIT_ID.search(self.message):
            mark = self._message_mark()
            if forced or not sightings.recall(self.records, [mark]):
                numbers[mark] = sightings.last_change(self.records) or 0
        if (commit := self.commit) and (forced or not self._is_behind()):
            time = min(commit.time, int(now().timestamp()))  # a wrong clock must not hold later commits up
            numbers |= {self._mark("superseded", each): 1 for each in commit.ancestors}
            numbers |= {self._mark("superseded", commit.id): 0, self._mark("pushed", commit.id): time}
            numbers[self._mark("latest")] = time
        sightings.remember(self.records, numbers)

    def _changes_something(self, step: Step) -> bool:
        item = self.records.items[step.key]
        current = item and item.releases.get(step.group.key)
        return not (step.file and current and current.fingerprint == step.file.fingerprint)

    def _is_behind(self) -> bool:
        """Whether a newer commit was pushed, by ancestry where it is known and otherwise by time."""
        if not (commit := self.commit):
            return False
        latest, superseded = self._mark("latest"), self._mark("superseded", commit.id)
        ancestors = [self._mark("pushed", each) for each in commit.ancestors]
        known = sightings.recall(self.records, [latest, superseded, *ancestors])
        if known.get(superseded):
            return True
        time = known.get(latest)
        return time is not None and commit.time < time and time not in map(known.get, ancestors)

    def _repeats_message(self, steps: Sequence[Step]) -> bool:
        """Whether the message's commit was pushed before, and a later push changed one of these items."""
        if not _COMMIT_ID.search(self.message):
            return False
        records, mark = self.records, self._message_mark()
        then = sightings.recall(records, [mark]).get(mark)
        if then is None:  # the history also holds the pushes of 0.1.0, which left no such mark
            own = changes.c.author_id == self.caller.user_id
            then = sightings.last_change(records, own, changes.c.message == self.message)
        if then is None:
            return False
        logs = logs_of(records, filter(None, (records.items[step.key] for step in steps)))
        return any(
            each.number > then and each.reason == "push" and each.message != self.message
            for log in logs.values()
            for each in log
        )

    def _message_mark(self) -> str:
        return sightings.digest(self.caller.user_id, "message", self.message)

    def _mark(self, *facts: str) -> str:
        return sightings.digest(self.caller.user_id, "commit", self.commit and self.commit.repository, *facts)
