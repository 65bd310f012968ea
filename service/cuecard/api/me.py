"""The caller, and their tenant's settings."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from cuecard.accounts.permissions import Permission, scopes_of
from cuecard.accounts.profiles import ProfileEdit, own_record, update_profile
from cuecard.accounts.records import Tenant, UserRecord
from cuecard.accounts.tenants import choose_tenant, update_tenant
from cuecard.api.context import Call
from cuecard.api.etags import IfMatch, require_current
from cuecard.api.models import Input, Person
from cuecard.library.actions.briefing import BriefingFailure, briefing_failures
from cuecard.library.serving.briefing import INSTRUCTIONS_LIMIT
from cuecard.reports.adoption import LastRequest, last_requests_of
from cuecard.storage.database import Transaction
from cuecard.tokens.resources import tenant_mcp

router = APIRouter(tags=["Account"])


class Me(BaseModel):
    user: Person
    tenant: Tenant
    scopes: list[str] = Field(description="What this token may do, within the user's role.")
    mcp_url: str
    last_request: LastRequest | None = Field(description="The user's latest over MCP, to within a minute.")


class OwnBriefing(BaseModel):
    text: str = Field(description="Empty if it is turned off, or hidden from you.")
    enabled: bool
    version: int | None = Field(description="Of the tenant's own `_briefing`. Null for the built-in one.")
    problem: str | None = Field(description="Why the tenant's own failed, so that this is the built-in one.")


class BriefingFailures(BaseModel):
    failures: list[BriefingFailure]


class ProfileFields(Input):
    about: str | None = Field(None, description="How you work and like to be answered.")
    language: str | None = Field(None, description="A tag or a name.", examples=["fr"])
    timezone: str | None = Field(None, examples=["Europe/Paris"])
    briefing: bool | None = Field(None, description="False stops apps being told who you are.")


class TenantEdit(Input):
    name: str | None = None
    review_required: bool | None = Field(None, description="A second person must approve each release.")
    attributes: dict[str, str | None] = Field({}, description="Merged into the tenant's. Null removes one.")


@router.get("/me")
def get_me(call: Call) -> Me:
    """Who holds this token."""
    with call.read() as tx:
        return _me(call, tx, call.user)


@router.patch("/me")
def change_profile(call: Call, edit: ProfileFields, if_match: IfMatch = None) -> Me:
    """Change your own profile. What is left out stays as it is, and empty text clears a field."""
    with call.write() as tx:
        require_current(if_match, _me(call, tx, own_record(call.caller, tx)))
        return _me(call, tx, update_profile(call.caller, tx, ProfileEdit(**edit.model_dump())))


@router.get("/me/briefing")
async def get_briefing(
    call: Call,
    limit: Annotated[int, Query(ge=200, le=100_000, description="In characters.")] = INSTRUCTIONS_LIMIT,
) -> OwnBriefing:
    """What apps are told about you when they connect."""
    call.caller.require(Permission.USE)
    view = await call.services.libraries.view(call.caller.tenant, call.user)
    found = await call.services.briefings.of(view, limit)
    return OwnBriefing(
        text=found.text, enabled=call.user.briefing, version=found.version, problem=found.problem
    )


@router.get("/briefing/failures")
def list_briefing_failures(call: Call) -> BriefingFailures:
    """Editors and admins. Why the tenant's own `_briefing` has failed for people in the last 7 days."""
    with call.read() as tx:
        return BriefingFailures(failures=briefing_failures(call.caller, tx))


def _me(call: Call, tx: Transaction, user: UserRecord) -> Me:
    caller = call.caller
    last = last_requests_of(caller, tx, [user.id]).get(user.id)
    return Me(
        user=Person.of(user),
        tenant=caller.tenant,
        scopes=sorted(caller.scopes & scopes_of(user.role)),
        mcp_url=call.services.url + tenant_mcp(caller.tenant.slug),
        last_request=last,
    )


@router.get("/tenant")
def get_settings(call: Call) -> Tenant:
    """The tenant's name, review rule and attributes."""
    with call.read() as tx:
        return choose_tenant(tx, call.caller.tenant.slug)


@router.patch("/tenant")
def change_settings(call: Call, edit: TenantEdit, if_match: IfMatch = None) -> Tenant:
    """Admins only. What is left out stays as it is."""
    call.caller.require(Permission.MANAGE_SETTINGS)
    with call.write() as tx:
        require_current(if_match, choose_tenant(tx, call.caller.tenant.slug))
        return update_tenant(call.caller, tx, **edit.model_dump())
