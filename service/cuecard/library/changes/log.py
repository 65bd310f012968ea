"""Reads an item's past changes, and works out how to reverse one."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import sqlalchemy as sa

from cuecard.errors import Conflict, NotFound
from cuecard.library.audiences import Group
from cuecard.library.changes.steps import Reversal
from cuecard.library.records import Item, Query, Records, Row, email_of, in_batches
from cuecard.library.states import ARCHIVED, HIDDEN, ItemState, audiences_in
from cuecard.library.tables import changes, item_changes

_RECENT = 20


@dataclass(frozen=True, slots=True)
class LoggedChange:
    """What one change did to one item."""

    number: int
    item_id: str
    before: ItemState
    after: ItemState
    reverses: int | None
    reversed_fields: Collection[str]
    reason: str
    message: str
    author: str | None
    approver: str | None
    proposal: int | None
    created_at: datetime

    @classmethod
    def of(cls, row: Row) -> "LoggedChange":
        return cls(
            number=row.change,
            item_id=row.prompt_id,
            before=ItemState.from_json(row.before),
            after=ItemState.from_json(row.after),
            reverses=row.reverses,
            reversed_fields=row.reversed_fields,
            reason=row.reason,
            message=row.message,
            author=row.author,
            approver=row.approver,
            proposal=row.proposal,
            created_at=row.created_at,
        )

    @property
    def fields(self) -> list[str]:
        return self.before.differences(self.after)

    @property
    def unreversed(self) -> list[str]:
        """The fields that are left to reverse. A reversal has none, so each rollback goes further back."""
        return [] if self.reverses else [name for name in self.fields if name not in self.reversed_fields]

    def reversal(self, fields: Iterable[str]) -> Reversal:
        return Reversal(self.number, tuple(fields), self.before, self.approver is not None)


def select_log(tenant: str) -> Query:
    """Select rows for `LoggedChange.of`."""
    query = sa.select(
        item_changes,
        changes.c.reason,
        changes.c.message,
        changes.c.proposal,
        changes.c.created_at,
        email_of(changes.c.author_id, "author"),
        email_of(changes.c.approver_id, "approver"),
    )
    return query.join_from(item_changes, changes).where(item_changes.c.tenant == tenant)


def logs_of(records: Records, items: Iterable[Item]) -> dict[str, list[LoggedChange]]:
    """Return each item's changes, newest first, by its id."""
    logs: dict[str, list[LoggedChange]] = {item.id: [] for item in items}
    query = select_log(records.tenant).order_by(item_changes.c.change.desc())
    for row in in_batches(records.tx, query, item_changes.c.prompt_id, logs):
        logs[row.prompt_id].append(LoggedChange.of(row))
    return logs


def archiving_of(log: Iterable[LoggedChange]) -> LoggedChange | None:
    """Return the change that an archived item was archived by."""
    return next((each for each in log if ARCHIVED in each.unreversed and each.after.archived), None)


class ItemLog:
    """One item's changes, newest first. Iterating reads the older ones only if it reaches them."""

    def __init__(self, records: Records, item: Item) -> None:
        self._records, self._item = records, item
        query = select_log(records.tenant).where(item_changes.c.prompt_id == item.id)
        self._query = query.order_by(item_changes.c.change.desc())
        self._recent = self._read(self._query.limit(_RECENT))

    def __iter__(self) -> Iterator[LoggedChange]:
        yield from self._recent
        yield from self._older

    @property
    def entries(self) -> list[LoggedChange]:
        return list(self)

    @cached_property
    def _older(self) -> list[LoggedChange]:
        if len(self._recent) < _RECENT:
            return []
        return self._read(self._query.where(item_changes.c.change < self._recent[-1].number))

    def _read(self, query: Query) -> list[LoggedChange]:
        found = [LoggedChange.of(row) for row in self._records.tx.execute(query)]
        self._records.load_groups(
            {key for each in found for key in (*each.before.releases, *each.after.releases)}
        )
        return found

    def rollback(self, group: Group | None = None, number: int | None = None) -> Reversal:
        """Reverse the latest change that is not reversed yet, or the one with this number.

        Given a group, reverse only what the change did to that audience, and the side effects of that.
        """
        for entry, fields in self.reversible():
            if number not in (None, entry.number) or (group and group.key not in fields):
                continue
            if group:
                return entry.reversal(_with_side_effects(entry, fields, group.key))
            if number is None or fields == self._left(entry):
                return entry.reversal(fields)
        raise self._why_not(group, number)

    def unarchiving(self) -> Reversal | None:
        entry = archiving_of(self)
        return entry.reversal(self._left(entry)) if entry else None

    def replaced_by_hiding(self, audience: str) -> int | None:
        """Return the version that the audience had of its own before it was hidden from them."""
        hidings = (each for each in self if each.after.releases.get(audience) == HIDDEN)
        hiding = next((each for each in hidings if audience in each.unreversed), None)
        return hiding.before.releases.get(audience) if hiding else None

    def reversible(self) -> Iterator[tuple[LoggedChange, list[str]]]:
        """Yield each change that is the latest for some fields of the state, with those fields."""
        state, covered = self._item.state, set[str]()
        for entry in self:
            current = (name for name in self._left(entry) if entry.after.value(name) == state.value(name))
            if fields := [name for name in current if name not in covered]:
                covered.update(fields)
                yield entry, fields

    def _left(self, entry: LoggedChange) -> list[str]:
        """Return the unreversed fields, leaving out deleted teams and erased people."""
        return [name for name in entry.unreversed if self._records.group_exists(name)]

    def _why_not(self, group: Group | None, number: int | None) -> Conflict | NotFound:
        name = self._item.name
        entries = [each for each in self if number in (None, each.number)]
        if number and not entries:
            return NotFound(f"{name} has no change {number}")
        if group:
            entries = [each for each in entries if group.key in each.fields]
        if not entries:
            what = f"Change {number}" if number else "No change"
            did = "did nothing" if number else "has done anything"
            return Conflict(f"{what} {did} to {name}{f' for {group.label}' if group else ''}")
        if number and entries[0].reverses:
            return Conflict(
                f"Change {number} is itself a reversal. Release the version that you want instead"
            )
        left = {field for each in entries for field in self._left(each) if not group or field == group.key}
        if number and left:
            return Conflict(
                f"{name} has changed again since change {number}, so nothing was rolled back",
                code="changed_since",
                name=name,
            )
        what = f"Change {number} to {name}" if number else name
        return Conflict(f"{what} has already been rolled back{f' for {group.label}' if group else ''}")


def _with_side_effects(entry: LoggedChange, fields: Sequence[str], audience: str) -> list[str]:
    """Return the audience, with the releases that the change ended because of what it gave that audience."""
    given = {key: entry.after.releases[key] for key in entry.fields if key in entry.after.releases}
    if audience not in given:
        return [audience]
    if len(given) == 1:
        return list(fields)
    ended = (key for key in audiences_in(fields) if key not in given)
    return [audience, *(key for key in ended if entry.before.releases[key] == given[audience])]
