"""Trying a source: one fetch that skips the cache, and the shape of what came back."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from cuecard import audit
from cuecard.accounts.permissions import Caller
from cuecard.accounts.records import UserRecord
from cuecard.prompts.template.values import spelling
from cuecard.sources.connector import Connector, load_connectors
from cuecard.sources.definitions import get_source
from cuecard.sources.parameters import SourceFailed
from cuecard.storage.database import Transaction
from cuecard.tokens.issuing import Issuer
from cuecard.web.fetch import Fetcher

MOST_FIELDS = 100
_TYPES = {bool: "true or false", int: "number", float: "number", str: "text"}


@dataclass(frozen=True, slots=True)
class ReplyField:
    path: str  # as a template spells it
    type: str


@dataclass(frozen=True, slots=True)
class SourceTrial:
    """If the source failed, `failure` says why and there is no data."""

    failure: str | None
    milliseconds: int
    data: Any
    shape: list[ReplyField]


def connector_for_trial(
    operator: Caller, tx: Transaction, issuer: Issuer, fetcher: Fetcher, name: str, user: UserRecord
) -> Connector:
    """Prepare for the operator to try a source as someone, and record that in the audit log."""
    get_source(operator, tx, name)
    audit.record(tx, operator, "source.try", user.email, source=name)
    return load_connectors(tx, operator.tenant.slug, issuer, fetcher)[name]


async def try_source(connector: Connector, user: UserRecord) -> SourceTrial:
    started, data, failure = perf_counter(), None, None
    try:
        data, _ = await connector.fetch(user)
    except SourceFailed as error:
        failure = str(error)
    milliseconds = round((perf_counter() - started) * 1000)
    if data is None:
        return SourceTrial(failure, milliseconds, None, [])
    data = json.loads(spelling([data]))[0]
    shape = list(dict.fromkeys(_shape(f"user.live.{connector.source.name}", data)))
    return SourceTrial(None, milliseconds, data, shape[:MOST_FIELDS])


def _shape(path: str, value: Any) -> Iterator[ReplyField]:
    """Yield each field. A list's items all appear under [0], so that every path can be pasted as it is."""
    if isinstance(value, dict):
        yield ReplyField(path, "object")
        for key, each in value.items():
            plain = key.isascii() and key.isidentifier() and not key.startswith("__")
            yield from _shape(f"{path}.{key}" if plain else f"{path}[{json.dumps(key)}]", each)
    elif isinstance(value, list):
        yield ReplyField(path, "list")
        for each in value:
            yield from _shape(f"{path}[0]", each)
    else:
        yield ReplyField(path, _TYPES[type(value)])
