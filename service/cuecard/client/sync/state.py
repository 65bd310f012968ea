"""What `cuecard sync` and `cuecard connect` remember, in `sync.json`.

It is kept apart from the skills, so that their folders hold the library's bytes and nothing else.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cuecard.client.locks import locked
from cuecard.client.sync.apps import Kind
from cuecard.errors import Invalid
from cuecard.settings import Settings

FILE = "sync.json"


@dataclass
class WrittenFolder:
    """One skill folder that sync wrote."""

    library: str
    name: str
    kind: Kind
    id: str
    version: int | None
    source: str  # a digest of what was asked for
    content: str  # a digest of the files as they were written
    stamp: str = ""  # a digest of their sizes and times when they were last found unchanged


@dataclass
class FollowedLibrary:
    """One organisation's library, as this computer follows it."""

    server_name: str = "cuecard"  # its name among an app's MCP servers
    apps: dict[str, str] = field(default_factory=dict)  # {key: home} of the apps that `connect` set up
    sign_in: str | None = None  # the id of the login, if `connect` made it
    briefing: str = ""
    notices: list[str] = field(default_factory=list)  # for the hook to show
    offline: bool = False
    digest: str = ""  # the server's, of what was last written in full
    layout: str = ""  # a digest of the folders that it was written to, and of their other contents
    reported: str = ""  # a digest of the day and the versions that the server was last told of


Folders = dict[str, dict[str, WrittenFolder]]  # by skills folder, then by the name of the skill's folder


@dataclass
class SyncState:
    computer: str = field(default_factory=lambda: os.urandom(8).hex())
    subscriptions: dict[str, FollowedLibrary] = field(default_factory=dict)  # by the tenant's MCP URL
    folders: Folders = field(default_factory=dict)
    pending: Folders = field(default_factory=dict)  # about to be moved into place
    created: list[list[str]] = field(default_factory=list)  # [file or folder, *keys], made for settings
    saved: str = ""

    @classmethod
    def load(cls) -> "SyncState":
        path = Settings().home / FILE
        try:
            text = path.read_text(encoding="utf-8")
            found = json.loads(text)
            for key in ("folders", "pending"):
                found[key] = {
                    place: {name: WrittenFolder(**each) for name, each in written.items()}
                    for place, written in found[key].items()
                }
            found["subscriptions"] = {url: FollowedLibrary(**s) for url, s in found["subscriptions"].items()}
            return cls(**found, saved=text)
        except FileNotFoundError:
            return cls()
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Invalid(
                f"{path} is damaged. Delete it and the skills that were synced, then run: cuecard connect"
            ) from None

    def save(self) -> None:
        self.folders = {place: written for place, written in self.folders.items() if written}
        text = json.dumps({key: value for key, value in vars(self).items() if key != "saved"}, default=vars)
        if text != self.saved:
            Settings().save(FILE, text)
            self.saved = text

    @property
    def connected(self) -> dict[str, FollowedLibrary]:
        return {url: each for url, each in self.subscriptions.items() if each.apps}

    def written_for(self, library: str) -> list[tuple[str, str, WrittenFolder]]:
        """Return (skills folder, name, record) for each of a library's folders."""
        return [
            (place, name, each)
            for place, written in self.folders.items()
            for name, each in written.items()
            if each.library == library
        ]


@contextmanager
def changing() -> Iterator[SyncState]:
    """Yield the state to one process at a time, and save it however the work ends."""
    with locked("sync.lock"):
        state = SyncState.load()
        try:
            yield state
        finally:
            state.save()
