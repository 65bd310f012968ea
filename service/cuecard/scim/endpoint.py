"""SCIM over HTTP: the token check, one transaction for each request, and errors in SCIM's format."""

import json
from contextlib import suppress
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cuecard import limits
from cuecard.errors import CuecardError, Forbidden, Unauthenticated, Unavailable
from cuecard.scim.connection import BASE_PATH, authenticate, base_url, record_call
from cuecard.services import Services
from cuecard.web.exchange import exchange_of
from cuecard.web.problems import retry_after
from cuecard.web.wide_json import refuse_wide_json

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_ERROR_SCHEMA = "urn:ietf:params:scim:api:messages:2.0:Error"
_LOCKOUTS = ("last_admin", "no_way_in")
# What an admin is told of a refused change, by the error's code or else its status.
_REFUSALS: dict[str | int, str] = {
    **dict.fromkeys(_LOCKOUTS, "It would have left no admin who can sign in, so that person is still active"),
    400: "It held a value that Cuecard cannot store",
    409: "It gave a person or a group a name or an email that another one has",
}


def scim_routes(services: Services) -> list[Route]:
    endpoint = partial(_answer, services)
    return [Route(BASE_PATH + rest, endpoint, methods=_METHODS, name="scim") for rest in ("", "/{path:path}")]


def _answer(services: Services, request: Request) -> Response:
    exchange, database = exchange_of(request.scope), services.database
    slug, path = request.path_params["tenant"], "/" + request.path_params.get("path", "")
    scheme, _, token = exchange.header(b"authorization").partition(" ")
    token = token.strip() if scheme.lower() == "bearer" else ""
    try:
        with database.read() as tx:
            caller, due = authenticate(tx, services.vault, slug, token)
    except (Unauthenticated, Forbidden) as error:
        services.bearer.count_address(exchange, "scim")
        return _error(error)
    exchange.tenant = slug

    from cuecard.scim.protocol import ScimRequest, handle

    headers = {"Content-Type": exchange.header(b"content-type")}
    url = base_url(services.url, slug)
    message = ScimRequest(request.method, url, path, dict(request.query_params), headers, exchange.body)
    writes = request.method != "GET" and not path.endswith("/.search")
    refusal = None
    try:
        refuse_wide_json(exchange.body, limits.REST_JSON_VALUES)
        with database.write(slug) if writes else database.read() as tx:
            if writes:  # the token may have been replaced while this waited for the lock
                authenticate(tx, services.vault, slug, token)
            answer = handle(caller, tx, message)
        response = _response(answer.status, answer.body, answer.headers)
    except CuecardError as error:
        response = _error(error)
        refusal = _REFUSALS.get(error.code) or _REFUSALS.get(response.status_code) if writes else None
    if due or refusal:
        with suppress(Unavailable):
            record_call(database, slug, refusal)
    return response


def _error(error: CuecardError) -> Response:
    status = 400 if error.status == 422 else error.status
    body = {"schemas": [_ERROR_SCHEMA], "status": str(status), "detail": error.message}
    kind = {400: "invalidValue", 409: None if error.code in _LOCKOUTS else "uniqueness"}.get(status)
    if kind := error.facts.get("scim_type", kind):
        body["scimType"] = kind
    headers = {"Allow": error.facts["allow"]} if "allow" in error.facts else {}
    if isinstance(error, Unauthenticated):
        headers["WWW-Authenticate"] = 'Bearer realm="SCIM"'
    return retry_after(_response(status, body, headers), error)


def _response(status: int, body: dict[str, Any] | None, headers: dict[str, str]) -> Response:
    # ASCII JSON, since an error may quote half of a surrogate pair.
    content = None if body is None else json.dumps(body)
    return Response(content, status, headers | {"Cache-Control": "no-store"}, "application/scim+json")
