"""A tenant's current releases as immutable values, and the rule that picks the one a person gets."""

import sys
from array import array
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from types import MappingProxyType

import orjson
import sqlalchemy as sa

from cuecard.accounts.records import UserRecord
from cuecard.library.audiences import audiences_of, included
from cuecard.library.serving.search import WordIndex
from cuecard.library.tables import former_names, prompts, releases, versions
from cuecard.prompts import FunctionPrompt, Prompt, kind_of
from cuecard.skills.protocol import LISTED_AS_SKILL
from cuecard.storage.database import Transaction

_NO_NAMES: Mapping[str, datetime | None] = MappingProxyType({})


@dataclass(slots=True, eq=False)
class Entry:
    """What one audience gets under one name."""

    name: str
    audience: str
    listing: str | None  # JSON; none if the name is hidden from this audience
    prompt_id: str = ""
    version: int | None = None
    # Each name that it used to have, and when it was renamed from that.
    former_names: Mapping[str, datetime | None] = field(default_factory=lambda: _NO_NAMES)
    ready: Prompt | FunctionPrompt | None = None  # for one that is not in the database

    @property
    def is_private(self) -> bool:
        return self.audience.startswith("private:")

    @property
    def is_skill(self) -> bool:
        return LISTED_AS_SKILL in (self.listing or "")

    @property
    def list_item(self) -> bytes:
        """Its listing, after the comma that precedes it in a JSON array."""
        return f",{self.listing}".encode()

    @property
    def digest(self) -> int:
        return hash((self.listing, self.prompt_id, self.version, self.ready))

    @property
    def release(self) -> tuple[object, ...]:
        """All that was read from the database, for telling whether a reload has changed anything."""
        return self.name, self.audience, self.listing, self.prompt_id, self.version, self.former_names

    @classmethod
    def of(cls, prompt: Prompt | FunctionPrompt, audience: str) -> "Entry":
        return cls(prompt.name, audience, orjson.dumps(prompt.listing).decode(), ready=prompt)


NAME: Callable[[Entry], str] = attrgetter("name")

# Tests whether an entry is of some kind. It must be a module's function, since it keys a cache.
Selection = Callable[[Entry], bool]


@dataclass(frozen=True)
class Selected:
    """A layer's visible entries of one kind, in name order, and the sum of their digests."""

    entries: list[Entry]
    digest: int

    def updated(self, removed: list[Entry], added: list[Entry]) -> "Selected":
        entries = self.entries.copy()
        for entry in removed:
            del entries[bisect_left(entries, entry.name, key=NAME)]
        for entry in added:
            insort(entries, entry, key=NAME)
        return Selected(entries, self.digest + _digest(added) - _digest(removed))

    def listings(self, run: range) -> memoryview:
        """Return the `list_item` of each entry at these positions, joined, without visiting any of them."""
        joined, starts = self._joined
        return joined[starts[run.start] : starts[run.stop]]

    @cached_property
    def _joined(self) -> tuple[memoryview, Sequence[int]]:
        items = [entry.list_item for entry in self.entries]
        return memoryview(b"".join(items)), array("Q", accumulate(map(len, items), initial=0))


class Layer:
    """One audience's entries, which are sorted and indexed on first use, once for all its readers.

    A change makes a new layer, which takes over that work from the old one. So a request sees one moment.
    """

    __slots__ = ("_selected", "entries", "renamed", "words")

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = {entry.name: entry for entry in entries}
        self.renamed = _by_former_name(self.entries.values())
        self.words: WordIndex[str] | None = None
        self._selected: dict[Selection, Selected] = {}

    def holds(self, entry: Entry) -> bool:
        return self.entries.get(entry.name) is entry

    def select(self, selection: Selection) -> Selected:
        if selection not in self._selected:
            entries = sorted(_chosen(selection, self.entries.values()), key=NAME)
            self._selected[selection] = Selected(entries, _digest(entries))
        return self._selected[selection]

    def index_words(self) -> WordIndex[str]:
        """Return the search index of its prompts and skills. Building it is slow for a large layer."""
        self.words = self.words or WordIndex[str]().updated({}, _searched(self.entries.values()))
        return self.words

    def updated(self, removed: Sequence[Entry], added: Sequence[Entry]) -> "Layer":
        """Return a copy with some entries removed and others added, which replace any of the same name."""
        # An item can be reloaded under a name before the news that another has given that name up.
        displaced = filter(None, [self.entries.get(entry.name) for entry in added])
        gone = {entry for entry in (*removed, *displaced) if self.holds(entry)}
        layer = Layer(())
        layer.entries = self.entries.copy()
        for entry in gone:
            del layer.entries[entry.name]
        layer.entries |= {entry.name: entry for entry in added}
        layer.renamed = {name: entry for name, entry in self.renamed.items() if entry not in gone}
        layer.renamed |= _by_former_name(added)
        layer.words = self.words and self.words.updated(_searched(gone), _searched(added))
        # From a copy, since the event loop may add a selection while this runs in a thread.
        for selection, selected in self._selected.copy().items():
            layer._selected[selection] = selected.updated(_chosen(selection, gone), _chosen(selection, added))
        return layer


