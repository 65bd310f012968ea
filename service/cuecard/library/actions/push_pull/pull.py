"""Tells a pull which of its folder's texts this library has replaced, and so which files may go."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import Forbidden, Invalid
from cuecard.library.actions.push_pull import sightings
from cuecard.library.audiences import Groups, audiences_of, narrowest, sees_library
from cuecard.library.changes.log import LoggedChange, logs_of
from cuecard.library.records import Item, Records, in_batches
from cuecard.library.tables import versions
from cuecard.library.visibility import may_read
from cuecard.storage.database import Transaction

Fate = Literal["replaced", "ended"]


@dataclass(frozen=True, slots=True)
class HeldText:
    name: str
    audience: str
    fingerprint: str


@dataclass(frozen=True, slots=True)
class Fates:
    """What has become of the texts in a pulled folder.

    `library` is an id that this library keeps through a move or a restore. `fates` has an entry for each
    text. It is `replaced` if the audience had that text and has another now, and `ended` if it now has none
    under that name. Otherwise it is null: the text is current, was never released here, or is closed to you.
    """

    library: str
    fates: Sequence[Fate | None]


def fates_of(caller: Caller, tx: Transaction, texts: Sequence[HeldText]) -> Fates:
    caller.require(Permission.USE)
    records, groups = Records(tx, caller.tenant.slug), Groups(caller, tx)
    numbers: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))  # by text, then item
    query = sa.select(versions.c.fingerprint, versions.c.prompt_id, versions.c.number)
    query = query.where(versions.c.tenant == records.tenant)
    for row in in_batches(tx, query, versions.c.fingerprint, {text.fingerprint for text in texts}):
        numbers[row.fingerprint][row.prompt_id].add(row.number)
    items = records.by_ids({item_id for each in numbers.values() for item_id in each})
    logs = logs_of(records, (item for item in items if item.owner in (None, caller.user_id)))
    by_name: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        for name in {item.name, *(each.before.name for each in logs.get(item.id, ()))}:
            by_name[name] += [item] if item.id in logs else []
    records.load((owner, text.name) for text in texts for owner in {None, caller.user_id})

    def fate(text: HeldText) -> Fate | None:
        held = numbers.get(text.fingerprint, {})
        had = {
            key
            for item in by_name.get(text.name, ())
            for entry in logs[item.id]
            for key in _audiences_that_had(caller, entry, text.name, held.get(item.id, set()))
        }
        if not had:
            return None
        try:
            group = groups.find(text.audience)
        except Forbidden:
            return None
        except Invalid:  # a team or a person that has been renamed or removed
            kind = text.audience.partition(":")[0]
            return "ended" if any(key.startswith(f"{kind}:") for key in had) else None
        if group.key not in had:
            return None
        item = records.items[group.owner, text.name]
        current = item and item.releases.get(group.key)
        if not (item and current and current.version):
            return "ended"
        is_news = current.fingerprint != text.fingerprint and may_read(caller, item, current.version)
        return "replaced" if is_news else None

    library = sightings.digest(caller.tenant.slug, caller.tenant.created_at.timestamp())
    return Fates(library, [fate(text) for text in texts])


def _audiences_that_had(caller: Caller, entry: LoggedChange, name: str, numbers: set[int]) -> set[str]:
    """Return the audiences that had one of these versions before or after a change.

    A member is told only of the release that reached them.
    """
    return {
        key
        for state in (entry.before, entry.after)
        for key, version in state.releases.items()
        if state.name == name and version in numbers
        if sees_library(caller) or key == narrowest(audiences_of(caller.user), state.releases)
    }
