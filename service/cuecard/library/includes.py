"""Resolves a file's includes for one reader, from the database or from a planned change.

`serving/cache.py` does the same from memory. Both choose a release with `audiences.included`.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from cuecard.accounts.records import UserRecord
from cuecard.errors import Invalid, Problem
from cuecard.library.audiences import Order, audiences_of, included
from cuecard.library.records import Item, Key, Records, VersionId, in_batches
from cuecard.library.states import HIDDEN, ItemState
from cuecard.library.tables import includes
from cuecard.prompts import PromptFile, RenderError, builtins, gather, path_for

_NO_LONGER_THERE = dict.fromkeys(
    ("missing_partial", "missing_document"), "{name} has been archived or renamed, or you no longer get it."
)


class Included(NamedTuple):
    file: PromptFile
    version: int | None  # none for a built-in


def files_of(parts: Mapping[str, Included]) -> dict[str, PromptFile]:
    return {name: part.file for name, part in parts.items()}


class Includes:
    def __init__(self, records: Records, planned: Mapping[Item, ItemState] | None = None) -> None:
        """`planned` states take the place of the stored ones."""
        self._records = records
        self._known: dict[Key, tuple[Item, ItemState] | None] = {}
        for item, state in (planned or {}).items():
            self._known.setdefault((item.owner, item.name), None)
            self._known[item.owner, state.name] = item, state
        self._uses: dict[str, frozenset[str]] = {}

    def parts(
        self, file: PromptFile, order: Order, owner: str | None = None, author: Order | None = None
    ) -> dict[str, Included]:
        """Return all that `file` includes for a reader in these audiences. Raises Invalid for a gap or cycle.

        `owner` is given for a private file. What is hidden from the audiences of `author` is not found.
        """
        found = {}

        def find(name: str) -> PromptFile | None:
            shared = self._named(None, name)
            if shared and author and shared[1].version_for(author) == HIDDEN:
                return None
            if part := included(self._releases(name, order, owner), private=bool(owner)):
                found[name] = part
            return part.file if part else None

        gather(file, find)
        return found

    def uses(self, name: str) -> frozenset[str]:
        """Return the names that any shared release of this one includes directly."""
        if name not in self._uses:
            files = []
            if shared := self._named(None, name):
                item, state = shared
                versions = [each for each in state.releases.values() if each]
                self._records.load_sources(VersionId(item.id, each) for each in versions)
                files = [self._records.file(item, each, name) for each in versions]
            self._uses[name] = frozenset().union(*(file.uses for file in files))
        return self._uses[name]

    def reachable(self, names: Iterable[str]) -> set[str]:
        """Return these names and all that they include, for any audience and at any depth."""
        found, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self.uses(name)
        return found

    def audiences(self, names: Iterable[str]) -> set[str]:
        """Return the keys of the audiences that have a shared release of any of these names."""
        return {key for name in names if (shared := self._named(None, name)) for key in shared[1].releases}

    def _releases(self, name: str, order: Order, owner: str | None) -> Iterator[tuple[str, Included | None]]:
        for key in order:
            found = self._named(owner if key == f"private:{owner}" else None, name)
            if found and (version := found[1].releases.get(key)) is not None:
                yield key, Included(self._records.file(found[0], version, name), version) if version else None
        if name in builtins():
            yield "built-in", Included(builtins()[name].file, None)

    def _named(self, owner: str | None, name: str) -> tuple[Item, ItemState] | None:
        if (owner, name) not in self._known:
            item = self._records.get(owner, name)
            self._known[owner, name] = (item, item.state) if item else None
        return self._known[owner, name]


def private_problems(records: Records, owner: UserRecord | None, items: Iterable[Item]) -> dict[Item, str]:
    """Check the person's private items among these, and return the first problem of each that fails.

    A private item never blocks a shared change or a move to another team, so either can break one that
    includes something.
    """
    own = {
        VersionId(item.id, release.version): item
        for item in items
        if item.owner and (release := item.release_for(owner)) and release.version
    }
    query = includes.select().where(includes.c.tenant == records.tenant)
    rows = in_batches(records.tx, query, includes.c.prompt_id, {each.item_id for each in own})
    including = own.keys() & {VersionId(row.prompt_id, row.version) for row in rows}
    records.load_sources(including)
    resolver, found = Includes(records), {}
    for each in including:
        item = own[each]
        try:
            file = records.file(item, each.version)
            parts = files_of(resolver.parts(file, audiences_of(owner), item.owner))
            problems = records.checker.problems(file, parts, public=False)
        except Invalid as error:
            problems = error.problems
        if problems:
            found[item] = problems[0].message
    return found


def with_advice_for_owner(error: RenderError, name: str, public_url: str) -> RenderError:
    """If a private prompt failed in something that it includes, add how that happens and what to do.

    Someone who only uses an app learns of the change from nothing but this error.
    """
    if not any(
        each.code in _NO_LONGER_THERE or each.file not in (None, path_for(name)) for each in error.problems
    ):
        return error
    advice = (
        "A shared change is not checked against private prompts. "
        f"Edit yours at {public_url}/library/{name}?private=true, or ask an editor to undo the change."
    )
    problems = [*(each.worded(_NO_LONGER_THERE) for each in error.problems), Problem(advice)]
    return RenderError(
        f"Your private {name} could not be rendered, because of something that it includes", problems
    )
