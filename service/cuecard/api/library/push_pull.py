"""Folders of files, in and out."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from cuecard.api.context import Call, Paging
from cuecard.api.library.common import AudienceText, ChangeBody, run
from cuecard.api.models import Input
from cuecard.library.actions import MOST_ANCESTORS, MOST_ASKED, Intent, Result
from cuecard.library.actions.browse import export
from cuecard.library.actions.edit import ItemText
from cuecard.library.actions.push_pull import uploads
from cuecard.library.actions.push_pull.commit_order import Commit
from cuecard.library.actions.push_pull.pull import Fates, HeldText, fates_of
from cuecard.library.actions.push_pull.push import Push, push, repeat
from cuecard.storage.paging import Page

router = APIRouter(tags=["Push and pull"])

FileTexts = dict[Annotated[str, Field(min_length=1, max_length=1000)], str]
Id = Annotated[str, Field(max_length=64)]


class UploadBody(Input):
    files: FileTexts = Field(description="Text by relative path")


class CommitBody(Input):
    id: Id
    time: int = Field(ge=0, description="When it was committed, in seconds since 1970")
    ancestors: list[Id] = Field([], max_length=MOST_ANCESTORS)
    repository: Id = Field("", description="Any text that tells your repositories apart. Not stored")


class PushOptions(ChangeBody):
    add: bool = Field(False, description="Keep a name's releases to other audiences")
    move: bool = Field(False, description="Withdraw a name's releases to other audiences")
    prune: bool = Field(False, description="Archive what has no file, within the audiences of the push")
    force: bool = Field(False, description="Overwrite changes made elsewhere")
    origin: str = Field("", max_length=100, description="The id that your folder got when it was pulled")
    root: str = Field(
        "", max_length=4096, description="The folder's path, to tell its copies apart. Not stored"
    )
    commit: CommitBody | None = Field(None, description="If a newer one has been pushed: 409")

    def request(self, files: dict[str, str], bases: dict[str, str]) -> Push:
        options = self.model_dump(include={"add", "move", "prune", "force", "origin", "root"})
        commit = Commit(**self.commit.model_dump()) if self.commit else None
        return Push(files, bases=bases, commit=commit, **options)


class RepeatBody(PushOptions):
    digest: Id = Field(description="SHA-256 of the files, as Python's `json.dumps(files, sort_keys=True)`")


class TextBody(Input):
    name: Id
    audience: AudienceText
    fingerprint: Id


class FatesBody(Input):
    texts: list[TextBody] = Field(max_length=MOST_ASKED)


class PushBody(PushOptions):
    files: FileTexts = Field({}, description="Text by relative path")
    uploads: list[str] = Field([], max_length=uploads.MOST_UPLOADS, description="More files, staged earlier")
    bases: dict[str, str] = Field({}, description="By `audience/name`, the fingerprint that a pull gave")


@dataclass
class Upload:
    id: str


@dataclass
class Repeated:
    unchanged: bool


@router.post("/push")
def push_files(call: Call, body: PushBody) -> Result:
    """Publish files, all or nothing. Any uploads are used up, whatever the answer."""
    with call.read() as tx:
        files = uploads.staged(call.caller, tx, body.uploads) | body.files
    if body.uploads:
        with call.write() as tx:
            uploads.discard(call.caller, tx, body.uploads)
    return run(call, body, push, request=body.request(files, body.bases))


@router.post("/push/repeat")
def repeat_push(call: Call, body: RepeatBody) -> Repeated:
    """Repeat your push of 100 files or more without sending them. Unless `unchanged`, push them."""
    with call.read() if body.dry_run else call.write() as tx:
        intent = Intent(body.message, body.dry_run)
        return Repeated(repeat(call.caller, tx, intent, body.request({}, {}), body.digest))


@router.post("/uploads", status_code=201)
def upload_files(call: Call, body: UploadBody) -> Upload:
    """Stage some of the files of a push that is too large for one request."""
    with call.write() as tx:
        return Upload(uploads.stage(call.caller, tx, body.files))


@router.get("/pull")
def pull_files(call: Call, window: Paging) -> Page[ItemText]:
    """A file for each release that you may read. `limit` counts prompts, up to 200."""
    with call.read() as tx:
        return export(call.caller, tx, window)


@router.post("/pull/fates")
def fates_of_texts(call: Call, body: FatesBody) -> Fates:
    """Learn which of these texts the library has replaced or taken away, so that their files may go."""
    texts = [HeldText(each.name, each.audience, each.fingerprint) for each in body.texts]
    with call.read() as tx:
        return fates_of(call.caller, tx, texts)
