"""`cuecard stdio`."""

import asyncio
import getpass
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from cuecard.cli import output
from cuecard.cli.remote import find_connection, quiet_sdk, token_option, url_option
from cuecard.cli.startup import preload
from cuecard.cli.use.list_get import pair
from cuecard.cli.use.sync import home_option
from cuecard.client.connection import Connection
from cuecard.client.light_mcp import REVISION
from cuecard.client.sync.apps import app_named


@click.command()
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--app", multiple=True, metavar="MODULE", help="Serve this module's prompts and tools.")
@click.option("--name", help="Your name, for prompts that read it. Default: your login name.")
@click.option("--email", help="Your email address.")
@click.option("--team", "teams", multiple=True, help="Repeat for each of your teams, most specific first.")
@click.option("--timezone", metavar="ZONE", help="Such as Europe/Paris. Default: UTC.")
@click.option("--language", help="Such as fr or French.")
@click.option("--attr", "attributes", multiple=True, metavar="KEY=VALUE", help="Repeat for each attribute.")
@click.option("--tenant", metavar="SLUG", help="Your organisation. Default: default.")
@click.option(
    "--client",
    metavar="APP",
    help="Bridge for an app that `cuecard connect` set up: read-only, and without what sync gives it.",
)
@home_option
@url_option
@token_option
def stdio(
    folder: Path | None,
    app: tuple[str, ...],
    client: str | None,
    url: str | None,
    token: str | None,
    **person: Any,
) -> None:
    """Be an MCP server on stdin and stdout, for a client that starts its servers as commands.

    With FOLDER or --app, it serves those prompts with no database, and reloads the folder when it changes.
    With neither, it is a bridge to your server, using your saved login.
    """
    person = {key: value for key, value in person.items() if value}
    local = bool(folder or app)
    if local and (url or token or client):
        raise click.UsageError("--url, --token and --client go without FOLDER and --app")
    if person and not local:
        raise click.UsageError("A remote server knows who you are. Describing yourself needs FOLDER or --app")
    if sys.stdin.isatty():
        output.note(
            "Waiting for an MCP client on stdin. Ctrl-D ends this; `cuecard chat --stdio` can try it."
        )
    asyncio.run(_serve_local(folder, app, **person) if local else _bridge(url, token, client))


async def _serve_local(
    folder: Path | None, app: tuple[str, ...], tenant: str = "default", **user: Any
) -> None:
    preload("mcp", "structlog")
    from cuecard.client.local import LocalServer
    from cuecard.client.stdio import serve_stdio
    from cuecard.logs import capture_library_logs

    capture_library_logs()
    login = getpass.getuser()
    user = {"name": login, "email": f"{'.'.join(login.split())}@localhost", **user}
    user["attributes"] = dict(map(pair, user.get("attributes", ())))
    # stdout is the wire, and a module may print as it loads.
    with redirect_stdout(sys.stderr):
        server = LocalServer(
            folder, app=app, user=user, tenant=tenant, report=lambda problem: output.note(str(problem))
        )
    await serve_stdio(server, server.watch)


async def _bridge(url: str | None, token: str | None, client: str | None) -> None:
    preload("mcp")
    from cuecard.client import Client
    from cuecard.client.bridge import bridge, relay_changes, try_to_reach
    from cuecard.client.connect.synced import leave_out_synced
    from cuecard.client.stdio import serve_stdio

    quiet_sdk()
    app = app_named(client) if client else None
    # CUECARD_TOKEN may be set for the project that the app has open, and be another person's.
    connection = Connection.saved(url) if app and url and not token else find_connection(url, token)
    # An app's start must not depend on the server, and this revision needs no handshake.
    remote = Client(replace(connection, app=app.title), mode=REVISION) if app else Client(connection)
    async with remote:
        reached = await try_to_reach(remote) if app else None
        server = bridge(remote, reached)
        if app:
            leave_out_synced(server, app, connection.mcp_url)
        await serve_stdio(server, partial(relay_changes, remote, reached=reached))
