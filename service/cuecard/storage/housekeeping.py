"""Deletes what has expired: any row of a table with an `expires_at` column. It only frees space.

A table can instead give, as `info["unused"]`, the condition on which a row is no longer needed.
Deleting cannot be undone, so it goes by a `CautiousClock`, and not by a system clock that may be wrong.
"""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

import sqlalchemy as sa

from cuecard.logs import log
from cuecard.storage.clock import CautiousClock
from cuecard.storage.database import Database, kept
from cuecard.storage.install import fact, record_fact
from cuecard.storage.schema import metadata, now, tenants

SWEEP_SECONDS = 60
# Rows are kept this long after expiry, so a late client hears "expired", and replicas' clocks may differ.
GRACE = timedelta(minutes=10)
# Each batch is its own transaction, so that no request waits long for a lock.
BATCH_ROWS = 1_000
# How often the time of a sweep is stored, for the next start to count on from.
REMEMBER_EVERY = timedelta(minutes=10)


@asynccontextmanager
async def housekeeping(database: Database) -> AsyncIterator[None]:
    task = asyncio.create_task(_keep_sweeping(database))
    try:
        yield
    finally:
        task.cancel()


async def sweep(database: Database, moment: datetime | None = None) -> int:
    """Delete what had expired by `moment`, or by now, and count it. Workers may sweep together."""
    removed, before = 0, (moment or now()) - GRACE
    for table in reversed(metadata.sorted_tables):
        removable = table.c.expires_at < before if "expires_at" in table.c else table.info.get("unused")
        while removable is not None and (
            batch := await asyncio.to_thread(_remove_batch, database, table, removable)
        ):
            removed += batch
    return removed


def _remove_batch(database: Database, table: sa.Table, removable: sa.ColumnElement[bool]) -> int:
    expired = sa.select(*table.primary_key).where(removable)
    with database.read() as tx:
        if tx.execute(expired.limit(1)).first() is None:
            return 0
    if "tenant" in table.primary_key.columns:  # one that is being deleted is left to that
        expired = expired.where(
            kept(tenants.c.slug, skip_locked=True).filter_by(slug=table.c.tenant).exists()
        )
    batch = expired.limit(table.info.get("batch_rows", BATCH_ROWS)).with_for_update(skip_locked=True)
    with database.write(None) as tx:
        return tx.execute(table.delete().where(sa.tuple_(*table.primary_key).in_(batch))).rowcount


def _last_swept(database: Database) -> datetime:
    """The stored time of a sweep. Before the first, the time at which the oldest tenant was made."""
    with database.read() as tx:
        if stored := fact(tx, "swept_at"):
            return datetime.fromisoformat(stored)
        return tx.execute(sa.select(sa.func.min(tenants.c.created_at))).scalar() or now()


def _remember(database: Database, moment: datetime) -> None:
    with database.write(None) as tx:
        record_fact(tx, "swept_at", moment.isoformat())


async def _keep_sweeping(database: Database) -> None:
    clock = None
    while True:
        # Uneven, so that workers which started together do not sweep together.
        await asyncio.sleep(SWEEP_SECONDS * random.uniform(0.5, 1))
        try:
            last = await asyncio.to_thread(_last_swept, database)
            clock = clock or CautiousClock(last)
            moment = clock.read()
            if removed := await sweep(database, moment):
                log.info("expired rows removed", rows=removed)
            if moment - last > REMEMBER_EVERY or last - now() > REMEMBER_EVERY:
                await asyncio.to_thread(_remember, database, moment)
        except Exception as error:
            log.warning("expired rows not removed yet", cause=type(error).__name__)
