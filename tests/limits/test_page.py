"""docs/reference/limits.md has the values that the code has."""

import re
from pathlib import Path

import pytest

from cuecard import limits
from cuecard.library.actions.push_pull import push, uploads
from cuecard.limits import size
from cuecard.mcp import batch, notifications
from cuecard.server import uvicorn as connections
from cuecard.settings import Settings
from cuecard.web import channel

PAGE = Path(__file__).parents[2] / "docs/reference/limits.md"
STATED = {
    "Request body": size(limits.REQUEST_BYTES),
    "A call's arguments": size(limits.ARGUMENT_BYTES),
    "A template's or": size(limits.TEMPLATE_BYTES),
    "A rendered prompt": size(limits.RENDERED_BYTES),
    "Arguments": limits.ARGUMENTS,
    "Partials": limits.PARTIAL_DEPTH,
    "Shared prompts in a tenant": limits.PROMPTS_PER_TENANT,
    "One person's private prompts": limits.PRIVATE_PROMPTS_PER_PERSON,
    "A page of a list": limits.PAGE_SIZE,
    "Values in a JSON body over MCP": limits.MCP_JSON_VALUES,
    "Values in a JSON body over REST": limits.REST_JSON_VALUES,
    "URL and headers": size(connections.HEADER_BYTES),
    "Time to send the headers": connections.HEADER_SECONDS,
    "Idle time between requests": connections.IDLE_SECONDS,
    "Time to send the body": channel.BODY_SECONDS,
    "Time to read a reply": connections.REPLY_SECONDS,
    "Requests from one user": Settings().rate_limit,
    "Requests from a tenant": Settings().tenant_rate_limit,
    "Open streams of one user": notifications.STREAMS_PER_CALLER,
    "Messages in a JSON-RPC batch": batch.MESSAGES_PER_BATCH,
    "Open streams of one worker": notifications.STREAMS_PER_WORKER,
    "Files in one push": push.MOST_FILES,
    "One person's uploads": size(uploads.STAGED_BYTES),
}


@pytest.mark.parametrize(("what", "value"), STATED.items())
def test_a_stated_limit(what, value):
    [stated] = re.findall(rf"^\| {what}[^|]*\| ([\d,]+(?: [KM]iB)?)", PAGE.read_text(), re.M)
    assert stated == (value if isinstance(value, str) else f"{value:,}")
