"""Transactions. All reading and writing goes through a `Database`."""

import math
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, lru_cache, partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from cuecard.errors import CuecardError, Unavailable
from cuecard.settings import Settings
from cuecard.storage import revisions
from cuecard.storage.engines import WAIT_SECONDS, create_engine
from cuecard.storage.lookups import Lookup
from cuecard.storage.revisions import Invalidation, Topic
from cuecard.storage.schema import tenants

Values = Mapping[str, Any] | Sequence[Mapping[str, Any]]

_INSTALL_LOCK = int.from_bytes(b"cuecard", "big")
# The idle timeout frees a tenant's write lock if the replica that holds it freezes or is cut off.
_LOCK_TIMEOUTS = sa.text(
    f"SELECT set_config('lock_timeout', '{WAIT_SECONDS}s', true), "
    "set_config('idle_in_transaction_session_timeout', '5min', true)"
)

# How to describe the database, by the words in the driver's message.
_STATES = {
    "is locked": "is locked",
    "lock timeout": "is locked",
    "read-only": "is read-only",
    "during recovery": "is read-only",
    "readonly": "is read-only",
    "is full": "is full",
    "No space": "is full",
    "disk I/O": "cannot write to its disk, which may be full",
}
# PostgreSQL's refusals of a write on a standby, of a transaction that idled, and of a role without rights.
_OPERATIONAL_STATES = ("25006", "0A000", "25P03", "42501")
# How long a server that is believed lost may still stay silent.
LOST_SECONDS = 3.0

# Each table's insert is built once. The cache is bounded, since a restore brings tables of its own.
_insert_into = lru_cache(256)(sa.insert)


class Transaction:
    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self._touched: dict[str, dict[str, set[str]]] = {}

    def execute(
        self, statement: sa.Executable, values: Values | None = None
    ) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, values)

    def insert(self, table: sa.Table, values: Values) -> None:
        """Insert one row or many, which may be none."""
        if values:
            self.connection.execute(_insert_into(table), values)

    def put(self, table: sa.Table, row: Mapping[str, Any]) -> None:
        """Insert a row, or update the one that has its primary key."""
        rest = {name: value for name, value in row.items() if name not in table.primary_key.columns}
        insert = self.upsert(table).values(row)
        self.execute(insert.on_conflict_do_update(index_elements=table.primary_key, set_=rest))

    def upsert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        """Return an insert that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
        return sqlite.insert(table) if self.connection.dialect.name == "sqlite" else postgresql.insert(table)

    def lock_tenants(self, *slugs: str) -> None:
        """Take these tenants' write locks. Locking any of their rows first could deadlock."""
        if self.connection.dialect.name == "postgresql":
            self.execute(_LOCK_TIMEOUTS)
            rows = sa.select(tenants.c.slug).where(tenants.c.slug.in_(slugs)).order_by(tenants.c.slug)
            self.execute(rows.with_for_update(key_share=True))

    def changed(self, tenant: str, topic: Topic, *keys: str) -> None:
        """Raise the tenant's revision with this transaction, so that every worker reloads these."""
        self._touched.setdefault(tenant, {}).setdefault(topic, set()).update(keys)

    @property
    def changes(self) -> list[Invalidation]:
        return [Invalidation(tenant, topics) for tenant, topics in sorted(self._touched.items())]


