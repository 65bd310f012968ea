"""Loads a backup in one transaction: builds the backup's schema, fills it, and migrates it forward."""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from cuecard import limits
from cuecard.accounts.credentials import passwords
from cuecard.accounts.credentials.revocation import end_all_credentials
from cuecard.accounts.credentials.tables import SSO_SOURCE, identities, sso_providers
from cuecard.errors import Conflict, Invalid
from cuecard.operations import archive
from cuecard.operations.stored import sealed_columns, stored_tables
from cuecard.settings import Settings
from cuecard.storage.bulk import insert_many
from cuecard.storage.database import Database, Transaction
from cuecard.storage.migrate import REVISIONS, revision_of, upgrade
from cuecard.tokens.vault import Vault

BATCH_BYTES = limits.MIB

# A server that has only been started has rows in these, and nothing that anyone would miss.
_FILLED_BY_STARTING = ("install", "signing_keys")

BackupRows = Iterable[tuple[archive.TableRow, int]]


def restore(
    database: Database, header: archive.Header, records: BackupRows, *, keep_sign_ins: bool = False
) -> int:
    """Load the records, and return how many there were.

    Unless `keep_sign_ins`, every session, token and link ends, since any may have ended after the copy.
    Passwords are locked for the same reason.
    """
    if header.revision not in REVISIONS:
        raise Conflict(
            f"The backup is from a newer Cuecard: its schema is {header.revision}, "
            f"and this program knows up to {REVISIONS[-1]}. Upgrade Cuecard"
        )
    with database.write(None, exclusive=True) as tx:
        _clear_unused_schema(tx)
        upgrade(tx, header.revision)
        tables = stored_tables(tx)
        for table in reversed(tables):  # migrations add rows of their own
            tx.execute(table.delete())
        count = _load(tx, {table.name: table for table in tables}, records)
        _check_secret_key(tx, tables, database.settings)
        upgrade(tx, REVISIONS[-1])
        _forget_links_without_a_provider(tx)
        if not keep_sign_ins:
            end_all_credentials(tx)
            passwords.lock_all(tx)
    return count


def _forget_links_without_a_provider(tx: Transaction) -> None:
    """Remove links to a provider that the export left out because it has a secret.

    Otherwise those people's sign-ins would lapse, with no way to renew them.
    """
    orphaned = identities.c.tenant.not_in(sa.select(sso_providers.c.tenant))
    tx.execute(identities.delete().where(orphaned, identities.c.source.startswith(SSO_SOURCE)))


def _clear_unused_schema(tx: Transaction) -> None:
    if revision_of(tx) is None:
        if names := sa.inspect(tx.connection).get_table_names():
            raise _not_empty(f"has another program's table {names[0]}")
        return
    tables = stored_tables(tx)
    for table in tables:
        rows = table.select().where(table.c.slug != "default") if table.name == "tenants" else table.select()
        if table.name not in _FILLED_BY_STARTING and tx.execute(rows.limit(1)).first():
            raise _not_empty(f"has data in {table.name}")
    for table in reversed(tables):
        table.drop(tx.connection)
    tx.execute(sa.text("DROP TABLE alembic_version"))


def _not_empty(why: str) -> Conflict:
    return Conflict(
        f"The database is not empty: it {why}. Point CUECARD_HOME or CUECARD_DATABASE_URL at a new one"
    )


def _load(tx: Transaction, tables: Mapping[str, sa.Table], records: BackupRows) -> int:
    count = 0
    for name, sized in groupby(records, key=lambda each: each[0][0]):
        for batch in _batches(sized):
            try:
                insert_many(tx, tables[name], _typed(tables[name], batch))
            except (KeyError, ValueError, TypeError, sa.exc.IntegrityError, sa.exc.DataError):
                raise Invalid(
                    f"The backup is damaged: its rows of {name[:80]} do not fit its schema"
                ) from None
            count += len(batch)
    return count


def _batches(records: BackupRows) -> Iterator[list[Mapping[str, Any]]]:
    batch, total = [], 0
    for (_, row), size in records:
        batch.append(row)
        total += size
        if total >= BATCH_BYTES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _typed(table: sa.Table, rows: list[Mapping[str, Any]]) -> list[dict[str, Any]]:
    nulls = {c.name: sa.null() if isinstance(c.type, sa.JSON) else None for c in table.c}
    parsers: dict[str, Callable[[str], object]] = {
        c.name: datetime.fromisoformat if isinstance(c.type, sa.DateTime) else date.fromisoformat
        for c in table.c
        if isinstance(c.type, sa.DateTime | sa.Date)
    }
    parsers |= {c.name: base64.b64decode for c in table.c if isinstance(c.type, sa.LargeBinary)}
    if unknown := set().union(*rows) - nulls.keys():
        raise KeyError(unknown)
    return [
        {**nulls, **row, **{n: parse(row[n]) for n, parse in parsers.items() if n in row}} for row in rows
    ]


def _check_secret_key(tx: Transaction, tables: list[sa.Table], settings: Settings) -> None:
    for column in (column for table in tables for column in sealed_columns(table)):
        if sealed := tx.execute(sa.select(column).where(column.is_not(None)).limit(1)).scalar():
            # Asking `settings` for a key that it does not have would make a new one.
            if settings.secret_key is None and not (settings.home / "secret-key").exists():
                raise Invalid(
                    "Set CUECARD_SECRET_KEY to the secret key of the install that the backup came from. "
                    "With SQLite, it is in the file secret-key in that install's CUECARD_HOME"
                )
            Vault(settings.secret()).unseal(sealed)
