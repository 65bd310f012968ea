"""A folder of prompts as an MCP server with no database: the real handlers, for one chosen user."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from mcp.shared.subscriptions import PromptsListChanged, ResourcesListChanged

from cuecard.accounts import fields
from cuecard.accounts.records import Team, Tenant, UserRecord
from cuecard.client.stdio import Announce
from cuecard.errors import Invalid, NotFound, Problem
from cuecard.library.audiences import audiences_of, groups_of
from cuecard.library.serving.catalogue import Entry, Layer, resolve_include
from cuecard.library.serving.view import LibraryView
from cuecard.mcp.modules import load_modules
from cuecard.mcp.request import McpRequest
from cuecard.mcp.server import CuecardServer, SdkContext
from cuecard.mcp.tools.calls import BUILT_IN
from cuecard.prompts import Prompt, PromptFile, gather
from cuecard.prompts.checking.stand_ins import SAMPLE_USER, live_stand_ins
from cuecard.prompts.context import LiveValues
from cuecard.prompts.wording import nearest
from cuecard.skills.folder import FolderContents
from cuecard.skills.reading import Bundle
from cuecard.skills.skill import SkillFile
from cuecard.storage.cache import Recent

POLL_SECONDS = 0.5
# A large folder is looked at less often, so that watching costs little.
FILES_A_SECOND = 2_000
_USER_FIELDS = ("name", "email", "role", "teams", "timezone", "language", "about", "attributes")


class LocalServer(CuecardServer):
    """Serves a folder to one person.

    `user` changes fields of the sample user of `cuecard check`. None is someone who is not signed in.
    """

    def __init__(
        self,
        folder: str | Path | None = None,
        *,
        app: str | Iterable[str] = (),
        user: Mapping[str, Any] | None = {},
        tenant: str = "default",
        report: Callable[[Problem], None] | None = None,
    ) -> None:
        """A problem in the folder raises, unless `report` takes it; then the other files are served."""
        super().__init__(self._request)
        self._folder = None if folder is None else Path(folder)
        self._report = report
        self._tenant = Tenant(tenant.lower(), tenant.title(), False, datetime.now(UTC))
        self._user = None if user is None else _user(user)
        prompts, tools = load_modules([app] if isinstance(app, str) else app)
        self._tools = BUILT_IN | {tool.name: tool for tool in tools}
        self._functions = Layer(
            Entry.of(each, "python")
            for each in prompts
            if (each.public or self._user) and (each.tenants is None or self._tenant.slug in each.tenants)
        )
        self._bundles: dict[str, Bundle] = {}
        self._by_path: dict[str, Prompt] = {}
        self._seen = self._stamps() if report else {}
        self._view = self._load()

    async def watch(self, announce: Announce) -> None:
        """Reload whenever a file in the folder changes."""
        while self._folder:
            await anyio.sleep(max(POLL_SECONDS, len(self._seen) / FILES_A_SECOND))
            stamps = await anyio.to_thread.run_sync(self._stamps)
            if stamps == self._seen:
                continue
            self._seen = stamps
            try:
                self._view = await anyio.to_thread.run_sync(self._load)
            except OSError as error:
                # Switching branches can take the folder away for a moment.
                self._complain([Problem(f"{error.strerror}. The prompts stay as they were.", error.filename)])
            else:
                await announce(PromptsListChanged())
                await announce(ResourcesListChanged())

    async def _request(self, _: SdkContext) -> McpRequest:
        return McpRequest(self._view, self._tools)

    def _load(self) -> LibraryView:
        contents = FolderContents.read(self._folder) if self._folder else FolderContents(Path())
        folder = contents.checked()
        self._bundles |= contents.skills
        self._complain(folder.problems)
        parts = (file for file in folder.files if file.kind != "prompt" and file.path not in folder.errors)
        # A file that is broken in mid-edit keeps its last good version.
        self._by_path = {path: prompt for path, prompt in self._by_path.items() if path in folder.errors} | {
            each.file.path: each for each in (*folder.compiled, *map(partial(Prompt, parts={}), parts))
        }
        keys = {group.label.lower(): key for key, group in groups_of(self._user).items()}
        entries = defaultdict(list)
        for prompt in self._by_path.values():
            if key := keys.get(str(prompt.file.audience)):
                entries[key].append(Entry.of(prompt, key))
        layers = (*(Layer(entries[key]) for key in audiences_of(self._user)), self._functions)
        for layer in layers[:-1]:
            for entry in layer.entries.values():
                _use_readers_parts(entry, layers)
        return LibraryView(_Loaded(self._bundles.values()), layers, self._tenant, self._user)

    def _complain(self, problems: list[Problem]) -> None:
        if self._report:
            for problem in problems:
                self._report(problem)
        elif problems:
            raise Invalid(f"The prompts in {self._folder} have problems", problems)

    def _stamps(self) -> dict[str, tuple[int, int]]:
        """Return the time and size of each file in the folder, images included."""
        stamps = {}
        for parent, folders, names in os.walk(self._folder) if self._folder else ():
            folders[:] = [name for name in folders if not name.startswith(".")]
            for path in (os.path.join(parent, name) for name in names if not name.startswith(".")):
                with suppress(OSError):
                    status = os.stat(path)
                    stamps[path] = status.st_mtime_ns, status.st_size
        return stamps


class _Loaded:
    """A view's store when every entry is compiled already."""

    def __init__(self, skills: Iterable[Bundle]) -> None:
        self._files = {
            file.digest: partial(each.read, file) for each in skills for file in each.skill.bundled
        }
        self.descriptions: Recent[Entry, bytes] = Recent(1_000)

    async def blob(self, tenant: str, file: SkillFile) -> bytes:
        if file.digest not in self._files:
            raise NotFound(f"{file.path} has changed")
        return await anyio.to_thread.run_sync(self._files[file.digest])

    async def compiled(self, tenant: str, layers: Sequence[Layer], entry: Entry) -> Prompt:
        assert isinstance(entry.ready, Prompt)
        return entry.ready

    async def live(self, tenant: str, user: UserRecord, prompt: Prompt) -> LiveValues:
        return live_stand_ins(case.reader for case in prompt.file.tests)


