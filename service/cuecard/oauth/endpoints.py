"""What apps call directly: metadata, registration, tokens and revocation."""

from collections.abc import Awaitable, Callable
from typing import Any, cast

import orjson
from authlib.oauth2.rfc6749 import InvalidRequestError
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from cuecard import limits
from cuecard.accounts.permissions import Scope
from cuecard.errors import CuecardError, Invalid, NotFound, Throttled, TooLarge, Unavailable
from cuecard.oauth import clients
from cuecard.oauth.access import PROTECTED
from cuecard.oauth.adapter import AppRequest
from cuecard.oauth.client_documents import Documents
from cuecard.oauth.code_grant import CodeGrant, S256Only
from cuecard.oauth.consent import AUTHORIZE
from cuecard.oauth.device_grant import DeviceGrant, DeviceStart
from cuecard.oauth.refresh_grant import RefreshGrant, Revocation
from cuecard.oauth.server import Server
from cuecard.services import Services
from cuecard.sign_in.stored_secrets import tenant_of
from cuecard.sign_in.throttle import Throttle, network
from cuecard.tokens.resources import JWKS, METADATA
from cuecard.web.exchange import exchange_of
from cuecard.web.problems import retry_after

TOKEN, REGISTER, REVOKE, DEVICE = "/oauth/token", "/oauth/register", "/oauth/revoke", "/oauth/device"
GRANT_TYPES = [CodeGrant.GRANT_TYPE, RefreshGrant.GRANT_TYPE, DeviceGrant.GRANT_TYPE]

# A whole company may share one address, and all of a hosted app's users do.
REGISTRATIONS = Throttle("registrations from one address", 5_000)
DEVICE_STARTS = Throttle("device sign-ins from one address", 5_000)

# Apps that run in a browser call these from anywhere. No cookie is read, so any page may.
_CORS = Middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["GET", "POST"], allow_headers=["*"])


