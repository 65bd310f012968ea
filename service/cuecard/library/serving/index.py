"""One reader's lists, combined at each read from layers that all readers share.

No list is kept for a reader, so lists take no more memory when more people see different things.
"""

import difflib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import combinations, islice
from operator import itemgetter

import orjson

from cuecard import limits
from cuecard.library.serving.catalogue import NAME, Entry, Layer, Selection, resolve
from cuecard.prompts import kind_of
from cuecard.storage.schema import now

# Some apps offer only the names that are listed, so a renamed prompt's old name stays listed this long.
OLD_NAME_LISTED = timedelta(days=30)
_NEIGHBOURS = 50
_EMPTY = Layer(())


def _is_prompt_or_skill(entry: Entry) -> bool:
    return kind_of(entry.name) == "prompt"


def _is_prompt(entry: Entry) -> bool:
    return _is_prompt_or_skill(entry) and not entry.is_skill


def _is_skill(entry: Entry) -> bool:
    return entry.is_skill


def _is_document(entry: Entry) -> bool:
    return kind_of(entry.name) == "document"


def _is_resource(entry: Entry) -> bool:
    return _is_document(entry) or entry.is_skill


class Index:
    """A reader's layers, narrowest first, and the names in each that a narrower one overrides."""

    __slots__ = ("layers", "overridden")

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self.overridden: dict[Layer, set[str]] = {layer: set() for layer in layers}
        for narrow, wide in combinations(layers, 2):
            self.overridden[wide] |= narrow.entries.keys() & wide.entries.keys()  # reads the smaller one

    @property
    def prompts(self) -> "Listing":
        """The prompts and the skills."""
        return Listing(self, _is_prompt_or_skill)

    @property
    def prompts_only(self) -> "Listing":
        return Listing(self, _is_prompt)

    @property
    def skills(self) -> "Listing":
        return Listing(self, _is_skill)

    @property
    def documents(self) -> "Listing":
        return Listing(self, _is_document)

    @property
    def resources(self) -> "Listing":
        """The documents and the skills."""
        return Listing(self, _is_resource)


@dataclass(slots=True)
class Listing:
    """The entries of one kind that a reader gets, in name order."""

    _index: Index
    _selection: Selection

    def __len__(self) -> int:
        held = sum(len(layer.select(self._selection).entries) for layer in self._index.layers)
        return held - len(self._overridden())

    @property
    def digest(self) -> int:
        """A number that changes when a name, a listing or a version does."""
        held = sum([layer.select(self._selection).digest for layer in self._index.layers])
        return held - sum([entry.digest for entry in self._overridden()])

    @property
    def entries(self) -> list[Entry]:
        return self.first(len(self))

    @property
    def names(self) -> list[str]:
        return list(map(NAME, self.entries))

    def first(self, count: int, after: str = "") -> list[Entry]:
        """Return up to `count` entries whose names come after the one given."""
        largest, found = self._largest(), list[Entry]()
        entries = largest.select(self._selection).entries
        for piece in self._merged(largest, count, after):
            found += entries[piece.start : piece.stop] if isinstance(piece, range) else [piece]
        return found

    def page(self, after: str, *, old_names: bool = False) -> tuple[orjson.Fragment, str | None]:
        """Return a JSON array of the listings after that name, and its last name if more follow."""
        largest, size = self._largest(), limits.PAGE_SIZE
        extra = list(islice(self._old_names(after), size + 1)) if old_names else []
        pieces = list(self._merged(largest, size, after, extra))
        if not pieces:
            return orjson.Fragment(b"[]"), None
        selected = largest.select(self._selection)
        first, *rest = (
            selected.listings(each) if isinstance(each, range) else each.list_item for each in pieces
        )
        end = pieces[-1]
        last = (selected.entries[end[-1]] if isinstance(end, range) else end).name
        more = any(self._merged(largest, 1, last, [each for each in extra if each.name > last]))
        return orjson.Fragment(b"".join([b"[", first[1:], *rest, b"]"])), last if more else None

    def nearest(self, name: str) -> str | None:
        """Suggest a name from among its neighbours, so that a misspelling costs the same in any library."""
        name, near = name.strip().lower()[:100], list[str]()
        for layer, overridden in self._index.overridden.items():
            entries = layer.select(self._selection).entries
            middle = bisect_left(entries, name, key=NAME)
            around = entries[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]
            near += (entry.name for entry in around if entry.name not in overridden)
        return next(iter(difflib.get_close_matches(name, near, 1, 0.7)), None)

    def _largest(self) -> Layer:
        return max(self._index.layers, key=lambda layer: len(layer.entries), default=_EMPTY)

    def _merged(
        self, largest: Layer, count: int, after: str, extra: Sequence[Entry] = ()
    ) -> Iterator[range | Entry]:
        """Yield up to `count` entries in name order: the largest layer's as runs of positions, others singly.

        Most of a list comes from one layer, so this costs only as much as the reader's other layers add.
        """
        entries = largest.select(self._selection).entries
        start = bisect_right(entries, after, key=NAME)
        for name, entry in sorted(self._differences(largest, count, after, extra), key=itemgetter(0)):
            stop = bisect_left(entries, name, start, key=NAME)
            if stop - start >= count:
                break
            if stop > start:
                yield range(start, stop)
            count, start = count - (stop - start), stop
            if entry is None:  # the largest layer's entry here is overridden
                start += 1
            else:
                yield entry
                count -= 1
        if run := range(start, min(start + count, len(entries))):
            yield run

    def _differences(
        self, largest: Layer, count: int, after: str, extra: Sequence[Entry]
    ) -> list[tuple[str, Entry | None]]:
        """Return each name that is added to the largest layer's, with its entry, and each taken out."""
        found: list[tuple[str, Entry | None]] = [(entry.name, entry) for entry in extra]
        for layer, overridden in self._index.overridden.items():
            if layer is largest:
                found += [
                    (name, None) for name in overridden if name > after and self._lists(layer.entries[name])
                ]
            else:
                entries = layer.select(self._selection).entries
                start = bisect_right(entries, after, key=NAME)
                some = entries[start : start + count + len(overridden)]
                found += [(entry.name, entry) for entry in some if entry.name not in overridden]
        return found

    def _lists(self, entry: Entry) -> bool:
        return entry.listing is not None and self._selection(entry)

    def _overridden(self) -> list[Entry]:
        return [
            entry
            for layer, names in self._index.overridden.items()
            for name in names
            if self._lists(entry := layer.entries[name])
        ]

    def _old_names(self, after: str) -> Iterator[Entry]:
        """Yield, in order, an entry for each old name after this one that is still listed."""
        layers, since = self._index.layers, now() - OLD_NAME_LISTED
        renames = {name: each.former_names[name] for layer in layers for name, each in layer.renamed.items()}
        for name, renamed_at in sorted(renames.items()):
            if renamed_at and renamed_at > since and name > after:
                entry = resolve(layers, name) if kind_of(name) == "prompt" else None
                if entry and entry.name != name and self._selection(entry):
                    yield _under_old_name(entry, name)


def _under_old_name(entry: Entry, name: str) -> Entry:
    listing = orjson.loads(entry.listing or "")
    listing["name"] = name
    listing["description"] = f"Renamed to {entry.name}. {listing.get('description', '')}".strip()
    if "title" in listing:
        listing["title"] += f" (renamed to {entry.name})"
    return replace(entry, name=name, listing=orjson.dumps(listing).decode())
