import asyncio
from collections import Counter
from contextlib import contextmanager
from datetime import date
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from cuecard.accounts.permissions import Caller
from cuecard.accounts.tables import users
from cuecard.accounts.tenants import add_tenant
from cuecard.accounts.users import Edit, add_user
from cuecard.library.serving.catalogue import Entry
from cuecard.reports import clients
from cuecard.reports.meter import Meter
from cuecard.reports.storing import store
from cuecard.reports.tables import last_requests, last_uses, usage_counts, usage_totals
from cuecard.storage.database import DatabaseUnavailable
from cuecard.storage.schema import tenants
from tests.support.site import serving

pytestmark = pytest.mark.anyio


def person(database, slug="acme"):
    with database.write(None) as tx:
        tenant = add_tenant(tx, slug)
        return Caller.signed_in(tenant, add_user(Caller.operator(tenant), tx, "a@example.com", Edit()), "mcp")


async def use(meter, caller, name="review", agent="Cursor/1.0"):
    client = clients.client_of(caller, agent)
    meter.saw(caller, client)
    view = SimpleNamespace(tenant=caller.tenant, user=caller.user)
    meter.count(view, Entry(name, "members", "{}"), client)


def stored(database, column, table=usage_counts):
    found = Counter()
    with database.read() as tx:
        for value, uses in tx.execute(sa.select(table.c[column], table.c.uses)):
            found[value] += uses
    return found


@pytest.mark.both_databases
async def test_workers_that_flush_at_once_lose_nothing(database):
    caller, names = person(database), [f"p{n}" for n in range(30)]

    async def work(order):
        meter = Meter(database)
        async with meter.running():
            for _ in range(4):
                for name in order:
                    await use(meter, caller, name)
                await meter.flush()

    await asyncio.gather(work(names), work(names[::-1]), work(names))
    assert stored(database, "prompt") == dict.fromkeys(names, 12)
    assert stored(database, "facet", usage_totals) == {"prompt": 360, "team": 360, "client": 360}


@pytest.mark.both_databases
def test_each_outcome_and_day_of_one_flush_is_kept_apart(database):
    person(database)
    first, second = date(2026, 12, 31), date(2027, 1, 1)
    made = {(second, "uses"): 1, (first, "uses"): 2, (first, "refusals"): 3, (first, "failures"): 4}
    counts = {("acme", day, "p", 7, "", "Cursor", outcome): n for (day, outcome), n in made.items()}
    for _ in range(2):
        store(database, counts, {})
    columns = usage_counts.c["day", "version", "uses", "refusals", "failures"]
    with database.read() as tx:
        assert sorted(tx.execute(sa.select(*columns))) == [(first, 7, 4, 6, 8), (second, 7, 2, 0, 0)]
        assert tx.execute(sa.select(last_uses.c.day)).scalar_one() == second


async def test_counts_outlast_an_outage_within_their_bound(database, monkeypatch, capsys):
    caller, meter = person(database), Meter(database)
    monkeypatch.setattr("cuecard.reports.meter.MOST_KEYS", 2)

    @contextmanager
    def away(_):
        raise DatabaseUnavailable("connection refused")
        yield

    with monkeypatch.context() as outage:
        outage.setattr(database, "write", away)
        for name in ("a", "b", "c", "a"):
            await use(meter, caller, name)
            await meter.flush()
    assert not stored(database, "prompt")
    await meter.flush()
    assert stored(database, "prompt") == {"a": 2, "b": 1}
    assert "usage dropped" in capsys.readouterr().err


@pytest.mark.both_databases
async def test_a_deleted_tenant_or_user_costs_the_others_nothing(database):
    meter = Meter(database)
    for slug in ("gone", "emptied", "kept"):
        await use(meter, person(database, slug))
    with database.write(None) as tx:
        tx.execute(tenants.delete().where(tenants.c.slug == "gone"))
        tx.execute(users.delete().where(users.c.tenant == "emptied"))
    await meter.flush()
    assert stored(database, "tenant") == {"emptied": 1, "kept": 1}
    with database.read() as tx:
        assert tx.execute(sa.select(last_requests.c.tenant)).scalars().all() == ["kept"]


@pytest.mark.both_databases
async def test_a_slow_worker_does_not_turn_back_a_last_request(database):
    caller, slow, quick = person(database), Meter(database), Meter(database)
    slow.saw(caller, "Cursor")
    await asyncio.sleep(0.001)
    quick.saw(caller, "Claude Code")
    await quick.flush()
    await slow.flush()
    with database.read() as tx:
        assert tx.execute(sa.select(last_requests.c.client)).scalar_one() == "Claude Code"


async def test_invented_clients_are_bounded_across_workers_and_crowd_out_no_known_one(database):
    caller = person(database)
    for worker in "ab":
        meter = Meter(database)
        for agent in [*(f"{worker}{n}/1.0" for n in range(30)), "Cursor/1.0"]:
            await use(meter, caller, agent=agent)
        await meter.flush()
    found = stored(database, "client")
    assert (len(found), found["other"], found["Cursor"]) == (clients.MOST_A_DAY + 2, 40, 2)


async def test_a_busy_worker_stores_its_counts_before_it_must_drop_any(database, monkeypatch):
    caller, meter = person(database), Meter(database)
    patient = {"FLUSH_SECONDS": 0.01, "ROWS_A_PERIOD": 1e-9, "MOST_PERIODS": 10**9, "MOST_KEYS": 4}
    for name, value in patient.items():
        monkeypatch.setattr(f"cuecard.reports.meter.{name}", value)
    monkeypatch.setattr(meter, "flush", AsyncMock())
    async with meter.running():
        await use(meter, caller, "a")
        await asyncio.sleep(0.05)
        meter.flush.assert_not_called()
        await use(meter, caller, "b")
        await asyncio.sleep(0.05)
        meter.flush.assert_called()


def test_a_server_stores_its_counts_as_it_stops(settings, database, monkeypatch):
    monkeypatch.setattr("cuecard.reports.meter.FLUSH_SECONDS", 3600)
    with serving(settings) as site:
        site.text("greeting", site.person("ada@example.com"))
        assert not stored(database, "prompt")
    assert stored(database, "prompt") == {"greeting": 1}


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("claude-code/2.1.0 (cli)", "Claude Code"),
        ("Claude-User", "Claude"),
        ("Visual Studio Code", "VS Code"),
        ("Release bot", "Release bot"),
        ("curl/8.5.0", "curl"),
        ("=cmd()", "other"),
    ],
)
def test_client_names(label, name):
    assert clients.client_name(label, signed_in=True) == name


@given(st.text(max_size=200))
def test_any_label_gives_a_short_printable_name(label):
    assert clients.client_name(label, signed_in=False) in clients.ALWAYS_KEPT
    name = clients.client_name(label, signed_in=True)
    assert 0 < len(name) <= clients.LONGEST
    assert name.isprintable()
