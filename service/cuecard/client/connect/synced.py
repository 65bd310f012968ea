"""Keeps the bridge from listing to an app what `cuecard sync` already gives it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from pydantic import BaseModel

from cuecard.client.sync.apps import CODEX, App
from cuecard.client.sync.state import SyncState
from cuecard.errors import Invalid


def leave_out_synced(server: Server[Any], app: App, library: str) -> None:
    """Leave out of the server's lists what the app has on disk. It stays available by name."""

    async def filtered(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        result = await call_next(ctx)
        key = ctx.method.removesuffix("/list")
        if key not in ("prompts", "skills", "resources", "tools") or result is None:
            return result
        if isinstance(result, BaseModel):
            result = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        synced = _synced(app, library)
        if key == "tools":
            # The server lets this bridge only read, so the tool that edits would always be refused.
            tools = [each for each in result[key] if each["name"] != "edit_document"]
            # Codex shows its model no descriptions of the skills on disk, so there the tool's list stays.
            return {**result, key: tools if app is CODEX else [_trimmed(each, synced) for each in tools]}
        return {**result, key: [each for each in result[key] if _name(key, each) not in synced]}

    server.middleware.append(filtered)
    if app.briefed_by_hook:
        server.instructions = None


def _name(key: str, listed: dict[str, Any]) -> str:
    if key == "prompts":
        return str(listed["name"])
    return str(listed["uri"]).removeprefix("skill://").removesuffix("/SKILL.md")


def _trimmed(tool: dict[str, Any], synced: set[str]) -> dict[str, Any]:
    """Take the synced skills out of the list that ends get_skill's description."""
    if tool["name"] != "get_skill":
        return tool
    about, _, listed = tool["description"].partition("\n\n")
    heading, *lines = listed.split("\n")
    others = [line for line in lines if line.removeprefix("- ").partition(":")[0] not in synced]
    return {
        **tool,
        "description": about if lines and not others else "\n".join([about, "", heading, *others]),
    }


def _synced(app: App, library: str) -> set[str]:
    with suppress(Invalid, KeyError):
        state = SyncState.load()
        read = set(map(str, app.folders_read(Path(state.subscriptions[library].apps[app.key]))))
        return {each.name for place, _, each in state.written_for(library) if place in read}
    return set()
