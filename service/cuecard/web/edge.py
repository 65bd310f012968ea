"""The outermost middleware: checks the host, reads a bounded body, answers errors and logs the request."""

import asyncio
import itertools
import secrets
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from cuecard.errors import CuecardError
from cuecard.logs import log, log_many
from cuecard.web.channel import SHORTCUT, Channel
from cuecard.web.exchange import Exchange
from cuecard.web.hosts import Hosts
from cuecard.web.problems import problem, refusal

# Monitors call a replica by its own address, and often.
PROBES = frozenset({"/healthz", "/readyz", "/metrics"})

# Told of the requests that finished in one round of the event loop.
Observer = Callable[[Sequence[Exchange]], None]


class Misdirected(CuecardError):
    status = 421


class Edge:
    def __init__(self, app: ASGIApp, hosts: Hosts, observers: Sequence[Observer]) -> None:
        self._app, self._hosts, self._observers = app, hosts, observers
        self._ids = map(f"{secrets.token_hex(4)}-%x".__mod__, itertools.count(1))
        self._finished: list[Exchange] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        # Some clients add a trailing slash and some strip it, and they do not follow the redirect.
        path = scope["path"] = scope["path"].rstrip("/") or "/"
        path = path.removeprefix(scope.get("root_path", ""))
        if len(headers := dict(scope["headers"])) < len(scope["headers"]):
            headers = _joined(scope["headers"])
        allowed, url = self._hosts.judge(headers.get(b"host", b""))
        address = (scope.get("client") or ("",))[0]
        exchange = scope["cuecard"] = Exchange(next(self._ids), scope["method"], path, headers, address, url)
        shortcut = scope.pop(SHORTCUT, None)
        channel = Channel(exchange, receive, send, shortcut)
        try:
            if not allowed and path not in PROBES:
                raise Misdirected(
                    "This server does not answer to that Host. "
                    "Its operator can set CUECARD_PUBLIC_URL, or add the name to CUECARD_ALLOWED_HOSTS"
                )
            body = shortcut and shortcut.whole_body()
            exchange.body = await channel.read_body() if body is None else body
            await self._app(scope, channel.receive, channel)
        except ClientDisconnect:
            pass
        except CuecardError as error:
            if not exchange.status:
                await refusal(error, exchange)(scope, channel.receive, channel)
        except Exception:
            log.exception("request failed", request=exchange.id)
            if not exchange.status:
                failure = problem(500, f"The server failed. Its log has request {exchange.id}")
                await failure(scope, channel.receive, channel)
        if path not in PROBES:
            # The route's pattern, since a path can hold a one-time link or a private prompt's name.
            exchange.operation = exchange.operation or getattr(scope.get("route"), "path", "")
            exchange.seconds = perf_counter() - started
            if not self._finished:
                asyncio.get_running_loop().call_soon(self._report)
            self._finished.append(exchange)
        return None

    def _report(self) -> None:
        finished, self._finished = self._finished, []
        for observe in self._observers:
            observe(finished)


def log_requests(exchanges: Sequence[Exchange]) -> None:
    now = datetime.now(UTC)
    log_many(
        [
            {
                "request": exchange.id,
                "method": exchange.method,
                "operation": exchange.operation,
                "status": exchange.status,
                "ms": int(exchange.seconds * 10_000) / 10,
                "tenant": exchange.tenant,
                "user": exchange.user_id,
                "event": "request",
                "level": "info",
                "timestamp": now,
            }
            for exchange in exchanges
        ]
    )


def _joined(headers: Sequence[tuple[bytes, bytes]]) -> dict[bytes, bytes]:
    """Join repeated headers. That makes two tokens or hosts invalid, so layers cannot disagree."""
    repeated: dict[bytes, list[bytes]] = {}
    for name, value in headers:
        repeated.setdefault(name, []).append(value)
    return {name: b", ".join(values) for name, values in repeated.items()}
