"""What live data costs: the same prompt, with one value from the person's record or from a cached source."""

import sqlite3
from contextlib import closing
from statistics import median

from benchmarks.install import Install, new_install
from benchmarks.results import Results
from benchmarks.workload import Person, files, gets
from cuecard.sources.definitions import SqlSpec, add_source

PEOPLE, PROMPTS, ROUNDS, SECONDS = 200, 20, 5, 1
# How each tenant's prompts read the person's name. The second tenant has a source and never reads it.
CASES = {
    "In a tenant with no sources": "user.name",
    "Beside a source that it does not read": "user.name",
    "From a cached source": "user.live.staff[0].name",
}


def live_data() -> Results:
    results = Results([["`prompts/get` of a name", "CPU, µs", "Against the first"]])
    with new_install() as install:
        requests = {
            label: gets(_tenant(install, number, path), PROMPTS)
            for number, (label, path) in enumerate(CASES.items())
        }
        with install.serve() as server:
            for each in requests.values():
                server.timings(each)
            # Interleaved, so that a change in the machine's load falls on all of them.
            rounds = [[server.wrk(each, SECONDS).cpu_us for each in requests.values()] for _ in range(ROUNDS)]
    ratios = [median(each[at] / each[0] for each in rounds) for at in range(len(CASES))]
    for at, label in enumerate(CASES):
        results.add(label, median(each[at] for each in rounds), f"{ratios[at]:.2f}×")
    results.at_most("A cached source's extra CPU in `prompts/get`", 100 * (ratios[-1] - 1), 20, "%")
    return results


def _tenant(install: Install, number: int, path: str) -> list[Person]:
    tenant = f"tenant{number}"
    install.add_tenant(
        tenant, {name: text.replace("user.name", path) for name, text in files(PROMPTS).items()}
    )
    people = install.add_people(tenant, PEOPLE)
    if number:
        staff = install.settings.home_file(f"{tenant}.db")
        with closing(sqlite3.connect(staff)) as connection, connection:
            connection.execute("CREATE TABLE staff (email, name)")
            rows = [(f"p{n}@example.com", f"Person {n}") for n in range(PEOPLE)]
            connection.executemany("INSERT INTO staff VALUES (?, ?)", rows)
        spec = SqlSpec(
            f"sqlite:///{staff}", "SELECT name FROM staff WHERE email = :email", cache_seconds=3600
        )
        with install.operating(tenant) as (operator, tx):
            add_source(operator, tx, install.issuer.vault, "staff", spec)
    return people
