"""`cuecard library`, `history`, `diff`, `why`, `preview` and `impact`: looking without changing."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from cuecard.cli import output
from cuecard.cli.changes import (
    VERSION,
    Json,
    audience_option,
    given,
    json_option,
    private_option,
    prompt_path,
    standing,
)
from cuecard.cli.remote import remote
from cuecard.cli.use.list_get import pair
from cuecard.client.rest import Rest
from cuecard.errors import Invalid, Problem
from cuecard.prompts.wording import counted
from cuecard.skills.folder import FolderContents
from cuecard.skills.paths import SKILL_FILE
from cuecard.skills.version import parse_item

as_option = click.option("--as", "user", metavar="EMAIL", help="As this person; for admins.")


def split_version(name: str, version: int | None = None) -> tuple[str, int | None]:
    name, at, number = name.partition("@")
    return name, VERSION(number) if at else version


@click.command()
@click.argument("words", nargs=-1)
@click.option("--kind", type=click.Choice(["prompt", "skill", "partial", "document"]))
@audience_option
@click.option("--archived", is_flag=True, help="List what has been deleted.")
@json_option
@remote
def library(rest: Rest, words: Sequence[str], as_json: bool, **filters: Any) -> None:
    """List or search the prompts, partials and documents, with who gets which version."""
    items = list(rest.pages("prompts", given(filters) | {"q": " ".join(words), "limit": 1000}))
    if as_json:
        output.as_json(items)
    elif items:
        rows = [
            (
                each["name"],
                ", ".join(map(standing, each["releases"])),
                each["title"] or each["description"] or "",
            )
            for each in items
        ]
        output.table(["Name", "Released to", "About"], rows)
        for each in items:
            if each.get("problem"):
                output.note(f"Your private {each['name']} is broken by a change to a part: {each['problem']}")
    else:
        output.note("Nothing in the library matches" if words or given(filters) else "The library is empty")


@click.command()
@click.argument("name")
@click.option("--changes", is_flag=True, help="List each change to who gets what, instead of versions.")
@click.option("--releases", is_flag=True, help="List what each audience gets and got, instead of versions.")
@private_option
@json_option
@remote
def history(rest: Rest, name: str, changes: bool, releases: bool, private: bool, as_json: bool) -> None:
    """List a prompt's versions, newest first: who wrote each, when and why, and who gets it now."""
    path = prompt_path(name, "changes" if changes else "releases" if releases else "versions")
    items = list(rest.pages(path, given({"private": private, "limit": 1000})))
    if as_json:
        output.as_json(items)
    elif changes:
        header = ["Change", "Time (UTC)", "By", "Approved by", "Who gets what", "Message"]
        output.table(header, map(_change_row, items))
    elif releases:
        header = ["From (UTC)", "Until", "Audience", "How", "By", "Approved by", "Ended", "Message"]
        output.table(header, map(_release_row, items))
    else:
        rows = [
            (
                v["version"],
                output.minute(v["created_at"]),
                v["author"] or "operator",
                ", ".join(v["audiences"]),
                v["message"],
            )
            for v in items
        ]
        output.table(["Version", "Time (UTC)", "Author", "Released to", "Message"], rows)


def _change_row(change: Json) -> tuple[str, ...]:
    reverses = f"Reverses {change['reverses']}. " if change["reverses"] else ""
    return (
        change["change"],
        output.minute(change["created_at"]),
        change["author"] or "operator",
        change["approved_by"] or "",
        reverses + change["summary"] + (" (Since reversed.)" if change["reversed"] else ""),
        change["message"],
    )


def _release_row(release: Json) -> tuple[str, ...]:
    return (
        output.minute(release["created_at"]),
        output.minute(release["ended_at"]) or "now",
        standing(release),
        release["reason"],
        release["released_by"] or "operator",
        release["approved_by"] or "",
        release["ended_by"] or "",
        release["message"],
    )


@click.command()
@click.argument("name")
@click.argument("words", metavar="[OLD [NEW]] [ARGUMENT=VALUE]...", nargs=-1)
@click.option("--rendered", is_flag=True, help="Compare as rendered for you. Arguments imply it.")
@audience_option
@private_option
@remote
def diff(rest: Rest, name: str, words: Sequence[str], rendered: bool, **options: Any) -> None:
    """Compare two versions: by default the latest, or --audience's, with what that audience got before.

    \b
    cuecard diff standup 2 5
    cuecard diff standup 2 5 team=payments
    """
    numbers = [VERSION(word) for word in words if "=" not in word]
    if len(numbers) > 2:
        raise click.UsageError("Give at most two versions")
    query = given(dict(zip(("old", "new"), numbers, strict=False)) | options)
    path = prompt_path(name, "diff")
    if (arguments := arguments_from([word for word in words if "=" in word])) or rendered:
        comparison = rest.post(path, json=query | {"arguments": arguments})
    else:
        comparison = rest.get(path, params=query)
    show_diff(comparison["diff"])
    if not comparison["diff"]:
        output.note("There is no difference")


