"""`cuecard push`, `propose` and `pull`."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from cuecard import limits
from cuecard.cli import output
from cuecard.cli.changes import VERSION, Json, audience_option, change_options, given, prompt_path, report
from cuecard.cli.publish.checkout import Checkout
from cuecard.cli.publish.commit import commit_of
from cuecard.cli.publish.pulling import SET_ASIDE, HeldFile, Pull
from cuecard.cli.publish.skills import released_skill, remote_files, show_plan, upload_missing
from cuecard.cli.remote import remote
from cuecard.client.rest import Rest
from cuecard.errors import Conflict, Invalid
from cuecard.library.bases import LARGE_PUSH, MOST_ASKED, files_digest
from cuecard.prompts import Audience, kind_of
from cuecard.prompts.disk import left_out_lines
from cuecard.prompts.names import name_for
from cuecard.prompts.wording import counted
from cuecard.skills.folder import FolderContents
from cuecard.skills.paths import SKILL_FILE

_ROOM = limits.REQUEST_BYTES - 64 * limits.KIB


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--audience", help="For whatever names none: public, members, team:NAME, user:EMAIL or me.")
@click.option("--add", is_flag=True, help="Keep a name's releases to other audiences.")
@click.option("--move", is_flag=True, help="Withdraw a name's releases to other audiences.")
@click.option("--prune", is_flag=True, help="Archive what has no file, within the audiences of the push.")
@click.option("--force", is_flag=True, help="Overwrite changes made elsewhere.")
@click.option("--ci", is_flag=True, help="Count every checkout of this folder as the same one.")
@change_options
@remote
def push(rest: Rest, path: Path, audience: str | None, as_json: bool, **options: Any) -> None:
    """Publish a file, a skill or a folder of them, all or nothing. Each goes to the audience that it names.

    Whatever can run in a skill is listed first. With --dry-run, so is a diff of each of its files.
    """
    if options["prune"] and not path.is_dir():
        raise click.UsageError("--prune takes a folder, since it archives whatever has no file")
    report(_send(rest, path, audience, options, as_json), as_json)


@click.command()
@click.argument("what", metavar="PATH|NAME")
@audience_option
@click.option("--version", type=VERSION, help="Of the private prompt. Default: the latest.")
@change_options
@remote
def propose(
    rest: Rest,
    what: str,
    audience: str | None,
    version: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Ask an editor to release a file, a skill, a folder, or a copy of one of your private prompts.

    \b
    cuecard propose standup.md -m "Ask about blockers"
    cuecard propose my-review --audience team:payments
    """
    options = options | {"propose": True}
    is_path = os.path.exists(what) or what.endswith(".md")
    is_skill = os.path.isfile(os.path.join(what, SKILL_FILE)) or os.path.basename(what) == SKILL_FILE
    if audience and os.path.isfile(what) and not is_skill:
        raise click.UsageError(f"A file names its own audience. Put `audience: {audience}` in {what}")
    if not is_path or (audience and not is_skill) or version:
        copy = {"private": True, "audience": audience or "members", "version": version}
        result = rest.post(prompt_path(what, "release"), json=given(options | copy))
    else:
        result = _send(rest, Path(what), audience, options | {"add": True}, as_json)
    report(result, as_json)
    if all(each["audience"] == "me" for each in result["changes"]):
        output.note(
            "Nothing was proposed, since that is private. Use: cuecard propose NAME --audience members"
        )


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Overwrite files that differ here, keeping a copy of each.")
@remote
def pull(rest: Rest, folder: Path, force: bool) -> None:
    """Write the library to DIR, with a folder for each audience. It pushes back as no change.

    A file that is already there is updated or removed only if this library has replaced its text.
    Your private prompts go in DIR/me.
    """
    sources = list(rest.pages("pull", {"limit": 200}))
    work = Pull(Checkout.at(folder) or Checkout(folder), sources, force)
    work.plan(partial(_fates, rest))
    if actions := work.carry_out(partial(remote_files, rest)):
        output.table(["Change", "File"], actions)
    if work.strangers:
        output.note(
            f"Kept {counted(work.strangers, 'file')} that you may not read here, or whose text this library "
            "never had, as after a restore. To publish such a text, push with --force. "
            "To take the library's, delete the file and pull again"
        )
    if work.copies:
        output.note(f"What was overwritten or removed has been copied to {folder / SET_ASIDE / work.run}")
    output.note(f"{folder} has {counted(len(sources), 'file')} from the library")


