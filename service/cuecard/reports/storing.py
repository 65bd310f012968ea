"""Adds a worker's counts to the tables, in one transaction that any number of workers can run at once."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, Literal, get_args

import sqlalchemy as sa

from cuecard.accounts.tables import users
from cuecard.library.records import in_batches
from cuecard.reports import clients
from cuecard.reports.tables import last_requests, last_uses, usage_counts, usage_totals
from cuecard.storage.database import Database, Transaction, kept
from cuecard.storage.lookups import insert_repetitive
from cuecard.storage.schema import tenants

# Rendered; refused for the caller's arguments; failed in the template.
UseOutcome = Literal["uses", "refusals", "failures"]
OUTCOMES: tuple[UseOutcome, ...] = get_args(UseOutcome)

# By tenant, day, prompt, version, team, client and outcome.
Counts = dict[tuple[str, date, str, int, str, str, UseOutcome], int]
# When and with which client, by tenant and user id.
Sightings = dict[tuple[str, str], tuple[datetime, str]]

# By a table's key, the count of each of OUTCOMES, as the table's other columns have them.
_Tallies = defaultdict[tuple[Any, ...], list[int]]


def store(database: Database, counts: Counts, sightings: Sightings) -> None:
    """Store counts and last requests, leaving out those of a deleted tenant or user.

    Rows are written in key order, so that workers do not deadlock.
    """
    with database.write(None) as tx:
        slugs = {key[0] for key in (*counts, *sightings)}
        existing = {slug for (slug,) in in_batches(tx, kept(tenants.c.slug), tenants.c.slug, slugs)}
        _store_counts(tx, {key: count for key, count in counts.items() if key[0] in existing})
        _store_sightings(tx, sightings)


def _store_counts(tx: Transaction, counts: Counts) -> None:
    named = _clients_named(tx, {key[0] for key in counts}, {key[1] for key in counts})
    detail, totals = _tallies(), _tallies()
    for (tenant, day, prompt, version, team, client, outcome), count in counts.items():
        if client not in clients.ALWAYS_KEPT and client not in named[tenant, day]:
            if len(named[tenant, day]) < clients.MOST_A_DAY:
                named[tenant, day].add(client)
            else:
                client = clients.OTHER
        at = OUTCOMES.index(outcome)
        detail[tenant, day, prompt, version, team, client][at] += count
        totals[tenant, "prompt", day, prompt][at] += count
        totals[tenant, "team", day, team][at] += count
        totals[tenant, "client", day, client][at] += count
    _add(tx, usage_counts, detail)
    _add(tx, usage_totals, totals)
    used = sorted((tenant, value, day) for tenant, facet, day, value in totals if facet == "prompt")
    _keep_latest(tx, last_uses, "day", used)


def _tallies() -> _Tallies:
    return defaultdict(([0] * len(OUTCOMES)).copy)


def _clients_named(tx: Transaction, slugs: set[str], days: set[date]) -> dict[tuple[str, date], set[str]]:
    totals = usage_totals.c
    query = sa.select(totals.tenant, totals.day, totals.value).where(
        totals.facet == "client", totals.day.in_(days), totals.value.not_in(clients.ALWAYS_KEPT)
    )
    named = defaultdict(set)
    for tenant, day, name in in_batches(tx, query, totals.tenant, slugs):
        named[tenant, day].add(name)
    return named


def _add(tx: Transaction, table: sa.Table, tallies: _Tallies) -> None:
    names, insert = table.primary_key.columns.keys(), tx.upsert(table)
    sums = {outcome: table.c[outcome] + insert.excluded[outcome] for outcome in OUTCOMES}
    rows = [(*key, *tallies[key]) for key in sorted(tallies)]
    insert_repetitive(tx.connection, insert.on_conflict_do_update(index_elements=names, set_=sums), rows)


def _store_sightings(tx: Transaction, sightings: Sightings) -> None:
    ids = defaultdict(list)
    for tenant, user_id in sightings:
        ids[tenant].append(user_id)
    rows = []
    for tenant in sorted(ids):
        # Someone who is being erased, or given another email, is noted again by a later request.
        query = kept(users.c.id, skip_locked=True).where(users.c.tenant == tenant)
        for (user_id,) in sorted(in_batches(tx, query, users.c.id, ids[tenant])):
            rows.append((tenant, user_id, *sightings[tenant, user_id]))
    _keep_latest(tx, last_requests, "at", rows)


def _keep_latest(tx: Transaction, table: sa.Table, moment: str, rows: Sequence[Sequence[Any]]) -> None:
    insert = tx.upsert(table)
    newer = insert.on_conflict_do_update(
        index_elements=table.primary_key.columns.keys(),
        set_={column.name: insert.excluded[column.name] for column in table.c if not column.primary_key},
        where=table.c[moment] < insert.excluded[moment],
    )
    insert_repetitive(tx.connection, newer, rows)