class Endpoints:
    def __init__(self, services: Services, documents: Documents) -> None:
        self._services, self._documents = services, documents

    def routes(self) -> list[Route]:
        return [
            self._route("GET", METADATA + "{path:path}", self._resource_metadata),
            self._route("GET", "/.well-known/oauth-authorization-server", self._server_metadata),
            self._route("POST", REGISTER, _in_thread(self._register)),
            self._route("POST", TOKEN, _in_thread(self._token)),
            self._route("POST", REVOKE, _in_thread(self._revoke)),
            self._route("POST", DEVICE, self._start_device),
        ]

    def _route(self, method: str, path: str, handler: Callable[[Request], Awaitable[Response]]) -> Route:
        async def endpoint(request: Request) -> Response:
            if request.method == "OPTIONS":  # and no preflight, which the middleware has answered
                return Response(status_code=204, headers={"Allow": method})
            try:
                self._services.bearer.count_address(exchange_of(request.scope), _purpose(request, path))
                if len(exchange_of(request.scope).body) > clients.LARGEST_METADATA:
                    raise TooLarge(f"The body is over the limit of {limits.size(clients.LARGEST_METADATA)}")
                response = await handler(request)
            except CuecardError as error:
                response = _refusal(error, path)
            response.headers["Cache-Control"] = "no-store"
            return response

        return Route(path, endpoint, methods=[method, "OPTIONS"], middleware=[_CORS])

    async def _resource_metadata(self, request: Request) -> Response:
        """Describe a resource, the same way whether or not its tenant exists.

        The root has no metadata, because finding some there makes some clients ignore a configured token.
        """
        path = request.path_params["path"].lower()
        if not PROTECTED.fullmatch(path):
            raise NotFound("Only /mcp, /t/TENANT/mcp and /api/v1 have resource metadata")
        metadata = {
            "resource": exchange_of(request.scope).url + path,
            "resource_name": "Cuecard",
            "authorization_servers": [self._services.url],
            "scopes_supported": [Scope.READ],
            "bearer_methods_supported": ["header"],
        }
        return JSONResponse(metadata)

    async def _server_metadata(self, _: Request) -> Response:
        url = self._services.url
        metadata = {
            "issuer": url,
            "authorization_endpoint": url + AUTHORIZE,
            "token_endpoint": url + TOKEN,
            "registration_endpoint": url + REGISTER,
            "revocation_endpoint": url + REVOKE,
            "device_authorization_endpoint": url + DEVICE,
            "jwks_uri": url + JWKS,
            "scopes_supported": [*Scope, "offline_access"],
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": GRANT_TYPES,
            "code_challenge_methods_supported": S256Only.SUPPORTED_CODE_CHALLENGE_METHOD,
            "token_endpoint_auth_methods_supported": clients.AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": clients.AUTH_METHODS,
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": self._services.settings.client_documents,
        }
        return JSONResponse(metadata)

    def _register(self, request: Request) -> Response:
        metadata, vault = _json_object(exchange_of(request.scope).body), self._services.vault
        with self._services.database.write(None) as tx:
            REGISTRATIONS.count(tx, vault, network(request))
            reply = clients.register(tx, vault, metadata)
        asked = metadata.get("grant_types")
        grants = [grant for grant in GRANT_TYPES if isinstance(asked, list) and grant in asked]
        return JSONResponse(
            reply | {"grant_types": grants or GRANT_TYPES[:2], "response_types": ["code"]}, 201
        )

    def _token(self, request: Request) -> Response:
        asking = AppRequest.from_body(request)
        secret_in = {CodeGrant.GRANT_TYPE: "code", RefreshGrant.GRANT_TYPE: "refresh_token"}
        secret = asking.form.get(secret_in.get(asking.payload.grant_type or "", ""), "")
        # Authlib returns its refusals, so the transaction keeps what they revoked.
        with self._services.database.write(tenant_of(secret)) as tx:
            server = Server(self._services, tx)
            if asking.payload.grant_type is None or any(
                len(values) > 1 and name != "resource" for name, values in asking.payload.datalist.items()
            ):
                error = InvalidRequestError("Send a URL-encoded form with a grant_type, and each field once")
                return server.handle_error_response(asking, error)
            server.register_grant(CodeGrant, [S256Only()])
            server.register_grant(RefreshGrant)
            server.register_grant(DeviceGrant)
            return server.create_token_response(asking)

    def _revoke(self, request: Request) -> Response:
        return self._call(Revocation, AppRequest.from_body(request))

    async def _start_device(self, request: Request) -> Response:
        asking = AppRequest.from_body(request)
        await self._documents.learn(asking.payload.client_id or "", asking.network)
        await run_in_threadpool(DEVICE_STARTS.count_now, self._services, asking.network)
        return await run_in_threadpool(self._call, DeviceStart, asking)

    def _call(self, endpoint: type[Revocation | DeviceStart], asking: AppRequest) -> Response:
        with self._services.database.write(None) as tx:
            server = Server(self._services, tx)
            server.register_endpoint(cast(Any, endpoint))
            return server.create_endpoint_response(endpoint.ENDPOINT_NAME, asking)


def _purpose(request: Request, path: str) -> str:
    """Name the allowance that a request counts against. Waiting devices must not crowd out refreshes."""
    if request.method != "POST":
        return "discovery"
    return "device polls" if b"device_code=" in exchange_of(request.scope).body else path


def _in_thread(handler: Callable[[Request], Response]) -> Callable[[Request], Awaitable[Response]]:
    return lambda request: run_in_threadpool(handler, request)


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        metadata = orjson.loads(body)
    except orjson.JSONDecodeError:
        metadata = None
    if not isinstance(metadata, dict):
        raise Invalid("The body must be a JSON object")
    return metadata


def _refusal(error: CuecardError, path: str) -> Response:
    """Return an error in OAuth's format, in which every mistake of the app's is a 400."""
    if isinstance(error, Throttled | Unavailable):
        code = "temporarily_unavailable"
    elif path == REGISTER:
        code = "invalid_redirect_uri" if isinstance(error, clients.BadRedirect) else "invalid_client_metadata"
    else:
        code = "invalid_request"
    status = 400 if isinstance(error, Invalid) else error.status
    return retry_after(JSONResponse({"error": code, "error_description": error.message}, status), error)
