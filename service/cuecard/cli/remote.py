"""The options that every network command shares."""

import shlex
import sys
from collections.abc import Awaitable, Callable, Coroutine
from functools import reduce, wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from cuecard.cli import output
from cuecard.client.connection import Connection
from cuecard.settings import Settings

if TYPE_CHECKING:
    from cuecard.client import Client

McpServer = Connection | list[str]  # a URL, or a command line to start
_Result = TypeVar("_Result")

url_option = click.option(
    "--url",
    metavar="URL",
    help="The server, or an MCP URL. Default: CUECARD_URL, else your last login, else the local server.",
)
token_option = click.option(
    "--token", metavar="TOKEN", help="A bearer token. Default: CUECARD_TOKEN, else your saved login."
)


def stacked(*decorators: Callable[..., Any]) -> Callable[..., Any]:
    """Combine decorators into one, so that several commands can share a list of options."""
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def remote(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --url and --token. The command gets the keyword `rest`, a REST client, in their place."""
    from cuecard.client.rest import Rest  # slow to import, and `get` and `sync` do without it

    @url_option
    @token_option
    @wraps(command)
    def connected(*args: Any, url: str | None, token: str | None, **options: Any) -> Any:
        return command(*args, rest=Rest(find_connection(url, token)), **options)

    return connected


def with_server(command: Callable[..., None]) -> Callable[..., None]:
    """Add --url, --token and --stdio; the command gets the keyword `server` in their place."""

    @with_server_finder
    @wraps(command)
    def found(find_server: Callable[[], McpServer], **options: Any) -> None:
        command(server=find_server(), **options)

    return found


def with_server_finder(command: Callable[..., None]) -> Callable[..., None]:
    """Like `with_server`, for a command that may need none: it gets the function `find_server`."""

    @url_option
    @token_option
    @click.option("--stdio", metavar="COMMAND", help="Start this MCP server and use it instead of a URL.")
    @wraps(command)
    def chosen(url: str | None, token: str | None, stdio: str | None, **options: Any) -> None:
        if stdio is not None and (url or token):
            raise click.UsageError("--stdio goes without --url and --token")
        command(
            find_server=lambda: find_connection(url, token) if stdio is None else _words(stdio), **options
        )

    return chosen


def with_client(command: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    """Add --url, --token and --stdio, and run an async command with the keyword `client`, connected."""

    @with_server
    @wraps(command)
    def connected(server: McpServer, **options: Any) -> None:
        use_client(server, lambda client: command(client=client, **options))

    return connected


def use_client(server: McpServer, work: Callable[["Client"], Awaitable[_Result]]) -> _Result:
    """Connect with the MCP SDK, and return what `work` makes of the client."""
    import asyncio

    from cuecard.client import Client

    client = Client(server)
    quiet_sdk()

    async def run() -> _Result:
        async with client:
            return await work(client)

    return asyncio.run(run())


def find_connection(url: str | None, token: str | None) -> Connection:
    connection = Connection.find(url, token)
    if Settings().token and not connection.given_token:
        output.note(f"CUECARD_TOKEN is not for {connection.url}, so it was not sent. To send it, use --token")
    return connection


def quiet_sdk() -> None:
    """Silence the SDK's log. It prints tracebacks for failures that also reach us as errors."""
    import logging

    logging.getLogger("mcp").addHandler(logging.NullHandler())


def _words(command: str) -> list[str]:
    """Split a command line. On Windows a backslash separates folders, and escapes nothing."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape, words.quotes = "", '"'
    try:
        return list(words)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--stdio") from None
