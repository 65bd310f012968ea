"""Statements that run on the driver, for the few places where SQLAlchemy's own cost would be most of it."""

from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.sql.compiler import SQLCompiler


class Lookup:
    """A SELECT that requests wait for, compiled once.

    The columns' own types convert values both ways, so its rows equal those of `Transaction.execute`.
    """

    def __init__(self, query: sa.Select[*tuple[Any, ...]], dialect: sa.Dialect) -> None:
        compiled, columns = query.compile(dialect=dialect), query.selected_columns
        self._sql, self._positional = compiled.string, compiled.positional
        self._writers = _writers(compiled)
        readers = (column.type.dialect_impl(dialect).result_processor(dialect, None) for column in columns)
        self._readers = [(index, read) for index, read in enumerate(readers) if read]
        self._Row: Any = namedtuple("_Row", columns.keys())  # type: ignore[misc]

    def rows(self, cursor: DBAPICursor, values: Mapping[str, Any]) -> list[Any]:
        bound = [(name, write(values[name]) if write else values[name]) for name, write in self._writers]
        cursor.execute(self._sql, [value for _, value in bound] if self._positional else dict(bound))
        return [self._row(list(cells)) for cells in cursor.fetchall()]

    def _row(self, cells: list[Any]) -> Any:
        for index, read in self._readers:
            cells[index] = read(cells[index])
        return self._Row(*cells)


def insert_repetitive(connection: sa.Connection, insert: sa.Insert, rows: Sequence[Sequence[Any]]) -> None:
    """Run an insert for rows that are in the table's column order, converting each distinct value once."""
    if not rows:
        return
    compiled = insert.compile(dialect=connection.dialect)
    given = dict(zip(insert.table.columns.keys(), zip(*rows, strict=True), strict=True))
    columns = {
        name: map(cache(write), given[name]) if write else given[name] for name, write in _writers(compiled)
    }
    bound: list[Any] = list(zip(*columns.values(), strict=True))
    if not compiled.positional:
        bound = [dict(zip(columns, row, strict=True)) for row in bound]
    connection.exec_driver_sql(compiled.string, bound)


def _writers(compiled: SQLCompiler) -> list[tuple[str, Callable[[Any], Any] | None]]:
    """Return each parameter's name in the driver's order, with its type's conversion if it has one."""
    dialect = compiled.dialect
    return [
        (name, compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect))
        for name in compiled.positiontup or compiled.params
    ]
