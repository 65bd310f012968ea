"""Saves the work that each test's new server would repeat, and that no test is about."""

import sqlalchemy as sa
from argon2 import PasswordHasher

from cuecard.accounts.credentials import passwords

# A hash names its own cost, so checking one of these is quick too.
CHEAP_HASHER = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)


class _CompiledStatements(dict):
    """A statement cache for all engines. SQLAlchemy's keys start with the engine's own dialect object."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


def take_shortcuts(patch):
    """Hash passwords cheaply, and compile each SQLite statement once. Other processes do neither."""
    create_engine, compiled = sa.create_engine, _CompiledStatements()

    def quick_engine(url, **options):
        engine = create_engine(url, **options)
        if engine.dialect.name == "sqlite":
            engine.update_execution_options(compiled_cache=compiled)
        return engine

    patch.setattr(sa, "create_engine", quick_engine)
    patch.setattr(passwords, "_hasher", CHEAP_HASHER)
