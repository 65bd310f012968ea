"""`cuecard review`, `approve` and `reject`."""

from collections.abc import Sequence

import click

from cuecard.cli import output
from cuecard.cli.changes import VERSION, Json, json_option, report
from cuecard.cli.library.look import arguments_from, impact_lines, show_diff
from cuecard.cli.publish.skills import can_run_lines, show_file
from cuecard.cli.remote import remote
from cuecard.client.rest import Rest
from cuecard.errors import Forbidden, NotFound, Problem

_PENDING = ("open", "approved")
_DECIDED = {"approve": "Approved", "reject": "Turned down", "withdraw": "Withdrawn"}

note_option = click.option("--message", "-m", "note", default="", help="A note for the author.")


@click.command()
@click.argument("number", type=VERSION, required=False)
@click.argument("pairs", metavar="[ARGUMENT=VALUE]...", nargs=-1)
@click.option("--rendered", is_flag=True, help="Compare the texts as rendered for you. Arguments imply it.")
@click.option("--all", "everything", is_flag=True, help="List closed proposals too.")
@json_option
@remote
def review(
    rest: Rest,
    number: int | None,
    pairs: Sequence[str],
    rendered: bool,
    everything: bool,
    as_json: bool,
) -> None:
    """List the proposals that are waiting, or show one with its diff and its impact.

    \b
    cuecard review 12
    cuecard review 12 --rendered team=payments
    """
    if number is None:
        _list(rest, everything, as_json)
    elif rendered or pairs:
        _render(rest.post(f"proposals/{number}/diff", json={"arguments": arguments_from(pairs)}), as_json)
    elif as_json:
        output.as_json(rest.get(f"proposals/{number}"))
    else:
        _show(rest, number)


def _list(rest: Rest, everything: bool, as_json: bool) -> None:
    queries = [{}] if everything else [{"state": state} for state in _PENDING]
    found = [each for query in queries for each in rest.pages("proposals", query)]
    if as_json:
        output.as_json(found)
        return
    if found:
        output.table(["Proposal", "State", "Time (UTC)", "Author", "Changes", "Message"], map(_row, found))
    else:
        output.note("No proposal is waiting")
    for each in rest.get("proposals", params={"state": "rejected"})["items"]:
        if each["unread"]:
            output.note(
                f"Your proposal {each['number']} was turned down. {output.one_line(each['note'])}".strip()
            )


def _row(proposal: Json) -> tuple[str, ...]:
    names = ", ".join(proposal["names"][:5]) + ", ..." * bool(proposal["names"][5:])
    return (
        proposal["number"],
        proposal["state"],
        output.minute(proposal["created_at"]),
        proposal["author"] or "operator",
        names if proposal["verb"] == "release" else proposal["title"],
        proposal["message"],
    )


def _show(rest: Rest, number: int) -> None:
    answer = rest.get(f"proposals/{number}")
    proposal = answer["proposal"]
    output.result(f"Proposal {number} by {proposal['author'] or 'the operator'}: {proposal['state']}")
    output.result(output.one_line(proposal["message"]) or proposal["title"])
    for each in proposal["decisions"]:
        decided = (
            f"{_DECIDED[each['action']]} by {each['by'] or 'the operator'}. {output.one_line(each['note'])}"
        )
        output.result(decided.strip())
    for line in [answer["obstacle"]] if answer["obstacle"] else answer["summary"]:
        output.result(line)
    skills = _skills(rest, number, answer["steps"])
    for at, found in skills.items():
        for line in can_run_lines(answer["steps"][at]["name"], found["can_run"]):
            output.result(line)
    for at, step in enumerate(answer["steps"]):
        target = f" to {step['new_name']}" if step["new_name"] else f" for {step['audience']}"
        stale = " (changed by someone else since; propose it again)" if step["stale"] else ""
        output.result(f"\n{step['verb']} {step['name']}{'' if step['verb'] == 'archive' else target}{stale}")
        if at in skills:
            for file in skills[at]["files"]:
                show_file(step["name"], file["path"], file["status"], file["note"], file["diff"])
        else:
            show_diff(step["diff"])
    if proposal["state"] not in _PENDING or answer["obstacle"]:
        return
    try:
        impact = rest.get(f"proposals/{number}/impact")
    except Forbidden:  # only editors get one
        return
    if lines := impact_lines(impact) + [str(Problem(**each)) for each in impact["problems"]]:
        output.result("\n" + "\n".join(lines))


def _skills(rest: Rest, number: int, steps: Sequence[Json]) -> dict[int, Json]:
    """Fetch what can run and each file's diff, by the position of each step that is about a skill."""
    found = {}
    for at, step in enumerate(steps):
        try:
            if step.get("skill"):
                found[at] = rest.get(f"proposals/{number}/skill", params={"step": at})
        except NotFound:
            output.result(f"The files of {step['name']} have been removed, so only their digests are shown.")
    return found


def _render(steps: Sequence[Json], as_json: bool) -> None:
    if as_json:
        output.as_json(steps)
        return
    for step in steps:
        show_diff(step["diff"])
    if not any(step["diff"] for step in steps):
        output.note("There is no difference")


@click.command()
@click.argument("number", type=VERSION)
@click.option("--hold", is_flag=True, help="Do not release it yet, so that a team can try it first.")
@note_option
@json_option
@remote
def approve(rest: Rest, number: int, hold: bool, note: str, as_json: bool) -> None:
    """Approve someone else's proposal and release it, or release one that was held."""
    path = f"proposals/{number}"
    if not hold and rest.get(path)["proposal"]["state"] == "approved":
        result = rest.post(f"{path}/release")
    else:
        result = rest.post(f"{path}/approve", json={"hold": hold, "note": note})
    if not hold or as_json:
        report(result, as_json)
        return
    for each in result["changes"]:
        if each["action"] in ("added", "changed"):
            output.result(f"{each['name']}@{each['version']} is approved for {each['audience']}")
    output.note(f"Release it with `cuecard release NAME@VERSION --audience A`, or `cuecard approve {number}`")


@click.command()
@click.argument("number", type=VERSION)
@note_option
@remote
def reject(rest: Rest, number: int, note: str) -> None:
    """Turn a proposal down, or withdraw your own."""
    proposal = rest.post(f"proposals/{number}/reject", json={"note": note})
    output.result(f"Proposal {number} is {proposal['state']}")
