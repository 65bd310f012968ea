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
    tx.insert(table, rows)
    if len(rows) < _MANY or tx.connection.dialect.name != "postgresql":
        return
    if len(rows) * 10 > tx.execute(_BELIEVED_ROWS, {"name": table.name}).scalar_one():
        tx.execute(sa.text(f"ANALYZE (SKIP_LOCKED) {table.name}"))
