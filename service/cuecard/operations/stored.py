"""Reflects the tables from the database, whose schema may be older than this program's."""

from typing import Any

import sqlalchemy as sa

from cuecard.storage.database import Transaction


def stored_tables(tx: Transaction) -> list[sa.Table]:
    """Return Cuecard's tables, parents first. They are told from others by their primary keys' names."""
    found = sa.MetaData()
    found.reflect(tx.connection)
    return [table for table in found.sorted_tables if table.primary_key.name == f"pk_{table.name}"]


def sealed_columns(table: sa.Table) -> list[sa.Column[Any]]:
    """Return the columns that are encrypted with the secret key."""
    return [column for column in table.columns if column.name.startswith("sealed")]
