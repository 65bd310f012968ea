"""Reads the part of a tenant's library that one request needs, in batches. It checks no permission."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

from cuecard.accounts.records import UserRecord
from cuecard.accounts.tables import memberships, teams, users
from cuecard.errors import Problem
from cuecard.library.audiences import (
    Group,
    Order,
    among,
    audiences_of,
    containing,
    everyones_audiences,
    is_narrow,
    narrowest,
    stored_group,
)
from cuecard.library.states import HIDDEN, ItemState
from cuecard.library.tables import changes, includes, prompts, releases, versions
from cuecard.prompts import PromptFile, check, kind_of, misreadings, path_for, with_fields
from cuecard.prompts.audience import MEMBERS, PUBLIC
from cuecard.skills.version import parse_item
from cuecard.storage.bulk import batches
from cuecard.storage.database import Transaction


class Checker:
    """Remembers parsed files and test results, so that a write does not repeat its dry run's work."""

    def __init__(self) -> None:
        self._files: dict[tuple[str, str], PromptFile] = {}
        self._bare: dict[str, str] = {}
        self._problems: dict[tuple[object, ...], list[Problem]] = {}
        self._misreadings: dict[tuple[str, str], list[Problem]] = {}

    def parse(self, source: str, path: str) -> PromptFile:
        if (source, path) not in self._files:
            self._files[source, path] = parse_item(source, path)
        return self._files[source, path]

    def bare(self, file: PromptFile) -> str:
        """Return the source as a version stores it, without its name and audience."""
        if file.source not in self._bare:
            self._bare[file.source] = with_fields(file.source, name=None, audience=None)
        return self._bare[file.source]

    def problems(self, file: PromptFile, parts: Mapping[str, PromptFile], public: bool) -> list[Problem]:
        key = (public, *((each.name, each.path, each.fingerprint) for each in (file, *parts.values())))
        if key not in self._problems:
            self._problems[key] = check(file, parts, PUBLIC if public else MEMBERS)
        return self._problems[key]

    def misreadings(self, file: PromptFile) -> list[Problem]:
        if (file.source, file.path) not in self._misreadings:
            self._misreadings[file.source, file.path] = misreadings(file)
        return self._misreadings[file.source, file.path]


Row = sa.Row[*tuple[Any, ...]]
Query = sa.Select[*tuple[Any, ...]]
Key = tuple[str | None, str]  # the owner of a private item, and the name

_USER = users.alias()  # made once, since an alias copies every column

# Building a statement costs more than running it, so those that every change runs are built once.
# In them, `rows_in_batches` fills in these two.
TENANT: sa.BindParameter[str] = sa.bindparam("tenant")
BATCH: sa.BindParameter[Any] = sa.bindparam("batch", expanding=True)

_BY_IDS = sa.select(prompts).where(prompts.c.tenant == TENANT, prompts.c.id.in_(BATCH))
_BY_NAMES = sa.select(prompts).where(prompts.c.tenant == TENANT, prompts.c.name.in_(BATCH))
_SHARED = _BY_NAMES.where(prompts.c.owner_id.is_(None))
_OF_ONE_OWNER = _BY_NAMES.where(prompts.c.owner_id == sa.bindparam("owner"))
_OF_ANY_OWNER = _BY_NAMES.where(prompts.c.owner_id.is_not(None))
_RELEASES = (
    sa.select(releases, versions.c.fingerprint, changes.c.reason, teams.c.name.label("team"), users.c.email)
    .select_from(
        releases.outerjoin(versions)
        .outerjoin(teams)
        .outerjoin(users, (users.c.tenant == releases.c.tenant) & (users.c.id == releases.c.user_id))
        .join(changes, (changes.c.tenant == releases.c.tenant) & (changes.c.number == releases.c.change))
    )
    .where(releases.c.tenant == TENANT, releases.c.prompt_id.in_(BATCH))
)
_INCLUDERS = sa.select(includes.c.prompt_id).where(
    includes.c.tenant == TENANT,
    sa.exists().where(
        releases.c.tenant == includes.c.tenant,
        releases.c.prompt_id == includes.c.prompt_id,
        releases.c.version == includes.c.version,
        ~releases.c.audience.startswith("private:") | (releases.c.audience == sa.bindparam("own_audience")),
    ),
    includes.c.name.in_(BATCH),
)


@cache
def _versions_with(column: sa.Column[Any]) -> Query:
    return sa.select(versions.c.prompt_id, versions.c.number, column).where(
        versions.c.tenant == TENANT,
        versions.c.number.in_(sa.bindparam("numbers", expanding=True)),
        versions.c.prompt_id.in_(BATCH),
    )


class VersionId(NamedTuple):
    item_id: str
    version: int


@dataclass(frozen=True, slots=True)
class Release:
    """What one audience gets now."""

    group: Group
    version: int | None  # none hides the name
    fingerprint: str = ""
    reason: str = ""  # of the change that made it


