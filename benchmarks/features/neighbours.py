"""One tenant's latency while another does the heaviest things that it may, on the same worker."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from statistics import median, quantiles

from benchmarks.install import new_install
from benchmarks.load import Server, ask
from benchmarks.results import Results
from benchmarks.workload import Request, files, gets, lists, push, rpc

RATE, SECONDS, LARGEST = 100, 3, 10_000
# Its scans cost little fuel, so it runs until the clock stops it.
RUNAWAY = (
    "---\narguments: [text]\n---\n{% set long = text * 50000 %}"
    "{% for i in range(9999) %}{% for j in range(9999) %}{% set a = long is lower %}{% endfor %}{% endfor %}"
)


def neighbours() -> Results:
    results = Results([["While another tenant", "Median, ms", "p99, ms", "Longest, ms", "For, s"]])
    with new_install() as install:
        install.add_tenant("quiet", files(200))
        requests = gets(install.add_people("quiet", 200), 200)
        pusher, runner = install.add_tenant("pusher"), install.add_tenant("runner", {"runaway.md": RUNAWAY})
        reader = install.add_tenant("large0", files(LARGEST))
        install.copy_tenant("large0", copies := [f"large{number}" for number in range(1, 6)])
        readers = [install.add_people(tenant, 1)[0] for tenant in copies]
        search = {"name": "search_prompts", "arguments": {"query": "billing security"}}
        searches = [rpc(each, "tools/call", search, "review-") for each in readers]
        runaway = rpc(
            runner, "prompts/get", {"name": "runaway", "arguments": {"text": "abcdefgh"}}, "too much work"
        )
        edits = [push(reader, {"review-00500.md": f"Edit {number}"}) for number in range(30)]
        huge = push(pusher, files(4_000))
        with install.serve() as server:
            server.timings([*requests, *lists([reader], 1), edits.pop()])
            for label, work in {
                "does nothing": lambda: time.sleep(SECONDS),
                f"lists a cold catalogue of {LARGEST:,} (5 times)": lambda: server.timings(lists(readers, 1)),
                "searches it for the first time (5 times)": lambda: server.timings(searches),
                f"publishes one of {LARGEST:,} and lists, over and over": lambda: server.timings(
                    each for edit in edits for each in (edit, *lists([reader], 1))
                ),
                "pushes 4,000 prompts in one request": lambda: server.ask(huge),
                "runs a runaway template on 32 connections": lambda: server.wrk([runaway], SECONDS),
            }.items():
                times = _meanwhile(server, requests, work)
                p99 = quantiles(times, n=100, method="inclusive")[-1]
                results.add(label, median(times), p99, max(times), len(times) / RATE)
    return results


def _meanwhile(server: Server, requests: list[Request], work: Callable[[], object]) -> list[float]:
    """At a steady rate. Each is timed from when it was due, so a stall counts for all that it held up."""
    times = []
    with ThreadPoolExecutor(1) as pool, server.connection() as connection:
        working, due = pool.submit(work), time.perf_counter()
        finished = pool.submit(time.perf_counter)
        for request in cycle(requests):
            ask(connection, request)
            times.append((time.perf_counter() - due) * 1000)
            due += 1 / RATE
            if finished.done() and due > finished.result() and len(times) > 1:
                break
            time.sleep(max(0, due - time.perf_counter()))
        working.result()
    return times
