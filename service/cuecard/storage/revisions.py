"""Each tenant's revision, and a short record of what each revision touched."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum

import sqlalchemy as sa

from cuecard.storage.schema import changes, tenants

# A worker that falls more revisions behind than this drops all that it has cached for the tenant.
KEPT_REVISIONS = 200

_RAISE = (
    tenants.update()
    .where(tenants.c.slug == sa.bindparam("tenant"))
    .values(revision=tenants.c.revision + 1)
    .returning(tenants.c.revision)
)
_FORGET = changes.delete().where(
    changes.c.tenant == sa.bindparam("tenant"), changes.c.revision <= sa.bindparam("newest")
)


class Topic(StrEnum):
    TENANT = "tenant"  # anything at all may have changed
    USER = "user"  # keys are user ids: their record, teams or tokens
    PROMPT = "prompt"  # keys are prompt ids: their name or releases
    OUTBOX = "outbox"  # there is something to deliver


@dataclass(frozen=True, slots=True)
class Invalidation:
    tenant: str
    topics: Mapping[str, Collection[str]]

    @property
    def everything(self) -> bool:
        return Topic.TENANT in self.topics

    def keys(self, topic: Topic) -> Collection[str]:
        return self.topics.get(topic, ())


def record(connection: sa.Connection, change: Invalidation) -> None:
    revision = connection.scalar(_RAISE, {"tenant": change.tenant})
    if revision is None:  # the change deleted the tenant
        return
    topics = {topic: sorted(keys) for topic, keys in change.topics.items()}
    connection.execute(changes.insert(), {"tenant": change.tenant, "revision": revision, "topics": topics})
    if revision > KEPT_REVISIONS:
        connection.execute(_FORGET, {"tenant": change.tenant, "newest": revision - KEPT_REVISIONS})


def between(connection: sa.Connection, tenant: str, seen: int, current: int) -> Invalidation:
    """Return everything that changed after revision `seen`, merged into one invalidation."""
    rows = connection.scalars(
        sa.select(changes.c.topics).where(
            changes.c.tenant == tenant, changes.c.revision.between(seen + 1, current)
        )
    ).all()
    if len(rows) != current - seen:
        return Invalidation(tenant, {Topic.TENANT: ()})
    merged: dict[str, set[str]] = {}
    for topics in rows:
        for topic, keys in topics.items():
            merged.setdefault(topic, set()).update(keys)
    return Invalidation(tenant, merged)
