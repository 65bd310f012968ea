import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest
import sqlalchemy as sa

from cuecard.accounts.tenants import add_tenant
from cuecard.audit.tables import audit_log
from cuecard.errors import Invalid, Unavailable
from cuecard.storage import revisions, watcher
from cuecard.storage.bulk import insert_many
from cuecard.storage.cache import Cache, Recent
from cuecard.storage.database import Database
from cuecard.storage.paging import Window, page
from cuecard.storage.revisions import Invalidation, Topic
from cuecard.storage.schema import install, tenants
from cuecard.storage.watcher import Watcher

pytestmark = pytest.mark.anyio


def revision(database):
    with database.read() as tx:
        return tx.execute(sa.select(tenants.c.revision).where(tenants.c.slug == "default")).scalar()


def touch(database, *keys):
    with database.write("default") as tx:
        tx.changed("default", Topic.USER, *keys)


@pytest.mark.both_databases
def test_a_tenants_writes_take_turns(database):
    def increment(_):
        with database.write("default") as tx:
            count = int(tx.execute(sa.select(install.c.value)).scalar())
            tx.execute(install.update().values(value=str(count + 1)))

    with database.write(None) as tx:
        tx.insert(install, {"name": "count", "value": "0"})
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(increment, range(60)))
    with database.read() as tx:
        assert tx.execute(sa.select(install.c.value)).scalar() == "60"


def test_writers_that_wait_for_sqlite_leave_the_connections_to_readers(database):
    asking = threading.Barrier(31)

    def ask(_):
        asking.wait()
        touch(database, "sam")

    with ThreadPoolExecutor(30) as pool, database.write("default"):
        waiting = pool.map(ask, range(30))
        asking.wait()
        for _ in range(20):
            assert (revision(database), database.engine.pool.checkedout()) == (0, 1)
    assert (len(list(waiting)), revision(database)) == (30, 30)


@pytest.mark.postgresql
def test_nothing_waits_for_a_server_that_is_known_to_be_lost(database, monkeypatch):
    monkeypatch.setattr("cuecard.storage.database.LOST_SECONDS", 0.1)
    with pytest.raises(Unavailable), database.read() as tx:
        database.lost = True
        tx.execute(sa.text("SELECT pg_sleep(20)"))
    for use in (revision, touch):
        with pytest.raises(Unavailable):
            use(database)
    database.lost = False
    assert revision(database) == 0


@pytest.mark.both_databases
def test_a_failed_write_leaves_no_row_revision_or_announcement(database):
    heard = []
    database.on_commit.append(heard.append)
    with pytest.raises(Invalid), database.write("default") as tx:
        tx.insert(install, {"name": "half", "value": "written"})
        tx.changed("default", Topic.USER, "sam")
        raise Invalid("no")
    with database.read() as tx:
        assert tx.execute(install.select()).all() == []
    assert (revision(database), heard) == (0, [])


@pytest.mark.both_databases
def test_a_read_sees_one_moment(database):
    with database.read() as tx:
        before = tx.execute(sa.select(tenants.c.revision)).scalar()
        touch(database, "sam")
        assert tx.execute(sa.select(tenants.c.revision)).scalar() == before
    assert revision(database) == before + 1


@pytest.mark.both_databases
def test_a_lookup_gives_the_rows_and_refusals_of_a_read(database):
    touch(database, "sam", "zo\u00eb 100%")
    slug = sa.bindparam("slug")
    query = (
        sa.select(tenants, revisions.changes.c.topics)
        .join_from(tenants, revisions.changes)
        .where(tenants.c.slug == slug, revisions.changes.c.tenant == slug)
        .where(tenants.c.created_at < sa.bindparam("before"))
    )
    values = {"slug": "default", "before": datetime.now(timezone(timedelta(hours=-11)))}
    with database.read() as tx:
        expected = tx.execute(query, values).one()._asdict()
    ((row,),) = database.look_up(values, query)
    assert repr(row._asdict()) == repr(expected)
    assert database.look_up(values | {"slug": "acme"}, query) == [[]]
    with pytest.raises(Invalid, match="NUL"):
        database.look_up(values | {"slug": "\0"}, query)


@pytest.mark.postgresql
def test_a_lookup_that_loses_its_connection_is_unavailable_and_the_next_one_works(database, caplog):
    with pytest.raises(Unavailable):
        database.look_up({}, sa.select(sa.func.pg_terminate_backend(sa.func.pg_backend_pid()).label("ended")))
    assert database.look_up({}, sa.select(tenants.c.slug)) == [[("default",)]]
    assert caplog.messages == []


