"""The three MCP URLs, which all lead to the same handlers."""

import re
import secrets
from collections.abc import Awaitable, Iterable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from functools import lru_cache

import mcp_types as types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from cuecard import limits
from cuecard.accounts.permissions import Permission
from cuecard.accounts.tenants import SLUG
from cuecard.errors import CuecardError, Forbidden
from cuecard.library.serving.view import LibraryView
from cuecard.mcp import fast_path, notifications
from cuecard.mcp.batch import answer_batch, batch_in
from cuecard.mcp.notifications import Notifier
from cuecard.mcp.request import McpRequest
from cuecard.mcp.server import CuecardServer, SdkContext
from cuecard.mcp.tool import Tool
from cuecard.mcp.tools.calls import BUILT_IN
from cuecard.mcp.tools.editing import edit_document
from cuecard.mcp.tools.feedback import send_feedback
from cuecard.reports.clients import client_of
from cuecard.services import Services
from cuecard.tokens.bearer import Authentication, BearerMiddleware, Endpoint
from cuecard.tokens.resources import METADATA
from cuecard.web.channel import Channel
from cuecard.web.exchange import Exchange, exchange_of
from cuecard.web.lockstep import next_stage
from cuecard.web.problems import refusal

PATHS = re.compile(rf"/mcp|/t/(?P<tenant>(?i:{SLUG.pattern}))(?P<public>/public)?/mcp", re.ASCII)
# A reply of this size is sent at once, so that the next one can use the same memory.
_LARGE_REPLY = 16 * limits.KIB


class McpEndpoint:
    def __init__(self, services: Services, tools: Iterable[Tool] = ()) -> None:
        self._services = services
        self._tools = BUILT_IN | {tool.name: tool for tool in (edit_document, send_feedback, *tools)}
        self.notifier = Notifier(services)
        server = CuecardServer(_request_of)
        server.add_request_handler("subscriptions/listen", types.SubscriptionsListenRequestParams, _listen)
        server.middleware.append(_note_initialize)
        self._server_info = server.server_info_stamp
        self._sdk = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        self._bearer = BearerMiddleware(self._serve, services.bearer, lru_cache(10_000)(self._endpoint_at))
        # The origin has been checked by then. No cookie is involved, so any header may be sent.
        self._cors = CORSMiddleware(
            self._admit_browser,
            allow_origins=["*"],
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["*"],
            expose_headers=["WWW-Authenticate", "Retry-After", "Mcp-Session-Id"],
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._sdk.run()

    def enter(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        exchange = exchange_of(scope)
        exchange.operation = "mcp"
        if b"origin" not in exchange.headers:
            return self._bearer(scope, receive, send)
        if self._services.hosts.allows_origin(exchange.header(b"origin")):
            return self._cors(scope, receive, send)
        raise Forbidden("Pages from that Origin may not call this server. See CUECARD_ALLOWED_ORIGINS")

    async def _admit_browser(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Authenticate a browser's request inside the CORS middleware, so its page can read a refusal."""
        try:
            await self._bearer(scope, receive, send)
        except CuecardError as error:
            await refusal(error, exchange_of(scope))(scope, receive, send)

    def _endpoint_at(self, path: str) -> Endpoint:
        found = PATHS.fullmatch(path := path.lower())
        assert found is not None
        if found["public"]:
            return Endpoint("mcp", path, "ignored", found["tenant"])
        return Endpoint(
            "mcp", path, "required" if found["tenant"] else "optional", found["tenant"], METADATA + path
        )

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange, authentication = scope["cuecard"], scope["auth"]
        caller, services = authentication.caller, self._services
        if caller is not None:
            caller.require(Permission.USE)
        view = caller and services.libraries.recall(caller.tenant, caller.user)
        request = self._request(exchange, authentication, view or await services.view_of(authentication))
        if exchange.method == "POST" and (call := fast_path.recognise(exchange)):
            exchange.operation = call.method
            await next_stage()
            body = await fast_path.answer(call, request, self._server_info)
            if len(body) < _LARGE_REPLY:
                await next_stage()
            # A browser's request, or one in a batch, has other middleware between here and the channel.
            if not (isinstance(send, Channel) and send.send_json(body)):
                await Response(body, media_type="application/json")(scope, receive, send)
        elif exchange.method == "GET" and _wants_stream(exchange) and not request.can_sign_in:
            exchange.operation = "stream"
            await notifications.serve_get(self.notifier.events(exchange, authentication), receive, send)
        elif exchange.method == "POST" and (messages := batch_in(exchange)):
            reply = await answer_batch(messages, self._bearer, scope)
            await reply(scope, receive, send)
        else:
            await self._hand_to_sdk(request, scope, receive, send)

    def _request(self, exchange: Exchange, authentication: Authentication, view: LibraryView) -> McpRequest:
        caller = authentication.caller
        if caller is not None and b"cuecard-client" in exchange.headers:
            # An AI app on the command line's login is counted under its own name, and may only read.
            app = exchange.header(b"cuecard-client")
            caller = replace(caller, client=app, scopes=caller.scopes & {Permission.USE.scope})
        client = client_of(caller, exchange.header(b"user-agent"))
        if caller is not None:
            self._services.meter.saw(caller, client)
        can_sign_in = caller is None and authentication.endpoint.token == "optional"
        return McpRequest(view, self._tools, self._services, caller, can_sign_in, client)

    async def _hand_to_sdk(self, request: McpRequest, scope: Scope, receive: Receive, send: Send) -> None:
        exchange, held = exchange_of(scope), []

        async def unless_held(message: Message) -> None:
            if message["type"] == "http.response.start" and exchange.operation == "initialize":
                # No session is kept, but the Python client opens its GET stream only when it is given one.
                message["headers"] = [
                    *message["headers"],
                    (b"mcp-session-id", secrets.token_hex(16).encode()),
                ]
            if request.refusal is None and "subscription" not in scope:
                await send(message)
            else:
                held.append(message.get("body", b""))

        scope["mcp_request"] = request
        await self._sdk.handle_request(scope, receive, unless_held)
        if request.refusal is not None:
            raise request.refusal
        if subscription := scope.get("subscription"):
            exchange.operation = "subscriptions/listen"
            events = self.notifier.events(
                exchange, scope["auth"], subscription.wanted.resource_subscriptions or ()
            )
            await notifications.serve_listen(events, subscription, b"".join(held), receive, send)


async def _note_initialize(ctx: SdkContext, call_next: CallNext) -> HandlerResult:
    result = await call_next(ctx)
    if ctx.method == "initialize":
        exchange_of(_scope_of(ctx)).operation = ctx.method
    return result


async def _listen(
    ctx: SdkContext, params: types.SubscriptionsListenRequestParams
) -> types.SubscriptionsListenResult:
    """Return the reply, which is held back until the stream ends. The SDK's handler costs 30 KB more."""
    _scope_of(ctx)["subscription"] = subscription = notifications.Subscription.of(
        ctx.request_id, params.notifications
    )
    return types.SubscriptionsListenResult(_meta=subscription.meta)


def _wants_stream(exchange: Exchange) -> bool:
    version = exchange.header(b"mcp-protocol-version")
    return "text/event-stream" in exchange.header(b"accept") and version in ("", *HANDSHAKE_PROTOCOL_VERSIONS)


def _scope_of(ctx: SdkContext) -> Scope:
    assert ctx.request is not None
    scope: Scope = ctx.request.scope
    return scope


async def _request_of(ctx: SdkContext) -> McpRequest:
    request: McpRequest = _scope_of(ctx)["mcp_request"]
    return request
