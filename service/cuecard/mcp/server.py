"""The handlers on the SDK's low-level server, for any transport."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import mcp_types as types
import orjson
from mcp.extensions.skills.types import (
    GET_SKILL,
    LIST_SKILLS,
    READ_RESOURCE_DIRECTORY,
    GetSkillRequestParams,
    ReadResourceDirectoryRequestParams,
)
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.shared.exceptions import MCPError

from cuecard.mcp import prompts, resources, skills
from cuecard.mcp.errors import HTTP_REFUSALS, rpc_error
from cuecard.mcp.request import Handler, Json, McpRequest
from cuecard.mcp.tools import calls
from cuecard.skills.protocol import EXTENSION

SdkContext = ServerRequestContext[Any, Any]

Methods = dict[str, tuple[Handler, type[types.RequestParams]]]

EXTENSION_METHODS: Methods = {
    LIST_SKILLS.name: (skills.list_skills, types.PaginatedRequestParams),
    GET_SKILL.name: (skills.get_skill, GetSkillRequestParams),
    READ_RESOURCE_DIRECTORY.name: (skills.read_directory, ReadResourceDirectoryRequestParams),
}
METHODS: Methods = {
    **EXTENSION_METHODS,
    "prompts/list": (prompts.list_prompts, types.PaginatedRequestParams),
    "prompts/get": (prompts.get_prompt, types.GetPromptRequestParams),
    "completion/complete": (prompts.complete, types.CompleteRequestParams),
    "tools/list": (calls.list_tools, types.PaginatedRequestParams),
    "tools/call": (calls.call_tool, types.CallToolRequestParams),
    "resources/list": (resources.list_resources, types.PaginatedRequestParams),
    "resources/templates/list": (resources.list_templates, types.PaginatedRequestParams),
    "resources/read": (resources.read_resource, types.ReadResourceRequestParams),
}
TEXT = frozenset({str})


class CuecardServer(Server[Any]):
    def __init__(self, request_of: Callable[[SdkContext], Awaitable[McpRequest]]) -> None:
        super().__init__(
            "cuecard",
            title="Cuecard",
            version=resources.VERSION,
            instructions="This team's prompts, skills and documents. search_prompts finds one for a task.",
            # No tool takes its arguments from headers, so the SDK need not list them on every call.
            get_tool_input_schema=lambda name: None,
        )
        self._request_of = request_of
        self.extensions[EXTENSION] = {"directoryRead": True}
        # In place of the SDK's tracing, which records error messages, and those quote arguments.
        self.middleware = [_plain_arguments, self._brief]
        for method, (_, params_type) in METHODS.items():
            self.add_request_handler(method, params_type, self._handle)

    def create_initialization_options(
        self, notification_options: NotificationOptions | None = None, *args: Any, **kwargs: Any
    ) -> InitializationOptions:
        changing = NotificationOptions(prompts_changed=True, resources_changed=True, tools_changed=True)
        return super().create_initialization_options(notification_options or changing, *args, **kwargs)

    async def _brief(self, ctx: SdkContext, call_next: CallNext) -> HandlerResult:
        """Put the caller's briefing in `instructions`, in the opening reply of either protocol era."""
        result = await call_next(ctx)
        if ctx.method not in ("initialize", "server/discover") or not isinstance(result, dict):
            return result
        request = await self._request_of(ctx)
        if request.services and (text := (await request.services.briefings.of(request.view)).text):
            result = {**result, "instructions": text}
        # An anonymous reply is private too, or a shared cache could give it to someone who is signed in.
        return result if ctx.method == "initialize" else {**result, "cacheScope": "private", "ttlMs": 0}

    async def _handle(self, ctx: SdkContext, _: types.RequestParams) -> Json:
        request = await self._request_of(ctx)
        request.version = ctx.protocol_version
        try:
            result = await METHODS[ctx.method][0](request, ctx.params or {})
        except Exception as error:  # the SDK would send its text to a client of the 2025 revisions
            if isinstance(error, HTTP_REFUSALS):
                request.refusal = error
            raise MCPError(**rpc_error(error, ctx.method, ctx.params or {}, request)) from None
        plain: Json = orjson.loads(orjson.dumps(result))  # expands lists that are kept serialised
        return {"resultType": "complete", **plain} if request.modern else plain


def _as_strings(method: str, params: Any) -> Any:
    """Turn a prompt's number and boolean arguments into strings, and drop nulls.

    The protocol allows only strings, but what these mean is clear.
    """
    arguments = params.get("arguments") if method == "prompts/get" and isinstance(params, dict) else None
    if not isinstance(arguments, dict) or TEXT.issuperset(map(type, arguments.values())):
        return params
    spelled = {
        k: json.dumps(v) if isinstance(v, int | float) else v for k, v in arguments.items() if v is not None
    }
    return {**params, "arguments": spelled}


async def _plain_arguments(ctx: SdkContext, call_next: CallNext) -> HandlerResult:
    return await call_next(replace(ctx, params=_as_strings(ctx.method, ctx.params)))
