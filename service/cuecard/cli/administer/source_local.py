"""What `cuecard source` does only on the server's own database. It is slow to import, so it loads on use."""

import asyncio
from typing import Any

from pydantic_core import to_jsonable_python

from cuecard.accounts.directory import get_user
from cuecard.cli.operator import operating, own_issuer
from cuecard.settings import Settings
from cuecard.sources.definitions import SqlSpec, add_source, replace_source
from cuecard.sources.trial import connector_for_trial, try_source
from cuecard.web.fetch import Fetcher


def save_sql(tenant: str | None, name: str, database: str, sql: str, cache: int, replace: bool) -> Any:
    save = replace_source if replace else add_source
    with operating(tenant) as (operator, tx):
        return to_jsonable_python(
            save(operator, tx, own_issuer(tx).vault, name, SqlSpec(database, sql, cache))
        )


def try_as(tenant: str | None, name: str, email: str) -> Any:
    with operating(tenant) as (operator, tx):
        user = get_user(tx, operator.tenant.slug, email)
        connector = connector_for_trial(operator, tx, own_issuer(tx), Fetcher.of(Settings()), name, user)
    return to_jsonable_python(asyncio.run(try_source(connector, user)))
