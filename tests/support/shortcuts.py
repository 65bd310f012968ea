"""Saves the work that each test's new server would repeat, and that no test is about.

Only the tests' own process takes these shortcuts. A program that a test starts takes none.
"""

import inspect
import os
import sqlite3
import sys
from contextlib import suppress
from functools import cache

import httpcore2
import sqlalchemy as sa
import starlette.routing
from argon2 import PasswordHasher

from cuecard.accounts.credentials import passwords
from cuecard.storage import database

# A hash names its own cost, so checking one of these is quick too.
CHEAP_HASHER = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)


def take_shortcuts(patch):
    patch.setattr(passwords, "_hasher", lambda: CHEAP_HASHER)
    patch.setattr(starlette.routing, "compile_path", cache(starlette.routing.compile_path))
    _compile_statements_once(patch)
    _never_wait_for_the_disk(patch)
    _load_certificates_once(patch)
    _find_modules_by_name(patch)


def _compile_statements_once(patch):
    """Give all SQLite engines one dialect and one statement cache, whose keys start with the dialect."""
    create_engine, compiled, first = sa.create_engine, {}, sa.create_engine("sqlite://")
    first.connect().close()  # a dialect learns its database's version at the first connection
    first.dispose()

    def engine_with_shared_cache(url, **options):
        engine = create_engine(url, **options)
        if engine.dialect.name == "sqlite":
            engine.dialect = first.dialect
            engine.update_execution_options(compiled_cache=compiled)
        return engine

    patch.setattr(sa, "create_engine", engine_with_shared_cache)
    patch.setattr(database, "Lookup", cache(database.Lookup))


def _never_wait_for_the_disk(patch):
    """Skip each fsync, which matters only if the machine loses power."""
    connect = sqlite3.dbapi2.connect

    def connect_without_sync(*arguments, **options):
        connection = connect(*arguments, **options)
        # A damaged file refuses this, and must fail at Cuecard's own first statement.
        with suppress(sqlite3.DatabaseError):
            connection.execute("PRAGMA synchronous=OFF")
        return connection

    patch.setattr(sqlite3.dbapi2, "connect", connect_without_sync)
    patch.setattr(os, "fsync", lambda _: None)


def _load_certificates_once(patch):
    """Share the trusted certificates among HTTP clients, until a test names others."""
    load = httpcore2.default_ssl_context
    loaded = cache(lambda _file, _folder, **options: load(**options))

    def shared(**options):
        return loaded(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"), **options)

    patch.setattr(httpcore2, "default_ssl_context", shared)


def _find_modules_by_name(patch):
    """Look a frame's module up by name, where `inspect` would search every module by path.

    For each SCIM model, Pydantic asks this of every frame on the stack, which is deep under pytest.
    """
    search = inspect.getmodule

    def getmodule(found, *arguments):
        if inspect.isframe(found):
            return sys.modules.get(found.f_globals.get("__name__"))
        return search(found, *arguments)

    patch.setattr(inspect, "getmodule", getmodule)
