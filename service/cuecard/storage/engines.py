"""How to connect to SQLite and PostgreSQL so that they behave alike."""

import re
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from cuecard.errors import Invalid
from cuecard.settings import Settings

if TYPE_CHECKING:
    from psycopg import Connection

WAIT_SECONDS = 15
OLDEST_SQLITE = (3, 35)  # the first with RETURNING
# Hosts put these in the URLs that they hand out. They are for other drivers, and libpq refuses them.
_FOREIGN_OPTIONS = ("pgbouncer", "schema", "connection_limit", "pool_timeout", "statement_cache_size", "supa")
_POOL: dict[str, Any] = {"pool_size": 8, "max_overflow": 12, "pool_timeout": WAIT_SECONDS}


def create_engine(settings: Settings, patience: Callable[[], float]) -> sa.Engine:
    if settings.database_url is None:
        return _sqlite(settings.home_file("cuecard.db"))
    try:
        url = sa.make_url(settings.database_url)
    except (sa.exc.ArgumentError, ValueError):
        raise Invalid(
            "CUECARD_DATABASE_URL is not a URL such as postgresql://user:password@host/name"
        ) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgresql(url, patience)
    if file := settings.sqlite_file:
        return _sqlite(file)
    raise Invalid("CUECARD_DATABASE_URL must name a PostgreSQL database or a SQLite file")


def _postgresql(url: sa.URL, patience: Callable[[], float]) -> sa.Engine:
    from psycopg import ProgrammingError  # slow to import

    from cuecard.storage.query_timeout import QueryTimeout, TimeoutConnection

    # Without these a vanished server would hold a connection for many minutes.
    timeouts = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "15000"}
    query = {**timeouts, **url.difference_update_query(_FOREIGN_OPTIONS).query}
    schema = url.normalized_query.get("schema", [""])[-1]
    if schema not in ("", "public") and url.query.get("pgbouncer") != "true":  # which refuses `options`
        query["options"] = f"{query.get('options', '')} -c search_path={_as_option(schema)}"
    url = url.set(drivername="postgresql+psycopg", query=query)
    engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, **_POOL)

    @sa.event.listens_for(engine, "do_connect")
    def connect(_: object, __: object, args: list[Any], options: dict[str, Any]) -> TimeoutConnection:
        try:
            connection = TimeoutConnection.connect(*args, **options)
        except ProgrammingError as error:
            raise Invalid(f"CUECARD_DATABASE_URL cannot be used: {str(error).strip()}") from None
        connection.patience = patience
        # A pooler such as PgBouncer gives each transaction any session, which lacks what another prepared.
        connection.prepare_threshold = None
        try:
            _check_session(connection, schema)
        except BaseException:
            connection.close()
            raise
        return connection

    @sa.event.listens_for(engine, "checkout")
    def use_default_mode(connection: TimeoutConnection, *_: object) -> None:
        # After a read, SQLAlchemy leaves the connection to begin with READ WRITE, which a standby refuses.
        if connection.read_only is not None:
            connection.read_only = None

    @sa.event.listens_for(engine, "handle_error")
    def give_up(context: sa.ExceptionContext) -> None:
        if context.is_pre_ping and isinstance(context.original_exception, QueryTimeout):
            context.is_disconnect = False  # or the pool would wait as long again, to reconnect

    return engine


def _as_option(identifier: str) -> str:
    """Quote a name for SQL, and then for libpq's `options`, which are split at spaces."""
    return re.sub(r"[\s\\]", r"\\\g<0>", '"' + identifier.replace('"', '""') + '"')


def _check_session(connection: "Connection[Any]", schema: str) -> None:
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        raise Invalid(f"The database's encoding is {encoding}. Create one with ENCODING 'UTF8'")
    if schema:
        [(current,)] = connection.execute("SELECT current_schema()")
        connection.rollback()
        if current != schema:
            raise Invalid(
                f"CUECARD_DATABASE_URL names the schema {schema}, but the connection is in "
                f"{current or 'none'}. Create that schema for the role, and if need be run: "
                f'ALTER ROLE "{connection.info.user}" SET search_path = "{schema}"'
            )


def _sqlite(path: Path) -> sa.Engine:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise Invalid(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Cuecard needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later. Use a newer build of Python, or set "
            "CUECARD_DATABASE_URL to a PostgreSQL database"
        )
    if not path.exists():
        path.touch(mode=0o600)
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        hide_parameters=True,
        # `Database` begins each transaction itself. A listener for that would slow every statement.
        connect_args={"timeout": WAIT_SECONDS, "isolation_level": None},
        **_POOL,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA secure_delete=ON")
        _use_wal(connection)

    return engine


def _use_wal(connection: sqlite3.Connection) -> None:
    # The first switch to WAL ignores the busy timeout when processes start together.
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