class Database:
    def __init__(self, settings: Settings, patience: float = math.inf) -> None:
        """PostgreSQL counts as unavailable after `patience` seconds of silence: by default, never."""
        self.settings = settings
        # Set by the watcher while PostgreSQL is not answering, so that requests fail without waiting.
        self.lost = False
        self.engine = create_engine(settings, lambda: LOST_SECONDS if self.lost else patience)
        self.on_commit: list[Callable[[Invalidation], None]] = []
        self._sqlite = self.engine.dialect.name == "sqlite"
        self._reader = self.engine
        if not self._sqlite:
            self._reader = self.engine.execution_options(
                isolation_level="REPEATABLE READ", postgresql_readonly=True
            )
        self._sqlite_lock = threading.Lock()
        self._lookup = cache(partial(Lookup, dialect=self.engine.dialect))

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Open a transaction that sees one consistent view of the data."""
        self._refuse_if_lost()
        with _clear_errors(), self._reader.connect() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN")
            yield Transaction(connection)

    def look_up(self, values: Mapping[str, Any], *queries: sa.Select[*tuple[Any, ...]]) -> list[list[Any]]:
        """Return each query's rows, faster than `read` does, but not from one consistent view.

        Each query is compiled once and kept, so pass only module constants.
        """
        self._refuse_if_lost()
        driver, connection = self.engine.dialect.loaded_dbapi, None
        try:
            connection = self.engine.raw_connection()
            cursor = connection.cursor()
            return [self._lookup(query).rows(cursor, values) for query in queries]
        except (driver.Error, sa.exc.TimeoutError) as error:
            if connection is not None:
                connection.invalidate()
            raise _unavailable(error) from error
        finally:
            if connection is not None:
                connection.close()

    @contextmanager
    def write(self, tenant: str | None, *, exclusive: bool = False) -> Iterator[Transaction]:
        """Open a transaction under the tenant's write lock, so that what it checks still holds at commit.

        With no tenant, nothing is locked on PostgreSQL, unless `exclusive` takes a lock on the install.
        """
        self._refuse_if_lost()
        with (
            self._queued() if self._sqlite else nullcontext(),
            _clear_errors(),
            self.engine.begin() as connection,
        ):
            transaction = Transaction(connection)
            if self._sqlite:
                # A deferred transaction that reads and then writes fails at once, and does not wait its turn.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif exclusive:
                transaction.execute(sa.select(sa.func.pg_advisory_xact_lock(_INSTALL_LOCK)))
            if tenant is not None:
                transaction.lock_tenants(tenant)
            yield transaction
            made = transaction.changes
            for change in made:
                revisions.record(connection, change)
        for change in made:
            for listener in self.on_commit:
                listener(change)

    def close(self) -> None:
        self.engine.dispose()

    def _refuse_if_lost(self) -> None:
        if self.lost and not self._sqlite:
            raise DatabaseUnavailable("it has stopped answering")

    @contextmanager
    def _queued(self) -> Iterator[None]:
        """Queue this process's SQLite writes.

        Left to SQLite, they would sleep and retry in no order, each holding a connection that reads need.
        """
        if not self._sqlite_lock.acquire(timeout=WAIT_SECONDS):
            raise DatabaseUnavailable("database is locked")
        try:
            yield
        finally:
            self._sqlite_lock.release()


def kept(column: sa.ColumnElement[str], *, skip_locked: bool = False) -> sa.Select[str]:
    """Select rows, and lock them against deletion until this write ends. Updates to them do not wait."""
    return sa.select(column).with_for_update(read=True, key_share=True, skip_locked=skip_locked)


class DatabaseUnavailable(Unavailable):
    """`cause` is for the operator: it can name the database's host and user."""

    def __init__(self, cause: str) -> None:
        state = next((state for sign, state in _STATES.items() if sign in cause), "is unavailable")
        super().__init__(f"The database {state}. Try again shortly")
        self.add_note(cause)
        self.cause = cause


def _unavailable(error: BaseException | None) -> DatabaseUnavailable:
    busy = isinstance(error, sa.exc.TimeoutError)
    return DatabaseUnavailable("every connection is in use" if busy else str(error).partition("\n")[0])


@contextmanager
def _clear_errors() -> Iterator[None]:
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise _unavailable(error) from error
    except sa.exc.StatementError as error:
        if (
            isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError)
            or getattr(error.orig, "sqlstate", None) in _OPERATIONAL_STATES
            or type(error.orig) is sqlite3.DatabaseError  # the file is damaged, or is something else
        ):
            raise _unavailable(error.orig) from error
        if isinstance(error.orig, CuecardError):  # a column type refused a value
            raise error.orig from None
        raise
