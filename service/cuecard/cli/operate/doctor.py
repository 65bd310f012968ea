"""`cuecard doctor`."""

import click

from cuecard.accounts.tenants import list_tenants
from cuecard.cli import output
from cuecard.cli.operate.doctor_checks import ConnectorCheck
from cuecard.cli.operate.key import on_install
from cuecard.client.connection import Connection
from cuecard.settings import Settings
from cuecard.storage.install import public_url
from cuecard.tokens.resources import SHARED_MCP, tenant_mcp


@click.command()
@click.argument("url", required=False)
def doctor(url: str | None) -> None:
    """Walk sign-in discovery at an MCP URL as Claude does, and name the first thing that is wrong.

    With no URL, check this machine's database and secret key first, then its public URL.
    """
    walk = ConnectorCheck(Connection.find(url or _check_install()).mcp_url)
    for finding in walk.findings():
        output.result(f"{'ok  ' if finding.ok else 'note'}  {finding.text}")


def _check_install() -> str:
    with on_install() as (tx, _):
        url, tenants = public_url(tx, Settings()), list_tenants(tx, limit=1)
    output.result("ok    The database is up to date, and the secret key opens it")
    return url + (tenant_mcp(tenants[0].slug) if tenants else SHARED_MCP)
