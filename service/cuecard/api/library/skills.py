"""Skills as folders: their files, zips of them, and the contents that a push or a pull refers to."""

import base64
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request, Response
from pydantic import Base64Bytes, Field

from cuecard.accounts.permissions import Permission
from cuecard.api.context import Call
from cuecard.api.library.common import AudienceText, Number, Private, replacing
from cuecard.api.models import Input
from cuecard.errors import Invalid, NotFound
from cuecard.library.actions import MESSAGE_CHARACTERS, Intent, Result, file_diff, proposals, skills
from cuecard.skills.archive import read_zip, write_zip
from cuecard.skills.comparison import CanRun, Status, what_can_run
from cuecard.skills.folder import stated_audience
from cuecard.skills.paths import MOST_FILES
from cuecard.skills.skill import SkillFile
from cuecard.web.exchange import exchange_of

router = APIRouter(tags=["Skills"])

SkillName = Annotated[str, Path(max_length=64)]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$", description="SHA-256, in hex")]

_BYTES = {"schema": {"type": "string", "format": "binary"}}
_ZIP, _ANY = "application/zip", "application/octet-stream"
# A skill's HTML or SVG must never run as a page of this server.
_DOWNLOAD = {"x-content-type-options": "nosniff", "content-security-policy": "sandbox; default-src 'none'"}


class DigestsBody(Input):
    digests: list[Digest] = Field(max_length=10_000)


class BlobsBody(Input):
    contents: list[Base64Bytes] = Field([], max_length=MOST_FILES, description="Each in base64")
    join: list[Digest] = Field([], max_length=64, description="Earlier uploads, to join into one larger file")


@dataclass
class Digests:
    digests: list[str]


@dataclass
class Contents:
    """In base64, in the order asked for."""

    contents: list[str]


@dataclass
class SkillDetails:
    """Send `fingerprint` as If-Match to replace this version."""

    name: str
    audience: str
    version: int | None
    fingerprint: str
    description: str
    personalised: bool
    can_run: list[CanRun]
    files: list[SkillFile]


@dataclass
class FileDiff:
    """`diff` is unified, with invisible characters spelt out. `note` has what it cannot show."""

    path: str
    status: Status
    note: str
    diff: str


@dataclass
class SkillReview:
    can_run: list[CanRun]
    files: list[FileDiff]


@router.get("/skills/{name}")
def describe_skill(
    call: Call,
    name: SkillName,
    audience: AudienceText | None = None,
    version: Number | None = None,
    private: Private = None,
) -> SkillDetails:
    """A skill's files, and whatever in it can run. By default, the version that you get."""
    with call.read() as tx:
        found = skills.open_skill(call.caller, tx, name, audience, version, private)
        text, skill = found.text, found.skill
        return SkillDetails(
            name=text.name,
            audience=text.audience,
            version=text.version,
            fingerprint=text.fingerprint,
            description=skill.text.description,
            personalised=skill.personalised,
            can_run=what_can_run(skill, skill, found.read),
            files=list(skill.files.values()),
        )


@router.get("/skills/{name}/file", response_class=Response, responses={200: {"content": {_ANY: _BYTES}}})
def read_skill_file(
    call: Call,
    name: SkillName,
    path: Annotated[str, Query(max_length=1000)] = "SKILL.md",
    audience: AudienceText | None = None,
    version: Number | None = None,
    private: Private = None,
) -> Response:
    """One file, byte for byte as it was pushed."""
    with call.read() as tx:
        content = skills.open_skill(call.caller, tx, name, audience, version, private).content(path)
    return Response(content, media_type=_ANY, headers=_DOWNLOAD | {"content-disposition": "attachment"})


@router.get("/skills/{name}/zip", response_class=Response, responses={200: {"content": {_ZIP: _BYTES}}})
def download_skill(
    call: Call,
    name: SkillName,
    audience: AudienceText | None = None,
    version: Number | None = None,
    private: Private = None,
) -> Response:
    """The whole folder, as a zip."""
    with call.read() as tx:
        found = skills.open_skill(call.caller, tx, name, audience, version, private)
        packed = write_zip(found.skill, found.read)
    disposition = f'attachment; filename="{found.skill.name}.zip"'
    return Response(packed, media_type=_ZIP, headers=_DOWNLOAD | {"content-disposition": disposition})


@router.put(
    "/skills/{name}/zip", openapi_extra={"requestBody": {"required": True, "content": {_ZIP: _BYTES}}}
)
def upload_skill(
    call: Call,
    request: Request,
    name: SkillName,
    audience: AudienceText | None = None,
    message: Annotated[str, Query(max_length=MESSAGE_CHARACTERS)] = "",
    dry_run: bool = False,
    propose: bool = False,
    if_match: Annotated[str, Header(description="The fingerprint of the version that this replaces")] = "",
) -> Result:
    """Publish a skill from a zip that fits in one request. Send a larger one with POST /blobs and /push."""
    call.caller.require(Permission.WRITE)
    bundle = read_zip(exchange_of(request.scope).body, f"{name}.zip")
    if bundle.skill.name != name:
        raise Invalid(f"The skill calls itself {bundle.skill.name}, not {name}")
    audience = audience or str(stated_audience(bundle.skill, None) or "members")
    with replacing(if_match) as base:
        intent = Intent(message, dry_run, propose)
        quota = call.services.settings.tenant_storage_mib
        return call.publish(
            skills.save_skill, intent, bundle=bundle, base=base, audience=audience, quota_mib=quota
        )


@router.get("/proposals/{number}/skill")
def review_skill(
    call: Call, number: Number, step: Annotated[int, Query(ge=0, description="Its position, from 0")] = 0
) -> SkillReview:
    """For one step of a proposal: whatever can run, then a diff for each file."""
    with call.read() as tx:
        steps = proposals.read_proposal(call.caller, tx, number).steps
        if step >= len(steps):
            raise NotFound("The proposal has no such step")
        found = skills.compare_sources(call.caller, tx, steps[step].name, steps[step].old, steps[step].new)
    files = [FileDiff(each.path, each.status, each.note, file_diff(each)) for each in found.files]
    return SkillReview(found.can_run, files)


@router.post("/blobs/missing")
def list_missing_blobs(call: Call, body: DigestsBody) -> Digests:
    """Which of these contents you must upload before a push can refer to them."""
    with call.read() as tx:
        return Digests(skills.missing(call.caller, tx, body.digests))


@router.post("/blobs", status_code=201)
def upload_blobs(call: Call, body: BlobsBody) -> Digests:
    """Upload the contents of bundled files. Those that no skill comes to use are deleted after two hours."""
    quota = call.services.settings.tenant_storage_mib
    with call.write() as tx:
        return Digests(skills.upload(call.caller, tx, body.contents, body.join, quota_mib=quota))


@router.post("/blobs/read")
def read_blobs(call: Call, body: DigestsBody) -> Contents:
    """The contents of files in skills that you may read, up to 16 MiB at a time."""
    with call.read() as tx:
        return Contents(
            [base64.b64encode(each).decode() for each in skills.download(call.caller, tx, body.digests)]
        )
