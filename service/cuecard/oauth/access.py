"""What an app asks for, and what a person's approval gives it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from authlib.oauth2 import OAuth2Error

from cuecard.accounts.permissions import Caller, Scope
from cuecard.accounts.tenants import SLUG
from cuecard.errors import Invalid
from cuecard.oauth.clients import COMMAND_LINE, OAuthClient
from cuecard.settings import origin_of
from cuecard.tokens.issuing import Token
from cuecard.tokens.resources import REST, SHARED_MCP, all_resources, tenant_mcp

PROTECTED = re.compile(rf"{SHARED_MCP}|{REST}|{tenant_mcp(f'(?P<tenant>{SLUG.pattern})')}")


class InvalidTargetError(OAuth2Error):
    error = "invalid_target"


@dataclass
class GrantTerms:
    caller: Caller
    scopes: Sequence[str]
    paths: Sequence[str]  # where the app's tokens work
    unasked: Sequence[str]  # the scopes that the person gave without being asked
    token: Token | None = None  # the record of the sign-in, once there is one

    @property
    def terms(self) -> dict[str, Sequence[str]]:
        """The columns that store this grant with a code or a refresh token."""
        return {"scopes": self.scopes, "paths": self.paths, "unasked": self.unasked}

    def narrowed(self, asked: Collection[str]) -> list[str]:
        """Return the scopes of one access token: the approved ones asked for, and those given unasked."""
        return _within(self.scopes, [*asked, *self.unasked]) if asked else list(self.scopes)


def asked_scopes(scope: str | None) -> list[str]:
    """Return the requested scopes that Cuecard knows. Apps also ask for others."""
    return [each.value for each in Scope if each in (scope or "").split()]


def asked_path(own_urls: Sequence[str], resource: str | None) -> str | None:
    """The path that an RFC 8707 resource names. None if there is none, or it names the server as a whole."""
    if resource is None:
        return None
    try:
        parts = urlsplit(resource)
        ours = origin_of(f"{parts.scheme}://{parts.netloc}", "") in own_urls and not parts.fragment
    except (ValueError, Invalid):
        ours = False
    if not ours or ((path := parts.path.rstrip("/").lower()) and not PROTECTED.fullmatch(path)):
        raise InvalidTargetError(f"The resource must be an MCP URL at {own_urls[0]}")
    return path or None


def asked_tenant(client: OAuthClient, path: str | None) -> str | None:
    found = PROTECTED.fullmatch(path or "")
    tenant = (found and found["tenant"]) or client.only_tenant
    if client.only_tenant not in (None, tenant):
        raise InvalidTargetError("This app is registered for another tenant")
    return tenant


def approve(
    caller: Caller, client: OAuthClient, path: str | None, asked: Collection[str], *, write: bool
) -> GrantTerms:
    """Return what a person's approval grants.

    The command line gets what it asks of the role. Another app reads, and writes if the box is ticked.
    """
    tenant = caller.tenant.slug
    if client is COMMAND_LINE:
        scopes = _within(caller.scopes, asked or caller.scopes)
        return GrantTerms(caller, scopes, all_resources("", tenant), [])
    scopes = _within(caller.scopes, [Scope.WRITE] if write else [])
    paths = [path] if path else [SHARED_MCP, tenant_mcp(tenant)]
    return GrantTerms(caller, scopes, paths, [scope for scope in scopes if scope not in asked])


def _within(allowed: Collection[str], wanted: Collection[str]) -> list[str]:
    """Return the wanted scopes that are allowed. Reading always counts as wanted."""
    return [scope.value for scope in Scope if scope in allowed and scope in (Scope.READ, *wanted)]