def _fates(rest: Rest, texts: Sequence[HeldFile]) -> tuple[str, dict[HeldFile, str | None]]:
    """Return the library's id, and what it has done with each of these texts."""
    fates: list[str | None] = []
    for start in range(0, len(texts) or 1, MOST_ASKED):
        asked = [each.as_json() for each in texts[start : start + MOST_ASKED]]
        answer = rest.post("pull/fates", json={"texts": asked})
        fates += answer["fates"]
    return answer["library"], dict(zip(texts, fates, strict=True))


def _send(rest: Rest, path: Path, audience: str | None, options: Mapping[str, Any], as_json: bool) -> Json:
    found = FolderContents.read(path, None if audience is None else Audience.parse(audience))
    found.raise_problems()
    found.take_modes(partial(released_skill, rest))
    for line in left_out_lines(found.left_out):
        output.note(line)
    for warning in found.warnings:
        output.note(str(warning.led_by("warning: ")))
    if not found.sources:
        raise Invalid(f"{path} holds no prompt files. They end in .md")
    if found.is_one_skill and options.get("prune"):
        raise click.UsageError("--prune with one skill would archive everything else. Give the folder above")
    root = found.root
    body = given(options)
    if not body.pop("ci", False):
        body["root"] = quote(os.fsencode(root.resolve().as_posix()))
    if (options.get("ci") or os.environ.get("CI")) and (commit := commit_of(root)):
        body["commit"] = commit
    if checkout := Checkout.holding(root):
        body["origin"] = checkout.origin
        if body.get("prune"):
            checkout.refuse_partial_prune(path)
    if not as_json and (unchanged := _repeated(rest, body, found.sources)):
        return unchanged
    if checkout:
        body["bases"] = checkout.bases
    if found.skills and not _keeps_skills(rest, body, found):
        # The plan comes first, so that a push which will be refused uploads nothing.
        plan = _post(rest, body | {"dry_run": True}, found.sources)
        changes = [
            each for each in plan["changes"] if each["file"] in found.skills and each["action"] != "unchanged"
        ]
        show_plan(rest, changes, found.skills, diffs=bool(body.get("dry_run")) and not as_json)
        if body.get("dry_run"):
            return plan
        upload_missing(rest, (found.skills[each["file"]] for each in changes))
    result = _post(rest, body, found.sources)
    if checkout and not result["dry_run"]:
        checkout.pushed(result["changes"])
    return result


def _keeps_skills(rest: Rest, body: Json, found: FolderContents) -> bool:
    """Whether a large push changes no skill. It then needs no plan, which would parse each prompt again."""
    asked = {
        path: text
        for path, text in found.sources.items()
        if path in found.skills or kind_of(name_for(path)) != "prompt"
    }
    if body.get("dry_run") or len(found.sources) - len(asked) < LARGE_PUSH:
        return False
    try:
        plan = _post(rest, body | {"dry_run": True, "prune": False}, asked)
    except (Conflict, Invalid):  # the whole plan names every problem
        return False
    return all(each["action"] == "unchanged" for each in plan["changes"] if each["file"] in found.skills)


def _repeated(rest: Rest, body: Json, files: Mapping[str, str]) -> Json | None:
    """Return enough of a result to report, if this large push has been made and nothing has changed since."""
    if len(files) < LARGE_PUSH or body.get("propose") or body.get("dry_run"):
        return None
    if not rest.post("push/repeat", json=body | {"digest": files_digest(files)})["unchanged"]:
        return None
    nothing: Json = {"summary": [], "notes": [], "proposal": None, "change": None, "dry_run": False}
    return nothing | {"changes": [{"action": "unchanged"}] * len(files)}


def _post(rest: Rest, body: Json, files: Mapping[str, str]) -> Json:
    if _size(body) + _size(files) <= _ROOM:
        body = body | {"files": files}
    else:
        body = body | {
            "uploads": [rest.post("uploads", json={"files": some})["id"] for some in _batches(files)]
        }
    result: Json = rest.post("push", json=body, timeout=600)
    return result


def _batches(files: Mapping[str, str]) -> Iterator[dict[str, str]]:
    batch: dict[str, str] = {}
    size = 0
    for path, text in files.items():
        more = _size({path: text})
        if batch and size + more > _ROOM:
            yield batch
            batch, size = {}, 0
        batch[path], size = text, size + more
    yield batch


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
