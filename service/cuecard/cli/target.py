"""Whether a command means this machine's database or another server, and the REST client for either.

Nothing here imports the server, so a command that goes over the network starts quickly.
"""

from collections.abc import Callable
from contextlib import closing
from functools import wraps
from typing import Any, NamedTuple

import click

from cuecard.cli import output
from cuecard.cli.remote import find_connection, token_option, url_option
from cuecard.cli.startup import preload
from cuecard.client import logins
from cuecard.client.connection import Connection
from cuecard.client.rest import Rest
from cuecard.errors import Forbidden
from cuecard.settings import Settings

tenant_option = click.option("--tenant", metavar="SLUG", help="May be left out while there is only one.")


class OtherServer(NamedTuple):
    """A server that the person means, and whose database is not on this machine."""

    url: str
    named_by: str
    local_url: str | None  # where this machine's own install is served, if it has one


def other_server(settings: Settings) -> OtherServer | None:
    """Return the server that CUECARD_URL, a saved login or CUECARD_TOKEN names, unless it is this install.

    Naming a database that exists overrules them.
    """
    missing = settings.sqlite_file is not None and not settings.sqlite_file.exists()
    if settings.database_url and not missing:
        return None
    if settings.url:
        url, named_by = Connection.find().url, "CUECARD_URL"
    elif login := logins.load():
        url, named_by = login.url, "Your saved login"
    elif settings.token and missing:
        url, named_by = "a running server", "CUECARD_TOKEN"
    else:
        return None
    if missing:
        return OtherServer(url, named_by, None)

    from cuecard.cli.operator import served_at
    from cuecard.web.hosts import Hosts

    local_url = served_at(settings)
    return (
        None if local_url and url in Hosts(local_url, (), ()).urls else OtherServer(url, named_by, local_url)
    )


def administering(command: Callable[..., None]) -> Callable[..., None]:
    """Add --tenant, --url and --token. The command gets the keyword `api` in their place."""

    @tenant_option
    @url_option
    @token_option
    @wraps(command)
    def connected(tenant: str | None, url: str | None, token: str | None, **options: Any) -> None:
        command(api=open_api(url, token, tenant), **options)

    return connected


def across_tenants(command: Callable[..., None]) -> Callable[..., None]:
    """Add --url and --token, for a command of the operator's. It gets the keyword `api` in their place."""

    @url_option
    @token_option
    @wraps(command)
    def connected(url: str | None, token: str | None, **options: Any) -> None:
        command(api=open_api(url, token), **options)

    return connected


def open_api(url: str | None, token: str | None, tenant: str | None = None) -> Rest:
    """Return the REST API of the server meant. For this machine's install it is served in process."""
    if not (url or token):
        other = other_server(Settings())
        if other is None:
            preload("fastapi")
            from cuecard.cli.in_process import InProcess

            return click.get_current_context().with_resource(closing(InProcess(tenant)))
        if other.local_url:
            output.note(f"Working on {other.url}, and not on this machine's install at {other.local_url}")
    api = Rest(find_connection(url, token))
    if tenant is not None:
        require_tenant(api, tenant)
    return api


def require_tenant(api: Rest, slug: str) -> None:
    """Refuse to go on if the person named one tenant and is signed in to another."""
    if (own := api.get("/tenant")["slug"]) != slug.strip().lower():
        raise click.UsageError(f"You are signed in to {own}, not to {slug}. Nothing was changed")


def require_shell(api: Rest, what: str) -> str | None:
    """Refuse what only the server's own machine may do. Returns the --tenant that was given there."""
    if not api.is_local:
        raise Forbidden(
            f"{what} over the network. Run this where {api.connection.url} runs, with that server's settings"
        )
    return api.tenant
