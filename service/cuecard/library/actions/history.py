"""An item's history: its changes, its versions, and the releases that the changes made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller, Permission
from cuecard.library.audiences import sees_library
from cuecard.library.changes.log import ItemLog, LoggedChange, select_log
from cuecard.library.effects import Difference, Effect, who_gets_what
from cuecard.library.records import Item, Records, email_of
from cuecard.library.states import audiences_in
from cuecard.library.tables import item_changes, versions
from cuecard.library.visibility import find_with_history, given_group, look_up
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page, Window, page, page_of_list


@dataclass(frozen=True, slots=True)
class Version:
    """One version of an item. `audiences` get it now. `author` is null for the operator."""

    version: int
    author: str | None
    created_at: datetime
    message: str
    audiences: Sequence[str]


@dataclass(frozen=True, slots=True)
class PastChange:
    """What one change did to this item. It may reverse an earlier one, or have been `reversed` itself."""

    change: int
    summary: str
    effects: Sequence[Effect]
    reason: str
    message: str
    author: str | None
    approved_by: str | None
    proposal: int | None
    created_at: datetime
    reverses: int | None
    reversed: bool


@dataclass(frozen=True, slots=True)
class PastRelease:
    """A current or ended release. With no `version`, it hides the name.

    `ended_by` says how it ended, such as `withdrawn` or `archived`.
    """

    audience: str
    version: int | None
    change: int
    reason: str
    message: str
    released_by: str | None
    approved_by: str | None
    created_at: datetime
    ended_at: datetime | None = None
    ended_by: str | None = None


@dataclass(frozen=True, slots=True)
class Authorship:
    """Who made a change, and when. `author` is null for the operator."""

    author: str | None
    at: datetime


def last_change(caller: Caller, tx: Transaction, name: str, audience: str) -> Authorship | None:
    """Say who last changed an audience's release. A member is told only of the release that they get."""
    caller.require(Permission.USE)
    records = Records(tx, caller.tenant.slug)
    group = given_group(caller, records, audience)
    item = group and look_up(caller, records, name, bool(group.owner))
    if not (group and item):
        return None
    own = item.release_for(caller.user)
    if not (item.owner or sees_library(caller) or (own and own.group == group)):
        return None
    entries = (each for each in ItemLog(records, item) if group.key in each.fields)
    return next((Authorship(each.author, each.created_at) for each in entries), None)


def list_versions(
    caller: Caller, tx: Transaction, name: str, window: Window, private: bool | None = None
) -> Page[Version]:
    """List an item's versions, newest first."""
    item = find_with_history(caller, Records(tx, caller.tenant.slug), name, private)
    query = sa.select(
        versions.c.number, email_of(versions.c.author_id, "author"), versions.c.created_at, versions.c.message
    ).where(versions.c.tenant == caller.tenant.slug, versions.c.prompt_id == item.id)
    return page(tx, query, [versions.c.number], window, newest_first=True).map(
        lambda row: Version(
            version=row.number,
            author=row.author,
            created_at=row.created_at,
            message=row.message,
            audiences=sorted(
                each.group.label for each in item.releases.values() if each.version == row.number
            ),
        )
    )


def list_changes(
    caller: Caller, tx: Transaction, name: str, window: Window, private: bool | None = None
) -> Page[PastChange]:
    """List an item's changes, newest first."""
    records = Records(tx, caller.tenant.slug)
    item = find_with_history(caller, records, name, private)
    query = select_log(records.tenant).where(item_changes.c.prompt_id == item.id)
    entries = page(tx, query, [item_changes.c.change], window, newest_first=True).map(LoggedChange.of)
    records.load_groups(
        key for each in entries.items for key in (*each.before.releases, *each.after.releases)
    )

    def past(entry: LoggedChange) -> PastChange:
        difference = difference_of(caller, records, entry)
        return PastChange(
            change=entry.number,
            summary=difference.summary,
            effects=list(difference.effects.values()),
            reason=entry.reason,
            message=_message(caller, item, entry),
            author=entry.author,
            approved_by=entry.approver,
            proposal=entry.proposal,
            created_at=entry.created_at,
            reverses=entry.reverses,
            reversed=bool(entry.reversed_fields) and not entry.unreversed,
        )

    return entries.map(past)


def list_releases(
    caller: Caller, tx: Transaction, name: str, window: Window, private: bool | None = None
) -> Page[PastRelease]:
    """List what each audience gets and got, newest first."""
    records = Records(tx, caller.tenant.slug)
    item = find_with_history(caller, records, name, private)
    past: list[PastRelease] = []
    current: dict[str, int] = {}  # the position in `past` of each audience's release
    for entry in reversed(ItemLog(records, item).entries):
        for key in audiences_in(entry.fields):
            if key in current:
                at = current.pop(key)
                past[at] = replace(past[at], ended_at=entry.created_at, ended_by=_ending(entry, key))
            if key in entry.after.releases and (records.group_exists(key) or key.startswith("team:")):
                current[key] = len(past)
                release = PastRelease(
                    audience=records.group(key).label,
                    version=entry.after.releases[key] or None,
                    change=entry.number,
                    reason=entry.reason,
                    message=_message(caller, item, entry),
                    released_by=entry.author,
                    approved_by=entry.approver,
                    created_at=entry.created_at,
                )
                past.append(release)
    return page_of_list(past[::-1], window)


def difference_of(caller: Caller, records: Records, entry: LoggedChange) -> Difference:
    return who_gets_what(entry.before, entry.after, records.group, caller.tenant.name)


def _message(caller: Caller, item: Item, entry: LoggedChange) -> str:
    """Return a change's message, or nothing if someone else made the change to a private item.

    That happens when an editor's rollback restores a member's private draft.
    """
    return "" if item.owner and entry.author != caller.account.email else entry.message


def _ending(entry: LoggedChange, audience: str) -> str:
    if entry.after.archived:
        return "archived"
    if entry.reverses:
        return "rolled back"
    return "replaced" if audience in entry.after.releases else "withdrawn"
