"""The random secrets of a sign-in. Each starts with its tenant, so that no lookup crosses tenants."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from cuecard.accounts.credentials.passwords import password_stamp
from cuecard.accounts.directory import user_by_id
from cuecard.accounts.permissions import Caller
from cuecard.accounts.tenants import SLUG, find_tenant
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now
from cuecard.tokens.outside.identities import has_lapsed
from cuecard.tokens.vault import Vault


def tenant_of(secret: str) -> str | None:
    tenant = secret.partition(".")[0]
    return tenant if SLUG.fullmatch(tenant) else None


def person(tx: Transaction, slug: str, user_id: str, door: str = "oauth") -> Caller | None:
    """Return that user as a caller, unless they are gone or disabled, or their company sign-in has lapsed."""
    tenant, user = find_tenant(tx, slug), user_by_id(tx, slug, user_id)
    if tenant and user and user.active and not has_lapsed(tx, slug, user_id):
        return Caller.signed_in(tenant, user, door)
    return None


class Secrets:
    """Issues and finds the secrets of one table, which stores only their digests."""

    def __init__(self, table: sa.Table, lifetime: timedelta) -> None:
        self.table, self.lifetime = table, lifetime

    def issue(self, tx: Transaction, vault: Vault, tenant: str, **columns: object) -> str:
        return self.issue_many(tx, vault, tenant, [columns])[0]

    def issue_many(
        self, tx: Transaction, vault: Vault, tenant: str, rows: Sequence[Mapping[str, object]]
    ) -> list[str]:
        """Issue a secret for each row, in one statement."""
        made = [f"{tenant}.{secrets.token_hex(24)}" for _ in rows]
        shared = {"tenant": tenant, "expires_at": now() + self.lifetime}
        tx.insert(
            self.table,
            [
                {**shared, "digest": vault.digest(secret), **row}
                for secret, row in zip(made, rows, strict=True)
            ],
        )
        return made

    def find(self, tx: Transaction, vault: Vault, secret: str) -> Any:
        """Its row, if it has not expired."""
        query = self.table.select().where(self._is(vault, secret), self.table.c.expires_at > now())
        return tx.execute(query).first()

    def update(self, tx: Transaction, vault: Vault, secret: str, **columns: object) -> None:
        tx.execute(self.table.update().where(self._is(vault, secret)).values(columns))

    def delete(self, tx: Transaction, vault: Vault, secret: str) -> None:
        tx.execute(self.table.delete().where(self._is(vault, secret)))

    def _is(self, vault: Vault, secret: str) -> sa.ColumnElement[bool]:
        return sa.and_(self.table.c.tenant == tenant_of(secret), self.table.c.digest == vault.digest(secret))


class PersonalSecrets(Secrets):
    """Secrets that stand for a person, until that person's password changes."""

    def issue_to(self, tx: Transaction, vault: Vault, tenant: str, user_id: str, **columns: object) -> str:
        stamp = password_stamp(tx, tenant, user_id)
        return self.issue(tx, vault, tenant, user_id=user_id, password_stamp=stamp, **columns)

    def holder(self, tx: Transaction, vault: Vault, secret: str, door: str = "oauth") -> Caller | None:
        row = self.find(tx, vault, secret)
        if row is None or row.password_stamp != password_stamp(tx, row.tenant, row.user_id):
            return None
        return person(tx, row.tenant, row.user_id, door)
