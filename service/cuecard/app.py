"""Assembles the server."""

from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.types import Receive, Scope, Send

from cuecard import limits
from cuecard.api.app import guarded_api
from cuecard.console.routes import console_routes
from cuecard.errors import NotFound, Unavailable
from cuecard.mcp.endpoint import PATHS, McpEndpoint
from cuecard.mcp.tool import Tool
from cuecard.messaging.dispatcher import Dispatcher
from cuecard.oauth.routes import oauth_routes
from cuecard.prompts import FunctionPrompt
from cuecard.scim.endpoint import scim_routes
from cuecard.server.process import on_stop_signal
from cuecard.services import Services
from cuecard.settings import Settings
from cuecard.tokens.keys import load_keys
from cuecard.tokens.resources import JWKS, REST
from cuecard.web.edge import Edge, Observer, log_requests
from cuecard.web.exchange import Exchange, exchange_of
from cuecard.web.metrics import Gauge, Metrics
from cuecard.web.tracing import Tracing, tracing_is_configured
from cuecard.web.wide_json import refuse_wide_json


class Cuecard:
    """The ASGI application. An app that mounts it must enter `lifespan` from its own."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        prompts: Iterable[FunctionPrompt] = (),
        tools: Iterable[Tool] = (),
        metrics_folder: Path | None = None,
    ) -> None:
        self._tracing = Tracing() if tracing_is_configured() else None
        self.services = services = Services(settings or Settings(), prompts)
        self.mcp = McpEndpoint(services, tools)
        self._dispatcher = Dispatcher(services)
        token = services.settings.metrics_token
        self._metrics = Metrics(token, services.bearer.addresses, self._gauges(), metrics_folder)
        routes = [
            Mount(REST, guarded_api(services)),
            Route("/healthz", self._alive),
            Route("/readyz", self._ready),
            Route("/metrics", self._metrics.endpoint),
            Route(JWKS, self._jwks),
            *oauth_routes(services),
            *scim_routes(services),
            *console_routes(services),
        ]
        self.router = Router(routes, redirect_slashes=False, default=_not_found, lifespan=self.lifespan)
        observers: list[Observer] = [log_requests]
        if token:
            observers.append(self._metrics.observe)
        if self._tracing:
            observers.append(self._tracing.observe)
        # Calling this is the same as calling the application, with one coroutine fewer to resume.
        self.edge = Edge(self._route, services.hosts, observers)

    @asynccontextmanager
    async def lifespan(self, _: object = None) -> AsyncIterator[None]:
        async with (
            self.services.running(),
            self.mcp.running(),
            self._metrics.running(),
            self._dispatcher.running(),
        ):
            with on_stop_signal(self.mcp.notifier.close):
                yield
        if self._tracing:
            self._tracing.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.edge(scope, receive, send)

    def _route(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "http":
            return self.router(scope, receive, send)
        exchange = scope["cuecard"]
        if PATHS.fullmatch(exchange.path) and not (exchange.method == "GET" and _is_navigation(exchange)):
            refuse_wide_json(exchange.body, limits.MCP_JSON_VALUES)
            return self.mcp.enter(scope, receive, send)
        # An import of people is a file, with limits of its own.
        if exchange.path.startswith(REST) and exchange.path != f"{REST}/people/import":
            refuse_wide_json(exchange.body, limits.REST_JSON_VALUES)
        return self.router(scope, receive, send)

    def _gauges(self) -> list[Gauge]:
        watcher, notifier = self.services.watcher, self.mcp.notifier
        return [
            Gauge(
                "cuecard_open_streams",
                "Clients that are listening for changes.",
                lambda: notifier.open_streams,
            ),
            Gauge(
                "cuecard_database_reachable",
                "1 while every worker is in touch with the database.",
                lambda: int(watcher.ready),
                min,
            ),
        ]

    async def _alive(self, _: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def _ready(self, _: Request) -> Response:
        if not self.services.watcher.ready:
            raise Unavailable("The database is out of reach")
        return JSONResponse({"status": "ok"})

    def _jwks(self, request: Request) -> Response:
        self.services.bearer.count_address(exchange_of(request.scope), "discovery")
        with self.services.database.read() as tx:
            return JSONResponse({"keys": [key.public_jwk() for key in load_keys(tx, self.services.vault)]})


def _is_navigation(exchange: Exchange) -> bool:
    """Return whether a browser is opening a page. No MCP client says so, so each gets its challenge."""
    return exchange.header(b"sec-fetch-dest") == "document"


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    raise NotFound("There is nothing at this path. MCP is at /mcp and /t/TENANT/mcp")