@pytest.mark.both_databases
def test_a_worker_too_far_behind_forgets_everything(database, monkeypatch):
    monkeypatch.setattr(revisions, "KEPT_REVISIONS", 2)
    for key in "abc":
        touch(database, key)
    with database.read() as tx:
        assert revisions.between(tx.connection, "default", 1, 3) == Invalidation(
            "default", {"user": {"b", "c"}}
        )
        assert revisions.between(tx.connection, "default", 0, 3).everything


@pytest.mark.both_databases
async def test_the_watcher_hears_of_other_processes_writes(database):
    watching, heard = Watcher(database), asyncio.Queue()
    async with watching.running(), asyncio.timeout(30):
        watching.listeners.append(heard.put_nowait)
        with closing(Database(database.settings)) as other:
            touch(other, "sam")
            assert await heard.get() == Invalidation("default", {"user": {"sam"}})
            with other.write(None) as tx:
                add_tenant(tx, "acme")
            assert await heard.get() == Invalidation("acme", {"tenant": ()})
            with other.write("acme") as tx:
                tx.execute(tenants.delete().where(tenants.c.slug == "acme"))
            assert await heard.get() == Invalidation("acme", {"tenant": ()})


async def test_a_watcher_that_has_stopped_hearing_is_not_trusted(database, monkeypatch):
    watching = Watcher(database)
    async with watching.running():
        watching.require_trust()
    monkeypatch.setattr(watcher, "TRUST_SECONDS", 0)
    with pytest.raises(Unavailable):
        watching.require_trust()


async def test_a_value_dropped_while_it_loads_is_not_kept():
    loading, release, versions = threading.Event(), threading.Event(), iter(["stale", "fresh"])

    def load(key):
        value = next(versions)
        loading.set()
        release.wait()
        return value

    cache = Cache(load, 10)
    waiting = asyncio.gather(cache.get("k"), cache.get("k"))
    await asyncio.to_thread(loading.wait)
    cache.drop("k")
    release.set()
    assert await waiting == ["stale", "stale"]
    assert [await cache.get("k"), cache.peek("k")] == ["fresh", "fresh"]


async def test_callers_share_a_load_and_its_failure_though_one_gives_up():
    release, loads = threading.Event(), []

    def load(key):
        release.wait()
        loads.append(key)
        if len(loads) == 1:
            raise Unavailable("not now")
        return "value"

    cache = Cache(load, 10)
    impatient, *others = (asyncio.create_task(cache.get("k")) for _ in range(3))
    await asyncio.sleep(0)
    impatient.cancel()
    release.set()
    assert [type(each) for each in await asyncio.gather(*others, return_exceptions=True)] == [Unavailable] * 2
    assert (await cache.get("k"), loads) == ("value", ["k", "k"])


def test_the_least_recently_used_go_first():
    recent = Recent(5, len)
    recent.put("a", "xx")
    recent.put("b", "xx")
    recent.peek("a")
    recent.put("c", "xx")
    assert [recent.peek(key) for key in "abc"] == ["xx", None, "xx"]


@pytest.mark.both_databases
@pytest.mark.parametrize("newest_first", [False, True])
def test_pages_cover_a_list_once_in_the_same_order_on_both_databases(database, newest_first):
    names = ["Zed", "a b", "a-b", "ab", "émile", "_x", "10"]
    found, cursor = [], None
    with database.write(None) as tx:
        tx.insert(install, [{"name": name, "value": ""} for name in names])
        for _ in range(3):
            one = page(tx, install.select(), [install.c.name], Window(cursor, 3), newest_first=newest_first)
            found, cursor = found + [row.name for row in one.items], one.next_cursor
        with pytest.raises(Invalid, match="cursor"):
            page(tx, install.select(), [install.c.name], Window("nonsense"))
    assert (found, cursor) == (sorted(names, reverse=newest_first), None)


@pytest.mark.both_databases
def test_rows_that_are_inserted_in_bulk_keep_their_values(database):
    texts = ["", "NULL", '{"a", \\b}', " é 障害 🦘\n"]
    values = [None, [], [[1], ["NULL"]], {"a": texts}]
    moment = datetime(2027, 1, 2, 3, 4, 5, 6, timezone(timedelta(hours=2)))
    shared = {"tenant": "default", "at": moment, "actor_id": None, "door": "cli", "action": "a", "target": ""}
    rows = [shared | {"id": f"{n:03}", "actor": texts[n % 4], "details": values[n % 4]} for n in range(600)]
    with database.write("default") as tx:
        tx.execute(audit_log.delete())
        insert_many(tx, audit_log, rows)
        assert [row._asdict() for row in tx.execute(audit_log.select().order_by(audit_log.c.id))] == rows
    with pytest.raises(Invalid, match="NUL"), database.write("default") as tx:
        insert_many(tx, audit_log, [row | {"id": f"new{row['id']}", "target": "\0"} for row in rows])
