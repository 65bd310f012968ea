"""Copies the database, or one tenant's part of it, from a single consistent view."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import orjson
import sqlalchemy as sa

from cuecard.errors import NotFound
from cuecard.operations import archive
from cuecard.operations.stored import sealed_columns, stored_tables
from cuecard.storage.database import Transaction
from cuecard.storage.migrate import revision_of
from cuecard.storage.schema import now

FETCHED_ROWS = 100

# A table, and which of its rows to copy.
Selection = tuple[sa.Table, list[sa.ColumnElement[bool]]]


def back_up(tx: Transaction, file: IO[bytes]) -> int:
    """Copy the whole database, and return the number of rows."""
    header = archive.Header(cuecard="backup", revision=_revision(tx), made_at=now())
    return archive.write(file, header, _records(tx, [(table, []) for table in stored_tables(tx)]))


def export_tenant(tx: Transaction, slug: str, file: IO[bytes]) -> int:
    """Copy one tenant without its credentials, so that it can be restored under any secret key."""
    header = archive.Header(cuecard="tenant export", revision=_revision(tx), made_at=now())
    return archive.write(file, header, _records(tx, _owned_by(slug, stored_tables(tx))))


def _revision(tx: Transaction) -> str:
    if (revision := revision_of(tx)) is None:
        raise NotFound("There is no Cuecard database to copy. Check CUECARD_HOME and CUECARD_DATABASE_URL")
    return revision


def _owned_by(slug: str, tables: Iterable[sa.Table]) -> Iterator[Selection]:
    for table in tables:
        # Whatever expires is a sign-in or is in transit.
        credentials = table.name == "passwords" or "expires_at" in table.c
        if table.name == "tenants":
            yield table, [table.c.slug == slug]
        elif "tenant" in table.c and not credentials:
            yield table, [table.c.tenant == slug, *(column.is_(None) for column in sealed_columns(table))]


def _records(tx: Transaction, selections: Iterable[Selection]) -> Iterator[archive.TableRow]:
    for table, conditions in selections:
        # JSON travels as its text, which tells SQL's NULL from JSON's null.
        as_text = {column.name for column in table.c if isinstance(column.type, sa.JSON)}
        columns: list[Any] = [sa.cast(c, sa.Text) if c.name in as_text else c for c in table.c]
        names = [str(column.name) for column in table.c]
        query = sa.select(*columns).where(*conditions).order_by(*table.primary_key)
        for row in tx.execute(query.execution_options(yield_per=FETCHED_ROWS)):
            present = ((name, value) for name, value in zip(names, row, strict=True) if value is not None)
            yield str(table.name), {n: orjson.Fragment(v) if n in as_text else v for n, v in present}
