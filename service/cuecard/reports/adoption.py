"""Who has taken to the library, and which prompts nobody runs."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.tables import memberships, teams, users
from cuecard.library.tables import prompts, releases
from cuecard.reports.copies import is_on_disk
from cuecard.reports.period import Period
from cuecard.reports.tables import last_requests, last_uses, usage_totals
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page, Window, page


@dataclass(frozen=True, slots=True)
class Adoption:
    """Enabled people; those who have ever made an MCP request; those who have since the period began."""

    name: str
    people: int
    connected: int
    active: int


@dataclass(frozen=True, slots=True)
class LastRequest:
    at: datetime
    client: str


@dataclass(frozen=True, slots=True)
class UnusedPrompt:
    name: str
    created_at: datetime
    last_used: date | None


def adoption(caller: Caller, tx: Transaction, period: Period) -> Adoption:
    caller.require(Permission.READ_USAGE)
    query = _head_counts(caller, period).select_from(users.outerjoin(last_requests))
    return Adoption(caller.tenant.name, *tx.execute(query).one())


def adoption_by_team(caller: Caller, tx: Transaction, period: Period, limit: int = 10) -> list[Adoption]:
    """Return adoption in the largest teams. A person counts in each of their teams."""
    caller.require(Permission.READ_USAGE)
    query = (
        _head_counts(caller, period)
        .add_columns(teams.c.name)
        .select_from(users.outerjoin(last_requests).join(memberships).join(teams))
        .group_by(teams.c.name)
        .order_by(sa.func.count().desc(), teams.c.name)
    )
    return [Adoption(name, *counts) for *counts, name in tx.execute(query.limit(limit))]


def last_requests_of(caller: Caller, tx: Transaction, user_ids: Collection[str]) -> dict[str, LastRequest]:
    """Return each person's last MCP request, by user id. Anyone may ask for their own."""
    if set(user_ids) != {caller.user_id}:
        caller.require(Permission.MANAGE_PEOPLE)
    query = sa.select(last_requests).where(
        last_requests.c.tenant == caller.tenant.slug, last_requests.c.user_id.in_(user_ids)
    )
    return {row.user_id: LastRequest(row.at, row.client) for row in tx.execute(query)}


def unused_prompts(caller: Caller, tx: Transaction, period: Period, window: Window) -> Page[UnusedPrompt]:
    """List, by name, the released shared prompts that nobody has tried to run since the period began.

    A run that failed counts, as does a run of the built-in that a prompt overrides. A skill on
    someone's disk is left out, since apps use that copy without telling the server.
    """
    caller.require(Permission.READ_USAGE)
    tenant = caller.tenant.slug
    ran = sa.select(sa.func.max(last_uses.c.day)).where(
        last_uses.c.tenant == tenant, last_uses.c.prompt.in_([prompts.c.id, prompts.c.name])
    )
    last_used = ran.scalar_subquery()
    # Version 0.1.0 left failed runs out of `last_uses`.
    failed = sa.select(usage_totals.c.value).where(
        usage_totals.c.tenant == tenant,
        usage_totals.c.facet == "prompt",
        usage_totals.c.day >= period.since,
        usage_totals.c.uses == 0,
    )
    released = sa.exists().where(
        releases.c.tenant == tenant,
        releases.c.prompt_id == prompts.c.id,
        releases.c.version.is_not(None),
    )
    query = sa.select(prompts.c.name, prompts.c.created_at, last_used).where(
        prompts.c.tenant == tenant,
        prompts.c.owner_id.is_(None),
        prompts.c.archived_at.is_(None),
        prompts.c.kind == "prompt",
        sa.func.coalesce(last_used < period.since, True),
        prompts.c.id.not_in(failed),
        ~is_on_disk(tenant),
        released,
    )
    return page(tx, query, [prompts.c.name], window).map(lambda row: UnusedPrompt(*row))


def _head_counts(caller: Caller, period: Period) -> sa.Select[int, int, int]:
    at = last_requests.c.at
    return sa.select(sa.func.count(), sa.func.count(at), sa.func.count().filter(at >= period.start)).where(
        users.c.tenant == caller.tenant.slug, users.c.active, ~users.c.service
    )