@dataclass(eq=False, slots=True)
class Item:
    """A prompt, partial or document as it is stored, with its releases by audience key."""

    id: str
    name: str
    owner: str | None
    latest: int = 0
    archived_at: datetime | None = None
    releases: dict[str, Release] = field(default_factory=dict)

    @property
    def state(self) -> ItemState:
        released = {key: release.version or HIDDEN for key, release in self.releases.items()}
        return ItemState(self.name, bool(self.archived_at), released)

    def first_of(self, order: Iterable[str]) -> Release | None:
        """Return the release of the first of these audiences that has one, even if it is a hiding."""
        return self.releases.get(narrowest(order, self.releases) or "")

    def release_for(self, user: UserRecord | None) -> Release | None:
        """Return the release that reaches the person, unless it is a hiding."""
        release = self.first_of(audiences_of(user))
        return release if release and release.version else None


def in_batches(tx: Transaction, query: Query, column: Any, values: Iterable[Any]) -> Iterator[Row]:
    """Yield the query's rows whose `column` is among any number of values."""
    for batch in batches(list(values)):
        yield from tx.execute(query.where(column.in_(batch))).all()


def email_of(user_id: sa.Column[Any], label: str) -> sa.Label[Any]:
    """Select the email of the user that a column names."""
    query = sa.select(_USER.c.email).where(_USER.c.tenant == user_id.table.c.tenant, _USER.c.id == user_id)
    return query.scalar_subquery().label(label)


