"""Only an admin can put what may be private into the briefing: attributes and live data.

A prompt sends those when someone chooses to run it. The briefing sends them to every app, unasked.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from cuecard.accounts.attributes import is_work_attribute
from cuecard.accounts.directory import admin_ids
from cuecard.accounts.permissions import Caller
from cuecard.accounts.records import Role
from cuecard.errors import Invalid, Problem
from cuecard.library.changes.checks import Reading
from cuecard.library.changes.steps import Stamp
from cuecard.library.includes import Includes, files_of
from cuecard.library.records import Records
from cuecard.prompts import PromptFile
from cuecard.prompts.checking.rules import reads
from cuecard.prompts.context import BRIEFING, sources_in
from cuecard.prompts.template.analysis import LIVE, TEAM, Path

_PERSON = ("user", "attributes")
_HOLDERS: dict[Path, str] = {
    _PERSON: "attribute",
    (*TEAM, "attributes"): "team attribute",
    ("tenant", "attributes"): "organisation attribute",
}
_PRESENCE = ""  # a last step, for a test of whether some live data is there


def unapproved_reads(
    caller: Caller, records: Records, stamp: Stamp, readings: Sequence[Reading]
) -> Iterator[Problem]:
    """Yield what a change newly puts in a briefing, unless an admin wrote, approved or releases it."""
    briefings = [each for each in readings if each.file.name == BRIEFING and not each.item.owner]
    if not briefings or caller.role is Role.ADMIN:
        return
    if admin_ids(records.tx, records.tenant) & {stamp.author_id, stamp.approver_id}:
        return
    for each in briefings:
        allowed = _sent_today(records, each)
        for path in sorted(_sent(each.file, each.parts)):
            if not any(path[: len(wider)] == wider for wider in allowed):
                yield Problem(
                    f"The briefing would send {_words(path)} to every app that people connect. "
                    "Only an admin can allow that, so propose it for one to approve.",
                    each.file.path,
                )


def _sent_today(records: Records, reading: Reading) -> set[Path]:
    item = reading.item
    if item.state.name == BRIEFING and (version := item.state.version_for(reading.order)):
        file = records.file(item, version)
        with suppress(Invalid):
            return _sent(file, files_of(Includes(records).parts(file, reading.order)))
    return set()


def _sent(file: PromptFile, parts: Mapping[str, PromptFile]) -> set[Path]:
    """Return the paths that need an admin. Each stands for everything below it."""
    sent: set[Path] = set()
    found = [read for _, read in reads(file, parts)]
    sources = sources_in([read.path for read in found])  # only one that is named is fetched
    for read in found:
        path = read.path
        if path[:2] == LIVE and path[2:]:
            sent.add((*path, _PRESENCE) if read.shallow else path)
        elif path == LIVE[: len(path)] and not read.shallow:
            sent.update((*LIVE, source) for source in sources)
        for holder in _HOLDERS:
            if path[: len(holder)] == holder and len(path) > len(holder):
                if holder != _PERSON or not is_work_attribute(path[2]):
                    sent.add(path[: len(holder) + 1])
            elif path == holder[: len(path)] and not read.shallow:
                sent.add(holder)
    return sent


def _words(path: Path) -> str:
    if path[:2] == LIVE:
        return f"the live data {'.'.join(filter(None, path[2:]))}"
    return f"every {_HOLDERS[path]}" if path in _HOLDERS else f"the {_HOLDERS[path[:-1]]} {path[-1]}"
