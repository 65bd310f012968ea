"""`cuecard sso scim-token` and `scim-status`."""

import click

from cuecard.cli import output
from cuecard.cli.target import administering
from cuecard.client.rest import Rest


@click.command("scim-token")
@administering
@click.option("--revoke", is_flag=True, help="End the token and make no new one. People and teams stay.")
def scim_token(api: Rest, revoke: bool) -> None:
    """Print a bearer token for provisioning over SCIM. It replaces any earlier one."""
    if revoke:
        api.delete("/scim/token")
        output.note("Provisioning is off")
        return
    was_on, made = api.get("/scim")["on"], api.post("/scim/token")
    if was_on:
        output.note("The earlier token has stopped working")
    output.note(f"Give your identity provider this token, and the URL {made['url']}")
    output.result(made["token"])


@click.command("scim-status")
@administering
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def scim_status(api: Rest, as_json: bool) -> None:
    """Show whether provisioning is on, and when the identity provider last called."""
    status = api.get("/scim")
    if as_json:
        output.as_json(status)
        return
    rows = [
        (name.replace("_", " "), _words(name, value)) for name, value in status.items() if value is not None
    ]
    output.table(["Provisioning", "Value"], rows)


def _words(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{output.minute(str(value))} UTC" if name.endswith("_at") else str(value)
