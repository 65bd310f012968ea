"""Use by prompt, team and client. Each function runs a fixed number of queries."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.tables import teams
from cuecard.library.records import Records
from cuecard.library.tables import prompts
from cuecard.library.visibility import named
from cuecard.prompts import builtins
from cuecard.reports.period import Period
from cuecard.reports.storing import OUTCOMES, UseOutcome
from cuecard.reports.tables import last_uses, usage_counts, usage_totals
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page, Window, page, page_of_list

Facet = Literal["prompt", "version", "team", "client"]

NO_TEAM, DELETED_TEAM = "(no team)", "(deleted team)"


@dataclass(frozen=True, slots=True)
class Tally:
    """Renders that succeeded, that were refused for their arguments, and that failed in the template."""

    name: str
    uses: int
    refusals: int
    failures: int


@dataclass(frozen=True, slots=True)
class Line(Tally):
    daily: list[int]


@dataclass(frozen=True, slots=True)
class Chart:
    """Use over time. Each line's `daily` has its uses on each of `days`."""

    days: list[date]
    total: Line
    lines: list[Line]


@dataclass(frozen=True, slots=True)
class UsageRow:
    day: date
    prompt: str
    version: int | None
    team: str
    client: str
    uses: int
    refusals: int
    failures: int


def ranking(
    caller: Caller, tx: Transaction, period: Period, by: Facet, order: UseOutcome = "uses", limit: int = 10
) -> list[Tally]:
    """Return the top prompts, teams or clients by the count `order`, leaving out any where it is 0."""
    caller.require(Permission.READ_USAGE)
    source = _source(tx, caller.tenant.slug, period, by, None)
    top = _top(tx, caller.tenant.slug, source, by, order, limit)
    return [Tally(name, *counts) for _, name, *counts in top]


def tallies(
    caller: Caller, tx: Transaction, period: Period, by: Facet, prompt: str | None, window: Window
) -> Page[Tally]:
    """List everything that was counted, most used first: in the whole tenant, or of one prompt."""
    caller.require(Permission.READ_USAGE)
    tenant = caller.tenant.slug
    source = _source(tx, tenant, period, by, prompt)
    sums = sa.select(source.c.value, *_sums(source)).group_by(source.c.value).subquery()
    name = _name(tenant, by, sums.c.value).label("name")
    query = sa.select(name, *(sums.c[outcome] for outcome in OUTCOMES)).order_by(sums.c.uses.desc(), name)
    return page_of_list(tx.execute(query).all(), window).map(lambda row: Tally(*row))


def chart(
    caller: Caller, tx: Transaction, period: Period, by: Facet, prompt: str | None = None, limit: int = 10
) -> Chart:
    """Use over time of the `limit` most used, in the whole tenant or of the one prompt with that name."""
    caller.require(Permission.READ_USAGE)
    tenant, days = caller.tenant.slug, period.days
    source = _source(tx, tenant, period, by, prompt)
    top = _top(tx, tenant, source, by, "uses", limit)
    points = sa.select(source.c.value, source.c.day, _sum(source.c.uses)).group_by(
        source.c.value, source.c.day
    )
    uses = {(v, day): n for v, day, n in tx.execute(points.where(source.c.value.in_([r[0] for r in top])))}
    lines = [Line(name, a, b, c, [uses.get((v, day), 0) for day in days]) for v, name, a, b, c in top]
    return Chart(days, total(caller, tx, period, prompt), lines)


def total(caller: Caller, tx: Transaction, period: Period, prompt: str | None = None) -> Line:
    caller.require(Permission.READ_USAGE)
    source = _source(tx, caller.tenant.slug, period, "client", prompt)
    rows = tx.execute(sa.select(source.c.day, *_sums(source)).group_by(source.c.day)).all()
    uses, refusals, failures = (sum(getattr(row, outcome) for row in rows) for outcome in OUTCOMES)
    by_day = {row.day: row.uses for row in rows}
    return Line("all", uses, refusals, failures, [by_day.get(day, 0) for day in period.days])


def uses_of(caller: Caller, tx: Transaction, period: Period, keys: Collection[str]) -> dict[str, int]:
    """Count the uses of one page of the library. A key is a prompt's id, or a built-in's name."""
    caller.require(Permission.READ_USAGE)
    source = _source(tx, caller.tenant.slug, period, "prompt", None)
    overrides = _overrides(tx, caller.tenant.slug)
    merged = {key: overrides.get(key, key) for key in keys}
    query = sa.select(source.c.value, _sum(source.c.uses)).where(source.c.value.in_(merged.values()))
    uses = {row[0]: row[1] for row in tx.execute(query.group_by(source.c.value))}
    return {key: uses.get(value, 0) for key, value in merged.items()}


