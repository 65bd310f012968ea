"""Verifies an outside issuer's token and finds its account, caching both."""

import hashlib
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

import jwt

from cuecard.accounts import fields
from cuecard.accounts.directory import user_by_email
from cuecard.accounts.permissions import Caller, Scope
from cuecard.accounts.records import Role, UserRecord
from cuecard.accounts.tenants import choose_tenant
from cuecard.accounts.users import Edit, add_user
from cuecard.errors import Conflict
from cuecard.storage.cache import Cache, Recent
from cuecard.storage.database import Database, Transaction
from cuecard.tokens.handovers import record_handover
from cuecard.tokens.issuing import Issuer
from cuecard.tokens.outside.claims import (
    canonical_issuer,
    email_claims,
    email_in,
    email_verified,
    name_in,
    strings,
)
from cuecard.tokens.outside.identities import Identity, link, linked_user_id, require_unlinked
from cuecard.tokens.outside.issuers import OutsideIssuer, issuers_of
from cuecard.tokens.outside.key_sets import FRESH_SECONDS, KeySets
from cuecard.tokens.outside.keys import verified_claims
from cuecard.tokens.verifying import EXPIRED, WRONG_ISSUER, key_id_of, reasons
from cuecard.web.problems import BadToken

CACHED_TOKENS = CACHED_LINKS = 100_000
CACHED_TENANTS = 20_000


@dataclass(frozen=True, slots=True)
class Bearer:
    """What a verified outside token says."""

    issuer: OutsideIssuer
    identity: Identity
    email: str | None  # for the first link
    unlinkable: str  # why it has no email
    name: str | None  # for a new account
    scopes: frozenset[str]
    issued: float | None
    expires: float
    verified_at: float


class OutsideBearers:
    def __init__(
        self,
        database: Database,
        own: Issuer,
        key_sets: KeySets,
        find_user: Callable[[str, str], Awaitable[UserRecord | None]],
    ) -> None:
        self._database, self._own, self._key_sets, self._find_user = database, own, key_sets, find_user
        self._issuers = Cache(self._load_issuers, CACHED_TENANTS)
        self._links: Cache[Identity, str | None] = Cache(self._link, CACHED_LINKS)
        # By digest: a company's tokens can run to kilobytes.
        self._verified: Recent[tuple[str, bytes], Bearer] = Recent(CACHED_TOKENS)

    def forget(self, tenant: str) -> None:
        self._issuers.drop(tenant)
        self._links.drop_where(lambda identity: identity.tenant == tenant)

    async def bearer(self, tenant: str, token: str) -> Bearer | None:
        """Verify an outside token. Returns None if it names this server as its issuer."""
        key = (tenant, hashlib.sha256(token.encode()).digest())
        bearer = self._verified.peek(key)
        # Verified again now and then, since its key may have been withdrawn.
        while not (
            bearer and time.time() - bearer.verified_at < FRESH_SECONDS and await self._accepted(bearer)
        ):
            bearer = await self._verify(tenant, token)
            if bearer is None:
                return None
            self._verified.put(key, bearer)
        if bearer.expires <= time.time():
            raise BadToken(EXPIRED)
        return bearer

    async def user(self, bearer: Bearer) -> UserRecord | None:
        user = await self._linked_user(bearer)
        if user is None:  # the account was deleted, and another may have its email now
            self._links.drop(bearer.identity)
            return await self._linked_user(bearer)
        return user

    async def _linked_user(self, bearer: Bearer) -> UserRecord | None:
        user_id = await self._links.get(bearer.identity, partial(self._link, bearer=bearer))
        if user_id is None:
            raise BadToken(f"The token names no user of this tenant{bearer.unlinkable}")
        return await self._find_user(bearer.identity.tenant, user_id)

    async def _accepted(self, bearer: Bearer) -> bool:
        """Whether the issuer's settings are unchanged since the token was verified."""
        current = (await self._issuers.get(bearer.identity.tenant)).get(bearer.identity.issuer)
        return current is bearer.issuer or current == bearer.issuer

    async def _verify(self, tenant: str, token: str) -> Bearer | None:
        key_id = key_id_of(token)
        with reasons():
            name = jwt.decode(token, options={"verify_signature": False}).get("iss")
        if name == self._own.url or not isinstance(name, str):
            return None
        name = canonical_issuer(name)
        issuer = (await self._issuers.get(tenant)).get(name)
        if issuer is None:
            raise BadToken(WRONG_ISSUER)
        if issuer.jwks_url is None:
            keys = [issuer.fixed_key(self._own.vault)]
        else:
            keys = await self._key_sets.keys(issuer.jwks_url, key_id)
        claims = verified_claims(token, keys, issuer.audiences)
        return Bearer(
            issuer,
            Identity(tenant, issuer.source, name, claims["sub"]),
            *_email(claims, issuer.link_claim),
            fields.if_valid(fields.person_name, name_in(claims)) if issuer.create_for else None,
            frozenset({Scope.READ.value, *_asked_scopes(claims)}.intersection(issuer.scopes)),
            float(claims["iat"]) if "iat" in claims else None,
            claims["exp"],
            time.time(),
        )

    def _load_issuers(self, tenant: str) -> dict[str, OutsideIssuer]:
        with self._database.read() as tx:
            return issuers_of(tx, tenant)

    def _link(self, identity: Identity, bearer: Bearer | None = None) -> str | None:
        """Return the id of the identity's account, linking or creating one if the token allows."""
        # A read first, so that tokens which link to nobody never queue for the tenant's writes.
        with self._database.read() as tx:
            found = _owner(tx, identity, bearer)
        if found is None or isinstance(found, str):
            return found
        with self._database.write(identity.tenant) as tx:
            found = _owner(tx, identity, bearer)
            if found is None or isinstance(found, str):
                return found
            tenant = choose_tenant(tx, identity.tenant)
            if isinstance(found, Edit):
                adder = Caller.operator(tenant, "mcp", "outside issuer")
                found = add_user(adder, tx, found.email or "", found)
            link(Caller.signed_in(tenant, found, "mcp"), tx, identity, found)
            record_handover(tx, identity.tenant, found.id, f"First use of a token from {identity.issuer}")
            return found.id


def _owner(tx: Transaction, identity: Identity, bearer: Bearer | None) -> str | UserRecord | Edit | None:
    """Return the id of the user who is linked, else the user who can be, else the account to create."""
    if (user_id := linked_user_id(tx, identity)) or bearer is None or bearer.email is None:
        return user_id
    user = user_by_email(tx, identity.tenant, bearer.email)
    if user is None and bearer.issuer.creates(bearer.email):
        return Edit(email=bearer.email, name=bearer.name, role=Role.MEMBER)
    if user is None or not user.active:
        return None
    try:
        require_unlinked(tx, identity, user)
    except Conflict as error:
        raise BadToken(error.message) from None
    return user


def _email(claims: Mapping[str, Any], link_claim: str) -> tuple[str | None, str]:
    """Return the address that may link the token to an account, or else the end of a refusal."""
    for name in email_claims(claims, link_claim):
        if email := email_in(claims, name):
            # Naming the claim vouches for it, unless the token itself says otherwise.
            if email_verified(claims, name) is False:
                return None, ": it says that its email address is not verified"
            return email, ""
    # The refusal goes in a header, between quotes.
    return None, f": it has no email address in the claim {quote(link_claim, safe=':/')}"


def _asked_scopes(claims: Mapping[str, Any]) -> list[str]:
    return " ".join(strings(claims.get("scope")) + strings(claims.get("scp"))).split()
