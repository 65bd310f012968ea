"""From a bearer token to a caller, out of memory when warm."""

import asyncio
import hashlib
import math
import time
from dataclasses import dataclass

import sqlalchemy as sa
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePublicKey

from cuecard.accounts.credentials.tables import identities, tokens
from cuecard.accounts.directory import USER_BY_ID, user_in
from cuecard.accounts.permissions import Caller, TokenLimits
from cuecard.accounts.records import Tenant, UserRecord
from cuecard.accounts.tables import users
from cuecard.accounts.tenants import find_tenant
from cuecard.errors import Forbidden
from cuecard.storage.cache import Cache, Recent
from cuecard.storage.database import Database
from cuecard.storage.revisions import Invalidation, Topic
from cuecard.storage.schema import now
from cuecard.storage.watcher import Watcher
from cuecard.tokens.issuing import Issuer
from cuecard.tokens.keys import load_keys
from cuecard.tokens.operator import Operator, operator_of
from cuecard.tokens.outside.bearers import Bearer, OutsideBearers
from cuecard.tokens.outside.key_sets import KeySets
from cuecard.tokens.resources import NO_TENANT, tenant_mcp
from cuecard.tokens.verifying import EXPIRED, WRONG_AUDIENCE, Claims, key_id_of, verify
from cuecard.web.fetch import Fetcher
from cuecard.web.problems import BadToken

CACHED_TOKENS = CACHED_USERS = 12_000
CACHED_TENANTS = 20_000

_GONE = "The token's user no longer exists"
_DISABLED = "The token's user is disabled"

_LIVE_TOKENS = sa.select(tokens.c.id, tokens.c.label, tokens.c.client_id, tokens.c.expires_at).where(
    tokens.c.tenant == sa.bindparam("tenant"),
    tokens.c.user_id == sa.bindparam("user"),
    tokens.c.expires_at > sa.bindparam("now"),
    tokens.c.revoked_at.is_(None),
)
_LAPSES = sa.select(sa.func.max(identities.c.lapses_at)).where(
    identities.c.tenant == users.c.tenant, identities.c.user_id == users.c.id
)
_PERIOD = sa.select(users.c.outside_tokens_since, _LAPSES.scalar_subquery().label("lapses_at")).where(
    users.c.tenant == sa.bindparam("tenant"), users.c.id == sa.bindparam("user")
)


@dataclass(frozen=True, slots=True)
class Account:
    user: UserRecord | None
    tokens: dict[str, tuple[str | None, float]]  # by id, the app that holds each live token, and its end
    lapses: float = math.inf  # when the tokens stop working, unless the person uses company sign-in again
    outside_tokens_since: float = -math.inf  # one issued before this was ended when the person was disabled


