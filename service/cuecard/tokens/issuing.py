"""Issuing, listing and revoking tokens. Only the record of a token is stored, never the JWT."""

import time
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

import jwt
import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts import fields
from cuecard.accounts.credentials.revocation import revoke_where
from cuecard.accounts.credentials.tables import SSO_SOURCE, identities, tokens
from cuecard.accounts.permissions import Caller, Permission, Scope, TokenLimits, scopes_of
from cuecard.accounts.records import Role, UserRecord
from cuecard.accounts.tables import users
from cuecard.errors import Forbidden, Invalid, NotFound
from cuecard.storage.database import Transaction
from cuecard.storage.schema import new_id, now
from cuecard.tokens.handovers import record_use
from cuecard.tokens.keys import ALGORITHM, load_keys
from cuecard.tokens.outside.identities import has_lapsed
from cuecard.tokens.resources import all_resources
from cuecard.tokens.vault import Vault

DEFAULT_SECONDS = 30 * 24 * 3600
LONGEST_SECONDS = 3650 * 24 * 3600


@dataclass(frozen=True)
class Token:
    tenant: str
    id: str
    user_id: str
    label: str
    client_id: str | None
    scopes: list[str]
    created_at: datetime
    expires_at: datetime
    revoked_at: datetime | None = None
    parent_id: str | None = None


@dataclass(frozen=True)
class Issuer:
    url: str
    vault: Vault

    def sign(self, tx: Transaction, token: Token, audiences: Sequence[str], expires_at: datetime) -> str:
        key, issued = load_keys(tx, self.vault)[0], now()
        claims = {
            "iss": self.url,
            "sub": token.user_id,
            "aud": list(audiences),
            "iat": issued,
            "nbf": issued,
            "exp": expires_at,
            "jti": new_id(),
            "sid": token.id,
            "tenant": token.tenant,
            "scope": " ".join(token.scopes),
            "client_id": token.client_id or "cuecard",
        }
        return jwt.encode(claims, key.private, ALGORITHM, headers={"kid": key.id, "typ": "at+jwt"})


def create_token(
    caller: Caller,
    tx: Transaction,
    issuer: Issuer,
    user: UserRecord,
    *,
    scopes: Collection[str] = (),
    seconds: int | None = None,
    label: str | None = None,
) -> tuple[Token, str]:
    """Make a token for MCP and REST. Returns its record and the JWT.

    A person's token that is made with another has no scope, URL or second of life that the other lacks, and
    is revoked with it. By default it lasts 30 days, or what the other has left. A service account's token
    depends on nothing of the admin who makes it, so that it outlasts their leaving.
    """
    caller.require(Permission.MANAGE_PEOPLE if user.service else Permission.MANAGE_OWN_ACCOUNT)
    caller.require_not_service("make tokens")
    # An admin with a token for someone else could read their private prompts and approve as them.
    if caller.user_id not in (None, user.id) and not user.service:
        raise Forbidden("A person's token can be made only by its own user, or on the server's own machine")
    if caller.token_id and not live_token(tx, caller.tenant.slug, caller.token_id):
        raise Forbidden("This token has just been revoked, so it cannot make another")
    if user.service:
        caller = replace(caller, scopes=scopes_of(Role.ADMIN), token_id=None, token_limits=None)
    audiences = all_resources(issuer.url, caller.tenant.slug)
    seconds = _within_parent(caller.token_limits, audiences, seconds)
    if not user.active:
        raise Invalid(f"{user.email} is disabled")
    if has_lapsed(tx, caller.tenant.slug, user.id):
        raise Invalid(f"{user.email} must use company sign-in again before any token of theirs works")
    lifetime = timedelta(seconds=check_lifetime(seconds))
    wanted = _chosen_scopes(scopes, scopes_of(user.role) & caller.scopes)
    if label is None:
        label = "Service token" if user.service else "Personal token"
    token = record_token(caller, tx, user, wanted, lifetime, label)
    return token, issuer.sign(tx, token, audiences, token.expires_at)


def check_lifetime(seconds: int) -> int:
    if not 1 <= seconds <= LONGEST_SECONDS:
        raise Invalid(f"A token lasts from 1 to {LONGEST_SECONDS:,} seconds")
    return seconds


