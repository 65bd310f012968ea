"""Inserting and naming many rows at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa

from cuecard.storage.database import Transaction

T = TypeVar("T")

_MANY = 500
_MOST_PARAMETERS = 5_000  # well under either database's limit
_BELIEVED_ROWS = sa.text("SELECT reltuples FROM pg_class WHERE oid = CAST(:name AS regclass)")


def batches(values: Iterable[T]) -> Iterator[list[T]]:
    """Split any number of values into lists that each fit in one statement's `IN`."""
    rest = iter(values)
    while batch := list(islice(rest, _MOST_PARAMETERS)):
        yield batch


def insert_many(tx: Transaction, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows, then refresh PostgreSQL's statistics so that queries are planned for the new size."""
    if len(rows) < _MANY or tx.connection.dialect.name != "postgresql":
        tx.insert(table, rows)
        return
    # One statement with an array for each column. The driver would have each row parsed and planned.
    arrays = (
        sa.literal([row[name] for row in rows], sa.ARRAY(table.c[name].type, dimensions=1))
        for name in rows[0]
    )
    tx.execute(table.insert().from_select(list(rows[0]), sa.select(*map(sa.func.unnest, arrays))))
    if len(rows) * 10 > tx.execute(_BELIEVED_ROWS, {"name": table.name}).scalar_one():
        tx.execute(sa.text(f"ANALYZE (SKIP_LOCKED) {table.name}"))
