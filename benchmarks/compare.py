"""The company's figures: rates beside other servers, what people's differences cost, and their commands."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from statistics import mean, median

from benchmarks import chart, prompt
from benchmarks.company import CHANGED, LISTERS, PEOPLE, SHARED, TENANT, Company, hear, new_company
from benchmarks.load import ROUNDS, SECONDS, Server, WrongReply, started
from benchmarks.results import Results, figure
from benchmarks.workload import Request, rpc
from cuecard.mcp.notifications import KEEP_ALIVE_SECONDS
from tests.support.programs import free_port
from tests.support.site import ERAS, LEGACY, MODERN

OURS, BASELINE, BARE = "Cuecard", "SDK MCPServer (baseline)", "Bare ASGI (ceiling)"
PEERS = {BASELINE: "baseline", "FastMCP": "fastmcp", "SDK low-level, cached": "cached", BARE: "bare"}
PEER_LISTS = 4  # in each round


def rates() -> Results:
    """Cuecard has its streams open throughout, and takes a write a second during its own rounds."""
    rounds, lists, slow_lists = defaultdict(list), defaultdict(list), defaultdict(list)
    with new_company(private=True) as company, company.install.serve() as ours, ExitStack() as stack:
        gets = {era: company.gets(era) for era in ERAS}
        pages = {era: company.pages(ours, era) for era in ERAS}
        servers = {OURS: ours} | stack.enter_context(_peers(company, ours.ask(gets[LEGACY][0])))
        shared = {era: company.gets(era, SHARED) for era in ERAS}
        work = {(name, era): shared[era] for name in PEERS for era in ERAS}
        work |= {(OURS, era): gets[era] for era in ERAS} | {(BARE, era): gets[LEGACY][:1] for era in ERAS}
        streams = stack.enter_context(company.streams(ours))
        for name, server in servers.items():
            server.wrk(work[name, LEGACY][: None if name == OURS else PEOPLE])
        for _ in range(ROUNDS):
            for era in ERAS:
                for name, server in servers.items():
                    with company.writing(ours) if server is ours else nullcontext():
                        rounds[name, era].append(server.wrk(work[name, era], SECONDS))
                with company.writing(ours):
                    lists[OURS, era].append(ours.wrk(pages[era], SECONDS).rate * LISTERS / len(pages[era]))
                # One at a time, since a peer would finish too few in a round to count. Some take far
                # longer than others, so a peer's rate is that of all its lists together.
                whole = rpc(company.people[0], "prompts/list", {}, prompt.description(SHARED - 1), era)
                for name in PEERS.keys() - {BARE}:
                    slow_lists[name, era] += servers[name].timings([whole] * PEER_LISTS)
        hear(streams, CHANGED)
        peak = ours.megabytes("VmHWM")

    lists |= {key: [1000 / mean(milliseconds)] for key, milliseconds in slow_lists.items()}
    speeds = {f"get, {era}": {n: median(r.rate for r in rounds[n, era]) for n in servers} for era in ERAS}
    results = Results([["A second", *speeds, *(f"whole list, {era}" for era in ERAS), "p99 of get, ms"]])
    results.chart = chart.bars(speeds, OURS)
    for name in servers:
        listed = (median(lists[name, era]) if name != BARE else "" for era in ERAS)
        tails = " / ".join(figure(median(r.p99_ms for r in rounds[name, era])) for era in ERAS)
        results.add(name, *(each[name] for each in speeds.values()), *listed, tails)
    getting = [each[OURS] / each[BASELINE] for each in speeds.values()]
    listing = [median(lists[OURS, era]) / median(lists[BASELINE, era]) for era in ERAS]
    for era, ratio, target in zip(ERAS, getting, (13, 7), strict=True):
        results.at_least(f"`prompts/get`, {era}, against the SDK", ratio, target, "×")
    for era, ratio in zip(ERAS, listing, strict=True):
        results.at_least(f"`prompts/list`, {era}, against the SDK", ratio, 100, "×")
    results.at_most("Peak memory of the company's worker", peak, 250, " MB")
    results.headline = (
        f"{figure(getting[0])} times the rate of the official SDK's server in revision {LEGACY} and "
        f"{figure(getting[1])} times in {MODERN}, and a whole list at {figure(min(listing))} times or more"
    )
    return results


@contextmanager
def _peers(company: Company, reply: bytes) -> Iterator[dict[str, Server]]:
    file = company.install.settings.home_file("facts.json")
    facts = company.install.peer_facts(TENANT) | {"prompts": SHARED, "constant": reply.decode()}
    file.write_text(json.dumps(facts))
    with ExitStack() as stack:
        servers = {}
        for name, kind in PEERS.items():
            port = free_port()
            command = [sys.executable, "-m", "benchmarks.peers", kind, str(port), str(file)]
            servers[name] = stack.enter_context(started(command, port, file.with_name(f"{port}.log")))
        for name in PEERS.keys() - {BARE}:
            listed = json.loads(servers[name].ask(rpc(company.people[0], "prompts/list", {}, "")))
            if {each["name"] for each in listed["result"]["prompts"]} != set(map(prompt.name, range(SHARED))):
                raise WrongReply(f"{name} does not list every prompt")
        yield servers


def differences() -> Results:
    """Whether it costs more when no two people see the same library."""
    columns = []
    for private in (False, True):
        with new_company(private=private) as company, company.install.serve() as server:
            columns.append(_costs(company, server))
    results = Results([["The server's cost", "Nobody has a private prompt", "Everyone has one"]])
    rows = [
        ("CPU of a repeated search", 1, " ms"),
        (f"CPU of {PEOPLE:,} idle streams for {KEEP_ALIVE_SECONDS} s", 200, " ms"),
        ("CPU of a publish, with those streams open", 200, " ms"),
        ("Memory, after everyone has listed and searched", 250, " MB"),
    ]
    for (label, target, unit), figures in zip(rows, zip(*columns, strict=True), strict=True):
        results.add(label, *(figure(each) + unit for each in figures))
        results.at_most(f"{label}, with or without private prompts", max(figures), target, unit)
    return results


def _costs(company: Company, server: Server) -> tuple[float, ...]:
    def every(method: str, expected: str) -> list[Request]:
        return [rpc(person, method, {}, expected, id=id) for id, person in enumerate(company.people, 1)]

    def publish() -> None:
        server.ask(company.edit())
        hear(streams, CHANGED)
        time.sleep(0.3)  # the worker also reads of its own change at its next poll

    searches = company.searches()
    server.ask(searches[0])
    for requests in (every("prompts/list", prompt.name(0)), every("tools/list", "skill-000"), searches):
        server.wrk(requests)
    search = median(server.wrk(searches).cpu_us for _ in range(ROUNDS)) / 1000
    with company.streams(server) as streams:
        publish()
        time.sleep(2.5)  # until the counts of the requests above have been stored
        idle = server.cpu_ms(time.sleep, KEEP_ALIVE_SECONDS)
        return search, idle, median(server.cpu_ms(publish) for _ in range(5)), server.megabytes()
