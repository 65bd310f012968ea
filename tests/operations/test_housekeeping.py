import asyncio
from datetime import timedelta

import pytest
import sqlalchemy as sa

from cuecard.accounts.credentials.tables import tokens
from cuecard.oauth.tables import oauth_clients
from cuecard.sign_in.tables import attempts
from cuecard.storage import housekeeping
from cuecard.storage.schema import now
from tests.support.site import eventually, serving

LONG_AGO = now() - timedelta(days=1)


def column_of(database, column):
    with database.read() as tx:
        return set(tx.execute(sa.select(column)).scalars())


@pytest.mark.anyio
@pytest.mark.both_databases
async def test_workers_that_sweep_together_remove_just_what_expired(database):
    ends = {f"old{number}": LONG_AGO for number in range(2_500)}
    ends |= {"moments ago": now() - timedelta(seconds=5), "live": now() + timedelta(hours=1)}
    app = {"id": "for good", "origin": "operator", "name": "App", "redirect_uris": [], "updated_at": LONG_AGO}
    with database.write(None) as tx:
        tx.insert(attempts, [{"digest": name, "made": 1, "expires_at": end} for name, end in ends.items()])
        tx.insert(oauth_clients, app)

    assert sum(await asyncio.gather(*(housekeeping.sweep(database) for _ in range(4)))) == 2_500
    assert column_of(database, attempts.c.digest) == {"moments ago", "live"}
    assert column_of(database, oauth_clients.c.id) == {"for good"}


def test_a_running_server_sweeps_by_itself(settings, monkeypatch):
    monkeypatch.setattr(housekeeping, "SWEEP_SECONDS", 0.05)
    with serving(settings) as site:
        site.person("ada@example.com")
        with site.database.write("default") as tx:
            tx.execute(tokens.update().values(expires_at=LONG_AGO))
        token = site.token("ada@example.com")
        eventually(lambda: len(column_of(site.database, tokens.c.id)) == 1)
        assert "ada" in site.text("user-context", token)
