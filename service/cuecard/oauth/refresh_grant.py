"""Refreshing and revoking an app's sign-in: one row in `tokens`, with all of its refresh tokens."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import jwt
from authlib.oauth2.rfc6749 import InvalidGrantError, OAuth2Request, RefreshTokenGrant, TokenMixin
from authlib.oauth2.rfc7009 import RevocationEndpoint

from cuecard import audit
from cuecard.accounts.credentials.revocation import revoke_where
from cuecard.accounts.credentials.tables import tokens
from cuecard.accounts.directory import user_by_id
from cuecard.accounts.permissions import Caller
from cuecard.accounts.tenants import choose_tenant
from cuecard.oauth.access import GrantTerms
from cuecard.oauth.adapter import AuthlibClient
from cuecard.oauth.clients import AUTH_METHODS
from cuecard.oauth.server import REFRESH_TOKENS, Server
from cuecard.sign_in.stored_secrets import person
from cuecard.storage.schema import now
from cuecard.tokens.issuing import Token, live_token
from cuecard.tokens.keys import ALGORITHM, load_keys

# Apps refresh from parallel requests, in bursts of over a minute. Each gets tokens of its own.
GRACE = timedelta(minutes=2)


@dataclass
class RefreshCredential(TokenMixin):
    """A live sign-in, and the row of the refresh token that led to it."""

    token: Token
    refresh: Any = None

    def check_client(self, client: AuthlibClient) -> bool:
        return self.token.client_id == client.record.id

    def get_scope(self) -> str:
        return " ".join(self.token.scopes)


def _by_refresh_token(server: Server, secret: str) -> RefreshCredential | None:
    row = REFRESH_TOKENS.find(server.tx, server.vault, secret)
    token = live_token(server.tx, row.tenant, row.token_id) if row else None
    return RefreshCredential(token, row) if token else None


def _by_access_token(server: Server, signed: str) -> RefreshCredential | None:
    for key in load_keys(server.tx, server.vault):
        try:
            claims = jwt.decode(
                signed, key.private.public_key(), [ALGORITHM], {"verify_aud": False, "verify_exp": False}
            )
        except (jwt.PyJWTError, RecursionError):
            continue
        token = live_token(server.tx, claims["tenant"], claims["sid"])
        return RefreshCredential(token) if token else None
    return None


class RefreshGrant(RefreshTokenGrant[AuthlibClient, GrantTerms, RefreshCredential]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: Server

    def authenticate_refresh_token(self, refresh_token: str) -> RefreshCredential | None:
        return _by_refresh_token(self.server, refresh_token)

    def _validate_token_scope(self, token: RefreshCredential) -> None:
        """Accept any scopes, since apps repeat those they were refused. They get no more than before."""

    def authenticate_user(self, refresh_token: RefreshCredential) -> GrantTerms:
        tx, token, row = self.server.tx, refresh_token.token, refresh_token.refresh
        caller = person(tx, token.tenant, token.user_id)
        if caller is None:
            raise InvalidGrantError("The user is disabled, or must use company sign-in again")
        if row.used_at and now() - row.used_at > GRACE:
            audit.record(tx, caller, "token.reuse", token.id, label=token.label)
            revoke_where(caller, tx, tokens.c.id == token.id)
            raise InvalidGrantError("The refresh token has been used before, so the sign-in is revoked")
        return GrantTerms(caller, **row.terms, token=token)

    def revoke_old_credential(self, refresh_token: RefreshCredential) -> None:
        if refresh_token.refresh.used_at is None:
            secret = self.request.form["refresh_token"]
            REFRESH_TOKENS.update(self.server.tx, self.server.vault, secret, used_at=now())


class Revocation(RevocationEndpoint[AuthlibClient, GrantTerms, RefreshCredential]):
    """Revokes an app's whole sign-in, given its access token or its refresh token."""

    server: Server

    def query_token(self, token_string: str, token_type_hint: str) -> RefreshCredential | None:
        find = _by_refresh_token if token_type_hint == "refresh_token" else _by_access_token
        return find(self.server, token_string)

    def revoke_token(
        self, token: RefreshCredential, request: OAuth2Request[AuthlibClient, GrantTerms]
    ) -> None:
        tx, ended = self.server.tx, token.token
        tx.lock_tenants(ended.tenant)
        # This works in a suspended tenant and after a lapsed company sign-in too, or the token would return.
        if owner := user_by_id(tx, ended.tenant, ended.user_id):
            caller = Caller(choose_tenant(tx, ended.tenant), owner, frozenset(), "oauth")
            revoke_where(caller, tx, tokens.c.id == ended.id)