def _use_readers_parts(entry: Entry, layers: Sequence[Layer]) -> None:
    """Compile a prompt with the partials and documents that this reader gets, as a server would."""

    def find(name: str) -> PromptFile | None:
        part = resolve_include(layers, name, private=entry.is_private)
        return part.ready.file if part and isinstance(part.ready, Prompt) else None

    if isinstance(entry.ready, Prompt) and entry.ready.parts:
        with suppress(Invalid):  # a part is broken in mid-edit, so the last good ones stay
            entry.ready = Prompt(entry.ready.file, gather(entry.ready.file, find))


def _user(given: Mapping[str, Any]) -> UserRecord:
    for key in given.keys() - _USER_FIELDS:
        raise Invalid(f"A user has {', '.join(_USER_FIELDS)}, but no {key}.{nearest(key, _USER_FIELDS)}")
    record = SAMPLE_USER | dict(given)
    teams = [record["teams"]] if isinstance(record["teams"], str) else record["teams"]
    joined = datetime.fromisoformat(SAMPLE_USER["created_at"]).replace(hour=12, tzinfo=UTC)
    return UserRecord(
        id="local",
        email=fields.email(record["email"]),
        name=fields.line(record["name"], "name"),
        role=fields.role(record["role"]),
        teams=tuple(Team(name.lower(), name) for name in map(fields.team_name, teams)),
        timezone=fields.timezone(record["timezone"]),
        attributes={fields.attribute_name(key): str(value) for key, value in record["attributes"].items()},
        active=True,
        created_at=joined,
        updated_at=joined,
        about=fields.about(record["about"]),
        language=fields.language(record["language"]),
        has_timezone="timezone" in given,
    )
