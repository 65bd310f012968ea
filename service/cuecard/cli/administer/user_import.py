"""`cuecard user import`, `attributes` and `remove-attribute`."""

from typing import Any, BinaryIO

import click

from cuecard import limits
from cuecard.accounts.importing import FILE_BYTES
from cuecard.cli import output
from cuecard.cli.administer.integrations import note_integrations
from cuecard.cli.target import administering, require_shell
from cuecard.client.rest import Rest, segment

MOST_SHOWN = 20


@click.command("import")
@click.argument("file", type=click.File("rb"))
@administering
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@click.option(
    "--map",
    "mapping",
    multiple=True,
    metavar="TITLE=FIELD",
    help="What a column becomes: email, name, role, teams, timezone, active, disabled, ignore, "
    "or an attribute's name.",
)
@click.option(
    "--enable",
    multiple=True,
    metavar="EMAIL",
    help="Let the file enable this person, who was disabled by hand. Repeat for each.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the plan as JSON.")
def import_(
    file: BinaryIO,
    api: Rest,
    dry_run: bool,
    mapping: tuple[str, ...],
    enable: tuple[str, ...],
    as_json: bool,
) -> None:
    """Add and update people from an Excel, CSV or JSON file, all or nothing.

    People are matched by email. A blank cell, or a missing column or row, changes nothing. Only harmless
    work columns, and attributes that are already in use, are taken unless you map others.
    """
    data = file.read(FILE_BYTES + 1)
    if not api.is_local and len(data) > limits.REQUEST_BYTES:
        require_shell(api, f"A file over {limits.size(limits.REQUEST_BYTES)} cannot be imported")
    plan = api.post(
        "/people/import", content=data, params={"dry_run": dry_run, "map": mapping, "enable": enable}
    )
    if as_json:
        output.as_json(plan)
    else:
        _show_plan(plan)
        note_integrations(plan)
    # Over the network, an import that would leave no admin is refused.
    admins = {"role": "admin", "active": True, "limit": 1}
    if plan["applied"] and api.is_local and not api.get("/people", params=admins)["items"]:
        output.note("Nobody is an admin yet. Choose one with: cuecard user set EMAIL --role admin")


def _show_plan(plan: dict[str, Any]) -> None:
    output.table(["Column", "Becomes"], [(each["title"], each["becomes"]) for each in plan["columns"]])
    if plan["people"]:
        output.result("")
        rows = [(person["email"], person["summary"]) for person in plan["people"][:MOST_SHOWN]]
        output.table(["Person", "Plan"], rows)
        if more := plan["added"] + plan["changed"] - len(rows):
            output.result(f"and {more:,} more")
    if plan["new_teams"]:
        output.result(f"\nNew teams: {_some(plan['new_teams'])}")
    if left_out := [each["title"] for each in plan["columns"] if each["becomes"] == "ignore"]:
        output.result(f"\nLeft out: {_some(left_out)}. To keep one for prompts, use --map TITLE=NAME")
    if plan["kept_disabled"]:
        output.result(
            f"\nActive in the file, but disabled here and left so: {_some(plan['kept_disabled'])}. "
            "To enable one, use --enable EMAIL"
        )
    add, change = ("Added", "changed") if plan["applied"] else ("Would add", "change")
    access = ", ".join(f"{plan[word]:,} {word}" for word in ("disabled", "enabled") if plan[word])
    changed = f"{plan['changed']:,}" + (f" ({access})" if access else "")
    output.result(f"\n{add} {plan['added']:,} and {change} {changed}; {plan['unchanged']:,} unchanged")


def _some(names: list[str]) -> str:
    return ", ".join(names[:MOST_SHOWN]) + (", ..." if names[MOST_SHOWN:] else "")


@click.command()
@administering
def attributes(api: Rest) -> None:
    """List the attributes that people have, all of which prompts can read."""
    output.table(["Attribute", "People"], [(use["name"], use["people"]) for use in api.pages("/attributes")])


@click.command("remove-attribute")
@click.argument("name")
@administering
@click.confirmation_option("--yes", prompt="This removes the attribute from everyone, for good. Go on?")
def remove_attribute(name: str, api: Rest) -> None:
    """Remove one attribute from everyone."""
    people = api.delete(f"/attributes/{segment(name)}")["people"]
    output.note(f"Removed {name} from {people:,} {'person' if people == 1 else 'people'}")
