"""Saying which of a former admin's integrations still work, and how to end each."""

from typing import Any

from cuecard.cli import output

_COMMANDS = {
    "service_token": "cuecard token revoke {id}",
    "provisioning_token": "cuecard sso scim-token",
    "webhook": "cuecard webhook remove {id}",
}


def note_integrations(reply: dict[str, Any] | None) -> None:
    if left := (reply or {}).get("integrations"):
        output.note("These keep working. Replace any whose secret its maker may have kept:")
        for each in left:
            command = _COMMANDS[each["kind"]].format_map(each)
            output.note(f"  {each['description']}, made by {each['made_by']}: {command}")