def _chosen(selection: Selection, entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.listing and selection(entry)]


def _digest(entries: Iterable[Entry]) -> int:
    return sum([entry.digest for entry in entries])


def _by_former_name(entries: Iterable[Entry]) -> dict[str, Entry]:
    return {name: entry for entry in entries for name in entry.former_names}


def _searched(entries: Iterable[Entry]) -> dict[str, str]:
    return {each.name: each.listing for each in entries if each.listing and kind_of(each.name) == "prompt"}


def resolve(layers: Sequence[Layer], name: str) -> Entry | None:
    """Return what a reader gets under a name. A hiding stops the search, and former names come last."""
    for layer in layers:
        if entry := layer.entries.get(name):
            return entry if entry.listing else None
    for layer in layers:
        if entry := layer.renamed.get(name):
            return resolve(layers, entry.name)
    return None


def resolve_include(layers: Sequence[Layer], name: str, *, private: bool) -> Entry | None:
    """Return the partial or document that a reader gets inside a shared prompt, or a private one."""
    found = [entry for layer in layers if (entry := layer.entries.get(name))]
    return included([(each.audience, each if each.listing else None) for each in found], private=private)


@dataclass(frozen=True)
class Catalogue:
    layers: Mapping[str, Layer] = field(default_factory=dict)  # by audience
    items: dict[str, tuple[Entry, ...]] = field(default_factory=dict)  # the same entries, by item id

    def layers_for(self, user: UserRecord | None) -> list[Layer]:
        return [*filter(None, map(self.layers.get, audiences_of(user)))]

    def updated(self, prompt_ids: Collection[str], entries: Iterable[Entry]) -> "Catalogue":
        """Return a copy with these items' entries replaced. Entries and layers that are no different stay."""
        items, layers = self.items.copy(), dict(self.layers)
        old = {(each.prompt_id, each.audience): each for key in prompt_ids for each in items.pop(key, ())}
        reloaded: dict[str, list[Entry]] = defaultdict(list)
        added: dict[str, list[Entry]] = defaultdict(list)
        removed: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            key = entry.prompt_id, entry.audience
            held, layer = old.get(key), layers.get(entry.audience)
            if held and layer and layer.holds(held) and held.release == entry.release:
                entry = old.pop(key)
            else:
                added[entry.audience].append(entry)
            reloaded[entry.prompt_id].append(entry)
        for entry in old.values():
            removed[entry.audience].append(entry)
        for audience in added.keys() | removed.keys():
            layer = layers.pop(audience, Layer(())).updated(removed[audience], added[audience])
            if layer.entries:
                layers[audience] = layer
        items |= {prompt_id: tuple(each) for prompt_id, each in reloaded.items()}
        return Catalogue(layers, items)


def load_entries(tx: Transaction, tenant: str, prompt_ids: Collection[str] | None = None) -> Iterator[Entry]:
    """Yield the releases of a tenant, or of some of its items."""
    renames = sa.select(former_names).where(former_names.c.tenant == tenant)
    listing = sa.cast(versions.c.listing, sa.Text)
    current = (
        sa.select(prompts.c.id, prompts.c.name, releases.c.audience, releases.c.version, listing)
        .select_from(releases.outerjoin(versions).join(prompts, _same_prompt()))
        .where(releases.c.tenant == tenant)
    )
    if prompt_ids is not None:
        renames = renames.where(former_names.c.prompt_id.in_(prompt_ids))
        current = current.where(releases.c.prompt_id.in_(prompt_ids))
    former: dict[str, dict[str, datetime | None]] = defaultdict(dict)
    for row in tx.execute(renames):
        former[row.prompt_id][row.name] = row.renamed_at
    for prompt_id, name, audience, version, text in tx.execute(current):
        yield Entry(name, sys.intern(audience), text, prompt_id, version, former.get(prompt_id, _NO_NAMES))


def _same_prompt() -> sa.ColumnElement[bool]:
    return (prompts.c.tenant == releases.c.tenant) & (prompts.c.id == releases.c.prompt_id)
