"""Column types and helpers for defining tables, and the tables that storage itself needs."""

import re
import secrets
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.schema import SchemaItem

from cuecard.errors import Invalid

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


class Text(sa.TypeDecorator[str]):
    """Text that both databases accept, compare and sort alike."""

    impl = sa.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return sa.Text(collation="C" if dialect.name == "postgresql" else None)

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        if value is not None and _UNSTORABLE.search(value):
            raise Invalid("Text cannot hold a NUL character or half of a surrogate pair")
        return value


class Moment(sa.TypeDecorator[datetime]):
    """An aware time in Python, UTC in the database."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    """Return a random id, which says nothing of other tenants and survives a move between databases."""
    return secrets.token_hex(10)


def column(name: str, kind: Any = Text, *, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=nullable, **options)


def key(name: str = "id", kind: Any = Text) -> sa.Column[Any]:
    return column(name, kind, primary_key=True, autoincrement=False)


def tenant_table(name: str, *items: SchemaItem) -> sa.Table:
    """A table whose primary key starts with the tenant that owns the row."""
    tenant = sa.Column("tenant", Text, sa.ForeignKey("tenants.slug", ondelete="CASCADE"), primary_key=True)
    return sa.Table(name, metadata, tenant, *items)


def refers(table: sa.Table, *columns: str, ondelete: str | None = None) -> sa.ForeignKeyConstraint:
    """A foreign key that carries the tenant, so that the database refuses a row pointing across tenants."""
    return sa.ForeignKeyConstraint(["tenant", *columns], list(table.primary_key), ondelete=ondelete)


tenants = sa.Table(
    "tenants",
    metadata,
    key("slug"),
    column("name"),
    column("review_required", sa.Boolean),
    column("revision", sa.BigInteger),
    column("created_at", Moment),
    column("attributes", sa.JSON, server_default="{}"),
    column("suspended", sa.Boolean, server_default=sa.false()),
)

changes = tenant_table("changes", key("revision", sa.BigInteger), column("topics", sa.JSON))

# Facts about the whole install, such as the URL that `serve` recorded.
install = sa.Table("install", metadata, key("name"), column("value"))
