"""prompts/list, prompts/get and completion/complete."""

from collections.abc import Awaitable, Mapping
from typing import Any

from cuecard.errors import NotFound
from cuecard.library.serving.catalogue import Entry, resolve
from cuecard.library.serving.index import Listing
from cuecard.mcp import elicitation
from cuecard.mcp.request import CURSOR, Json, McpRequest, name_after
from cuecard.mcp.tools.editing import numbered_prompt
from cuecard.prompts import ArgumentError, FunctionPrompt
from cuecard.prompts.arguments import matching_names
from cuecard.skills.protocol import declares_extension

DOCUMENT_TEMPLATE = "docs://{doc_id}"
MOST_COMPLETIONS = 100  # the protocol's limit


async def list_prompts(request: McpRequest, params: Mapping[str, Any]) -> Json:
    index = request.view.index
    listing = index.prompts_only if declares_extension(params) else index.prompts
    page, more = page_of(listing, params, old_names=True)
    return request.cacheable({"prompts": page, **more})


def page_of(listing: Listing, params: Mapping[str, Any], *, old_names: bool = False) -> tuple[Any, Json]:
    page, last = listing.page(name_after(params), old_names=old_names)
    return page, {} if last is None else {"nextCursor": CURSOR + last}


async def get_prompt(request: McpRequest, params: Mapping[str, Any]) -> Json:
    arguments = params.get("arguments")
    if "inputResponses" in params:
        arguments = {**(arguments or {}), **elicitation.answers(params)}
    if arguments and "$1" in arguments.values() and _only_placeholders(arguments):
        return await _call_to_get_prompt(request, params["name"], arguments)
    try:
        return await render(request, params["name"], arguments)
    except ArgumentError as error:
        if error.missing and elicitation.can_ask(request, params):
            return elicitation.ask(params["name"], error.missing)
        raise


def _only_placeholders(arguments: Mapping[str, object]) -> bool:
    return sorted(map(str, arguments.values())) == sorted(f"${n + 1}" for n in range(len(arguments)))


async def _call_to_get_prompt(request: McpRequest, name: str, placeholders: Mapping[str, object]) -> Json:
    """Answer OpenCode, which asks once with `$1`, `$2` and puts what the person types into the reply.

    Choices, types and conditions need the real values, so the reply has the model fetch the prompt.
    """
    entry = _entry(request, name)
    declared = {argument.name for argument in (await request.view.prompt(entry)).arguments}
    if placeholders.keys() - declared:
        return await render(request, name, placeholders)
    lines = [
        f'Call the Cuecard tool get_prompt with the name "{entry.name}", and do what its prompt says.',
        "Pass these arguments, leaving out any that is empty:",
        *(f"{argument}: {placeholder}" for argument, placeholder in placeholders.items()),
    ]
    return {"messages": [{"role": "user", "content": {"type": "text", "text": "\n".join(lines)}}]}


def render(request: McpRequest, name: str, arguments: Mapping[str, object] | None) -> Awaitable[Json]:
    if "@" in name:
        return _render_version(request, name, arguments)
    entry = _entry(request, name)
    if request.services is None:
        return request.view.render(entry, arguments)
    return request.services.render(request.view, entry, arguments, request.client)


async def _render_version(request: McpRequest, name: str, arguments: Mapping[str, object] | None) -> Json:
    prompt = await numbered_prompt(request, name)
    entry = Entry.of(prompt, "version") if prompt else _entry(request, name)  # which raises, as no name has @
    return await request.view.render(entry, arguments)


async def complete(request: McpRequest, params: Mapping[str, Any]) -> Json:
    reference, name, typed = params["ref"], params["argument"]["name"], params["argument"]["value"]
    if reference["type"] == "ref/prompt":
        prompt = await request.view.prompt(_entry(request, reference["name"]))
        if isinstance(prompt, FunctionPrompt):
            values = await prompt.suggest(name, typed, request.view.reader)
        else:
            values = prompt.complete(name, typed, request.view.reader)
    elif reference["uri"] == DOCUMENT_TEMPLATE:
        values = matching_names(typed, request.view.index.documents.names)
    else:
        values = []
    more = len(values) > MOST_COMPLETIONS
    return {"completion": {"values": values[:MOST_COMPLETIONS], "total": len(values), "hasMore": more}}


def _entry(request: McpRequest, name: str) -> Entry:
    try:
        return request.view.entry(name)
    except NotFound:
        if request.services and resolve(request.services.libraries.shipped(None, signed_in=True), name):
            request.offer_sign_in(name)
        raise
