"""The queries behind usage reports, in a tenant with a month of heavy use."""

import random
from datetime import timedelta
from functools import partial
from statistics import median

import sqlalchemy as sa

from benchmarks.install import ADMIN, DATABASES, Install, new_install
from benchmarks.load import timed
from benchmarks.results import Results
from cuecard.accounts.directory import users_where
from cuecard.library.tables import prompts
from cuecard.reports import usage
from cuecard.reports.audit import AuditEntry, AuditFilter, read_audit
from cuecard.reports.export import export
from cuecard.reports.overview import overview
from cuecard.reports.period import Period
from cuecard.reports.storing import store
from cuecard.storage.paging import Window
from cuecard.storage.schema import now

SIZE, USES_A_DAY = 10_000, 20_000


def reports() -> Results:
    columns = []
    for database in DATABASES:
        with new_install(database) as install:
            columns.append(_measure(install))
    results = Results([["Median, ms", *DATABASES]])
    for label in columns[0]:
        results.add(label, *(column[label] for column in columns))
    return results


def _measure(install: Install) -> dict[str, float]:
    install.add_tenant("default", {f"p{number}.md": f"Prompt {number}" for number in range(SIZE)})
    install.add_people("default", SIZE)
    with install.acting(ADMIN) as (admin, tx):
        people = [user for user in users_where(tx, "default") if user.teams]
        ids = tx.execute(sa.select(prompts.c.id).order_by(prompts.c.name)).scalars().all()
    _add_usage(install, people, ids)
    if install.database.engine.name == "postgresql":
        with install.database.write(None) as tx:
            tx.execute(sa.text("ANALYZE"))  # as autovacuum would within a minute
    period, window = Period.of(), Window()
    reads = {
        "Usage overview": partial(overview, admin, period=period),
        "Chart by prompt": partial(usage.chart, admin, period=period, by="prompt"),
        "Chart by team": partial(usage.chart, admin, period=period, by="team"),
        "Chart of one prompt": partial(usage.chart, admin, period=period, by="team", prompt="p0"),
        "Uses of 100 prompts": partial(usage.uses_of, admin, period=period, keys=ids[:100]),
        "Audit log, by a rare actor": partial(
            read_audit, admin, wanted=AuditFilter(actor="a@b.c"), window=window
        ),
        "Audit log, by a rare action": partial(
            read_audit, admin, wanted=AuditFilter(action="team"), window=window
        ),
    }
    with install.database.read() as tx:
        times = {label: median(timed(read, tx) for _ in range(3)) for label, read in reads.items()}
    rows = export(
        install.database, lambda tx, at: read_audit(admin, tx, AuditFilter(), at), AuditEntry, "csv"
    )
    return times | {"Audit log, exported whole": timed(list, rows)}


def _add_usage(install: Install, people: list, ids: list[str]) -> None:
    """Thirty days, with the tenth prompt a tenth as popular as the first."""
    chance, weights = random.Random(0), [1 / rank for rank in range(1, len(ids) + 1)]
    for day in Period.of().days:
        counts = {}
        for prompt in chance.choices(ids, weights, k=USES_A_DAY):
            team, client = chance.choice(people).teams[0].id, chance.choice(["Claude", "Cursor", "VS Code"])
            key = ("default", day, prompt, 1, team, client, "uses" if chance.random() < 0.99 else "failures")
            counts[key] = counts.get(key, 0) + 1
        store(install.database, counts, {})
    seen = {("default", each.id): (now() - timedelta(chance.random() * 60), "Claude") for each in people}
    store(install.database, {}, seen)
