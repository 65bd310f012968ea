"""The administration routes of the REST API, served in this process as the operator, with no server."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, cast

import httpx2
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.types import Receive, Scope, Send

import cuecard.tables  # noqa: F401 (erasing a person or a tenant goes through every table)
from cuecard.accounts.permissions import Caller
from cuecard.accounts.tenants import choose_tenant
from cuecard.api import admin
from cuecard.api.validation import invalid_request
from cuecard.cli.operator import database, own_issuer, own_vault, showing_cause
from cuecard.client.failures import refusal
from cuecard.client.rest import Rest
from cuecard.context import Context
from cuecard.storage.database import Database, Transaction
from cuecard.storage.install import public_url
from cuecard.tokens.issuing import Issuer
from cuecard.tokens.operator import Operator
from cuecard.tokens.vault import Vault
from cuecard.web.exchange import Exchange


class InProcess(Rest):
    """A REST client that calls the routes in this process. Their errors are raised unchanged."""

    is_local = True

    def __init__(self, tenant: str | None) -> None:
        self.tenant = tenant
        self._resources = ExitStack()
        self._services: Any = ShellServices(self._resources.enter_context(database()))
        self._app = FastAPI(openapi_url=None, redirect_slashes=False)
        self._app.state.services = self._services
        self._app.add_exception_handler(RequestValidationError, _raise_invalid)

    def close(self) -> None:
        self._resources.close()

    @contextmanager
    def _open(self, method: str, path: str, **options: Any) -> Iterator[httpx2.Response]:
        request = httpx2.Request(method, f"http://localhost/{path.lstrip('/')}", **options)
        routers = admin.routers_for(request.url.path)
        self._app.router.routes = [route for router in routers for route in router.routes]

        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            scope["cuecard"] = Exchange("", method, scope["path"], {}, "", "", request.content)
            scope["call"], scope["operator"] = self._call, Operator()
            await self._app(scope, receive, send)

        async def exchange() -> httpx2.Response:
            async with httpx2.AsyncClient(transport=httpx2.ASGITransport(serve)) as client:
                return await client.send(request)

        with showing_cause():
            reply = asyncio.run(exchange())
        if not reply.is_success:
            raise refusal("", reply)
        yield reply

    def _call(self) -> Context:
        with self._services.database.read() as tx:
            return ShellContext(Caller.operator(choose_tenant(tx, self.tenant)), self._services)


class ShellServices:
    """The services that administration routes use: `database`, `settings`, `url`, `issuer` and `vault`.

    Each is made on first use, so a command that signs nothing needs no secret key and a read writes nothing.
    """

    def __init__(self, opened: Database) -> None:
        self.database, self.settings = opened, opened.settings
        self.writing: Transaction | None = None

    @cached_property
    def url(self) -> str:
        with self.database.read() as tx:
            return public_url(tx, self.settings)

    @cached_property
    def issuer(self) -> Issuer:
        if self.writing:
            return own_issuer(self.writing)
        vault = own_vault(self.database)
        return Issuer(self.url, vault)

    @cached_property
    def vault(self) -> Vault:
        return self.issuer.vault


class ShellContext(Context):
    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Also lend the transaction to the services, which add a new install's first signing key in it."""
        services = cast(ShellServices, self.services)
        with super().write() as services.writing:
            try:
                yield services.writing
            finally:
                services.writing = None


async def _raise_invalid(_: object, error: Exception) -> Any:
    assert isinstance(error, RequestValidationError)
    raise invalid_request(error)
