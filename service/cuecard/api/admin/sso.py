"""Company sign-in: the tenant's OpenID Connect provider, and people's links to it."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from cuecard.admin import people
from cuecard.api.context import Call
from cuecard.api.etags import IfMatch, require_current
from cuecard.api.models import Input
from cuecard.sign_in.sso import providers
from cuecard.sign_in.sso.checks import Check, redirect_uri_of, run_checks, try_new_secret

router = APIRouter(tags=["Company sign-in"])

Pairs = list[tuple[str, str]]


class ProviderEdit(Input):
    issuer: str | None = Field(None, examples=["https://example.okta.com"])
    client_id: str | None = None
    secret: str | None = Field(None, description="Stored encrypted. Empty means a public client.")
    label: str | None = Field(None, description="The button reads: Sign in with LABEL.")
    passwords: bool | None = Field(None, description="Whether passwords still work.")
    sign_in_days: int | None = Field(None, description="Until a person must sign in again.")
    scopes: list[str] | None = Field(None, description="Besides openid, email and profile.")
    create_for: list[str] | None = Field(None, description="Domains that get accounts at first sign-in.")
    trusted_domains: list[str] | None = Field(None, description="Verified if the provider does not say.")
    required_groups: list[str] | None = Field(None, description="Only people in one of these get in.")
    email_claim: str | None = None
    groups_claim: str | None = None
    teams: Pairs | None = Field(None, description="[group, team], most specific first.")
    roles: Pairs | None = Field(None, description="[group, role].")
    attributes: Pairs | None = Field(None, description="[attribute, claim].")


class ProviderSettings(BaseModel):
    issuer: str
    client_id: str
    label: str
    passwords: bool
    sign_in_days: int
    scopes: list[str]
    create_for: list[str]
    trusted_domains: list[str]
    required_groups: list[str]
    email_claim: str
    groups_claim: str
    teams: Pairs
    roles: Pairs
    attributes: Pairs
    discovery_query: str | None
    has_secret: bool
    redirect_uri: str = Field(description="Register this with the provider.")


class ProviderChecks(BaseModel):
    checks: list[Check] = Field(description="In order, up to the first that fails.")


@router.get("/sso")
def get_provider(call: Call) -> ProviderSettings:
    """Admins only. Every setting but the secret."""
    with call.read() as tx:
        return _shown(call, providers.get_provider(call.caller, tx))


@router.patch("/sso")
def set_provider(call: Call, edit: ProviderEdit, if_match: IfMatch = None) -> ProviderSettings:
    """Admins only. Sets up or changes the provider. What is left out stays, and a list is replaced whole."""
    try_new_secret(call, edit.secret, edit.issuer, edit.client_id, edit.passwords)
    with call.write() as tx:
        if if_match is not None:
            require_current(if_match, _shown(call, providers.get_provider(call.caller, tx)))
        changes = edit.model_dump(exclude_none=True)
        return _shown(call, providers.set_provider(call.caller, tx, call.services.vault, **changes))


@router.delete("/sso", status_code=204)
def remove_provider(call: Call) -> None:
    """Admins only. Accounts stay, and passwords work again."""
    with call.write() as tx:
        providers.remove_provider(call.caller, tx)


@router.post("/sso/test")
def test_provider(call: Call) -> ProviderChecks:
    """Admins only. Checks the provider's discovery document, its keys, and the client id and secret."""
    with call.read() as tx:
        provider = providers.get_provider(call.caller, tx)
    return ProviderChecks(checks=run_checks(call, provider))


@router.delete("/sso/links/{email:path}", status_code=204)
def unlink_person(call: Call, email: str) -> None:
    """Admins only. The next sign-in with this email links afresh. The person's sessions and tokens end."""
    with call.write() as tx:
        people.unlink(call.caller, tx, email)


def _shown(call: Call, provider: providers.Provider) -> ProviderSettings:
    return ProviderSettings(**provider.shown, redirect_uri=redirect_uri_of(call))
