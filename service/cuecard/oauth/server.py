"""Authlib's authorization server, bound to one transaction, and the tokens that every grant ends in."""

import json
import logging
from dataclasses import replace
from datetime import timedelta
from typing import Any

from authlib.oauth2.rfc6749 import AuthorizationServer, InvalidGrantError, OAuth2Request
from authlib.oauth2.rfc9207 import IssuerParameter
from starlette.responses import Response

from cuecard.oauth import clients
from cuecard.oauth.access import GrantTerms, InvalidTargetError, asked_path
from cuecard.oauth.adapter import AppRequest, AuthlibClient
from cuecard.oauth.tables import refresh_tokens
from cuecard.services import Services
from cuecard.sign_in.sso.providers import sign_in_options
from cuecard.sign_in.stored_secrets import Secrets
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now
from cuecard.tokens.issuing import record_token

REFRESH_TOKENS = Secrets(refresh_tokens, timedelta(days=30))

# Authlib logs whole tokens at the debug level, which an app that mounts Cuecard may turn on.
logging.getLogger("authlib").setLevel(logging.INFO)


class _Issuer(IssuerParameter):
    def __init__(self, url: str) -> None:
        self._url = url

    def get_issuer(self) -> str:
        return self._url


class Server(AuthorizationServer[AuthlibClient, GrantTerms, Response]):
    defer_anonymous_errors = False  # the consent page decides who may be sent an error

    def __init__(self, services: Services, tx: Transaction) -> None:
        super().__init__()
        self.services, self.tx, self.vault = services, tx, services.vault
        self.register_extension(_Issuer(services.url))
        self.register_token_generator("default", self._tokens)

    def asked_path(self, request: OAuth2Request[AuthlibClient, GrantTerms]) -> str | None:
        resources = set(request.payload.datalist.get("resource", ()))
        if len(resources) > 1:
            raise InvalidTargetError("Ask for one resource at a time")
        return asked_path(self.services.hosts.urls, next(iter(resources), None))

    def _tokens(
        self, client: AuthlibClient, user: GrantTerms, request: AppRequest, **_: object
    ) -> dict[str, Any]:
        approval, app, tx = user, client.record, self.tx
        path = self.asked_path(request)
        if path not in (None, *approval.paths):
            raise InvalidTargetError("The sign-in was approved for another resource")
        if approval.token is None:
            if not clients.keep_client(tx, app):
                raise InvalidGrantError("The app has been removed")
            caller = approval.caller
            lifetime = sign_in_options(tx, caller.tenant.slug).lifetime
            approval.token = record_token(
                caller, tx, caller.account, approval.scopes, lifetime, app.name, app.id
            )
        token, issued = replace(approval.token, scopes=approval.narrowed(request.scopes)), now()
        expires = min(
            issued + timedelta(seconds=self.services.settings.access_token_seconds), token.expires_at
        )
        audiences = [self.services.url + each for each in ([path] if path else approval.paths)]
        return {
            "access_token": self.services.issuer.sign(tx, token, audiences, expires),
            "token_type": "Bearer",
            "expires_in": int((expires - issued).total_seconds()),
            "scope": " ".join(token.scopes),
            "refresh_token": REFRESH_TOKENS.issue(
                tx, self.vault, token.tenant, token_id=token.id, terms=approval.terms
            ),
        }

    def query_client(self, client_id: str) -> AuthlibClient | None:
        client = clients.find_client(self.tx, client_id)
        return AuthlibClient(client, self.vault) if client else None

    def save_token(self, token: dict[str, Any], request: OAuth2Request[AuthlibClient, GrantTerms]) -> None:
        """Do nothing: the tokens were stored when they were generated."""

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Do nothing: Cuecard does not use Authlib's signals."""

    def create_oauth2_request(self, request: AppRequest) -> AppRequest:
        return request

    def handle_response(
        self, status: int | None, body: dict[str, Any] | str | None, headers: list[tuple[str, str]]
    ) -> Response:
        return Response(json.dumps(body) if isinstance(body, dict) else body, status or 200, dict(headers))
