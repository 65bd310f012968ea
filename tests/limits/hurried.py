"""For `cuecard serve --app`: makes the server's patience short enough to test."""

from cuecard.mcp import notifications
from cuecard.prompts import prompt
from cuecard.server import uvicorn as connections
from cuecard.web import channel

channel.BODY_SECONDS = connections.HEADER_SECONDS = connections.REPLY_SECONDS = 0.5
connections.IDLE_SECONDS = 3
notifications.KEEP_ALIVE_SECONDS = 0.4


@prompt(public=True)
def long() -> str:
    """A reply that does not fit in a socket's buffers."""
    return "\x01" * 4_000_000
