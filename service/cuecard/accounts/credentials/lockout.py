"""The rule that every change leaves a tenant with an admin who can sign in.

A change to people, to company sign-in or to a linked identity describes the admins before and after it, and
is refused if the best way in that any of them has gets worse.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Protocol

import sqlalchemy as sa

from cuecard.accounts.credentials.passwords import is_locked
from cuecard.accounts.credentials.tables import (
    SSO_SOURCE,
    identities,
    password_links,
    passwords,
    sso_providers,
    tokens,
)
from cuecard.accounts.directory import admin_ids
from cuecard.accounts.permissions import Caller, CallerKind, Scope
from cuecard.accounts.records import Role, UserRecord
from cuecard.errors import Conflict
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now

# A change that makes more admins than this is judged by the first of them.
MOST_CONSIDERED = 5_000


class WayIn(IntEnum):
    NO_ADMIN = 0
    NONE = 1  # there is an admin, who needs the operator's help
    TOKEN = 2
    SIGN_IN = 3


class CompanySignIn(Protocol):
    """The settings of a provider that decide who gets in."""

    @property
    def issuer(self) -> str: ...
    @property
    def client_id(self) -> str: ...
    @property
    def passwords(self) -> bool: ...
    @property
    def required_groups(self) -> Sequence[str]: ...
    @property
    def groups_claim(self) -> str: ...
    @property
    def scopes(self) -> Sequence[str]: ...


@dataclass(frozen=True)
class Admin:
    """What one admin has to sign in with."""

    id: str
    password: bool  # one that a restore has locked does not count
    link: Any  # their open row of `password_links`, if any
    identity: Any  # their row of `identities` from company sign-in, if any
    token: bool

    def way_in(self, provider: CompanySignIn | None) -> WayIn:
        lapsed = self.identity and self.identity.lapses_at <= now()
        by_password = (provider is None or provider.passwords) and not lapsed and (self.password or self.link)
        signs_in = by_password or (provider is not None and self._admitted_by(provider))
        return WayIn.SIGN_IN if signs_in else WayIn.TOKEN if self.token else WayIn.NONE

    def _admitted_by(self, provider: CompanySignIn) -> bool:
        """Whether their last company sign-in would also succeed under these settings."""
        identity = self.identity
        if identity is None or identity.source != SSO_SOURCE + provider.client_id:
            return False
        if identity.issuer != provider.issuer:
            return False
        seen, required = identity.last_sign_in, set(provider.required_groups)
        if not required:
            return True
        asked_alike = seen["groups_claim"] == provider.groups_claim and set(seen["scopes"]) <= set(
            provider.scopes
        )
        # All that is known of a sign-in whose groups were not recorded is which rule it met.
        met = set(seen.get("one_of", ()))
        return asked_alike and (not required.isdisjoint(seen["groups"]) or bool(met and met <= required))


def best_way_in(admins: Iterable[Admin], provider: CompanySignIn | None) -> WayIn:
    return max((admin.way_in(provider) for admin in admins), default=WayIn.NO_ADMIN)


def require_an_admin(
    caller: Caller, tx: Transaction, pairs: Sequence[tuple[UserRecord | None, UserRecord]]
) -> None:
    """Refuse these (before, after) changes to people if they would lock the tenant out. Writes nothing."""
    if not has_shell(caller):
        _refuse_if_worse(caller.tenant.slug, *_ways_in(tx, caller.tenant.slug, pairs))


def another_admin_can_sign_in(tx: Transaction, tenant: str, user_id: str) -> bool:
    others = [each for each in admins_of(tx, tenant) if each.id != user_id]
    return best_way_in(others, _provider(tx, tenant)) is WayIn.SIGN_IN


def require_another_admin(caller: Caller, tx: Transaction, user: UserRecord) -> None:
    """Refuse to take every credential from this person if they are the only admin who can sign in."""
    tenant = caller.tenant.slug
    if _is_admin(user) and not has_shell(caller) and not another_admin_can_sign_in(tx, tenant, user.id):
        _refuse_if_worse(tenant, WayIn.SIGN_IN, WayIn.NONE)


def has_shell(caller: Caller) -> bool:
    """Whether this is the operator at the command line, who can always make another admin."""
    return caller.kind is CallerKind.OPERATOR and caller.door == "cli"


def admins_of(tx: Transaction, tenant: str) -> list[Admin]:
    return _load(tx, tenant, admin_ids(tx, tenant))


def _ways_in(
    tx: Transaction, tenant: str, pairs: Sequence[tuple[UserRecord | None, UserRecord]]
) -> tuple[WayIn, WayIn]:
    """The best way in before the changes, and after them."""
    lost = {after.id for before, after in pairs if _is_admin(before) and not _is_admin(after)}
    gained = {after.id for before, after in pairs if _is_admin(after) and not _is_admin(before)}
    readdressed = {after.id for before, after in pairs if before and before.email != after.email}
    disabled = {after.id for before, after in pairs if before and before.active and not after.active}
    if not (lost or readdressed or disabled):
        return WayIn.SIGN_IN, WayIn.SIGN_IN
    admins, provider = admins_of(tx, tenant), _provider(tx, tenant)
    remaining = [
        replace(each, link=None)
        if each.link and (each.id in readdressed or each.link.made_by in disabled)
        else each
        for each in admins + _load(tx, tenant, gained)
        if each.id not in lost
    ]
    return best_way_in(admins, provider), best_way_in(remaining, provider)


def _refuse_if_worse(tenant: str, before: WayIn, after: WayIn) -> None:
    if after is WayIn.NO_ADMIN and after < before:
        raise Conflict(
            f"That would leave {tenant} with no admin. Make someone else an admin first", code="last_admin"
        )
    if after < before:
        raise Conflict(
            "That would leave no admin who can sign in. Let another admin sign in first", code="no_way_in"
        )


def _load(tx: Transaction, tenant: str, user_ids: Collection[str]) -> list[Admin]:
    ids = sorted(user_ids)[:MOST_CONSIDERED]

    def rows(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> Sequence[Any]:
        theirs = table.select().where(table.c.tenant == tenant, table.c.user_id.in_(ids), *conditions)
        return tx.execute(theirs).all() if ids else []

    with_password = {row.user_id for row in rows(passwords) if not is_locked(row.hash)}
    links = {row.user_id: row for row in rows(password_links, password_links.c.expires_at > now())}
    linked = {row.user_id: row for row in rows(identities, identities.c.source.startswith(SSO_SOURCE))}
    live = rows(tokens, tokens.c.expires_at > now(), tokens.c.revoked_at.is_(None))
    with_token = {row.user_id for row in live if Scope.ADMIN in row.scopes}
    return [Admin(id, id in with_password, links.get(id), linked.get(id), id in with_token) for id in ids]


def _provider(tx: Transaction, tenant: str) -> Any:
    return tx.execute(sso_providers.select().filter_by(tenant=tenant)).first()


def _is_admin(user: UserRecord | None) -> bool:
    return user is not None and user.active and user.role is Role.ADMIN and not user.service
