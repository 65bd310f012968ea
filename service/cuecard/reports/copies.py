"""Which version of each skill people have on disk, as `cuecard sync` reports it. A copy is not a use."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.tables import users
from cuecard.library.records import Records, in_batches
from cuecard.library.tables import prompts, releases
from cuecard.library.visibility import named
from cuecard.reports.tables import skill_copies
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page, Window, page
from cuecard.storage.schema import now

# A computer in use reports daily. One that has been silent for this long is forgotten.
REMEMBERED = timedelta(days=30)
MOST_COMPUTERS = 10  # for each person

_copy = skill_copies.c


@dataclass(frozen=True, slots=True)
class Copy:
    id: str
    version: int
    edited: bool = False


@dataclass(frozen=True, slots=True)
class VersionOnDisk:
    version: int
    released: bool  # to anyone, now
    people: int
    edited: int  # how many of them have changed their copy


@dataclass(frozen=True, slots=True)
class SkillOnDisk:
    name: str
    versions: list[VersionOnDisk]


@dataclass(frozen=True, slots=True)
class CopyHolder:
    email: str
    name: str
    version: int
    edited: bool
    synced_at: datetime


def record_copies(caller: Caller, tx: Transaction, computer: str, copies: Sequence[Copy]) -> None:
    """Replace what is known of one of the caller's computers. Private and unknown skills are left out."""
    tenant, moment = caller.tenant.slug, now()
    own = (_copy.tenant == tenant) & (_copy.user_id == caller.account.id)
    others = sa.select(_copy.computer).where(own, _copy.computer != computer).group_by(_copy.computer)
    recent = tx.execute(others.order_by(sa.func.max(_copy.synced_at).desc()).limit(MOST_COMPUTERS - 1))
    tx.execute(skill_copies.delete().where(own, _copy.computer.not_in(recent.scalars().all())))

    shared = sa.select(prompts.c.id, prompts.c.latest).where(
        prompts.c.tenant == tenant, prompts.c.owner_id.is_(None)
    )
    latest = {row[0]: row[1] for row in in_batches(tx, shared, prompts.c.id, {copy.id for copy in copies})}
    edited = {(copy.id, copy.version) for copy in copies if copy.edited}
    known = {(copy.id, copy.version) for copy in copies if 1 <= copy.version <= latest.get(copy.id, 0)}
    row = {"tenant": tenant, "user_id": caller.account.id, "computer": computer, "synced_at": moment}
    rows = [
        {
            **row,
            "prompt_id": skill,
            "version": version,
            "edited": (skill, version) in edited,
            "expires_at": moment + REMEMBERED,
        }
        for skill, version in sorted(known)
    ]
    tx.insert(skill_copies, rows)


def skills_on_disk(caller: Caller, tx: Transaction, window: Window) -> Page[SkillOnDisk]:
    """Count the enabled people who have each version, by the skill's name."""
    caller.require(Permission.READ_USAGE)
    tenant = caller.tenant.slug
    listed = sa.select(prompts.c.id, prompts.c.name).where(prompts.c.tenant == tenant, is_on_disk(tenant))
    skills = page(tx, listed, [prompts.c.name], window)
    ids = [row.id for row in skills.items]

    current = sa.select(releases.c.prompt_id, releases.c.version).where(releases.c.tenant == tenant)
    released = {tuple(row) for row in tx.execute(current.where(releases.c.prompt_id.in_(ids)))}
    people = sa.func.count(_copy.user_id.distinct())
    counts = (
        _copies(tenant, _copy.prompt_id, _copy.version, people, people.filter(_copy.edited))
        .where(_copy.prompt_id.in_(ids))
        .group_by(_copy.prompt_id, _copy.version)
        .order_by(_copy.version.desc())
    )
    found = defaultdict(list)
    for skill, version, holders, edited in tx.execute(counts):
        found[skill].append(VersionOnDisk(version, (skill, version) in released, holders, edited))
    return skills.map(lambda row: SkillOnDisk(row.name, found[row.id]))


def holders_of(caller: Caller, tx: Transaction, name: str, window: Window) -> Page[CopyHolder]:
    """List who has the skill that has or had this name: a row for each computer, oldest version first."""
    caller.require(Permission.MANAGE_PEOPLE)
    tenant = caller.tenant.slug
    if (skill := named(Records(tx, tenant), None, name)) is None:
        return Page([], None)
    columns = (users.c.email, users.c.name, _copy.version, _copy.edited, _copy.synced_at)
    query = _copies(tenant, *columns, _copy.computer).where(_copy.prompt_id == skill.id)
    found = page(tx, query, [_copy.version, users.c.email, _copy.computer], window)
    return found.map(lambda row: CopyHolder(*row[: len(columns)]))


def is_on_disk(tenant: str) -> sa.Exists:
    """Return the condition that an enabled person has a copy of a row of `prompts`."""
    return _copies(tenant, _copy.prompt_id).where(_copy.prompt_id == prompts.c.id).exists()


def own_versions(caller: Caller, tx: Transaction, prompt_id: str) -> list[int]:
    """List the versions of a skill on the computer that the caller synced last."""
    query = _copies(caller.tenant.slug, _copy.version, _copy.synced_at)
    rows = tx.execute(query.where(_copy.user_id == caller.user_id, _copy.prompt_id == prompt_id)).all()
    return [row.version for row in rows if row.synced_at == max(each.synced_at for each in rows)]


def _copies(tenant: str, *columns: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
    query = sa.select(*columns).select_from(skill_copies.join(users))
    return query.where(_copy.tenant == tenant, users.c.active, ~users.c.service, _copy.expires_at > now())
