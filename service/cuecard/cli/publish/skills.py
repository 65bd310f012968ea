"""The part of `push`, `pull` and `review` that is about skills: moving contents, and showing what can run."""

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict

from cuecard import limits
from cuecard.cli import output
from cuecard.cli.changes import Json, prompt_path
from cuecard.cli.library.look import show_diff
from cuecard.client.rest import Rest
from cuecard.errors import Forbidden, NotFound
from cuecard.library.diffs import file_diff
from cuecard.prompts import path_for
from cuecard.skills.comparison import changed_files, what_can_run
from cuecard.skills.paths import MOST_FILES
from cuecard.skills.reading import Bundle
from cuecard.skills.skill import ReadFile, Skill, SkillFile
from cuecard.skills.version import is_skill_source, parse_skill

_BATCH_BYTES = limits.REQUEST_BYTES * 2 // 3  # base64 adds a third
_DIGESTS_ASKED = 10_000


def upload_missing(rest: Rest, bundles: Iterable[Bundle]) -> None:
    """Send the contents that the server lacks, a few MiB at a time."""
    files = {file.digest: (bundle, file) for bundle in bundles for file in bundle.skill.bundled}
    digests, missing = list(files), []
    for start in range(0, len(digests), _DIGESTS_ASKED):
        asked = {"digests": digests[start : start + _DIGESTS_ASKED]}
        missing += rest.post("blobs/missing", json=asked)["digests"]
    batch: list[bytes] = []
    for bundle, file in map(files.__getitem__, missing):
        content = bundle.read(file)
        if file.size > _BATCH_BYTES:
            parts = (content[at : at + _BATCH_BYTES] for at in range(0, file.size, _BATCH_BYTES))
            rest.post("blobs", json={"join": [_upload(rest, [part])[0] for part in parts]})
            continue
        if len(batch) == MOST_FILES or sum(map(len, batch)) + file.size > _BATCH_BYTES:
            _upload(rest, batch)
            batch = []
        batch.append(content)
    if batch:
        _upload(rest, batch)


def _upload(rest: Rest, contents: Sequence[bytes]) -> list[str]:
    encoded = [base64.b64encode(each).decode() for each in contents]
    return list(rest.post("blobs", json={"contents": encoded})["digests"])


def remote_files(rest: Rest, skill: Skill, local: Bundle | None) -> ReadFile:
    """Return a reader of a stored skill's files. It downloads, in one request, those that `local` lacks."""
    here = {file.digest: file for file in local.skill.bundled} if local else {}
    fetched: dict[str, str] = {}

    def read(file: SkillFile) -> bytes:
        if local and file.digest in here:
            return local.read(here[file.digest])
        if not fetched:
            wanted = sorted({each.digest for each in skill.bundled} - here.keys())
            fetched.update(
                zip(wanted, rest.post("blobs/read", json={"digests": wanted})["contents"], strict=True)
            )
        return base64.b64decode(fetched[file.digest])

    return read


def show_plan(rest: Rest, changes: Sequence[Json], bundles: Mapping[str, Bundle], *, diffs: bool) -> None:
    """Print whatever can run in the skills that a push changes and then, if asked, each file's diff."""
    pairs = [
        (each, released_skill(rest, each["name"], each["audience"]), bundles[each["file"]])
        for each in changes
    ]
    for change, old, new in pairs:
        found = map(asdict, what_can_run(old, new.skill, new.read))
        for line in can_run_lines(f"{change['name']} for {change['audience']}", found):
            output.note(line)
    for change, old, new in pairs if diffs else ():
        read_old = remote_files(rest, old, new) if old else new.read
        for each in changed_files(old, new.skill, read_old, new.read):
            show_file(change["name"], each.path, each.status, each.note, file_diff(each))


def released_skill(rest: Rest, name: str, audience: str) -> Skill | None:
    """Return the skill that a release to this audience would replace, if the caller may read one."""
    for query in ({"audience": audience}, {"audience": "me" if audience == "me" else "members"}):
        with suppress(NotFound, Forbidden):
            source = rest.get(prompt_path(name, "source"), params=query)["source"]
            return parse_skill(source, path_for(name)).skill if is_skill_source(source) else None
    return None


def can_run_lines(subject: str, found: Iterable[Json]) -> Iterator[str]:
    """Describe what is new or changed in full, and only count the rest."""
    listed = list(found)
    fresh = [each for each in listed if each["status"] != "unchanged"]
    if listed:
        yield f"{subject} can run code on its readers' computers:"
    for each in fresh:
        place = each["path"] + (f":{each['line']}" if each["line"] else "")
        detail = each["detail"].replace("\n", "\n      ")
        yield f"  {each['status']:8}{each['kind']:14}{place}  {detail}".rstrip()
    if len(listed) > len(fresh):
        yield f"  {len(listed) - len(fresh)} unchanged"


def show_file(name: str, path: str, status: str, note: str, diff: str) -> None:
    output.result(f"\n{status} {name}/{path}" + (f" ({note})" if note else ""))
    show_diff(diff)
