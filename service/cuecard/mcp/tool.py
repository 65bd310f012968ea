"""A Python function as an MCP tool: its signature is the schema and its docstring the description."""

import inspect
import json
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, overload

import anyio.to_thread
import pydantic
import pydantic_core

from cuecard.accounts.permissions import Permission
from cuecard.errors import Invalid, Problem
from cuecard.mcp.request import Json, McpRequest
from cuecard.prompts.python.function import slugs_of
from cuecard.prompts.python.parameters import User, is_user, unwrapped

Function = Callable[..., Any]


class ContentBlocks(list[Json]):
    """A result that is MCP content as it stands, such as text with images."""


def _supplier(parameter: inspect.Parameter) -> Callable[[McpRequest], object] | None:
    """Return how the server fills in this parameter, or None if the model does."""
    hint, _ = unwrapped(parameter.annotation)
    if is_user(parameter):
        return lambda request: User.of(request.view.reader)
    if parameter.name == "tenant":
        return lambda request: request.view.reader.tenant.get("slug")
    return (lambda request: request) if hint is McpRequest else None


class Tool:
    def __init__(
        self,
        function: Function,
        *,
        name: str | None = None,
        public: bool = False,
        writes: bool = False,
        tenants: Collection[str] | None = None,
    ) -> None:
        self.function, self.name = function, name or function.__name__
        self.public, self.writes = public, writes
        self.tenants = slugs_of(tenants)
        self.permission = Permission.WRITE if writes else None  # what a signed-in caller needs
        parameters = inspect.signature(function, eval_str=True).parameters
        self._supplied = {name: supply for name, p in parameters.items() if (supply := _supplier(p))}
        fields: dict[str, Any] = {
            p.name: (
                str if p.annotation is p.empty else p.annotation,
                ... if p.default is p.empty else p.default,
            )
            for p in parameters.values()
            if p.name not in self._supplied
        }
        self._input = pydantic.create_model(
            self.name, __config__=pydantic.ConfigDict(extra="forbid"), **fields
        )
        # Cuecard's own tools reach nothing outside it, and what they replace stays in the history.
        foreign = not function.__module__.startswith("cuecard.")
        self.listing = {
            "name": self.name,
            "description": inspect.getdoc(function) or "",
            "inputSchema": self._input.model_json_schema(),
            "annotations": {
                "readOnlyHint": not writes,
                "destructiveHint": writes and foreign,
                "openWorldHint": foreign,
            },
        }

    def offered(self, request: McpRequest) -> bool:
        tenant = request.view.tenant
        in_tenant = self.tenants is None or (tenant is not None and tenant.slug in self.tenants)
        return in_tenant and (self.public or request.view.user is not None)

    async def call(self, request: McpRequest, arguments: Mapping[str, Any]) -> Json:
        try:
            values = dict(self._input.model_validate(arguments))
        except pydantic.ValidationError as error:
            problems = [
                Problem(f"{'.'.join(map(str, e['loc']))[:100]}: {e['msg']}") for e in error.errors()[:20]
            ]
            raise Invalid(f"Bad arguments for {self.name}", problems) from None
        values |= {name: supply(request) for name, supply in self._supplied.items()}
        run = partial(self.function, **values)
        value = await (run() if inspect.iscoroutinefunction(self.function) else anyio.to_thread.run_sync(run))
        if isinstance(value, ContentBlocks):
            return {"content": list(value)}
        if isinstance(value, str):
            return {"content": [{"type": "text", "text": value}]}
        value = pydantic_core.to_jsonable_python(value)
        content = [{"type": "text", "text": json.dumps(value, ensure_ascii=False)}]
        return (
            {"content": content, "structuredContent": value}
            if isinstance(value, dict)
            else {"content": content}
        )


@overload
def tool(function: Function, /) -> Tool: ...
@overload
def tool(
    *,
    name: str | None = None,
    public: bool = False,
    writes: bool = False,
    tenants: Collection[str] | None = None,
) -> Callable[[Function], Tool]: ...
def tool(function: Function | None = None, /, **options: Any) -> Tool | Callable[[Function], Tool]:
    """Make a function into a tool, for signed-in callers unless it is `public`.

    One that `writes` needs a token with `prompts:write`.
    """
    return partial(Tool, **options) if function is None else Tool(function, **options)
