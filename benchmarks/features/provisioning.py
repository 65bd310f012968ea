"""SCIM requests in a small tenant and a large one, on both databases."""

import statistics
import tempfile
import time
from contextlib import ExitStack, closing, redirect_stderr
from pathlib import Path

import sqlalchemy as sa

from benchmarks.install import DATABASES
from benchmarks.results import Results
from cuecard.accounts.importing.plan import import_people
from cuecard.accounts.importing.reading import read_people
from cuecard.accounts.provisioning.tables import scim_users
from cuecard.accounts.tables import users
from cuecard.settings import Settings
from cuecard.storage.bulk import insert_many
from tests.scim.provider import USER, Provider
from tests.support.postgres import Postgres
from tests.support.site import serving

SIZES = (1_000, 100_000)
ROUNDS = 15


def provisioned(site, size):
    """A provider for a new tenant of this many provisioned people, all in one group, and their rows."""
    slug, lines = f"t{size}", "".join(f"p{n}@acme.test,All\n" for n in range(size))
    with site.operating(slug) as (operator, tx):
        import_people(operator, tx, read_people(f"Email,Team\n{lines}".encode()))
        people = tx.execute(sa.select(users.c.id, users.c.email).filter_by(tenant=slug)).all()
        shared = {"tenant": slug, "owned": [], "disabled": False, "deleted": False}
        rows = []
        for user_id, email in people:
            resource = {"schemas": [USER], "userName": email, "externalId": user_id, "active": True}
            rows.append(
                {"user_id": user_id, "user_name": email, "external_id": user_id, "resource": resource}
            )
        insert_many(tx, scim_users, [shared | row for row in rows])
    return Provider(site, slug), people


def milliseconds(provider, people):
    """The median for each kind of request."""
    [group] = provider.find("/Groups", 'displayName eq "All"', excludedAttributes="members")
    requests = {
        "Find by userName": lambda p: provider.find("/Users", f'userName eq "{p.email}"')[0],
        "Find by externalId": lambda p: provider.find("/Users", f'externalId eq "{p.id}"')[0],
        "Last page of 100": lambda p: provider.send("GET", "/Users", startIndex=len(people) - 99, count=100),
        "Create": lambda p: provider.add_user(f"new.{p.email}"),
        "Leave a group": lambda p: provider.patch(
            f"/Groups/{group}", ("Remove", "members", [{"value": p.id}])
        ),
        "Deactivate": lambda p: provider.patch(f"/Users/{p.id}", ("Replace", "active", "False")),
    }
    medians = {}
    for name, request in requests.items():
        times = []
        for person in people[:: len(people) // ROUNDS]:
            started = time.perf_counter()
            request(person)
            times.append(time.perf_counter() - started)
        medians[name] = statistics.median(times) * 1000
    return medians


def provisioning():
    columns = [column for database in DATABASES for column in _measure(database)]
    results = Results([["Median, ms", *(f"{database} {size:,}" for database in DATABASES for size in SIZES)]])
    for name in columns[0]:
        results.add(name, *(column[name] for column in columns))
    return results


def _measure(database):
    with ExitStack() as stack:
        home, url = Path(stack.enter_context(tempfile.TemporaryDirectory())), None
        if database == "PostgreSQL":
            postgres = stack.enter_context(closing(Postgres()))
            url = postgres.url(postgres.create())
        stack.enter_context(redirect_stderr(stack.enter_context((home / "log").open("w"))))
        site = stack.enter_context(serving(Settings(home=home, database_url=url, secret_key="benchmark" * 4)))
        tenants = [provisioned(site, size) for size in SIZES]
        return [milliseconds(*tenant) for tenant in tenants]
