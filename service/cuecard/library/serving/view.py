"""What one reader can see at one moment. Every interface reads prompts and documents through this."""

from collections.abc import Awaitable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

import orjson

from cuecard.accounts.records import Tenant, UserRecord
from cuecard.errors import NotFound
from cuecard.library.serving.catalogue import Entry, Layer, resolve
from cuecard.library.serving.index import Index
from cuecard.library.serving.render_queue import run_queued
from cuecard.library.serving.search import rank, terms_of
from cuecard.prompts import FunctionPrompt, Prompt, PromptFile, Reader, kind_of
from cuecard.prompts.context import LiveValues
from cuecard.prompts.render import Message
from cuecard.prompts.wording import nearest, quoted
from cuecard.skills.paths import SKILL_FILE
from cuecard.skills.skill import Skill, SkillFile
from cuecard.skills.version import SkillVersion
from cuecard.storage.cache import Recent

# A layer of up to this many entries is indexed on the event loop, in about a millisecond.
_SMALL_LAYER = 50


class ViewBackend(Protocol):
    """Where a view's contents come from: a worker's caches, or a folder of files."""

    descriptions: Recent[Entry, bytes]  # each skill, as skills/list gives it

    async def compiled(self, tenant: str, layers: tuple[Layer, ...], entry: Entry) -> Prompt: ...

    async def blob(self, tenant: str, file: SkillFile) -> bytes: ...

    def live(self, tenant: str, user: UserRecord, prompt: Prompt) -> Awaitable[LiveValues]: ...


@dataclass
class LibraryView:
    backend: ViewBackend
    layers: tuple[Layer, ...]
    tenant: Tenant | None
    user: UserRecord | None

    @cached_property
    def slug(self) -> str:
        return self.tenant.slug if self.tenant else ""

    @property
    def index(self) -> Index:
        return Index(self.layers)

    @cached_property
    def reader(self) -> Reader:
        user = self.user.profile if self.user else None
        tenant = self.tenant.profile if self.tenant else {}
        return Reader(user, tenant, partial(_document_names, self.layers))

    def entry(self, name: str, kind: str = "prompt") -> Entry:
        """What is hidden from this reader answers exactly as what does not exist."""
        entry = resolve(self.layers, name)
        if entry is None or kind_of(entry.name) != kind:
            near = (self.index.prompts if kind == "prompt" else self.index.documents).nearest(name)
            raise NotFound(f"Unknown {kind} {name[:100]!r}" + (f". Did you mean {near!r}?" if near else ""))
        return entry

    async def prompt(self, entry: Entry) -> Prompt | FunctionPrompt:
        return entry.ready or await self.backend.compiled(self.slug, self.layers, entry)

    async def render(self, entry: Entry, arguments: Mapping[str, object] | None) -> dict[str, Any]:
        """Return an MCP `GetPromptResult`. Only a prompt that reads a source waits for one."""
        prompt, reader = await self.prompt(entry), self.reader
        messages: list[Message] | None
        if isinstance(prompt, FunctionPrompt):
            messages = await prompt.render(arguments, reader)
        else:
            if prompt.sources and self.user:
                reader = reader.with_live(await self.backend.live(self.slug, self.user, prompt))
            if (messages := prompt.render_quickly(arguments, reader)) is None:
                messages = await run_queued(self.slug, partial(prompt.render, arguments, reader))
        description = prompt.description
        return {"description": description, "messages": messages} if description else {"messages": messages}

    async def search(self, query: str, limit: int) -> list[dict[str, Any]]:
        """Return the listings that best match any of the words. A query with none matches everything."""
        index, terms = self.index, terms_of(query)
        if terms:
            for layer in self.layers:
                if layer.words is None and len(layer.entries) > _SMALL_LAYER:
                    await run_queued(self.slug, layer.index_words)
            indexes = [(layer.index_words(), overridden) for layer, overridden in index.overridden.items()]
            found = list(map(self.entry, rank(indexes, len(index.prompts), terms, limit)))
        else:
            found = index.prompts.first(limit)
        return [orjson.loads(entry.listing or "") for entry in found]

    async def document(self, name: str) -> PromptFile:
        document = await self.prompt(self.entry(name, "document"))
        assert isinstance(document, Prompt)
        return document.file

    def skill_entry(self, name: str) -> Entry:
        entry = resolve(self.layers, name)
        if entry is None or not entry.is_skill:
            near = self.index.skills.nearest(name)
            hint = ". It is not a skill" if entry else f". Did you mean {near!r}?" if near else ""
            raise NotFound(f"Unknown skill {name[:100]!r}{hint}")
        return entry

    async def skill(self, entry: Entry) -> Skill:
        """Return a skill as this reader gets it. A personalised one can raise RenderError."""
        prompt = await self.prompt(entry)
        assert isinstance(prompt, Prompt) and isinstance(prompt.file, SkillVersion)
        if not prompt.file.skill.personalised:
            return prompt.file.skill
        return prompt.file.rendered((await self.render(entry, None))["messages"])

    async def skill_file(self, skill: Skill, path: str) -> bytes:
        """Return the content of a file of a skill that `skill` gave."""
        if path not in skill.files:
            raise NotFound(f"{skill.name} has no file {quoted(path)}.{nearest(path, skill.files)}")
        return skill.main if path == SKILL_FILE else await self.backend.blob(self.slug, skill.files[path])


def _document_names(layers: tuple[Layer, ...]) -> list[str]:
    return Index(layers).documents.names
