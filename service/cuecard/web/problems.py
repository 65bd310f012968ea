"""Errors as HTTP: an RFC 9457 body, with an RFC 6750 challenge for a missing or refused token."""

import json
from http import HTTPStatus
from typing import Any

from starlette.responses import Response

from cuecard.errors import CuecardError, InsufficientScope, Problem, Throttled, Unauthenticated, Unavailable
from cuecard.web.exchange import Exchange
from cuecard.web.hints import HINTS


class BadToken(Unauthenticated):
    """A token was sent and refused. The reason goes in a header, so it never quotes the token."""


def refusal(error: CuecardError, exchange: Exchange) -> Response:
    """Return the HTTP response for an error."""
    extra = _coded(error)
    if error.problems:
        extra["problems"] = [
            {"message": each.worded(HINTS).message, "file": each.file, "line": each.line, **_coded(each)}
            for each in error.problems
        ]
    headers = {}
    if isinstance(error, Unauthenticated | InsufficientScope):
        # RFC 6750 3.1: a request that carried no token gets no error code.
        if isinstance(error, BadToken | InsufficientScope):
            code = "invalid_token" if isinstance(error, BadToken) else "insufficient_scope"
            extra |= {"error": code, "error_description": error.message}
        # Clients ask for exactly the scopes named here, so reading must stay among them.
        scopes = dict.fromkeys(
            ["prompts:read", *([error.scope] if isinstance(error, InsufficientScope) else [])]
        )
        parameters = [f'{name}="{extra[name]}"' for name in ("error", "error_description") if name in extra]
        if exchange.metadata_path:
            parameters.append(f'resource_metadata="{exchange.url}{exchange.metadata_path}"')
        parameters.append(f'scope="{" ".join(scopes)}"')
        headers["WWW-Authenticate"] = f"Bearer {', '.join(parameters)}"
    return retry_after(problem(error.status, error.worded(HINTS).message, headers, **extra), error)


def retry_after(response: Response, error: CuecardError | None) -> Response:
    """Add the header that says when to try again, if the error is a temporary one."""
    if isinstance(error, Throttled | Unavailable):
        response.headers["Retry-After"] = str(error.retry_after)
    return response


def _coded(fault: CuecardError | Problem) -> dict[str, Any]:
    """Return what a client needs to word the error for its own reader."""
    return {"code": fault.code, "facts": {**fault.facts, "message": fault.message}} if fault.code else {}


def problem(status: int, detail: str, headers: dict[str, str] | None = None, **extra: Any) -> Response:
    body = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail,
        **extra,
    }
    # ASCII JSON, since a message may quote half of a surrogate pair.
    return Response(json.dumps(body), status, headers, "application/problem+json")
