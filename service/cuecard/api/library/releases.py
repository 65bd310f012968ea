"""A prompt's history, and changing who gets which version."""

from fastapi import APIRouter
from pydantic import Field

from cuecard.accounts.permissions import Caller
from cuecard.api.context import Call, Paging
from cuecard.api.etags import IfMatch, require_current
from cuecard.api.library.common import (
    Arguments,
    AudienceText,
    ChangeBody,
    Name,
    Number,
    Private,
    PrivateField,
    run,
)
from cuecard.api.models import Input
from cuecard.library.actions import Intent, Result, history
from cuecard.library.actions import release as releasing
from cuecard.library.actions.compare import Comparison, compare
from cuecard.library.actions.history import PastChange, PastRelease, Version
from cuecard.library.actions.impact import Impact, assess
from cuecard.library.actions.rollback import rollback as roll_back
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page, Window

router = APIRouter(prefix="/prompts/{name}", tags=["History and releases"])


class DiffBody(Input):
    old: Number | None = None
    new: Number | None = None
    audience: AudienceText | None = None
    arguments: Arguments = Field({})
    private: PrivateField = None


class ImpactBody(Input):
    source: str | None = Field(None, description="An unsaved text")
    version: Number | None = None
    audience: AudienceText | None = None


class PromptBody(ChangeBody):
    private: PrivateField = None


class HideBody(ChangeBody):
    audience: AudienceText | None = None


class AudienceBody(PromptBody):
    audience: AudienceText | None = None


class WithdrawBody(AudienceBody):
    version: Number | None = Field(None, description="Withdraw only this version. If it is another: 409")


class ReleaseBody(AudienceBody):
    version: Number | None = None
    move: bool = Field(False, description="Take it from the audiences that have it now")


class RollbackBody(AudienceBody):
    version: Number | None = Field(None, description="Release this version instead")
    change: Number | None = Field(None, description="The change to reverse. If it already is: 409")


class RenameBody(PromptBody):
    new_name: str = Field(max_length=200)


@router.get("/versions")
def list_versions(call: Call, name: Name, window: Paging, private: Private = None) -> Page[Version]:
    """Each version's author, time and message, newest first."""
    with call.read() as tx:
        return history.list_versions(call.caller, tx, name, window, private)


@router.get("/changes")
def list_changes(call: Call, name: Name, window: Paging, private: Private = None) -> Page[PastChange]:
    """Each change to who gets what, newest first, withdrawals and archivings included."""
    with call.read() as tx:
        return history.list_changes(call.caller, tx, name, window, private)


@router.get("/releases")
def list_releases(call: Call, name: Name, window: Paging, private: Private = None) -> Page[PastRelease]:
    """What each audience gets and got, newest first."""
    with call.read() as tx:
        return history.list_releases(call.caller, tx, name, window, private)


@router.get("/diff")
def diff_sources(
    call: Call,
    name: Name,
    old: Number | None = None,
    new: Number | None = None,
    private: Private = None,
    audience: AudienceText | None = None,
) -> Comparison:
    """Two versions' sources: by default the latest, or `audience`'s, and what that audience got before."""
    with call.read() as tx:
        return compare(call.caller, tx, name, old, new, None, private, audience)


@router.post("/diff")
def diff_rendered(call: Call, name: Name, body: DiffBody) -> Comparison:
    """Two versions as rendered for you with these arguments."""
    with call.read() as tx:
        return compare(call.caller, tx, name, body.old, body.new, body.arguments, body.private, body.audience)


@router.post("/impact")
def assess_impact(call: Call, name: Name, body: ImpactBody) -> Impact:
    """What releasing a text or version would do to other prompts, to people and to callers."""
    with call.read() as tx:
        return assess(call.caller, tx, name, body.source, body.version, body.audience)


@router.post("/release")
def release(call: Call, name: Name, body: ReleaseBody) -> Result:
    """Give an audience a version: by default the latest, unless that is another audience's own."""
    return run(call, body, releasing.release, name=name, **body.own_fields())


@router.post("/withdraw")
def withdraw(call: Call, name: Name, body: WithdrawBody) -> Result:
    """End a release, so that the audience falls through to a wider one; or end a hiding, as `show` does."""
    return run(call, body, releasing.withdraw, name=name, **body.own_fields())


@router.post("/hide")
def hide(call: Call, name: Name, body: HideBody) -> Result:
    """Give an audience nothing under this name, not even a built-in."""
    return run(call, body, releasing.hide, name=name, shipped=call.shipped, **body.own_fields())


@router.post("/show")
def show(call: Call, name: Name, body: AudienceBody) -> Result:
    """End a hiding, and bring back what it replaced."""
    return run(call, body, releasing.show, name=name, **body.own_fields())


@router.post("/rollback")
def rollback(call: Call, name: Name, body: RollbackBody, if_match: IfMatch = None) -> Result:
    """Reverse the latest change that is not reversed yet, or only what it did for `audience`.

    Each call goes further back. To make a retry safe, name the `change`, or send the ETag of the prompt's
    releases as If-Match.
    """

    def if_current(caller: Caller, tx: Transaction, intent: Intent) -> Result:
        if if_match is not None:
            private = body.audience.strip().lower() == "me" if body.audience else body.private
            require_current(if_match, history.list_releases(caller, tx, name, Window(), private))
        return roll_back(caller, tx, intent, name, **body.own_fields())

    return run(call, body, if_current)


@router.post("/archive")
def archive(call: Call, name: Name, body: PromptBody) -> Result:
    """Delete: end every release, and keep the history."""
    return run(call, body, releasing.archive, name=name, **body.own_fields())


@router.post("/restore")
def restore(call: Call, name: Name, body: PromptBody) -> Result:
    """Undo archiving, for every audience."""
    return run(call, body, releasing.restore, name=name, **body.own_fields())


@router.post("/rename")
def rename(call: Call, name: Name, body: RenameBody) -> Result:
    """It still answers to its old name."""
    return run(call, body, releasing.rename, name=name, **body.own_fields())