class Records:
    """Reads items, versions and audiences, each at most once. Make a new one after storing a change."""

    def __init__(self, tx: Transaction, tenant: str, checker: Checker | None = None) -> None:
        self.tx, self.tenant, self.checker = tx, tenant, checker or Checker()
        self.items: dict[Key, Item | None] = {}
        self.drafts: dict[VersionId, PromptFile] = {}  # files that the caller sent, which may not be stored
        self._by_id: dict[str, Item] = {}
        self._sources: dict[VersionId, str] = {}
        self._groups: dict[str, Group | None] = {}
        self._uses: dict[str, dict[int, list[str]]] = {}  # by item id and version
        self._dependants: dict[tuple[frozenset[str], str | None], list[Item]] = {}
        self._readers: dict[frozenset[str], dict[Order, list[str]]] = {}

    def rows_in_batches(self, query: Query, values: Iterable[Any], **parameters: object) -> Iterator[Row]:
        """Yield the rows of a query that uses `TENANT` and `BATCH`, for any number of values."""
        for batch in batches(list(values)):
            yield from self.tx.execute(query, {"tenant": self.tenant, "batch": batch, **parameters}).all()

    # Items

    def get(self, owner: str | None, name: str) -> Item | None:
        if (owner, name) not in self.items:
            self.load([(owner, name)])
        return self.items[owner, name]

    def load(self, keys: Iterable[Key]) -> None:
        missing = {key for key in keys if key not in self.items}
        if not missing:
            return
        rows = list(self.rows_in_batches(_SHARED, {name for owner, name in missing if owner is None}))
        if private := {(owner, name) for owner, name in missing if owner}:
            owners, names = map(set, zip(*private, strict=True))
            if len(owners) == 1:
                found = self.rows_in_batches(_OF_ONE_OWNER, names, owner=owners.pop())
            else:
                found = self.rows_in_batches(_OF_ANY_OWNER, names)
            rows += (row for row in found if (row.owner_id, row.name) in private)
        self.items |= dict.fromkeys(missing)
        self.adopt(rows)

    def by_ids(self, ids: Collection[str]) -> list[Item]:
        """Return those of these items that exist, in name order."""
        missing = set(ids) - self._by_id.keys()
        if missing:
            self.adopt(list(self.rows_in_batches(_BY_IDS, missing)))
        return sorted(filter(None, map(self._by_id.get, set(ids))), key=lambda item: item.name)

    def adopt(self, rows: Collection[Row]) -> list[Item]:
        """Return the items for these rows of `prompts`, with their releases."""
        fresh = {
            row.id: Item(row.id, row.name, row.owner_id, row.latest, row.archived_at)
            for row in rows
            if row.id not in self._by_id
        }
        for row in self.rows_in_batches(_RELEASES, fresh):
            group = self._groups[row.audience] = stored_group(row.audience, row.team, row.email)
            release = Release(group, row.version, row.fingerprint or "", row.reason)
            fresh[row.prompt_id].releases[row.audience] = release
        self._by_id |= fresh
        self.items |= {(item.owner, item.name): item for item in fresh.values()}
        return [self._by_id[row.id] for row in rows]

    def dependants(self, names: Iterable[str], owner: str | None) -> list[Item]:
        """Return the shared items, and this owner's, that include one of these names, directly or not."""
        key = frozenset(names), owner
        if key not in self._dependants:
            self._dependants[key] = self._find_dependants(*key)
        return self._dependants[key]

    def _find_dependants(self, names: Iterable[str], owner: str | None) -> list[Item]:
        found: dict[Item, None] = {}
        while names := list(names):
            rows = self.rows_in_batches(_INCLUDERS, names, own_audience=f"private:{owner}")
            more = [item for item in self.by_ids({row.prompt_id for row in rows}) if item not in found]
            found |= dict.fromkeys(more)
            names = [item.name for item in more if kind_of(item.name) == "partial"]
        return list(found)

    # Versions

    def of_versions(self, column: sa.Column[Any], wanted: Iterable[VersionId]) -> dict[VersionId, Any]:
        """Return one column of these versions."""
        ids: dict[int, set[str]] = {}
        for item_id, number in wanted:
            ids.setdefault(number, set()).add(item_id)
        # One query serves for versions of one item. Otherwise each version number has a query of its own.
        items = set[str]().union(*ids.values())
        groups = (
            [(list(ids), items)] if len(items) == 1 else [([number], some) for number, some in ids.items()]
        )
        return {
            VersionId(item_id, number): value
            for numbers, some in groups
            for item_id, number, value in self.rows_in_batches(_versions_with(column), some, numbers=numbers)
        }

    def load_uses(self, items: Iterable[Item]) -> None:
        if missing := {item.id for item in items if item.id not in self._uses}:
            self._uses |= {item_id: {} for item_id in missing}
            query = sa.select(includes.c.prompt_id, includes.c.version, includes.c.name).filter_by(
                tenant=self.tenant
            )
            for item_id, version, name in in_batches(self.tx, query, includes.c.prompt_id, missing):
                self._uses[item_id].setdefault(version, []).append(name)

    def uses(self, item: Item, version: int) -> list[str]:
        """Return the partials and documents that a released version names, without parsing it.

        A version that was upgraded from schema 0005 also has all that it ever reached through a partial.
        """
        self.load_uses([item])
        return self._uses[item.id].get(version, [])

    def load_sources(self, wanted: Iterable[VersionId]) -> None:
        if missing := [each for each in wanted if each not in self._sources and each not in self.drafts]:
            self._sources |= self.of_versions(versions.c.source, missing)

    def source(self, item: Item, version: int) -> str:
        wanted = VersionId(item.id, version)
        if wanted in self.drafts:
            return self.checker.bare(self.drafts[wanted])
        self.load_sources([wanted])
        return self._sources[wanted]

    def file(self, item: Item, version: int, name: str | None = None) -> PromptFile:
        """Return a version parsed, under the item's name or the one given."""
        draft = self.drafts.get(VersionId(item.id, version))
        return draft or self.checker.parse(self.source(item, version), path_for(name or item.name))

    # Audiences

    def load_groups(self, keys: Iterable[str]) -> None:
        missing = {key for key in keys if key not in self._groups}
        for kind, table, label in (("team", teams, teams.c.name), ("user", users, users.c.email)):
            if ids := {key.partition(":")[2] for key in missing if key.startswith(f"{kind}:")}:
                self._groups |= {f"{kind}:{each}": None for each in ids}
                query = sa.select(table.c.id, label).where(table.c.tenant == self.tenant)
                for found, name in in_batches(self.tx, query, table.c.id, ids):
                    self._groups[f"{kind}:{found}"] = Group(f"{kind}:{found}", f"{kind}:{name}")
        self._groups |= {key: stored_group(key, None, None) for key in missing if key not in self._groups}

    def group(self, key: str) -> Group:
        """Return the audience with this key. A deleted team or erased person is labelled as such."""
        self.load_groups([key])
        return self._groups[key] or stored_group(key, None, None)

    def group_exists(self, key: str) -> bool:
        self.load_groups([key])
        return self._groups[key] is not None

    def readers(self, keys: frozenset[str]) -> dict[Order, list[str]]:
        """Return everyone's emails, grouped by which of these audiences hold them, and in what order."""
        if keys not in self._readers:
            grouped = self._readers[keys] = {}
            for email, order in self._people.items():
                grouped.setdefault(among(order, keys), []).append(email)
        return self._readers[keys]

    def mixed_orders(self, keys: frozenset[str], within: Collection[str]) -> set[Order]:
        """Return each order in which several of `keys` hold someone who is in one of `within`."""
        if any(key.startswith("user:") for key in keys):
            return set(self.readers(keys))
        held_by = within if all(map(is_narrow, within)) else filter(is_narrow, keys)
        return {among(order, keys) for key in held_by for order in self._in_several_teams.get(key, ())}

    @cached_property
    def _in_several_teams(self) -> dict[str, list[Order]]:
        """The orders of the people who have a second team, under the key of each of their teams."""
        own = memberships.c.tenant == self.tenant
        second = sa.select(memberships.c.user_id).where(own, memberships.c.position > 0)
        query = sa.select(users.c.id, memberships.c.team_id).join_from(users, memberships)
        query = query.where(own, users.c.id.in_(second), users.c.active, ~users.c.service)
        people: dict[str, list[str]] = {}
        for user_id, team_id in self.tx.execute(query.order_by(memberships.c.position)):
            people.setdefault(user_id, []).append(f"team:{team_id}")
        found: dict[str, list[Order]] = {}
        for held in set(map(tuple, people.values())):
            for key in held:
                found.setdefault(key, []).append((*held, *containing("members")))
        return found

    @cached_property
    def _people(self) -> dict[str, Order]:
        return everyones_audiences(self.tx, self.tenant)