def _chosen_scopes(asked: Collection[str], held: frozenset[str]) -> Collection[str]:
    """Return the scopes asked for, or all that are held if none were. Whoever may push may do a dry run."""
    if not asked:
        return held
    allowed = held | {Scope.DRY_RUN} if held >= {Scope.READ, Scope.WRITE} else held
    wanted = {word.lower() for word in fields.words(asked)} or {""}
    if refused := wanted - allowed:
        choices = ", ".join(scope for scope in Scope if scope in allowed)
        raise Invalid(f"This token cannot have the scope {min(refused)!r}. It can have: {choices}")
    return wanted


def _within_parent(parent: TokenLimits | None, audiences: Sequence[str], seconds: int | None) -> int:
    """Return the new token's lifetime, or refuse one that the caller's own token does not cover."""
    if parent is None:
        return DEFAULT_SECONDS if seconds is None else seconds
    if not parent.audiences.issuperset(audiences):
        raise Forbidden("A personal token opens both MCP and REST, and this one does not. Use cuecard login")
    # Less a second, since the new token's clock starts a little later than this.
    left = int(parent.expires - time.time()) - 1
    seconds = min(DEFAULT_SECONDS, left) if seconds is None else seconds
    if left < max(seconds, 1):
        raise Forbidden(f"A new token cannot outlive this one, which has {max(left, 0):,} seconds left")
    return seconds


def record_token(
    caller: Caller,
    tx: Transaction,
    user: UserRecord,
    scopes: Collection[str],
    lifetime: timedelta,
    label: str,
    client_id: str | None = None,
) -> Token:
    ordered, created = [scope.value for scope in Scope if scope in scopes], now()
    label = fields.line(label, "token label", 100)
    tenant, expires = caller.tenant.slug, created + lifetime
    token = Token(
        tenant, new_id(), user.id, label, client_id, ordered, created, expires, parent_id=caller.token_id
    )
    record_use(tx, tenant, user.id)
    tx.insert(tokens, asdict(token))
    audit.record(tx, caller, "token.create", user.email, token=token.id, label=label, scopes=ordered)
    return token


def live_token(tx: Transaction, tenant: str, token_id: str) -> Token | None:
    query = tokens.select().where(tokens.c.tenant == tenant, tokens.c.id == token_id)
    row = tx.execute(query.where(tokens.c.revoked_at.is_(None), tokens.c.expires_at > now())).first()
    return None if row is None else Token(*row)


def still_connected(caller: Caller, tx: Transaction) -> bool:
    """Whether the caller has a live token or app, or is linked to an outside issuer."""
    own = {"tenant": caller.tenant.slug, "user_id": caller.user_id}
    live = tokens.select().filter_by(**own, revoked_at=None).where(tokens.c.expires_at > now())
    outside = identities.select().filter_by(**own).where(~identities.c.source.startswith(SSO_SOURCE))
    return bool(tx.execute(sa.select(live.exists() | outside.exists())).scalar())


def list_tokens(caller: Caller, tx: Transaction, user_id: str | None) -> list[tuple[str, Token]]:
    """A user's unexpired tokens, or everyone's, each with its user's email."""
    own = user_id is not None and user_id == caller.user_id
    caller.require(Permission.MANAGE_OWN_ACCOUNT if own else Permission.MANAGE_PEOPLE)
    query = (
        sa.select(users.c.email, tokens)
        .join_from(tokens, users)
        .where(tokens.c.tenant == caller.tenant.slug, tokens.c.expires_at > now())
        .order_by(users.c.email, tokens.c.created_at)
    )
    rows = tx.execute(query if user_id is None else query.where(tokens.c.user_id == user_id))
    return [(email, Token(*token)) for email, *token in rows]


def revoke_token(caller: Caller, tx: Transaction, token_id: str) -> None:
    admin = caller.may(Permission.MANAGE_PEOPLE)
    if not admin:
        caller.require(Permission.MANAGE_OWN_ACCOUNT)
    query = sa.select(tokens.c.user_id).where(tokens.c.tenant == caller.tenant.slug, tokens.c.id == token_id)
    owner = tx.execute(query).scalar()
    if owner is None or not (admin or owner == caller.user_id):
        raise NotFound("There is no such token")
    revoke_where(caller, tx, tokens.c.id == token_id)
