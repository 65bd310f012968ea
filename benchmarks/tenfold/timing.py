"""Times each action at both sizes, as the CPU time of the server and of any command, and counts queries."""

import gc
import resource
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import sqlalchemy as sa

from benchmarks.load import WrongReply
from benchmarks.results import Results
from benchmarks.tenfold import texts
from benchmarks.tenfold.actions import SINGLE, WEBHOOKS, WHOLE
from benchmarks.tenfold.drivers import Action, Driver, Run, command
from benchmarks.tenfold.organisation import ADMIN, SPARE, populate
from cuecard.accounts.directory import users_where
from cuecard.settings import Settings
from tests.messaging.receivers import all_sent
from tests.oauth.flow import Person
from tests.scim.provider import Provider
from tests.support.site import Site, serving
from tests.support.tickets import ticket_service

SCALES = (1, 10)
# The quickest of three runs counts. An action stops sooner once it has used this many milliseconds.
RUNS, ENOUGH_MS = 3, 400


class Cost(NamedTuple):
    ms: float
    queries: int


def tenfold() -> Results:
    usual, large = map(_costs, SCALES)
    results = Results([["Action", "CPU, ms", "At ten times", "Ratio", "Queries"]])
    for action, (ms, queries) in usual.items():
        more = large[action]
        results.add(action.label.strip(), ms, more.ms, more.ms / ms, f"{queries} / {more.queries}")
    single, whole = (
        [large[each].ms / usual[each].ms for each in some] for some in (SINGLE + WEBHOOKS, WHOLE)
    )
    results.at_most("Worst growth of an action on one item, at ten times the size", max(single), 3, "×")
    results.at_most("Worst growth of an action on everything, at ten times the size", max(whole), 15, "×")
    results.at_most(
        "The slowest action at that size", max(each.ms for each in large.values()) / 1000, 10, " s"
    )
    return results


def _costs(scale: int) -> dict[Action, Cost]:
    with running() as (site, folder, mock):
        populate(site, scale)
        driver = driver_for(site, scale, folder, mock)
        costs = {action: measure(driver, action) for action in SINGLE}
        for line in ("sync --dir idle", "pull library"):
            command(line, "").prepare(Run(driver))()
        costs |= {action: measure(driver, action) for action in WHOLE}
        driver.values["webhook"] = _post(site, driver.token, "/webhooks", url=f"{mock}/events")["webhook"][
            "id"
        ]
        return costs | {action: measure(driver, action) for action in WEBHOOKS}


@contextmanager
def running() -> Iterator[tuple[Site, Path, str]]:
    """Yield a server in this process, a folder, and the URL of a mock for sources and webhooks."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="cuecard-bench-")))
        stack.enter_context(redirect_stderr(stack.enter_context((folder / "log").open("w"))))
        settings = Settings(folder / "server", secret_key="benchmark" * 4, fetch_allowed=("127.0.0.1",))
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(10_000, 10, 100)  # as `cuecard serve` does
        yield stack.enter_context(serving(settings)), folder, stack.enter_context(ticket_service()).url


def driver_for(site: Site, scale: int, folder: Path, mock: str) -> Driver:
    token = site.token(ADMIN)
    _post(site, token, "/people", email="robot", service=True)
    _post(site, token, "/sources", name="tickets", url=f"{mock}/tickets/{{email}}")
    site.push(token, {"live.md": "{{ user.live.tickets | tojson }}"})
    with Person(site) as browser:
        browser.sign_in()
        cookie = "; ".join(f"{name}={value}" for name, value in browser.cookies.items())
    with site.database.read() as tx:
        people = users_where(tx, "default")
    others = [each for each in people if each.name.startswith(texts.NAMES[3:])]
    teams = {team.name: team.id for each in people for team in each.teams}
    values = {
        "n": count(1),
        "version": count(2),
        "proposal": iter(range(2, SPARE + 1)),
        "person": (each.email for each in others[::2]),
        "id": (each.id for each in others[1::2]),
        "team": teams[texts.team(0)],
        "spare_team": (_post(site, token, "/teams", name=f"Spare {n}")["id"] for n in count()),
    }
    provider = Provider(site)
    provider.send("GET", "/Users", count=1)  # a worker's first SCIM request imports the library
    return Driver(site, scale, folder, token, cookie, provider.token, values)


def _post(site: Site, token: str, path: str, **body: object) -> dict:
    return site.rest("POST", path, token, json=body).raise_for_status().json()


def measure(driver: Driver, action: Action) -> Cost:
    """The server's queries are counted, apart from those of `Database.look_up`, which fire no event."""
    costs, statements = [], []

    def note(_connection: object, _cursor: object, statement: str, *_: object) -> None:
        statements.append(statement)

    sa.event.listen(driver.site.database.engine, "before_cursor_execute", note)
    while len(costs) < RUNS and sum(each.ms for each in costs) < ENOUGH_MS:
        call = action.prepare(run := Run(driver))
        statements.clear()
        before = _cpu_seconds()
        answer = call()
        queries = sum(not each.startswith("BEGIN") for each in statements)
        costs.append(Cost((_cpu_seconds() - before) * 1000, queries))
        if run.fill(action.expected) not in answer:
            raise WrongReply(f"{action.label} lacks {action.expected!r}: {answer[-700:]}")
        all_sent(driver.site)
    sa.event.remove(driver.site.database.engine, "before_cursor_execute", note)
    return Cost(*map(min, zip(*costs, strict=True)))


def _cpu_seconds() -> float:
    """Return the time of the server's threads and of finished commands. This thread only sends requests."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() - time.thread_time() + commands.ru_utime + commands.ru_stime
