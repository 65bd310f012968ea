"""Facts that one push records for later ones, such as which commit was pushed or from which folder.

Each fact is stored as a digest with an optional number, so no path or address is kept.
"""

import hashlib
from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from cuecard.library.records import BATCH, TENANT, Records
from cuecard.library.tables import changes, sightings
from cuecard.storage.bulk import insert_many

_REMEMBERED = sa.select(sightings.c.digest, sightings.c.number).where(
    sightings.c.tenant == TENANT, sightings.c.digest.in_(BATCH)
)


def digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def recall(records: Records, digests: Iterable[str]) -> dict[str, int | None]:
    """Return those of these digests that are remembered, each with its number."""
    return {row.digest: row.number for row in records.rows_in_batches(_REMEMBERED, set(digests))}


def remember(records: Records, numbers: Mapping[str, int | None]) -> None:
    """Store these digests, or give them their new numbers."""
    known, tenant = recall(records, numbers), records.tenant
    new = [{"tenant": tenant, "digest": key, "number": n} for key, n in numbers.items() if key not in known]
    insert_many(records.tx, sightings, new)
    if altered := [{"row": key, "number": numbers[key]} for key, n in known.items() if n != numbers[key]]:
        one = (sightings.c.tenant == tenant) & (sightings.c.digest == sa.bindparam("row"))
        records.tx.execute(sightings.update().where(one), altered)


def last_change(records: Records, *conditions: sa.ColumnElement[bool]) -> int | None:
    """Return the number of the library's latest change that meets these conditions."""
    query = sa.select(sa.func.max(changes.c.number)).where(changes.c.tenant == records.tenant, *conditions)
    return records.tx.execute(query).scalar()