class Authenticator:
    def __init__(self, database: Database, watcher: Watcher, issuer: Issuer) -> None:
        self._database, self._watcher, self._issuer = database, watcher, issuer
        self._verified: Recent[bytes, Claims] = Recent(CACHED_TOKENS)
        self._keys = Cache(self._load_key, 100)
        self._key_lookup = asyncio.Lock()
        self._accounts = Cache(self._load_account, CACHED_USERS)
        self._tenants = Cache(self._load_tenant, CACHED_TENANTS)
        self.key_sets = KeySets(Fetcher.of(database.settings))
        self._outside = OutsideBearers(database, issuer, self.key_sets, self._user)
        watcher.listeners.append(self._forget)

    async def tenant(self, slug: str) -> Tenant | None:
        """Return the tenant, unless it is unknown or suspended."""
        (found,) = self._tenants.peek(slug) or await self._tenants.get(slug)
        return None if found is None or found.suspended else found

    async def caller(
        self, token: str, path: str, tenant: str | None, door: str, streaming: bool = False
    ) -> tuple[Caller, float]:
        """Return who holds the token, and until when. `tenant` is the one in the URL, if there is one.

        For a stream that is already open, an app's access token counts as long as the sign-in that issued it.
        """
        self._watcher.require_trust()
        digest = hashlib.sha256(token.encode()).digest()  # a tenth of the token's size
        claims = self._verified.peek(digest)
        if claims is None or self._keys.peek(claims.key_id) is None:
            if (
                tenant
                and path == tenant_mcp(tenant)
                and self._keys.peek(key_id_of(token)) is None
                and (bearer := await self._outside.bearer(tenant, token))
            ):
                return await self._outside_caller(bearer, door), bearer.expires
            claims = self._verified.put(digest, await self._verify(token))
        return await self._holder(claims, path, tenant, door, streaming)

    async def operator(self, token: str) -> Operator:
        """Return who holds an operator token."""
        claims = await self._verify(token)
        if claims.tenant != NO_TENANT:
            raise Forbidden(
                "Managing tenants takes an operator token, which only whoever runs the server can make",
                code="operator_only",
            )
        return await asyncio.to_thread(self._load_operator, claims)

    async def _holder(
        self, claims: Claims, path: str, tenant: str | None, door: str, streaming: bool
    ) -> tuple[Caller, float]:
        if claims.tenant == NO_TENANT:
            raise BadToken("An operator token manages tenants, and opens nothing within one")
        if tenant is not None and tenant != claims.tenant:
            raise BadToken("The token belongs to another tenant")
        if self._issuer.url + path not in claims.audiences:
            raise BadToken(WRONG_AUDIENCE)
        (organisation,) = self._tenants.peek(claims.tenant) or await self._tenants.get(claims.tenant)
        key = (claims.tenant, claims.user_id)
        account = self._accounts.peek(key) or await self._accounts.get(key)
        # The account comes before the expiry, so that `cuecard sync` can tell a leaver from an old login.
        if organisation is None or account.user is None:
            raise BadToken(_GONE, code="account_closed")
        if not account.user.active:
            raise BadToken(_DISABLED, code="account_closed")
        organisation.require_open()
        app, sign_in_ends = account.tokens.get(claims.token_id, (None, 0))
        expires = sign_in_ends if streaming else claims.expires
        if expires <= time.time():
            raise BadToken(EXPIRED)
        if claims.token_id not in account.tokens:
            raise BadToken("The token has been revoked")
        if account.lapses <= time.time():
            raise BadToken("The token works again once its user has signed in through company sign-in")
        limits = TokenLimits(claims.audiences, claims.expires)
        caller = Caller(
            organisation, account.user, claims.scopes, door, claims.token_id, app, token_limits=limits
        )
        return caller, min(expires, account.lapses)

    async def _outside_caller(self, bearer: Bearer, door: str) -> Caller:
        (organisation,) = await self._tenants.get(bearer.identity.tenant)
        if organisation:
            organisation.require_open()
        user = await self._outside.user(bearer)
        if organisation is None or user is None:
            raise BadToken(_GONE)
        if not user.active:
            raise BadToken(_DISABLED)
        account = await self._accounts.get((organisation.slug, user.id))
        if bearer.issued is not None and bearer.issued < account.outside_tokens_since:
            raise BadToken("The token was issued before its user's access was ended")
        limits = TokenLimits(frozenset(), bearer.expires)
        return Caller(organisation, user, bearer.scopes, door, client=bearer.issuer.name, token_limits=limits)

    async def _user(self, tenant: str, user_id: str) -> UserRecord | None:
        return (await self._accounts.get((tenant, user_id))).user

    async def _verify(self, token: str) -> Claims:
        key_id = key_id_of(token)
        key = self._keys.peek(key_id)
        if key is None and key_id.isalnum():
            async with self._key_lookup:  # so that made-up key ids cannot take every loader
                key = await self._keys.get(key_id)
        if key is None:
            raise BadToken("The token is not signed by a key of this server")
        claims = verify(token, key_id, key, self._issuer.url)
        # Issuing raises no revision, so what is cached or loading of this user may predate the token.
        account = self._accounts.peek((claims.tenant, claims.user_id))
        if account is None or claims.token_id not in account.tokens:
            self._accounts.drop((claims.tenant, claims.user_id))
        return claims

    def _forget(self, change: Invalidation) -> None:
        if change.everything:
            # A signing key may have been removed, and with it every token that it signed.
            self._keys.drop_where(lambda _: True)
            self._outside.forget(change.tenant)
            self._tenants.drop(change.tenant)
            self._accounts.drop_where(lambda key: key[0] == change.tenant)
        for user_id in change.keys(Topic.USER):
            self._accounts.drop((change.tenant, user_id))

    def _load_key(self, key_id: str) -> EllipticCurvePublicKey | None:
        with self._database.read() as tx:
            return next((key.private.public_key() for key in load_keys(tx, self._issuer.vault, key_id)), None)

    def _load_operator(self, claims: Claims) -> Operator:
        with self._database.read() as tx:
            return operator_of(tx, self._issuer, claims)

    def _load_tenant(self, slug: str) -> tuple[Tenant | None]:
        """In a tuple, so that a tenant's absence is cached too."""
        with self._database.read() as tx:
            return (find_tenant(tx, slug),)

    def _load_account(self, key: tuple[str, str]) -> Account:
        """Load a user and their tokens. A change between the queries drops the result from the cache."""
        values = {"tenant": key[0], "user": key[1], "now": now()}
        user, live, period = self._database.look_up(values, USER_BY_ID, _LIVE_TOKENS, _PERIOD)
        since, lapses = period[0] if period else (None, None)
        return Account(
            user_in(user),
            {row.id: (row.client_id and row.label, row.expires_at.timestamp()) for row in live},
            lapses.timestamp() if lapses else math.inf,
            int(since.timestamp()) if since else -math.inf,  # `iat` is in whole seconds
        )
