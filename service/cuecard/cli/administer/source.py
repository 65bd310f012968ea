"""`cuecard source`."""

import json
import sys
from typing import Any

import click

from cuecard.cli import output
from cuecard.cli.administer.options import piped_secret
from cuecard.cli.target import administering, require_shell
from cuecard.client.rest import Rest, segment
from cuecard.errors import CuecardError
from cuecard.sources import DEFAULT_CACHE_SECONDS


@click.group()
def source() -> None:
    """Name the services and databases that prompts read as user.live.NAME."""


@source.command()
@click.argument("name")
@click.option(
    "--get", "address", metavar="URL", help="A URL that answers with JSON. It takes {email} and {ATTRIBUTE}."
)
@click.option(
    "--header",
    "headers",
    multiple=True,
    metavar="NAME[: VALUE]",
    help="Stored encrypted. Without a value it is asked for, or read from a line of standard input.",
)
@click.option("--sign", is_flag=True, help="Send a short-lived JWT that names the person.")
@click.option(
    "--database", metavar="URL", help="PostgreSQL or SQLite. '-' reads the URL from standard input."
)
@click.option("--sql", metavar="QUERY", help="One SELECT. It takes :email and :ATTRIBUTE.")
@click.option(
    "--cache",
    type=int,
    default=DEFAULT_CACHE_SECONDS,
    metavar="SECONDS",
    help=f"How long to keep each person's result. Default: {DEFAULT_CACHE_SECONDS}.",
)
@click.option("--replace", is_flag=True, help="Replace the whole definition of a source that exists.")
@administering
def add(
    api: Rest,
    name: str,
    address: str | None,
    headers: tuple[str, ...],
    sign: bool,
    database: str | None,
    sql: str | None,
    cache: int,
    replace: bool,
) -> None:
    """Add an HTTP source with --get, or an SQL source with --database and --sql.

    An SQL source can be added only on the server's own machine.
    """
    if address and not (database or sql):
        body = {"url": address, "headers": _headers(headers), "signed": sign, "cache_seconds": cache}
        saved = (
            api.put(_path(name), json=body) if replace else api.post("/sources", json=body | {"name": name})
        )
    elif database and sql and not (address or headers or sign):
        tenant = require_shell(api, "An SQL source cannot be added")
        from cuecard.cli.administer.source_local import save_sql

        database = _secret("The database's URL") if database == "-" else database
        saved = save_sql(tenant, name, database, sql, cache, replace)
    else:
        raise click.UsageError("Give either --get, with any --header and --sign, or --database with --sql")
    output.note(f"Saved. Prompts can read user.live.{saved['name']}. The source is told {_told(saved)}")


@source.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print whole definitions as JSON, without secrets.")
@administering
def list_(api: Rest, as_json: bool) -> None:
    """List the sources."""
    found = list(api.pages("/sources"))
    if as_json:
        output.as_json(found)
    else:
        rows = [(s["name"], s["url"] or s["sql"], _told(s), f"{s['cache_seconds']} s") for s in found]
        output.table(["Name", "Reads", "Is told", "Cached"], rows)


@source.command("try")
@click.argument("name")
@click.option("--as", "email", metavar="EMAIL", help="Whose data to fetch, on the server's own machine.")
@administering
def try_(api: Rest, name: str, email: str | None) -> None:
    """Fetch now, past the cache, and print the data as JSON. Over the network, it is your own data."""
    if not api.is_local and (not email or email.strip().lower() == api.get("/me")["user"]["email"]):
        trial = api.post(f"{_path(name)}/try")
    elif email:
        tenant = require_shell(api, "A source can be tried only as yourself")
        from cuecard.cli.administer.source_local import try_as

        trial = try_as(tenant, name, email)
    else:
        raise click.UsageError("Say whose data to fetch, with --as EMAIL")
    if trial["failure"]:
        raise CuecardError(f"{name} failed: {trial['failure']}")
    output.result(json.dumps(trial["data"], indent=2, ensure_ascii=False))
    output.note(f"{name} answered in {trial['milliseconds']:,} ms")


@source.command()
@click.argument("name")
@administering
def failures(api: Rest, name: str) -> None:
    """List why a source has failed in the last 7 days, latest first."""
    found = api.get(f"{_path(name)}/failures")["failures"]
    rows = [(output.minute(each["last_at"]), each["times"], each["cause"]) for each in found]
    output.table(["Last (UTC)", "Times", "Cause"], rows)


@source.command()
@click.argument("name")
@administering
def remove(api: Rest, name: str) -> None:
    """Remove a source. Prompts that read it get their defaults, or fail."""
    api.delete(_path(name))
    output.note(f"Removed {name}")


def _path(name: str) -> str:
    return f"/sources/{segment(name)}"


def _told(saved: dict[str, Any]) -> str:
    told = [name if name == "email" else f"the attribute {name}" for name in saved["parameters"]]
    return ", ".join(told + ["a signed token"] * saved["signed"]) or "nothing of the person"


def _headers(given: tuple[str, ...]) -> dict[str, str | None]:
    headers: dict[str, str | None] = {}
    for each in given:
        name, colon, value = each.partition(":")
        if not name.strip().replace("-", "_").isidentifier() or name in headers:
            raise click.BadParameter("Give each once, as NAME or 'NAME: VALUE'", param_hint="--header")
        headers[name] = value if colon else _secret(f"The value of {name}")
    return headers


def _secret(what: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(what, hide_input=True, err=True))
    return piped_secret(first_line=True)
