"""Adding, changing, listing and removing a tenant's sources."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import orjson
import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts import fields
from cuecard.accounts.permissions import Caller, CallerKind, Permission
from cuecard.errors import Conflict, Forbidden, Invalid, NotFound
from cuecard.prompts.wording import nearest
from cuecard.sources import DEFAULT_CACHE_SECONDS, parameters
from cuecard.sources.failures import forget_failures
from cuecard.sources.sql import check_query, database_url
from cuecard.sources.tables import sources
from cuecard.storage.database import Transaction
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import now
from cuecard.tokens.vault import Vault

MOST_SOURCES = 32
MOST_HEADERS = 10
LONGEST_CACHE_SECONDS = 24 * 3600

_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
_HEADER_VALUE = re.compile(r"[ -~]{1,8000}")
# The fetcher sets these, and relies on them.
_OWN_HEADERS = ("host", "connection", "content-length", "transfer-encoding", "accept-encoding", "upgrade")


@dataclass(frozen=True)
class Source:
    """A source as admins see it, without its secrets. It has either a `url` or an `sql` query."""

    name: str
    url: str | None
    sql: str | None
    headers: list[str]  # only their names
    signed: bool
    cache_seconds: int
    parameters: list[str]  # what it is told of the person
    updated_at: datetime


@dataclass(frozen=True)
class HttpSpec:
    """An HTTP source as an admin defines it. A header whose value is None keeps its stored value."""

    url: str
    headers: Mapping[str, str | None] = field(default_factory=dict, repr=False)
    signed: bool = False
    cache_seconds: int = DEFAULT_CACHE_SECONDS


@dataclass(frozen=True)
class SqlSpec:
    database: str = field(repr=False)
    sql: str
    cache_seconds: int = DEFAULT_CACHE_SECONDS


def list_sources(caller: Caller, tx: Transaction) -> list[Source]:
    caller.require(Permission.MANAGE_SETTINGS)
    return [source for source, _ in stored_sources(tx, caller.tenant.slug).values()]


def source_names(tx: Transaction, tenant: str) -> list[str]:
    """Return just the names, which anyone who writes prompts may know."""
    query = sa.select(sources.c.name).where(sources.c.tenant == tenant).order_by(sources.c.name)
    return list(tx.execute(query).scalars())


def get_source(caller: Caller, tx: Transaction, name: str) -> Source:
    known = {source.name: source for source in list_sources(caller, tx)}
    if name not in known:
        raise no_source(name, known)
    return known[name]


def no_source(name: str, known: Collection[str]) -> NotFound:
    return NotFound(f"There is no source {name[:80]!r}.{nearest(name[:80], known)}".removesuffix("."))


def stored_sources(tx: Transaction, tenant: str) -> dict[str, tuple[Source, str | None]]:
    """Return each source with its encrypted secrets, by name. Checks no permission."""
    rows = tx.execute(sources.select().where(sources.c.tenant == tenant).order_by(sources.c.name))
    return {row.name: (_source(row), row.sealed) for row in rows}


def add_source(caller: Caller, tx: Transaction, vault: Vault, name: str, spec: HttpSpec | SqlSpec) -> Source:
    caller.require(Permission.MANAGE_SETTINGS)
    tenant, name = caller.tenant.slug, name.strip()
    if not _NAME.fullmatch(name):
        raise Invalid(
            f"{name[:80]!r} cannot name a source: use up to 64 lower-case letters, digits and _, "
            "as in open_tickets"
        )
    taken = source_names(tx, tenant)
    if name in taken:
        raise Conflict(f"There is already a source named {name}", code="source_exists")
    if len(taken) >= MOST_SOURCES:
        raise Invalid(f"An organisation can have at most {MOST_SOURCES} sources")
    tx.insert(sources, {"tenant": tenant, "name": name, **_row(caller, vault, spec, {})})
    return _saved(caller, tx, "source.add", name)


def replace_source(
    caller: Caller, tx: Transaction, vault: Vault, name: str, spec: HttpSpec | SqlSpec
) -> Source:
    """Give a source a new definition. What was cached from the old one is dropped, as are its failures."""
    tenant, old = caller.tenant.slug, get_source(caller, tx, name)
    if old.url is None:
        _require_operator(caller)
    kept: dict[str, str] = {}
    # Otherwise an admin could read a secret that they never knew, by sending it to a server of their own.
    if old.url and isinstance(spec, HttpSpec) and parameters.origin(old.url) == parameters.origin(spec.url):
        kept = unsealed_headers(vault, stored_sources(tx, tenant)[name][1])
    update = sources.update().where(sources.c.tenant == tenant, sources.c.name == name)
    tx.execute(update.values(_row(caller, vault, spec, kept)))
    forget_failures(tx, tenant, name)
    return _saved(caller, tx, "source.set", name)


def remove_source(caller: Caller, tx: Transaction, name: str) -> None:
    tenant = caller.tenant.slug
    if get_source(caller, tx, name).url is None:
        _require_operator(caller)
    tx.execute(sources.delete().where(sources.c.tenant == tenant, sources.c.name == name))
    forget_failures(tx, tenant, name)
    audit.record(tx, caller, "source.remove", name)
    tx.changed(tenant, Topic.TENANT)


def unsealed_headers(vault: Vault, sealed: str | None) -> dict[str, str]:
    headers: dict[str, str] = orjson.loads(vault.unseal(sealed)) if sealed else {}
    return headers


def _source(row: sa.Row[*tuple[Any, ...]]) -> Source:
    names = parameters.in_url(row.url) if row.url else parameters.in_query(row.sql)
    return Source(
        row.name, row.url, row.sql, row.headers, row.signed, row.cache_seconds, list(names), row.updated_at
    )


def _saved(caller: Caller, tx: Transaction, action: str, name: str) -> Source:
    """Audit the change and announce it. A URL's path and query can hold a key, so they stay out."""
    source = get_source(caller, tx, name)
    where = parameters.origin(source.url) if source.url else "a database"
    audit.record(tx, caller, action, name, reads=where, sends=source.parameters, signed=source.signed)
    tx.changed(caller.tenant.slug, Topic.TENANT)
    return source