def usage_rows(caller: Caller, tx: Transaction, period: Period, window: Window) -> Page[UsageRow]:
    """List the counts as they are stored, oldest first."""
    caller.require(Permission.READ_USAGE)
    tenant, counts = caller.tenant.slug, usage_counts.c
    order = [counts.day, counts.prompt, counts.version, counts.team, counts.client]
    names = (_name(tenant, "prompt", counts.prompt), _name(tenant, "team", counts.team))
    query = sa.select(*names, usage_counts).where(counts.tenant == tenant, counts.day <= period.until)
    if window.cursor is None:  # with two lower bounds, a later page could be read from the first
        query = query.where(counts.day >= period.since)
    return page(tx, query, order, window).map(
        lambda r: UsageRow(r.day, r[0], r.version or None, r[1], r.client, r.uses, r.refusals, r.failures)
    )


def keys_of(tx: Transaction, tenant: str, name: str) -> list[str]:
    """Return the keys of the prompt that has or had that name, and of the built-in that it may override."""
    item = named(Records(tx, tenant), None, name)
    return [item.id, item.name] if item else [name]


def _source(tx: Transaction, tenant: str, period: Period, by: Facet, prompt: str | None) -> sa.Subquery:
    """Select rows of value, day and the outcomes, from the smallest table that has them."""
    if prompt is None and by != "version":
        table, value = usage_totals, usage_totals.c.value
        wanted: sa.ColumnElement[bool] = table.c.facet == by
    else:
        table, value = usage_counts, usage_counts.c[by]
        wanted = sa.true() if prompt is None else table.c.prompt.in_(keys_of(tx, tenant, prompt))
    overrides = _overrides(tx, tenant) if by == "prompt" else {}
    merged = sa.case(overrides, value=value, else_=value) if overrides else value
    query = sa.select(merged.label("value"), table.c.day, *(table.c[outcome] for outcome in OUTCOMES))
    return query.where(table.c.tenant == tenant, period.holds(table.c.day), wanted).subquery()


def _overrides(tx: Transaction, tenant: str) -> dict[str, str]:
    """Return, by name, the ids of the prompts that override a built-in. The two are reported as one."""
    counted_by_name = sa.select(last_uses.c.prompt).where(last_uses.c.tenant == tenant)
    shared = sa.select(prompts.c.name, prompts.c.id).filter_by(tenant=tenant, owner_id=None)
    # With OR in place of the union, the database reads every prompt of the tenant.
    query = sa.union(
        shared.where(prompts.c.name.in_(counted_by_name)), shared.where(prompts.c.name.in_(list(builtins())))
    )
    return {row.name: row.id for row in tx.execute(query)}


def _top(
    tx: Transaction, tenant: str, source: sa.Subquery, by: Facet, order: UseOutcome, limit: int
) -> list[sa.Row[*tuple[Any, ...]]]:
    """Return the value, name and outcomes of the top few. Names are looked up for those alone."""
    measure = source.c[order]
    best = sa.select(source.c.value).where(measure > 0).group_by(source.c.value)
    winners = tx.execute(best.order_by(sa.func.sum(measure).desc(), source.c.value).limit(limit)).scalars()
    query = sa.select(source.c.value, *_sums(source)).where(source.c.value.in_(winners.all()))
    sums = query.group_by(source.c.value).subquery()
    name = _name(tenant, by, sums.c.value).label("name")
    ranked = sa.select(sums.c.value, name, *(sums.c[outcome] for outcome in OUTCOMES))
    return list(tx.execute(ranked.order_by(sums.c[order].desc(), name)))


def _name(tenant: str, by: Facet, value: sa.ColumnElement[Any]) -> sa.ColumnElement[str]:
    if by == "client":
        return value
    if by == "version":
        return sa.case((value == 0, "built-in"), else_=sa.cast(value, sa.Text))
    table = prompts if by == "prompt" else teams
    stored = sa.select(table.c.name).where(table.c.tenant == tenant, table.c.id == value).scalar_subquery()
    otherwise = value if by == "prompt" else sa.case((value == "", NO_TEAM), else_=DELETED_TEAM)
    return sa.func.coalesce(stored, otherwise)


def _sums(source: sa.Subquery) -> list[sa.Label[int]]:
    return [_sum(source.c[outcome]).label(outcome) for outcome in OUTCOMES]


def _sum(column: sa.ColumnElement[Any]) -> sa.Cast[int]:
    # PostgreSQL would sum big integers as decimals.
    return sa.cast(sa.func.sum(column), sa.BigInteger)
