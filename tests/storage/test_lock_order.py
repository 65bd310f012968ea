"""Writes that do not begin with a tenant's turn never deadlock with one that does.

Deleting a tenant locks all of its rows, so it is the worst rival. Each write starts before each of the
deletion's statements in turn. The deletion is then rolled back, so the write must succeed.
"""

import asyncio
import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import sqlalchemy as sa

from cuecard.accounts.credentials.tables import tokens
from cuecard.accounts.directory import get_user
from cuecard.admin.tenant_deletion import delete_tenant
from cuecard.oauth import clients
from cuecard.oauth.tables import refresh_tokens
from cuecard.reports.storing import store
from cuecard.storage.housekeeping import sweep
from cuecard.storage.schema import now
from tests.oauth.flow import EMAIL, App, Person, add_person, error_of, set_back
from tests.support.site import eventually

pytestmark = pytest.mark.postgresql

WAITING = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")


@pytest.fixture
def ada(site):
    add_person(site)
    with Person(site) as person:
        yield person


def storing_usage(site, app):
    with site.database.read() as tx:
        sightings = {("default", get_user(tx, "default", EMAIL).id): (now(), "Claude")}
    counts = {("default", now().date(), "greeting", 0, "", "Claude", "uses"): 1}
    return lambda: store(site.database, counts, sightings)


def sweeping(site, app):
    app.connect()
    for table in (tokens, refresh_tokens):
        set_back(site, table.c.expires_at, days=1)
    return lambda: asyncio.run(sweep(site.database))


def revoking(site, app):
    token = app.connect()["refresh_token"]
    return lambda: app.post("/oauth/revoke", token=token).raise_for_status()


def finishing_a_device_sign_in(site, app):
    device = app.post("/oauth/device").json()
    app.person.decide(device["verification_uri_complete"])
    return lambda: app.poll(device).raise_for_status()


def removing_an_app(site, app):
    doomed = App(site, app.person)
    doomed.connect()

    def remove():
        assert clients.remove_client(site.database, doomed.id) in (0, 1)  # none if the tenant went first

    return remove


class Undone(Exception):
    pass


def start(pool, write, database):
    """Returns once the write has ended, or waits for a lock."""

    def waiting():
        with database.read() as tx:
            return tx.execute(WAITING).scalar()

    started = pool.submit(write)
    eventually(lambda: started.done() or waiting(), 60)
    return started


def race(database, write, position):
    """False if the deletion has no statement at that position."""
    statements, started = itertools.count(), []

    def start_the_write(*_):
        if next(statements) == position:
            started.append(start(pool, write, database))

    with ThreadPoolExecutor(1) as pool, suppress(Undone), database.write("default") as tx:
        sa.event.listen(tx.connection, "before_cursor_execute", start_the_write)
        delete_tenant(tx, "default")
        raise Undone
    return bool([each.result() for each in started])


@pytest.mark.parametrize(
    "prepare", [storing_usage, sweeping, revoking, finishing_a_device_sign_in, removing_an_app]
)
def test_no_write_deadlocks_with_a_tenants_deletion(site, ada, prepare):
    app, position = App(site, ada), 0
    while race(site.database, prepare(site, app), position):
        position += 1
    assert position > 20


def test_an_app_that_is_removed_while_its_device_waits_gets_no_token(site, ada):
    app = App(site, ada)
    poll = finishing_a_device_sign_in(site, app)
    with ThreadPoolExecutor(1) as pool, site.database.write("default"):
        polling = start(pool, poll, site.database)
        # Nobody here has signed in to it, so its removal does not wait for this tenant.
        assert clients.remove_client(site.database, app.id) == 0
    assert error_of(polling.exception().response) == (400, "invalid_grant")


def test_a_wrong_password_does_not_wait_for_its_tenants_deletion(site, ada):
    with site.database.write("default") as tx:
        delete_tenant(tx, "default")
        assert ada.sign_in(password="not this one").status_code == 422
