"""What `cuecard sync` calls: what a person gets, and the files of their skills."""

import hashlib
from dataclasses import asdict
from typing import Any

import orjson
from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from cuecard import limits
from cuecard.accounts.permissions import Permission
from cuecard.api.context import Call
from cuecard.api.models import Input
from cuecard.context import Context
from cuecard.errors import Invalid, NotFound
from cuecard.library.serving.catalogue import Entry
from cuecard.library.serving.view import LibraryView
from cuecard.prompts import RenderError
from cuecard.reports.clients import client_of
from cuecard.reports.copies import Copy, record_copies
from cuecard.skills.paths import MOST_FILES, SKILL_FILE

router = APIRouter(tags=["Sync"])

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class OnDisk(Input):
    computer: str = Field(pattern=r"^[a-z0-9]{1,32}$", description="A random id, which the computer keeps.")
    skills: list[Copy] = Field(max_length=limits.PROMPTS_PER_TENANT)


class SyncRequest(Input):
    known: str = Field("", description="The `digest` of an earlier reply.")
    briefing_limit: int = Field(9_000, ge=200, le=100_000, description="In characters.")
    on_disk: OnDisk | None = Field(None, description="What the computer has now, for Insights.")


class FilesRequest(Input):
    skill: str
    digests: list[str] = Field(max_length=MOST_FILES)


class SyncedFile(BaseModel):
    path: str
    digest: str = Field(description="SHA-256 in hex, of the bytes that this person gets.")
    size: int
    executable: bool
    text: str | None = Field(None, description="A personalised SKILL.md, which may differ at each request.")


class SyncedSkill(BaseModel):
    id: str
    name: str
    version: int
    files: list[SyncedFile]
    error: str | None = Field(description="Why it cannot be filled in for this person. It then has no files.")


class SyncedLibrary(BaseModel):
    skills: list[SyncedSkill]
    prompts: list[dict[str, Any]] = Field(description="As MCP lists them.")


class SyncReply(BaseModel):
    digest: str
    briefing: str
    library: SyncedLibrary | None = Field(description="Null if `known` is still the digest.")


@router.post("/sync", response_model=SyncReply)
async def sync(call: Call, asked: SyncRequest) -> Response:
    """The caller's skills, prompts and briefing. A closed account gets 401 with the code `account_closed`."""
    view = await _view(call)
    if asked.on_disk:
        call.services.meter.saw(call.caller, client_of(call.caller, "Cuecard"))
        await run_in_threadpool(_record, call, asked.on_disk)
    skills = [await _described(view, entry) for entry in view.index.skills.entries]
    prompts = ",".join(entry.listing or "" for entry in view.index.prompts_only.entries)
    library = orjson.dumps({"skills": skills, "prompts": orjson.Fragment(f"[{prompts}]")})
    digest = hashlib.sha256(library).hexdigest()
    reply = {
        "digest": digest,
        "briefing": (await call.services.briefings.of(view, asked.briefing_limit)).text,
        "library": None if digest == asked.known else orjson.Fragment(library),
    }
    return Response(orjson.dumps(reply), media_type="application/json")


@router.post("/sync/files", response_class=Response, responses={200: {"content": _BYTES}})
async def read_synced_files(call: Call, asked: FilesRequest) -> Response:
    """The contents of files of one of the caller's skills, one after another. It counts as no use."""
    view = await _view(call)
    skill = await view.skill(view.skill_entry(asked.skill))
    paths = {file.digest: path for path, file in skill.files.items()}
    if not paths.keys() >= set(asked.digests):
        raise NotFound(f"{skill.name} has no file with that digest now")
    if len(set(asked.digests)) < len(asked.digests):
        raise Invalid("Name each digest once")
    contents = [await view.skill_file(skill, paths[digest]) for digest in asked.digests]
    return Response(b"".join(contents), media_type="application/octet-stream")


async def _described(view: LibraryView, entry: Entry) -> dict[str, object]:
    described = {"id": entry.prompt_id, "name": entry.name, "version": entry.version}
    try:
        skill = await view.skill(entry)
    except RenderError as error:
        return {**described, "files": [], "error": str(error)}
    files: dict[str, object] = dict(skill.files)
    if skill.personalised:
        files[SKILL_FILE] = asdict(skill.files[SKILL_FILE]) | {"text": skill.main.decode()}
    return {**described, "files": [*files.values()], "error": None}


async def _view(call: Context) -> LibraryView:
    call.caller.require(Permission.USE)
    return await call.services.libraries.view(call.caller.tenant, call.user)


def _record(call: Context, on_disk: OnDisk) -> None:
    with call.write() as tx:
        record_copies(call.caller, tx, on_disk.computer, on_disk.skills)
