"""`cuecard release`, `rollback`, `archive`, `unarchive` and `rename`."""

from typing import Any

import click

from cuecard.cli.changes import (
    VERSION,
    audience_option,
    change_options,
    given,
    private_option,
    prompt_path,
    report,
)
from cuecard.cli.library.look import split_version
from cuecard.cli.remote import remote
from cuecard.client.rest import Rest


def _change(rest: Rest, action: str, name: str, as_json: bool, **options: Any) -> None:
    result = rest.post(prompt_path(name, action), json=given(options))
    report(result, as_json)


@click.command()
@click.argument("name", metavar="NAME[@VERSION]")
@click.option("--version", type=VERSION, help="Default: the latest, unless it is another audience's own.")
@audience_option
@click.option("--withdraw", is_flag=True, help="End the release, so that a wider one applies.")
@click.option("--hide", is_flag=True, help="Give the audience nothing, not even a built-in.")
@click.option("--show", is_flag=True, help="End a hiding, and bring back what it replaced.")
@click.option("--move", is_flag=True, help="Take it from the audiences that have it now.")
@private_option
@change_options
@remote
def release(name: str, version: int | None, withdraw: bool, hide: bool, show: bool, **options: Any) -> None:
    """Give an audience a version. --audience may be left out while the prompt has only one.

    \b
    cuecard release standup@3 --audience team:payments
    cuecard release standup --audience team:payments --withdraw
    cuecard release greeting --hide
    """
    name, version = split_version(name, version)
    if withdraw + hide + show + bool(options["move"] or (version and not withdraw)) > 1:
        raise click.UsageError("Choose one of releasing a version, --withdraw, --hide and --show")
    if hide and options.pop("private"):
        options["audience"] = "me"
    action = "withdraw" if withdraw else "hide" if hide else "show" if show else "release"
    _change(action=action, name=name, version=version, **options)


@click.command()
@click.argument("name", metavar="NAME[@VERSION]")
@click.option("--to", "version", type=VERSION, help="Release this version instead.")
@click.option("--change", type=VERSION, help="The change to reverse, so that a retry reverses no more.")
@audience_option
@private_option
@change_options
@remote
def rollback(name: str, version: int | None, **options: Any) -> None:
    """Reverse the latest change to a prompt, with its side effects. Run it again to go further back.

    With --audience, only what the change did for that audience is reversed.
    """
    name, version = split_version(name, version)
    _change(action="rollback", name=name, version=version, **options)


@click.command()
@click.argument("name")
@private_option
@change_options
@remote
def archive(**options: Any) -> None:
    """Delete a prompt, partial or document. Its history is kept, and `unarchive` brings it back."""
    _change(action="archive", **options)


@click.command()
@click.argument("name")
@private_option
@change_options
@remote
def unarchive(**options: Any) -> None:
    """Bring back an archived prompt, partial or document, for the audiences that had it."""
    _change(action="restore", **options)


@click.command()
@click.argument("name")
@click.argument("new_name")
@private_option
@change_options
@remote
def rename(**options: Any) -> None:
    """Rename a prompt. It still answers to its old name."""
    _change(action="rename", **options)
