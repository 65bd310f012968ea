"""Finding, reading, editing and rendering prompts, partials and documents."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import Field

from cuecard.accounts.permissions import Permission
from cuecard.api.context import Call, Paging
from cuecard.api.library.common import (
    Arguments,
    AudienceText,
    ChangeBody,
    Name,
    Number,
    Private,
    PrivateField,
    replacing,
    run,
)
from cuecard.api.models import Input
from cuecard.library.actions import Result, browse
from cuecard.library.actions import edit as editing
from cuecard.library.actions import release as releasing
from cuecard.library.actions.browse import Filter, Summary
from cuecard.library.actions.edit import ItemText
from cuecard.library.actions.preview import Preview, Subject
from cuecard.library.actions.why import Explanation, why
from cuecard.prompts.names import Kind
from cuecard.reports.clients import client_of
from cuecard.storage.paging import Page

router = APIRouter(prefix="/prompts", tags=["Prompts"])

Email = Annotated[str, Field(max_length=254, description="Someone else's email; for admins")]


class SaveBody(ChangeBody):
    source: str
    audience: AudienceText | None = None
    move_from: AudienceText | None = None


class ReplaceBody(ChangeBody):
    find: str
    replace: str
    all: bool = Field(False, description="Without this, the text must be there exactly once")


class RenderBody(Input):
    arguments: Arguments = Field({})


class PreviewBody(RenderBody):
    source: str | None = Field(None, description="An unsaved text")
    version: Number | None = None
    audience: AudienceText | None = None
    private: PrivateField = None
    user: Email | None = None


@dataclass
class Rendered:
    """The messages are as MCP's `prompts/get` gives them."""

    name: str
    version: int | None
    description: str | None
    messages: list[dict[str, Any]]


@router.get("")
def list_prompts(
    call: Call,
    window: Paging,
    q: Annotated[str, Query(max_length=200, description="Words in the name, title or description")] = "",
    kind: Kind | Literal["skill"] | None = None,
    audience: AudienceText | None = None,
    archived: bool = False,
) -> Page[Summary]:
    """The library without the built-ins: by name or, with `q`, best first. A member sees what they get."""
    with call.read() as tx:
        return browse.browse(call.caller, tx, Filter(q, kind, audience, archived), window)


@router.get("/{name}")
def describe_prompt(call: Call, name: Name, private: Private = None) -> Summary:
    """One prompt, partial or document, and who gets which version."""
    with call.read() as tx:
        return browse.describe(call.caller, tx, name, private)


@router.delete("/{name}")
def delete_prompt(call: Call, name: Name, private: Private = None) -> Result:
    """The same as archiving it, which `restore` undoes."""
    return run(call, ChangeBody.model_validate({}), releasing.archive, name=name, private=private)


@router.get("/{name}/source")
def read_source(
    call: Call,
    response: Response,
    name: Name,
    audience: AudienceText | None = None,
    version: Number | None = None,
    private: Private = None,
) -> ItemText:
    """The text that an audience gets, or that you get. Send its ETag back as If-Match when you save."""
    with call.read() as tx:
        source = editing.read_source(call.caller, tx, name, audience, version, private)
    if source.version:
        response.headers["ETag"] = f'"{source.version}-{source.fingerprint}"'
    return source


@router.put("/{name}/source")
def save_source(call: Call, name: Name, body: SaveBody, if_match: Annotated[str, Header()] = "") -> Result:
    """Save and release a text. Replacing one needs If-Match: 409 without it, 412 if it is out of date.

    `move_from` names an audience that loses its own text in the same change.
    """
    with replacing(if_match) as base:
        return run(call, body, editing.save, name=name, base=base, **body.own_fields())


@router.post("/{name}/replace")
def edit_document(call: Call, name: Name, body: ReplaceBody) -> Result:
    """Find and replace in the document that you get. A member's edit becomes a proposal."""
    return run(
        call, body, editing.edit_document, name=name, old=body.find, new=body.replace, everywhere=body.all
    )


@router.post("/{name}/render")
async def render_prompt(call: Call, request: Request, name: Name, body: RenderBody) -> Rendered:
    """The prompt that you get, filled in for you. This counts as a use."""
    call.caller.require(Permission.USE)
    view = await call.services.libraries.view(call.caller.tenant, call.caller.user)
    entry, client = view.entry(name), client_of(call.caller, request.headers.get("user-agent", ""))
    result = await call.services.render(view, entry, body.arguments, client)
    return Rendered(entry.name, entry.version, result.get("description"), result["messages"])


@router.post("/{name}/preview")
def preview_prompt(call: Call, name: Name, body: PreviewBody) -> Preview:
    """Render an unsaved text, a version, or what someone gets. Previewing as someone else is audited."""
    subject = Subject(name, body.source, body.version, body.audience, body.private, body.arguments, body.user)
    return call.preview(subject)


@router.get("/{name}/why")
def explain_prompt(call: Call, name: Name, user: Email | None = None) -> Explanation:
    """Which version you get, and why. Asked of someone else, it leaves out their private prompts."""
    with call.read() as tx:
        return why(call.caller, tx, name, call.shipped, user)
