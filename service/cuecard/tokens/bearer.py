"""The ASGI middleware in front of MCP and REST: verifies the bearer token and counts the request."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from starlette.types import ASGIApp, Receive, Scope, Send

from cuecard.accounts.permissions import Caller
from cuecard.errors import Forbidden, Unauthenticated
from cuecard.settings import Settings
from cuecard.storage.cache import Memo
from cuecard.storage.revisions import Invalidation, Topic
from cuecard.storage.watcher import Watcher
from cuecard.tokens.authenticator import CACHED_TOKENS, Authenticator
from cuecard.tokens.operator import Operator
from cuecard.web.exchange import Exchange
from cuecard.web.hosts import network_of
from cuecard.web.problems import BadToken
from cuecard.web.ratelimit import RateLimit

# A token takes about 700 bytes. A header can pad it to any length, which would be kept with it.
_LONGEST_REMEMBERED = 2_000


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A URL that takes tokens."""

    name: str
    path: str
    token: Literal["required", "optional", "ignored"]
    tenant: str | None = None
    metadata_path: str = ""


@dataclass(frozen=True, slots=True)
class Authentication:
    endpoint: Endpoint
    caller: Caller | None = None
    expires: float = float("inf")


class BearerAuth:
    """Authenticates requests. There is one per worker, so that MCP and REST share its rate limits."""

    def __init__(self, authenticator: Authenticator, watcher: Watcher, settings: Settings) -> None:
        self._authenticator, self._watcher = authenticator, watcher
        # By Authorization header and URL path.
        self._admitted: Memo[tuple[bytes | None, str], Authentication] = Memo(CACHED_TOKENS)
        watcher.listeners.append(self._forget)
        self.addresses = RateLimit(settings.rate_limit, "address")
        self._users = RateLimit(settings.rate_limit, "user")
        self._tenants = RateLimit(settings.tenant_rate_limit, "tenant")

    def readmit(self, exchange: Exchange, endpoint: Endpoint) -> Authentication | None:
        """Admit a token that was admitted here before, if it is in date and no account has changed since."""
        known = self._admitted.get((exchange.headers.get(b"authorization"), endpoint.path))
        if not (
            known and known.endpoint is endpoint and time.time() < known.expires and self._watcher.trusted
        ):
            return None
        assert known.caller
        exchange.metadata_path = endpoint.metadata_path
        self.count(exchange, known.caller)
        return known

    async def admit(self, exchange: Exchange, endpoint: Endpoint) -> Authentication:
        exchange.metadata_path = endpoint.metadata_path
        admitted = self._admitted  # A change during the wait replaces it, so nothing outdated is kept.
        try:
            authentication = await self.identify(exchange, endpoint)
        except Unauthenticated:
            self.count_address(exchange, "challenges")
            raise
        # Signed-in requests never count against an address: all of Claude's connectors share a few.
        if authentication.caller is None:
            self.count_address(exchange, "public prompts")
            return authentication
        # Remember only our own tokens, which have an id. Another issuer can withdraw a key unannounced.
        header = exchange.headers[b"authorization"]
        if authentication.caller.token_id and len(header) <= _LONGEST_REMEMBERED:
            admitted.keep((header, endpoint.path), authentication)
        self.count(exchange, authentication.caller)
        return authentication

    async def admit_operator(self, exchange: Exchange) -> Operator:
        try:
            operator = await self._authenticator.operator(_token_in(exchange.headers.get(b"authorization")))
        except (Unauthenticated, Forbidden):
            self.count_address(exchange, "challenges")
            raise
        exchange.user_id = operator.token_id
        self._users.count(exchange.user_id)
        return operator

    def count_address(self, exchange: Exchange, purpose: str) -> None:
        """Count a request that has no caller. Each purpose has its own allowance, so none blocks another."""
        self.addresses.count((purpose, network_of(exchange.address)))

    def count(self, exchange: Exchange, caller: Caller) -> None:
        """Put the request down to a signed-in caller, in the log and against their rate limits."""
        exchange.tenant, exchange.user_id = caller.tenant.slug, caller.user_id
        self._users.count(exchange.user_id)
        self._tenants.count(exchange.tenant)

    async def identify(
        self, exchange: Exchange, endpoint: Endpoint, *, streaming: bool = False
    ) -> Authentication:
        header = exchange.headers.get(b"authorization")
        if endpoint.token == "ignored" or (header is None and endpoint.token == "optional"):
            return Authentication(endpoint)
        caller, expires = await self._authenticator.caller(
            _token_in(header), endpoint.path, endpoint.tenant, endpoint.name, streaming
        )
        return Authentication(endpoint, caller, expires)

    def _forget(self, change: Invalidation) -> None:
        if change.everything or change.keys(Topic.USER):
            self._admitted = Memo(CACHED_TOKENS)


def _token_in(header: bytes | None) -> str:
    if header is None:
        raise Unauthenticated("Sign in first: this URL needs a bearer token")
    scheme, _, token = header.decode("latin-1").partition(" ")
    if scheme.lower() != "bearer":
        raise BadToken("The Authorization header must be the word Bearer, a space and the token")
    return token.strip()


class BearerMiddleware:
    """Leaves an `Authentication` in `scope["auth"]`, or raises the refusal for the edge to send."""

    def __init__(self, app: ASGIApp, bearer: BearerAuth, endpoint_at: Callable[[str], Endpoint]) -> None:
        self._app, self._bearer, self._endpoint_at = app, bearer, endpoint_at

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        exchange = scope["cuecard"]
        scope["auth"] = known = self._bearer.readmit(exchange, self._endpoint_at(exchange.path))
        return self._app(scope, receive, send) if known else self._admit(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = scope["cuecard"]
        scope["auth"] = await self._bearer.admit(exchange, self._endpoint_at(exchange.path))
        await self._app(scope, receive, send)