def _row(caller: Caller, vault: Vault, spec: HttpSpec | SqlSpec, kept: Mapping[str, str]) -> dict[str, Any]:
    if not 0 <= spec.cache_seconds <= LONGEST_CACHE_SECONDS:
        raise Invalid(f"A reply can be kept for 0 to {LONGEST_CACHE_SECONDS:,} seconds")
    row = {"cache_seconds": spec.cache_seconds, "updated_at": now()}
    if isinstance(spec, SqlSpec):
        _require_operator(caller)
        sql = check_query(fields.text(spec.sql, "query", 20_000))
        parameters.in_query(sql)
        sealed = vault.seal(database_url(spec.database))
        return row | {"url": None, "sql": sql, "headers": [], "signed": False, "sealed": sealed}
    url, headers = spec.url.strip(), _headers(spec, kept)
    parameters.in_url(url)
    secrets = vault.seal(orjson.dumps(headers).decode()) if headers else None
    return row | {"url": url, "sql": None, "headers": list(headers), "signed": spec.signed, "sealed": secrets}


def _headers(spec: HttpSpec, kept: Mapping[str, str]) -> dict[str, str]:
    """Check the headers. No message quotes a value, nor a name that may be a misplaced value."""
    if len(spec.headers) > MOST_HEADERS:
        raise Invalid(f"A source can have at most {MOST_HEADERS} headers")
    headers: dict[str, str] = {}
    for typed, given in spec.headers.items():
        name = typed.strip().lower()
        if not _HEADER_NAME.fullmatch(name):
            raise Invalid("A header's name has only letters, digits, - and _, as in X-Api-Key")
        if name in _OWN_HEADERS or (name == "authorization" and spec.signed):
            why = "carries the signed token" if name == "authorization" else "is set by Cuecard"
            raise Invalid(f"The header {name} {why}, so it cannot be given")
        if name in headers:
            raise Invalid(f"The header {name} is given twice. Keep one")
        value = kept.get(name) if given is None else given.strip()
        if not value:
            raise Invalid(f"The header {name} needs a value. A stored one is kept only for the same host")
        if not _HEADER_VALUE.fullmatch(value):
            raise Invalid(f"The value of the header {name} must be one line of up to 8,000 ASCII characters")
        headers[name] = value
    return headers


def _require_operator(caller: Caller) -> None:
    """Refuse all but the operator, since a database's URL can reach this server's own network and files."""
    if caller.kind is not CallerKind.OPERATOR:
        raise Forbidden("Only whoever runs this server can add, change or remove an SQL source")
