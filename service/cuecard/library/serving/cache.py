"""A worker's cache of catalogues and compiled prompts, which it updates as the watcher reports changes."""

from collections import defaultdict
from collections.abc import Awaitable, Iterable, Sequence
from functools import partial

import sqlalchemy as sa

from cuecard.accounts.records import Tenant, UserRecord
from cuecard.errors import Invalid, NotFound
from cuecard.library.blobs.store import read_blob
from cuecard.library.serving.catalogue import Catalogue, Entry, Layer, load_entries, resolve_include
from cuecard.library.serving.view import LibraryView
from cuecard.library.tables import versions
from cuecard.prompts import (
    FunctionPrompt,
    Prompt,
    PromptFile,
    RenderError,
    builtins,
    gather,
    path_for,
)
from cuecard.prompts.context import LiveValues
from cuecard.prompts.render import Parts
from cuecard.skills.skill import SkillFile
from cuecard.skills.version import parse_item
from cuecard.sources.live import LiveData
from cuecard.storage.cache import Cache, Memo, Recent
from cuecard.storage.database import Database
from cuecard.storage.revisions import Invalidation, Topic
from cuecard.storage.watcher import Watcher

CACHED_ENTRIES = 200_000
CACHED_VIEWS = CACHED_INCLUDES = 12_000
CACHED_COMPILED_BYTES = 64 * 1024 * 1024
CACHED_PARTS_BYTES = 32 * 1024 * 1024
CACHED_BLOB_BYTES = 64 * 1024 * 1024
CACHED_DESCRIPTION_BYTES = 32 * 1024 * 1024
_OVERHEAD_BYTES = 500  # of keeping any value
# Beyond this many changed prompts, reloading the tenant is as quick as naming them.
MOST_PATCHED = 500

VersionKey = tuple[str, str, int | None, str]  # the tenant, and the item's id, version and name
# The tenant, the names that a prompt includes itself, its own entry if it is long, and that of each part.
PartsKey = tuple[str | frozenset[str] | Entry | None, ...]
# The tenant, a reader's layers, the names that a prompt includes itself, and whether it is private.
IncludesKey = tuple[str, tuple[Layer, ...], frozenset[str], bool]

_SOURCE = sa.select(versions.c.source).where(
    versions.c.tenant == sa.bindparam("tenant"),
    versions.c.prompt_id == sa.bindparam("prompt"),
    versions.c.number == sa.bindparam("version"),
)


