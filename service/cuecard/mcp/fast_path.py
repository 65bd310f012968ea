"""The fast path: answers a well-formed request by calling its handler, skipping the SDK's transport.

It decides nothing. Whatever it does not recognise as valid goes to the SDK, which refuses it in its own
words; a differential test holds the two to the same replies.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import orjson
import pydantic_core
from mcp.server.streamable_http import check_accept_headers
from mcp.shared.inbound import InboundLadderRejection, classify_inbound_request
from mcp_types import DEFAULT_NEGOTIATED_VERSION, SERVER_INFO_META_KEY
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.requests import Request

from cuecard.mcp.errors import HTTP_REFUSALS, rpc_error
from cuecard.mcp.request import Json, McpRequest
from cuecard.mcp.server import EXTENSION_METHODS, METHODS, TEXT
from cuecard.web.exchange import Exchange

_JSON = (b"application/json", b"application/json; charset=utf-8")
_LONGEST_SHAPE = 2_000
_DEFAULT_VERSION = DEFAULT_NEGOTIATED_VERSION.encode()
_PLAIN_NAME = re.compile(r"[a-z0-9_-]+").fullmatch
_PLAIN_SKILL_URI = re.compile(r"skill://[A-Za-z0-9_./-]{1,300}").fullmatch


@dataclass(slots=True)
class FastCall:
    id: int | str
    method: str
    params: Mapping[str, Any]
    version: str


def recognise(exchange: Exchange) -> FastCall | None:
    headers = exchange.headers
    if headers.get(b"content-type") not in _JSON or not _accepts_json(headers.get(b"accept", b"")):
        return None
    try:
        body = pydantic_core.from_json(exchange.body)
        request_id, method, params = body["id"], body["method"], body.get("params", {})
        if body["jsonrpc"] != "2.0" or len(body) != 3 + ("params" in body) or type(params) is not dict:
            return None
        if not (type(request_id) is str or (type(request_id) is int and abs(request_id) < 2**53)):
            return None
        version = headers.get(b"mcp-protocol-version", _DEFAULT_VERSION).decode()
        _validate(method, version, headers.get(b"mcp-method"), headers.get(b"mcp-name"), params)
    except (ValueError, KeyError, TypeError):
        return None
    return FastCall(request_id, method, params, version)


def _validate(
    method: str, version: str, method_header: bytes | None, name_header: bytes | None, params: Json
) -> None:
    """Have the SDK validate a request, and cache its verdict by the request's shape.

    The verdict does not depend on the text of the name or the arguments.
    """
    shape, shape_header, name = dict(params), name_header, params.get("name")
    if type(name) is str and method != "resources/read" and _PLAIN_NAME(name):
        if name_header is None:
            shape["name"] = "name"
        elif name_header == name.encode():
            shape["name"], shape_header = "name", b"name"
    if method == "resources/read" and type(uri := params.get("uri")) is str and _PLAIN_SKILL_URI(uri):
        if name_header is None:
            shape["uri"] = "skill://name"
        elif name_header == uri.encode():
            shape["uri"], shape_header = "skill://name", b"skill://name"
    if type(arguments := shape.get("arguments")) is dict and TEXT.issuperset(map(type, arguments.values())):
        shape["arguments"] = {}
    spelled = orjson.dumps(shape)
    # JSON has no NaN, which the parser accepts and orjson would spell as null.
    if len(spelled) > _LONGEST_SHAPE or b"null" in spelled:
        _ask_sdk(method, version, method_header, name_header, params)
    else:
        _ask_sdk_once(method, version, method_header, shape_header, spelled)


@lru_cache(maxsize=256)
def _ask_sdk_once(
    method: str, version: str, method_header: bytes | None, name_header: bytes | None, shape: bytes
) -> None:
    _ask_sdk(method, version, method_header, name_header, orjson.loads(shape))


def _ask_sdk(
    method: str, version: str, method_header: bytes | None, name_header: bytes | None, params: Json
) -> None:
    """Raises ValueError or KeyError for a request that the SDK would refuse."""
    if version not in HANDSHAKE_PROTOCOL_VERSIONS:
        sent = {"mcp-method": method_header, "mcp-name": name_header}
        headers = {key: value.decode("latin-1") for key, value in sent.items() if value is not None}
        headers["mcp-protocol-version"] = version
        verdict = classify_inbound_request({"method": method, "params": params}, headers=headers)
        # The edge joins repeated headers with a comma, and the SDK refuses those.
        if isinstance(verdict, InboundLadderRejection) or "," in headers.get("mcp-name", ""):
            raise ValueError
    METHODS[method][1].model_validate(params, by_name=False)
    if method not in EXTENSION_METHODS:
        validate_client_request(method, version, params)


async def answer(call: FastCall, request: McpRequest, server_info: Json) -> bytes:
    request.version = call.version
    try:
        result = await METHODS[call.method][0](request, call.params)
    except HTTP_REFUSALS:
        raise
    except Exception as error:
        return orjson.dumps(
            {"jsonrpc": "2.0", "id": call.id, "error": rpc_error(error, call.method, call.params, request)}
        )
    if request.modern:
        result = {"resultType": "complete", **result, "_meta": {SERVER_INFO_META_KEY: server_info}}
    return orjson.dumps({"jsonrpc": "2.0", "id": call.id, "result": result})


@lru_cache(maxsize=64)
def _accepts_json(accept: bytes) -> bool:
    return check_accept_headers(Request({"type": "http", "headers": [(b"accept", accept)]}))[0]