def show_diff(text: str) -> None:
    for line in output.printable(text).split("\n")[:-1]:
        click.secho(line, fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))


@click.command()
@click.argument("name")
@as_option
@json_option
@remote
def why(rest: Rest, name: str, user: str | None, as_json: bool) -> None:
    """Tell which version of a prompt you get, and why."""
    answer = rest.get(prompt_path(name, "why"), params=given({"user": user}))
    if as_json:
        output.as_json(answer)
        return
    if answer["audience"]:
        output.result(f"{answer['name']}: {standing(answer)}")
    output.result(answer["reason"])
    if answer["passed_over"]:
        output.result(f"It comes before: {', '.join(map(standing, answer['passed_over']))}")
    if parts := sorted(answer["pins"].items()):
        output.result(f"It uses: {', '.join(f'{part}@{version}' for part, version in parts)}")


@click.command()
@click.argument("what", metavar="FILE|NAME[@VERSION]")
@click.argument("pairs", metavar="[ARGUMENT=VALUE]...", nargs=-1)
@as_option
@audience_option
@private_option
@json_option
@remote
def preview(rest: Rest, what: str, pairs: Sequence[str], as_json: bool, **options: Any) -> None:
    """Render an unsaved file, a version, or what someone gets. Previewing as someone else is audited."""
    from mcp_types import PromptMessage

    from cuecard.model.messages import plain_text

    name, subject = _subject(what)
    body = given(options) | subject | {"arguments": arguments_from(pairs)}
    answer = rest.post(prompt_path(name, "preview"), json=body)
    if as_json:
        output.as_json(answer)
    elif answer["messages"]:
        output.result(plain_text([PromptMessage.model_validate(each) for each in answer["messages"]]))
    _raise_any(name, answer["problems"] + answer["errors"])


@click.command()
@click.argument("what", metavar="FILE|NAME[@VERSION]")
@audience_option
@json_option
@remote
def impact(rest: Rest, what: str, audience: str | None, as_json: bool) -> None:
    """Tell what releasing a file or version would do to other prompts, to people and to callers."""
    name, subject = _subject(what)
    answer = rest.post(prompt_path(name, "impact"), json=subject | {"audience": audience})
    if as_json:
        output.as_json(answer)
    else:
        output.result("\n".join(impact_lines(answer)) or "No other prompt, person or caller is affected")
    _raise_any(name, answer["problems"])


def impact_lines(impact: Json) -> list[str]:
    lines = [f"Changes {each['name']} for {standing(each)}" for each in impact["dependants"]]
    for gap in impact["missing_attributes"]:
        unnamed = gap["count"] - len(gap["people"])
        lines.append(
            f"{gap['name']} for {gap['audience']} needs the attribute {gap['attribute']}, which these lack: "
            + ", ".join(gap["people"])
            + (f" and {unnamed} more" if unnamed else "")
        )
    lines += (each["message"] for each in impact["missing_facts"])
    lines += (
        f"Breaks callers of {each['name']} for {each['audience']}: {each['argument']} {each['change']}"
        for each in impact["breaking_arguments"]
    )
    return lines


def _subject(what: str) -> tuple[str, Json]:
    """Return the name and the request's fields for a version or a file. A bare name is never a folder."""
    if not os.path.isfile(what) and not ("/" in what and os.path.isfile(os.path.join(what, SKILL_FILE))):
        name, version = split_version(what)
        return name, {"version": version}
    contents = FolderContents.read(Path(what))
    contents.raise_problems()
    ((path, source),) = contents.sources.items()
    return parse_item(source, path).name, {"source": source}


def arguments_from(words: Sequence[str]) -> dict[str, str]:
    return dict(map(pair, words))


def _raise_any(name: str, problems: Sequence[Json]) -> None:
    if problems:
        raise Invalid(
            f"{name} has {counted(len(problems), 'problem')}", [Problem(**each) for each in problems]
        )