class LibraryCache:
    def __init__(
        self, database: Database, watcher: Watcher, live: LiveData, functions: Iterable[FunctionPrompt] = ()
    ) -> None:
        self._database, self._live = database, live
        self._catalogues = Cache(self._load_catalogue, CACHED_ENTRIES, _entry_count)
        self._outdated: Recent[str, tuple[Catalogue, frozenset[str]]] = Recent(1_000)
        self._compiled = Cache(self._load_version, CACHED_COMPILED_BYTES, lambda prompt: prompt.footprint)
        self._parts: Recent[PartsKey, Parts] = Recent(CACHED_PARTS_BYTES, lambda parts: parts.footprint)
        self._blobs = Cache(self._load_blob, CACHED_BLOB_BYTES, _weight)
        self.descriptions: Recent[Entry, bytes] = Recent(CACHED_DESCRIPTION_BYTES, _weight)
        self._views: Memo[tuple[str | None, str], LibraryView] = Memo(CACHED_VIEWS)  # by tenant and user id
        self._included: Memo[IncludesKey, dict[str, Entry]] = Memo(CACHED_INCLUDES)
        self._shipped = _shipped_layers(functions)
        watcher.listeners.append(self._forget)

    async def view(self, tenant: Tenant | None, user: UserRecord | None) -> LibraryView:
        """Return what this reader can see. With no tenant, that is the public prompts of every install."""
        if view := self.recall(tenant, user):
            return view
        slug, layers, current = None, [], None
        if tenant is not None:
            current = self._catalogues.peek(slug := tenant.slug)
            layers = (current or await self._catalogue(slug)).layers_for(user)
        layers += self.shipped(slug, signed_in=user is not None)
        view = LibraryView(self, tuple(layers), tenant, user)
        # Keep the view only if the catalogue was cached: one that was awaited may be outdated already.
        return self._views.keep((slug, user.id), view) if user and current else view

    def recall(self, tenant: Tenant | None, user: UserRecord | None) -> LibraryView | None:
        """Return the view that was last made for these very records, unless a library has changed since."""
        view = self._views.get((tenant.slug, user.id)) if tenant and user else None
        return view if view and view.user is user and view.tenant is tenant else None

    def shipped(self, tenant: str | None, *, signed_in: bool) -> list[Layer]:
        """The built-ins and the operator's Python prompts, which any release overrides."""
        return self._shipped.get((tenant, signed_in)) or self._shipped[None, signed_in]

    def live(self, tenant: str, user: UserRecord, prompt: Prompt) -> Awaitable[LiveValues]:
        return self._live.values(tenant, user, prompt.sources)

    async def compiled(self, tenant: str, layers: tuple[Layer, ...], entry: Entry) -> Prompt:
        """Return the prompt with the parts that this reader gets. Each is cached apart from the other."""
        version = (tenant, entry.prompt_id, entry.version, entry.name)
        prompt = self._compiled.peek(version) or await self._compiled.get(version)
        if not (uses := prompt.file.uses):
            return prompt
        wanted = (tenant, layers, uses, entry.is_private)
        if not (found := self._included.get(wanted)):
            found = self._included.keep(wanted, await self._resolve(*wanted))
        key = (tenant, uses, entry if prompt.is_long else None, *found.values())
        if not (parts := self._parts.peek(key)):
            files = {name: await self._file(tenant, part) for name, part in found.items()}
            parts = self._parts.put(key, _gathered(prompt, files))
        return prompt.with_parts(parts)

    async def blob(self, tenant: str, file: SkillFile) -> bytes:
        return await self._blobs.get((tenant, file.digest))

    async def _resolve(
        self, tenant: str, layers: Sequence[Layer], uses: frozenset[str], private: bool
    ) -> dict[str, Entry]:
        """Return the entry that a reader gets for each of these names, and for all that those include."""
        found: dict[str, Entry] = {}
        pending = sorted(uses)
        for name in pending:
            if name not in found and (part := resolve_include(layers, name, private=private)):
                found[name] = part
                pending += sorted((await self._file(tenant, part)).uses)
        return found

    async def _file(self, tenant: str, entry: Entry) -> PromptFile:
        if isinstance(entry.ready, Prompt):
            return entry.ready.file
        return (await self._compiled.get((tenant, entry.prompt_id, entry.version, entry.name))).file

    async def _catalogue(self, tenant: str) -> Catalogue:
        """Return the current catalogue, reloading only the items that have changed since the last."""
        outdated = self._outdated.peek(tenant)
        catalogue = await self._catalogues.get(tenant, outdated and partial(self._patch, *outdated))
        self._clear_memos()  # or they would keep alive any catalogue that this load has evicted
        if outdated and self._outdated.peek(tenant) is outdated:
            self._outdated.drop(tenant)
            self._discard(tenant, *outdated, catalogue)
        return catalogue

    def _discard(self, tenant: str, old: Catalogue, changed: frozenset[str], new: Catalogue) -> None:
        """Free what only the old catalogue used, or steady publishing would fill the caches with it."""
        kept = {entry for key in changed for entry in new.items.get(key, ())}
        gone = {entry for key in changed for entry in old.items.get(key, ())} - kept
        for version in _versions(tenant, gone) - _versions(tenant, kept):
            self._compiled.drop(version)
        if gone:
            self._parts.drop_where(lambda key: not gone.isdisjoint(key))

    def _forget(self, change: Invalidation) -> None:
        tenant, changed = change.tenant, change.keys(Topic.PROMPT)
        if not changed and not change.everything:
            return
        self._clear_memos()
        current = self._catalogues.peek(tenant)
        outdated = (current, frozenset[str]()) if current else self._outdated.peek(tenant)
        self._catalogues.drop(tenant)
        self._outdated.drop(tenant)
        if outdated and not change.everything and len(outdated[1]) + len(changed) <= MOST_PATCHED:
            self._outdated.put(tenant, (outdated[0], outdated[1].union(changed)))

    def _clear_memos(self) -> None:
        self._views.clear()
        self._included.clear()

    def _load_catalogue(self, tenant: str) -> Catalogue:
        with self._database.read() as tx:
            return Catalogue().updated((), load_entries(tx, tenant))

    def _patch(self, catalogue: Catalogue, changed: frozenset[str], tenant: str) -> Catalogue:
        with self._database.read() as tx:
            return catalogue.updated(changed, load_entries(tx, tenant, changed))

    def _load_blob(self, key: tuple[str, str]) -> bytes:
        with self._database.read() as tx:
            return read_blob(tx, *key)

    def _load_version(self, key: VersionKey) -> Prompt:
        """Read one version, without any of the parts that it includes."""
        tenant, prompt_id, version, name = key
        (rows,) = self._database.look_up({"tenant": tenant, "prompt": prompt_id, "version": version}, _SOURCE)
        if not rows:
            raise NotFound(f"{name} has just been removed")
        return Prompt(parse_item(rows[0].source, path_for(name)), {})


def _gathered(prompt: Prompt, parts: dict[str, PromptFile]) -> Parts:
    """Compile a prompt's parts. A private prompt can lack one, since it never blocks a shared change."""
    try:
        return Parts(gather(prompt.file, parts.get), prompt.file if prompt.is_long else None)
    except Invalid as error:
        message = f"{prompt.name} could not be rendered, because something that it includes has changed"
        raise RenderError(message, error.problems) from None


def _versions(tenant: str, entries: Iterable[Entry]) -> set[VersionKey]:
    return {(tenant, entry.prompt_id, entry.version, entry.name) for entry in entries}


def _weight(value: bytes) -> int:
    return len(value) + _OVERHEAD_BYTES


def _entry_count(catalogue: Catalogue) -> int:
    return 1 + len(catalogue.items)


def _shipped_layers(functions: Iterable[FunctionPrompt]) -> dict[tuple[str | None, bool], list[Layer]]:
    """By tenant (none for any) and whether the reader is signed in."""
    entries: dict[tuple[str | None, bool], list[Entry]] = defaultdict(list)
    offered = [
        (prompt, prompt.file.audience.kind == "public", None, "built-in") for prompt in builtins().values()
    ]
    for prompt, public, tenants, audience in offered + [
        (f, f.public, f.tenants, "python") for f in functions
    ]:
        for tenant in [None] if tenants is None else tenants:
            for signed_in in (True, False) if public else (True,):
                entries[tenant, signed_in].append(Entry.of(prompt, audience))
    return {key: [Layer(entries[None, key[1]] + own)] for key, own in entries.items()}
