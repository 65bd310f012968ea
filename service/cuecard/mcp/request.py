"""One MCP request as its handlers see it, whether it came by the fast path or the SDK."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from cuecard.accounts.permissions import Caller
from cuecard.errors import CuecardError, Invalid, Unauthenticated
from cuecard.library.serving.catalogue import Entry
from cuecard.library.serving.view import LibraryView
from cuecard.services import Services

if TYPE_CHECKING:
    from cuecard.mcp.tool import Tool

Json = dict[str, Any]

CURSOR = "after:"


@dataclass(slots=True)
class McpRequest:
    view: LibraryView
    tools: Mapping[str, "Tool"]
    services: Services | None = None  # none when serving a folder
    caller: Caller | None = None
    can_sign_in: bool = False  # anonymous, at a URL that takes tokens
    client: str = ""  # its name in usage counts
    version: str = ""  # the protocol revision
    refusal: CuecardError | None = None  # to be answered in HTTP, not JSON-RPC

    @property
    def modern(self) -> bool:
        return self.version in MODERN_PROTOCOL_VERSIONS

    def cacheable(self, result: Json) -> Json:
        """Add the cache fields of 2026-07-28. No client may share a result, or keep it past a release."""
        return {**result, "cacheScope": "private", "ttlMs": 0} if self.modern else result

    def count_use(self, entry: Entry) -> None:
        if self.services:
            self.services.meter.count(self.view, entry, self.client)

    def offer_sign_in(self, what: str) -> None:
        """Ask an anonymous caller to sign in.

        Use it only for what every signed-in person has, so that it reveals nothing of any tenant.
        """
        if self.can_sign_in:
            raise Unauthenticated(f"Sign in to use {what}")


Handler = Callable[[McpRequest, Mapping[str, Any]], Awaitable[Json]]


def name_after(params: Mapping[str, Any]) -> str:
    """Return the name that a list goes on from, according to its cursor."""
    cursor: str = params.get("cursor") or CURSOR
    if not cursor.startswith(CURSOR):
        raise Invalid("That cursor is not one that this list gave out")
    return cursor.removeprefix(CURSOR)
