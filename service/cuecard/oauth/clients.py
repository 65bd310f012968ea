"""The apps that people sign in to, however they came to be known."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from cuecard import limits
from cuecard.accounts.credentials.revocation import revoke_where
from cuecard.accounts.credentials.tables import tokens
from cuecard.accounts.permissions import Caller
from cuecard.accounts.tenants import find_tenant
from cuecard.errors import Invalid, NotFound
from cuecard.oauth.redirects import check_redirect
from cuecard.oauth.tables import oauth_clients
from cuecard.storage.database import Database, Transaction, kept
from cuecard.storage.schema import new_id, now
from cuecard.tokens.vault import Vault

AUTH_METHODS = ["client_secret_basic", "client_secret_post", "none"]
MOST_REDIRECTS = 20
LONGEST_NAME = 80
LARGEST_METADATA = 32 * limits.KIB
# Claude registers anew for each connection, and many of those are never finished.
KEPT_UNUSED = timedelta(days=7)
KEPT_AFTER_USE = timedelta(days=365)


class Origin(StrEnum):
    OPERATOR = "operator"
    DOCUMENT = "document"
    REGISTRATION = "registration"


class BadRedirect(Invalid):
    """An invalid redirect URI, which registration reports with its own error code."""


@dataclass(frozen=True)
class OAuthClient:
    id: str
    origin: str
    name: str
    redirect_uris: Sequence[str]
    secret_digest: str | None = None
    only_tenant: str | None = None
    updated_at: datetime = field(default_factory=now)
    stale_at: datetime | None = None
    expires_at: datetime | None = None


COMMAND_LINE = OAuthClient("cuecard-cli", Origin.OPERATOR, "Cuecard command line", ())


def find_client(tx: Transaction, client_id: str) -> OAuthClient | None:
    if client_id == COMMAND_LINE.id:
        return COMMAND_LINE
    if not client_id.isprintable():
        return None
    row = tx.execute(oauth_clients.select().where(oauth_clients.c.id == client_id)).first()
    return OAuthClient(*row) if row and (row.expires_at is None or row.expires_at > now()) else None


def save_client(tx: Transaction, client: OAuthClient) -> None:
    tx.put(oauth_clients, asdict(client))


def keep_client(tx: Transaction, client: OAuthClient) -> bool:
    """Keep an app that someone is signing in to. Returns False if it has just been removed.

    Its removal waits for this write, and so finds the sign-in to end.
    """
    expiring = sa.and_(oauth_clients.c.id == client.id, oauth_clients.c.expires_at.is_not(None))
    tx.execute(oauth_clients.update().where(expiring).values(expires_at=now() + KEPT_AFTER_USE))
    held = kept(oauth_clients.c.id).filter_by(id=client.id)
    return client is COMMAND_LINE or tx.execute(held).first() is not None


def described(metadata: Mapping[str, Any], client_id: str, origin: Origin) -> OAuthClient:
    """Make an app from RFC 7591 metadata. Its grants and scopes are ignored, since apps list unused ones."""
    uris, name = metadata.get("redirect_uris") or [], metadata.get("client_name") or ""
    if not isinstance(uris, list) or not all(isinstance(uri, str) for uri in uris):
        raise BadRedirect("redirect_uris must be a list of URIs")
    if len(uris) > MOST_REDIRECTS:
        raise BadRedirect(f"redirect_uris is over the limit of {MOST_REDIRECTS} URIs")
    if not uris and "device_code" not in str(metadata.get("grant_types")):
        raise BadRedirect("redirect_uris must name at least one URI")
    if not isinstance(name, str):
        raise Invalid("client_name must be text")
    try:
        uris = [check_redirect(uri) for uri in uris]
    except Invalid as error:
        raise BadRedirect(error.message) from None
    # Invisible and direction-changing characters could make one name pass for another.
    visible = "".join(filter(str.isprintable, " ".join(name.split()))).strip()
    expires_at = None if origin is Origin.OPERATOR else now() + KEPT_UNUSED
    return OAuthClient(
        client_id, origin, visible[:LONGEST_NAME] or "An unnamed app", uris, expires_at=expires_at
    )


def auth_method(metadata: Mapping[str, Any], ours: Sequence[str]) -> str:
    """Return the app's chosen method, or another that both sides support. The default is our first."""
    also = metadata.get("token_endpoint_auth_methods_supported")
    theirs = [
        metadata.get("token_endpoint_auth_method") or ours[0],
        *(also if isinstance(also, list) else ()),
    ]
    for method in theirs:
        if method in ours:
            return str(method)
    raise Invalid(f"token_endpoint_auth_method must be one of: {', '.join(ours)}")


def with_secret(client: OAuthClient, vault: Vault) -> tuple[OAuthClient, str]:
    secret = secrets.token_hex(32)
    return replace(client, secret_digest=vault.digest(secret)), secret


def register(tx: Transaction, vault: Vault, metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Dynamic registration. The reply says what was registered, which may be less than was asked."""
    client = described(metadata, new_id(), Origin.REGISTRATION)
    method = auth_method(metadata, AUTH_METHODS)
    reply = {
        "client_id": client.id,
        "client_id_issued_at": int(client.updated_at.timestamp()),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
    }
    if method != "none":
        client, secret = with_secret(client, vault)
        reply |= {"client_secret": secret, "client_secret_expires_at": 0}
    save_client(tx, client)
    return reply


def list_clients(tx: Transaction, origins: Sequence[Origin]) -> list[OAuthClient]:
    query = oauth_clients.select().where(oauth_clients.c.origin.in_(origins))
    return [OAuthClient(*row) for row in tx.execute(query.order_by(oauth_clients.c.name, oauth_clients.c.id))]


def remove_client(database: Database, client_id: str) -> int:
    """Remove an app and end every sign-in to it, for the operator. Returns how many ended.

    It takes one tenant's lock at a time, so no tenant waits for another. If interrupted, run it again.
    """
    its = sa.and_(tokens.c.client_id == client_id, tokens.c.revoked_at.is_(None))
    with database.write(None) as tx:
        removed = tx.execute(oauth_clients.delete().where(oauth_clients.c.id == client_id)).rowcount
    with database.read() as tx:
        slugs = tx.execute(sa.select(tokens.c.tenant).where(its).distinct()).scalars().all()
    if client_id == COMMAND_LINE.id or not (removed or slugs):
        raise NotFound(f"There is no app {client_id}. See: cuecard client list --all")
    ended = 0
    for slug in slugs:
        with database.write(slug) as tx:
            if tenant := find_tenant(tx, slug):
                ended += revoke_where(Caller.operator(tenant), tx, its)
    return ended
