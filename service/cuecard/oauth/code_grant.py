"""The authorization code grant, with PKCE."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from authlib.oauth2.rfc6749 import (
    AuthorizationCodeGrant,
    AuthorizationCodeMixin,
    InvalidGrantError,
    OAuth2Request,
)
from authlib.oauth2.rfc7636 import CodeChallenge

from cuecard.accounts.credentials.revocation import revoke_where
from cuecard.accounts.credentials.tables import authorization_codes, tokens
from cuecard.oauth.access import GrantTerms, asked_tenant
from cuecard.oauth.adapter import AuthlibClient
from cuecard.oauth.clients import AUTH_METHODS
from cuecard.oauth.server import Server
from cuecard.sign_in.stored_secrets import Secrets, person

CODES = Secrets(authorization_codes, timedelta(minutes=5))


class S256Only(CodeChallenge):
    """Requires PKCE with S256. Authlib would also take `plain`, and excuse an app that has a secret."""

    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]  # noqa: RUF012

    def is_code_challenge_required(self, request: OAuth2Request[Any, Any]) -> bool:
        return True

    def get_authorization_code_challenge(self, authorization_code: "AuthorizationCode") -> str:
        return str(authorization_code.row.code_challenge)

    def get_authorization_code_challenge_method(self, authorization_code: "AuthorizationCode") -> str:
        return "S256"


@dataclass
class AuthorizationCode(AuthorizationCodeMixin):
    secret: str
    row: Any

    def get_redirect_uri(self) -> str | None:
        return self.row.redirect_uri and str(self.row.redirect_uri)

    def get_scope(self) -> str:
        return " ".join(self.row.terms["scopes"])


class CodeGrant(AuthorizationCodeGrant[AuthlibClient, GrantTerms, AuthorizationCode]):
    """Exchanges a code for tokens. It runs under the tenant's write lock, so a code works only once."""

    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: Server

    def validate_requested_scope(self) -> None:
        """Check the requested resource. Authlib sends errors raised here back to the app."""
        self.path = self.server.asked_path(self.request)
        self.tenant = asked_tenant(self.request.client.record, self.path)

    def generate_authorization_code(self) -> str:
        approval, parameters = self.request.user, self.request.payload.data
        return CODES.issue(
            self.server.tx,
            self.server.vault,
            approval.caller.tenant.slug,
            client_id=self.request.client.record.id,
            user_id=approval.caller.user_id,
            terms=approval.terms,
            redirect_uri=parameters.get("redirect_uri"),
            code_challenge=parameters["code_challenge"],
        )

    def save_authorization_code(self, code: str, request: OAuth2Request[AuthlibClient, GrantTerms]) -> None:
        """Do nothing: the code was stored when it was generated."""

    def query_authorization_code(self, code: str, client: AuthlibClient) -> AuthorizationCode | None:
        row = CODES.find(self.server.tx, self.server.vault, code)
        return AuthorizationCode(code, row) if row and row.client_id == client.record.id else None

    def authenticate_user(self, authorization_code: AuthorizationCode) -> GrantTerms | None:
        """Return the approval, or revoke its tokens if the code is reused. PKCE has been checked by now."""
        row = authorization_code.row
        caller = person(self.server.tx, row.tenant, row.user_id)
        if caller and row.token_id:
            revoke_where(caller, self.server.tx, tokens.c.id == row.token_id)
            raise InvalidGrantError("The code has been used before, so its tokens are revoked")
        return GrantTerms(caller, **row.terms) if caller else None

    def delete_authorization_code(self, authorization_code: AuthorizationCode) -> None:
        token = self.request.user.token
        assert token is not None
        CODES.update(self.server.tx, self.server.vault, authorization_code.secret, token_id=token.id)
