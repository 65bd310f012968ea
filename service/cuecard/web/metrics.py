"""Prometheus metrics. A request adds to a list in memory; the rest happens when Prometheus asks.

`prometheus_client` writes the reply, but does not count. With several workers its counters cost ten times as
much for each request, and need a variable set for the whole process before the library is imported.
"""

import asyncio
import hmac
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from http import HTTPMethod
from itertools import accumulate
from pathlib import Path
from secrets import token_hex
from typing import Any

import orjson
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import Request
from starlette.responses import Response

from cuecard.errors import NotFound
from cuecard.web.exchange import Exchange, exchange_of
from cuecard.web.problems import problem
from cuecard.web.ratelimit import RateLimit

BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0)
SHARE_SECONDS = 1.0
# The gauges of a worker that has been silent for this long are left out. Its counts stay.
SILENT_SECONDS = 10.0

_METHODS = frozenset(method.value for method in HTTPMethod)

Snapshot = dict[str, Any]


@dataclass(frozen=True)
class Gauge:
    name: str
    help: str
    read: Callable[[], float]
    combine: Callable[[Iterable[float]], float] = sum  # over the workers


def method_label(method: str) -> str:
    """Return an HTTP method's label. One that a client invented is `_OTHER`, as in OpenTelemetry."""
    return method if method in _METHODS else "_OTHER"


class Metrics:
    """One worker's metrics. Workers share theirs through `folder`, so any of them can answer for all."""

    def __init__(
        self, token: str | None, guesses: RateLimit, gauges: Sequence[Gauge], folder: Path | None = None
    ) -> None:
        self._token, self._guesses = token, guesses
        self._gauges = [Gauge("cuecard_workers", "Worker processes behind this port.", lambda: 1), *gauges]
        self._file = folder / f"{token_hex(8)}.json" if folder and token else None
        # The requests in each bucket and beyond the last, then their seconds.
        self._requests: dict[tuple[str, str, int], list[float]] = defaultdict(_no_requests)

    def observe(self, exchanges: Sequence[Exchange]) -> None:
        for each in exchanges:
            tally = self._requests[each.operation, method_label(each.method), each.status]
            tally[bisect_left(BUCKETS, each.seconds)] += 1
            tally[-1] += each.seconds

    async def endpoint(self, request: Request) -> Response:
        if self._token is None:
            raise NotFound("Metrics are off. The operator can set CUECARD_METRICS_TOKEN")
        exchange = exchange_of(request.scope)
        scheme, _, token = exchange.headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(token.strip(), self._token.encode()):
            self._guesses.count(exchange.address)
            return problem(
                401, "Send CUECARD_METRICS_TOKEN as a bearer token", {"WWW-Authenticate": "Bearer"}
            )
        return Response(generate_latest(self), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def collect(self) -> Iterator[Metric]:
        snapshots = self._snapshots()
        yield from _request_families(row for snapshot in snapshots for row in snapshot["requests"])
        live = [each["gauges"] for each in snapshots if time.monotonic() - each["at"] < SILENT_SECONDS]
        for gauge in self._gauges if live else ():
            yield GaugeMetricFamily(gauge.name, gauge.help, gauge.combine(each[gauge.name] for each in live))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._keep_sharing())
        try:
            yield
        finally:
            task.cancel()
            self._share()

    async def _keep_sharing(self) -> None:
        while self._file:
            self._share()
            await asyncio.sleep(SHARE_SECONDS)

    def _snapshots(self) -> list[Snapshot]:
        if self._file is None:
            return [self._snapshot()]
        # Its own figures come from its file too, or a counter would fall when another worker answered next.
        self._share()
        return [orjson.loads(path.read_bytes()) for path in self._file.parent.glob("*.json")]

    def _snapshot(self) -> Snapshot:
        gauges = {gauge.name: gauge.read() for gauge in self._gauges}
        return {"at": time.monotonic(), "requests": list(self._requests.items()), "gauges": gauges}

    def _share(self) -> None:
        if self._file:
            draft = self._file.with_suffix(".draft")
            with suppress(OSError):  # on a full disk the last snapshot stands
                draft.write_bytes(orjson.dumps(self._snapshot()))
                draft.replace(self._file)


def _no_requests() -> list[float]:
    return [0] * (len(BUCKETS) + 2)


def _request_families(rows: Iterable[tuple[tuple[str, str, int], list[float]]]) -> Iterator[Metric]:
    counts: dict[tuple[str, str, str], float] = defaultdict(float)
    tallies: dict[str, list[float]] = defaultdict(_no_requests)
    for (operation, method, status), tally in rows:
        operation = operation or "unrouted"
        counts[operation, method, str(status)] += sum(tally[:-1])
        tallies[operation] = [a + b for a, b in zip(tallies[operation], tally, strict=True)]

    requests = CounterMetricFamily(
        "cuecard_requests", "Finished requests.", labels=["operation", "method", "status"]
    )
    for labels, count in sorted(counts.items()):
        requests.add_metric(labels, count)
    yield requests

    durations = HistogramMetricFamily(
        "cuecard_request_duration_seconds", "From a request's headers to its last byte.", labels=["operation"]
    )
    for operation, tally in sorted(tallies.items()):
        buckets = zip([*map(str, BUCKETS), "+Inf"], accumulate(tally[:-1]), strict=True)
        durations.add_metric([operation], list(buckets), tally[-1])
    yield durations
