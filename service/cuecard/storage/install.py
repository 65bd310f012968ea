"""Facts about the whole install, such as the address that tokens and links must agree on."""

import sqlalchemy as sa

from cuecard.settings import DEFAULT_PORT, Settings
from cuecard.storage.database import Transaction
from cuecard.storage.schema import install

_FACT = sa.select(install.c.value).where(install.c.name == sa.bindparam("name"))


def fact(tx: Transaction, name: str) -> str | None:
    return tx.execute(_FACT, {"name": name}).scalar()


def record_fact(tx: Transaction, name: str, value: str) -> None:
    tx.put(install, {"name": name, "value": value})


def record_url(tx: Transaction, url: str) -> None:
    record_fact(tx, "public_url", url)


def recorded_url(tx: Transaction) -> str | None:
    return fact(tx, "public_url")


def public_url(tx: Transaction, settings: Settings) -> str:
    """Return the configured URL, else the one that `serve` last recorded, else `serve`'s default."""
    return settings.public_url or recorded_url(tx) or f"http://127.0.0.1:{DEFAULT_PORT}"
