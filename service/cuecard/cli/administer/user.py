"""`cuecard user`."""

from collections.abc import Callable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import click

from cuecard import limits
from cuecard.cli import output
from cuecard.cli.administer.integrations import note_integrations
from cuecard.cli.administer.options import attribute_changes, piped_secret
from cuecard.cli.administer.user_import import attributes, import_, remove_attribute
from cuecard.cli.administer.user_links import invite, reset
from cuecard.cli.target import administering, require_shell
from cuecard.client.rest import Rest, segment

_LISTED = ("name", "email", "role", "teams", "timezone", "attributes")
_DATES = ("created_at", "updated_at")


@click.group()
def user() -> None:
    """Manage people. A change reaches running servers within a second."""


user.add_command(invite)
user.add_command(reset)
user.add_command(import_)
user.add_command(attributes)
user.add_command(remove_attribute)


def record_options(command: Callable[..., None]) -> Callable[..., None]:
    options: list[Callable[..., Any]] = [
        click.argument("email"),
        click.option("--name", help="Full name."),
        click.option("--role", type=click.Choice(["member", "editor", "admin"], case_sensitive=False)),
        click.option(
            "--team", multiple=True, help="Repeat for each team, most specific first. '' means none."
        ),
        click.option("--timezone", metavar="ZONE", help="Such as Europe/Paris."),
        click.option("--language", help="The language to be answered in, such as fr or French."),
        click.option("--about", metavar="TEXT", help="How they work and like to be answered."),
        click.option(
            "--attr", multiple=True, metavar="KEY=VALUE", help="Repeat for each. 'KEY=' removes one."
        ),
        click.option("--password-stdin", is_flag=True, help="Read a password. On the server's shell only."),
        administering,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@user.command()
@click.option(
    "--service", is_flag=True, help="Add a service account, with a name such as ci in place of EMAIL."
)
@record_options
def add(api: Rest, email: str, service: bool, **options: Any) -> None:
    """Add a person. Without --role, a tenant's first is an admin and later ones are members."""
    added = api.post("/people", json=_fields(api, **options) | {"email": email, "service": service})
    output.note(f"Added {added['email']} as {added['role']}")
    if service:
        output.note(f"Give it a token with: cuecard token create {added['email'].partition('@')[0]}")


@user.command("set")
@click.option("--email", "new_email", help="A new email address.")
@record_options
def set_(api: Rest, email: str, new_email: str | None, **options: Any) -> None:
    """Change a person's record. What is not given stays; --team replaces all of their teams."""
    saved = api.patch(_path(email), json=_fields(api, **options) | {"email": new_email})
    output.note(f"Saved {saved['email']}")
    note_integrations(saved)


def _fields(
    api: Rest, team: tuple[str, ...], attr: tuple[str, ...], password_stdin: bool, **fields: Any
) -> dict[str, Any]:
    fields["teams"] = [name for name in team if name.strip()] if team else None
    fields["attributes"] = attribute_changes(attr)
    if password_stdin:
        require_shell(api, "Someone's password cannot be set")
        fields["password"] = piped_secret(first_line=True)
    return fields


@user.command()
@click.argument("email")
@administering
def disable(api: Rest, email: str) -> None:
    """Shut a person out, and end their sessions, tokens and links. Their record and history stay."""
    saved = api.patch(_path(email), json={"active": False})
    output.note(f"Disabled {email}")
    note_integrations(saved)


@user.command()
@click.argument("email")
@administering
def enable(api: Rest, email: str) -> None:
    """Let a disabled person sign in again."""
    api.patch(_path(email), json={"active": True})
    output.note(f"Enabled {email}")


@user.command()
@click.argument("email")
@click.confirmation_option(
    "--yes", prompt="This deletes the account and its private prompts for good. Go on?"
)
@administering
def erase(api: Rest, email: str) -> None:
    """Delete a person and all that is personal to them. What they shared stays."""
    left = api.delete(_path(email))
    output.note(f"Erased {email}")
    note_integrations(left)


@user.command("list")
@click.option("--service", is_flag=True, help="List only service accounts.")
@click.option("--json", "as_json", is_flag=True, help="Print whole records as JSON, as `user import` reads.")
@administering
def list_(api: Rest, service: bool, as_json: bool) -> None:
    """List a tenant's people, and then its service accounts. The JSON has only one or the other."""
    kinds = [service] if service or as_json else [False, True]
    people = [p for kind in kinds for p in api.pages("/people", {"limit": limits.PAGE_SIZE, "service": kind})]
    if as_json:
        output.as_json([_record(person) for person in people])
        return
    rows = [
        (p["email"], p["name"], p["role"], ", ".join(p["teams"]), "active" if p["active"] else "disabled")
        for p in people
    ]
    output.table(["Email", "Name", "Role", "Teams", "Status"], rows)


def _record(person: dict[str, Any]) -> dict[str, Any]:
    """Return what `user import` reads back. Its dates are days in the person's time zone, as in prompts."""
    zone = ZoneInfo(person["timezone"])
    days = {key: datetime.fromisoformat(person[key]).astimezone(zone).date() for key in _DATES}
    return {key: person[key] for key in _LISTED} | days | {"active": person["active"]}


def _path(email: str) -> str:
    return f"/people/{segment(email)}"
