"""What the commands that change the library share: their options, and printing a result."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import click

from cuecard.cli import output
from cuecard.cli.remote import stacked
from cuecard.prompts.wording import counted

Json = dict[str, Any]

VERSION = click.IntRange(1, 2**31 - 1)
MOST_SUMMARIES = 10  # past this, the table says enough

json_option = click.option("--json", "as_json", is_flag=True, help="Print the server's answer.")
audience_option = click.option("--audience", help="public, members, team:NAME, user:EMAIL or me.")
private_option = click.option(
    "--private", is_flag=True, help="Your private prompt, where a shared one has the same name."
)


change_options = stacked(
    click.option("--message", "-m", default="", help="Why, for the history."),
    click.option("--dry-run", is_flag=True, help="Print the plan and change nothing."),
    json_option,
)


def prompt_path(name: str, action: str) -> str:
    if not name.strip("./"):
        raise click.BadParameter("Give the name of a prompt, partial or document", param_hint="NAME")
    return f"prompts/{quote(name.removeprefix('/'), safe='', errors='replace')}/{action}"


def given(options: Mapping[str, Any]) -> Json:
    """Return the options that were given, so that the server chooses the rest."""
    return {name: value for name, value in options.items() if value is not None and value is not False}


def standing(release: Json) -> str:
    audience, version = release["audience"], release["version"]
    if version:
        return f"{audience} (version {version})"
    return str(audience) if audience in ("built-in", "python") else f"{audience} (hidden)"


def report(result: Json, as_json: bool) -> None:
    """Print a line for each change, then who gets what, and notes on what is easy to miss."""
    if as_json:
        output.as_json(result)
        return
    changes = [each for each in result["changes"] if each["action"] != "unchanged"]
    if changes:
        output.table(["Change", "Name", "Audience", "Version"], map(_row, changes))
    for each in changes:
        if each["overrides_builtin"]:
            output.note(f"{each['name']} overrides the built-in prompt of that name for {each['audience']}")
    waits = any(each["proposed"] for each in changes)
    if len(result["summary"]) <= MOST_SUMMARIES:
        lead = "If approved: " if waits and all(each["proposed"] for each in changes) else ""
        for sentences in result["summary"]:
            output.note(lead + sentences)
    for note in result["notes"]:
        output.note(note)
    unchanged = len(result["changes"]) - len(changes)
    count = counted(len(changes), "change") + (f", {unchanged} unchanged" if unchanged else "")
    if result["dry_run"]:
        output.note(f"Dry run: {count}. Nothing was stored.{' It would need review.' if waits else ''}")
    elif number := result["proposal"]:
        output.note(
            f"Proposal {number} awaits review, and nobody gets it yet. "
            f"Another editor can run: cuecard review {number}"
        )
    else:
        output.note(count + (f". It is number {result['change']} in the history" if result["change"] else ""))


def _row(change: Json) -> tuple[str, ...]:
    versions = dict.fromkeys(filter(None, (change["previous_version"], change["version"])))
    action = f"{change['action']} (proposed)" if change["proposed"] else change["action"]
    audience = "" if change["action"] == "renamed" else change["audience"]
    return action, change["name"], audience, " -> ".join(map(str, versions))
