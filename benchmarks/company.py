"""The company that the headline figures come from: its people, library, open streams and steady writes."""

import atexit
import json
import random
import selectors
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, cycle

from benchmarks import prompt
from benchmarks.features import skills
from benchmarks.install import Install, copy_of, new_install
from benchmarks.load import Server, WrongReply
from benchmarks.workload import Person, Request, push, rpc, with_header
from cuecard.library.actions import Intent
from cuecard.library.actions.push_pull import push as pushing
from tests.support.site import ERAS, LEGACY

TENANT, PEOPLE, TEAMS, SKILLS = "default", 1_000, 50, 200
# Everyone gets the first SHARED prompts. Each of the rest is one team's.
PROMPTS, SHARED = 5_000, 4_000
GETS, LISTERS = 20_000, 100
CHANGED = b"notifications/prompts/list_changed"

_edits = count(1)
_kept = ExitStack()
atexit.register(_kept.close)


@dataclass
class Company:
    install: Install
    admin: Person
    people: list[Person]

    def save_private_prompts(self) -> None:
        for person in self.people:
            source = f"---\naudience: me\ndescription: Notes of {person.name}\n---\nSummarise my week."
            with self.install.acting(person.email) as (caller, tx):
                pushing.push(caller, tx, Intent(), pushing.Push({"notes.md": source}))

    def gets(self, era: str, prompts: int = PROMPTS) -> list[Request]:
        """Return requests from everyone in turn, for any of their prompts. Each expects its whole text."""
        chance, requests = random.Random(0), []
        for id, person in zip(range(1, GETS + 1), cycle(self.people)):
            while (team := _team_of(number := chance.randrange(prompts))) and team not in person.teams:
                pass
            arguments = {"language": chance.choice(prompt.LANGUAGES), "focus": f"Ticket {id}"}
            expected = json.dumps(prompt.company_text(number, person.name, person.teams, **arguments))
            params = {"name": prompt.name(number), "arguments": arguments}
            requests.append(rpc(person, "prompts/get", params, expected, era, id))
        return requests

    def pages(self, server: Server, era: str) -> list[Request]:
        """Return the requests for the whole lists of LISTERS people, having checked each list."""
        requests, ids = [], count(1)
        for person in self.people[:: PEOPLE // LISTERS]:
            names, params = [], {}
            while params is not None:
                result = json.loads(server.ask(rpc(person, "prompts/list", params, "", era)))["result"]
                names += (each["name"] for each in result["prompts"])
                requests.append(rpc(person, "prompts/list", params, f'"{names[-1]}"', era, next(ids)))
                params = {"cursor": result["nextCursor"]} if "nextCursor" in result else None
            theirs = [prompt.name(n) for n in range(PROMPTS) if _team_of(n) in (None, *person.teams)]
            if [name for name in names if name.startswith("review-")] != theirs or "notes" not in names:
                raise WrongReply(f"{person.name} has the wrong list")
        return requests

    def searches(self) -> list[Request]:
        """Return a search from each person, of one to five words."""
        queries = ["{area}", "{area} {goal}", "review", "review {area} code for {goal}", "check {goal}"]
        chance, requests = random.Random(0), []
        for id, (person, query) in enumerate(zip(self.people, cycle(queries)), 1):
            query = query.format(area=chance.choice(prompt.AREAS), goal=chance.choice(prompt.GOALS))
            params = {"name": "search_prompts", "arguments": {"query": query}}
            requests.append(rpc(person, "tools/call", params, "review-0", id=id))
        return requests

    def edit(self) -> Request:
        """Return a release to everyone, which is the costliest kind. The prompt's text does not change."""
        number = next(_edits)
        source = _source(number % SHARED).replace("title: ", f"title: Edit {number} of ")
        return push(self.admin, {f"{prompt.name(number % SHARED)}.md": source})

    @contextmanager
    def writing(self, server: Server) -> Iterator[None]:
        """Publish once a second."""

        def write() -> None:
            due = time.monotonic() + 0.1
            while not stop.wait(max(0, due - time.monotonic())):
                server.ask(self.edit())
                due += 1

        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            writer = pool.submit(write)
            try:
                yield
            finally:
                stop.set()
            writer.result()

    @contextmanager
    def streams(self, server: Server) -> Iterator[list[socket.socket]]:
        """Hold a stream open for each person, half of them in each protocol revision."""
        with ExitStack() as stack:
            requests = map(_listen, self.people, cycle(ERAS))
            yield [stack.enter_context(_open(server, request)) for request in requests]


@contextmanager
def new_company(*, private: bool) -> Iterator[Company]:
    """Yield a copy of the company, in which each person has a private prompt or nobody has."""
    original = _original(private)
    with copy_of(original.install) as install:
        yield replace(original, install=install)


@cache
def _original(private: bool) -> Company:
    """Build the company once for the whole run."""
    company = _kept.enter_context(new_company(private=False) if private else _built())
    if private:
        company.save_private_prompts()
    return company


@contextmanager
def _built() -> Iterator[Company]:
    chance, teams = random.Random(0), [f"Team {number}" for number in range(TEAMS)]
    rows = [f"p{n}@example.com,Person {n},{';'.join(chance.sample(teams, n % 3))}" for n in range(PEOPLE)]
    files = {f"{prompt.name(number)}.md": _source(number) for number in range(PROMPTS)}
    partials = {"_style.md": prompt.style("the company", "{{ user.name }}")} | {
        f"{team}/_style.md": f"---\naudience: team:{team}\n---\n{prompt.style(team, '{{ user.name }}')}"
        for team in teams
    }
    with new_install() as install:
        admin = install.add_tenant(TENANT)
        people = install.add_roster(TENANT, "\n".join(["Email,Name,Teams", *rows]).encode())
        install.add_files(TENANT, files | partials)
        with install.serve():
            skills.push_skills(install, admin, SKILLS)
        yield Company(install, admin, people)


def hear(streams: list[socket.socket], words: bytes) -> None:
    """Wait until every stream has said these words."""
    with selectors.DefaultSelector() as waiting:
        for stream in streams:
            waiting.register(stream, selectors.EVENT_READ, bytearray())
        deadline = time.monotonic() + 30
        while waiting.get_map():
            if time.monotonic() > deadline:
                raise WrongReply(f"{len(waiting.get_map())} streams never said {words!r}")
            for key, _ in waiting.select(1):
                key.data.extend(key.fileobj.recv(65536))
                if words in key.data:
                    waiting.unregister(key.fileobj)


def _team_of(number: int) -> str | None:
    return None if number < SHARED else f"Team {number % TEAMS}"


def _source(number: int) -> str:
    audience = f"audience: team:{team}\n" if (team := _team_of(number)) else ""
    return with_header(number, prompt.company_template(number), audience)


def _listen(person: Person, era: str) -> Request:
    wanted = {"notifications": {"promptsListChanged": True}}
    request = rpc(person, "subscriptions/listen", wanted, "acknowledged", era)
    return (
        replace(request, method="GET", body=b"", expected="tools/list_changed") if era == LEGACY else request
    )


def _open(server: Server, request: Request) -> socket.socket:
    stream = socket.create_connection(("127.0.0.1", server.port))
    stream.sendall(server.wire(request))
    hear([stream], request.expected.encode())
    return stream
