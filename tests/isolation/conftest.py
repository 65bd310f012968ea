"""On SQLite, every test here also fails if any of its SQL reaches a tenant's table without naming a tenant.

That finds what marks cannot: a count, a flag, or a row that only a random id keeps apart.
"""

import re
from collections import Counter

import pytest
import sqlalchemy as sa

from cuecard.tables import metadata

_TENANTS_TABLES = {name for name, table in metadata.tables.items() if "tenant" in table.c}
_MEANT_FOR_ALL = [
    r"expires_at < \?|FROM blobs\s+WHERE NOT ",  # housekeeping
    r"min\(outbox\.due_at\)",  # the search for due deliveries
    r"device_codes\.(user_code_)?digest = \?",  # a device has no tenant until someone answers
    r" AS whose",  # `rows_by_tenant`
]


def _is_unscoped(statement):
    """Whether a table is neither compared with the tenant nor joined by it, or no tenant is given at all."""
    if statement.startswith("INSERT") and "SELECT" not in statement:
        return False
    used = re.findall(r"(?:FROM|JOIN|UPDATE|,) (\w+)\b(?![.(]| AS)", statement)
    used = Counter(name for name in used if name in _TENANTS_TABLES)
    scoped = Counter(re.findall(r"(\w+)\.tenant (?:=|IN)", statement))
    scoped.update(re.findall(r"= (\w+)\.tenant", statement))
    return bool(used - scoped or (used and not re.search(r"\.(tenant|slug) (= \?|IN \(\?)", statement)))


@pytest.fixture(autouse=True)
def unscoped(settings):
    """The statements so far that name no tenant."""
    seen, found = set(), []

    def note(connection, cursor, statement, *_):
        if connection.dialect.name == "sqlite" and statement not in seen:
            seen.add(statement)
            if _is_unscoped(statement) and not re.search("|".join(_MEANT_FOR_ALL), statement):
                found.append(statement)

    sa.event.listen(sa.Engine, "after_cursor_execute", note)
    yield found
    sa.event.remove(sa.Engine, "after_cursor_execute", note)
    assert not found, "\n".join(found)
