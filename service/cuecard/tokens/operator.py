"""The operator, their tokens, and the log of what they do to the install as a whole.

An operator token is a JWT that belongs to no tenant and no account. Its audience is no URL that serves
prompts, so only the routes that manage tenants accept it.
"""

import time
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from cuecard.accounts import fields
from cuecard.accounts.credentials.tables import operator_tokens
from cuecard.accounts.permissions import Caller
from cuecard.accounts.records import Tenant
from cuecard.errors import NotFound
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page, Window, page
from cuecard.storage.schema import new_id, now
from cuecard.tokens.issuing import DEFAULT_SECONDS, Issuer, Token, check_lifetime
from cuecard.tokens.keys import load_keys
from cuecard.tokens.resources import NO_TENANT, TENANTS
from cuecard.tokens.tables import operator_log
from cuecard.tokens.verifying import EXPIRED, WRONG_AUDIENCE, Claims
from cuecard.web.problems import BadToken


@dataclass(frozen=True, slots=True)
class Operator:
    """Whoever runs the server: on its shell, or over REST with an operator token."""

    door: str = "cli"
    token_id: str | None = None

    def within(self, tenant: Tenant) -> Caller:
        return Caller.operator(tenant, self.door)

    def record(self, tx: Transaction, action: str, target: str) -> None:
        """Write to the operator's log, which outlasts a tenant and its audit log."""
        entry = OperatorEntry(new_id(), now(), self.door, self.token_id, action, target)
        tx.insert(operator_log, asdict(entry))


@dataclass(frozen=True)
class OperatorToken:
    id: str
    label: str
    created_at: datetime
    expires_at: datetime
    revoked_at: datetime | None = None


@dataclass(frozen=True)
class OperatorEntry:
    id: str
    at: datetime
    door: str
    token_id: str | None
    action: str
    target: str


def create_operator_token(tx: Transaction, issuer: Issuer, label: str, seconds: int | None = None) -> str:
    """Make an operator token and return its JWT. Only the server's own command line calls this."""
    lifetime = timedelta(seconds=check_lifetime(DEFAULT_SECONDS if seconds is None else seconds))
    created = now()
    record = OperatorToken(new_id(), fields.line(label, "token label", 100), created, created + lifetime)
    tx.insert(operator_tokens, asdict(record))
    Operator().record(tx, "token.create", record.id)
    token = Token(NO_TENANT, user_id="operator", client_id=None, scopes=["operator"], **asdict(record))
    return issuer.sign(tx, token, [issuer.url + TENANTS], record.expires_at)


def list_operator_tokens(tx: Transaction) -> list[OperatorToken]:
    """Return the unexpired operator tokens, oldest first."""
    query = operator_tokens.select().where(operator_tokens.c.expires_at > now())
    return [OperatorToken(*row) for row in tx.execute(query.order_by(operator_tokens.c.created_at))]


def revoke_operator_token(operator: Operator, tx: Transaction, token_id: str) -> None:
    if tx.execute(operator_tokens.select().filter_by(id=token_id)).first() is None:
        raise NotFound("There is no such operator token")
    live = operator_tokens.update().filter_by(id=token_id, revoked_at=None)
    if tx.execute(live.values(revoked_at=now())).rowcount:
        operator.record(tx, "token.revoke", token_id)


def operator_of(tx: Transaction, issuer: Issuer, claims: Claims) -> Operator:
    """Return who holds a token whose signature is verified. Nothing is cached, so revoking is instant."""
    if claims.tenant != NO_TENANT or issuer.url + TENANTS not in claims.audiences:
        raise BadToken(WRONG_AUDIENCE)
    if claims.expires <= time.time():
        raise BadToken(EXPIRED)
    live = sa.select(operator_tokens.c.id).filter_by(id=claims.token_id, revoked_at=None)
    if tx.execute(live).first() is None or not load_keys(tx, issuer.vault, claims.key_id):
        raise BadToken("The token has been revoked")
    return Operator("rest", claims.token_id)


def read_operator_log(tx: Transaction, window: Window) -> Page[OperatorEntry]:
    order = [operator_log.c.at, operator_log.c.id]
    found = page(tx, operator_log.select(), order, window, newest_first=True)
    return found.map(lambda row: OperatorEntry(*row))
