"""Two versions side by side, as source or as rendered."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuecard.accounts.permissions import Caller
from cuecard.errors import Invalid, NotFound
from cuecard.library.actions.preview import compile_version, reader_for, shown
from cuecard.library.actions.skills import compare_sources
from cuecard.library.audiences import MEMBERS, Group
from cuecard.library.changes.log import ItemLog
from cuecard.library.diffs import file_diff, unified
from cuecard.library.records import Item, Records
from cuecard.library.states import audiences_in
from cuecard.library.visibility import find_with_history, given_group, version_of
from cuecard.prompts import Message, Prompt
from cuecard.skills.version import is_skill_source
from cuecard.storage.database import Transaction


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two versions of a text.

    `diff` is unified, and empty if the texts are the same. A first version is compared with nothing.
    """

    name: str
    old_version: int | None
    new_version: int
    old: str
    new: str
    diff: str


def compare(
    caller: Caller,
    tx: Transaction,
    name: str,
    old: int | None = None,
    new: int | None = None,
    arguments: Mapping[str, object] | None = None,
    private: bool | None = None,
    audience: str | None = None,
) -> Comparison:
    """Compare two versions as source or, given `arguments`, as rendered for the caller.

    `new` is by default what `audience` gets, or else the latest. `old` is what its audience got before it.
    """
    records = Records(tx, caller.tenant.slug)
    group = given_group(caller, records, audience)
    item = find_with_history(caller, records, name, bool(group.owner) if group else private)
    if group and not (new := new or item.state.version_of(group.key)):
        raise NotFound(f"{item.name} is not released to {group.label}")
    new = version_of(item, new).version
    old = version_of(item, old).version if old else _previous(records, item, new, group)
    if arguments is None:
        before, after = (records.source(item, number) if number else "" for number in (old, new))
    else:
        first, second = (
            compile_version(records, item, n, caller.user, group) if n else None for n in (old, new)
        )
        before, after = rendered_pair(
            caller, [(f"Version {old}", first), (f"Version {new}", second)], arguments
        )
    labels = f"{item.name}@{old}" if old else "nothing", f"{item.name}@{new}"
    diff = unified(before, after, *labels)
    if arguments is None and (is_skill_source(before) or is_skill_source(after)):
        files = compare_sources(caller, tx, item.name, before, after).files
        diff = "".join(f"{each.heading}\n{file_diff(each)}" for each in files)
    return Comparison(item.name, old, new, before, after, diff)


def _previous(records: Records, item: Item, version: int, group: Group | None) -> int | None:
    """Return the version that the first audience to get this one had before, never another audience's own."""
    had: dict[str, int] = {}  # so that a hiding or an archiving in between is passed over
    for entry in reversed(ItemLog(records, item).entries):
        for key in audiences_in(entry.fields):
            if entry.after.releases.get(key) == version and (group is None or key in group.containing):
                return entry.before.version_of(group.key if group else key) or had.get(key)
        had |= {key: each for key, each in entry.after.releases.items() if each}
    widest = item.state.version_of((group or MEMBERS).key)  # it has been approved, but never released
    return widest if widest and widest != version else None


def rendered_pair(
    caller: Caller,
    prompts: Sequence[tuple[str, Prompt | None]],
    arguments: Mapping[str, object],
    *,
    lenient: bool = False,
) -> list[str]:
    """Render labelled prompts. Each ignores an argument that only another has, or any if `lenient`."""
    known = {argument.name for _, prompt in prompts if prompt for argument in prompt.arguments}
    texts = []
    for label, prompt in prompts:
        own = {argument.name for argument in prompt.arguments} if prompt else set()
        given = {
            key: value for key, value in arguments.items() if key in own or not (lenient or key in known)
        }
        try:
            texts.append(as_text(shown(prompt, given, reader_for(caller, caller.user))) if prompt else "")
        except Invalid as error:
            raise Invalid(f"{label}: {error.message}", error.problems) from None
    return texts


def as_text(messages: Sequence[Message]) -> str:
    """Write a conversation as lines. An image or a sound stands as a digest, so that a changed one shows."""
    turns = []
    for message in messages:
        content = message["content"].get("resource", message["content"])
        text = content.get("text")
        if text is None:
            text = f"({content['mimeType']} {hashlib.sha256(content['data'].encode()).hexdigest()[:12]})"
        turns.append(f"[{' '.join(filter(None, (message['role'], content.get('uri'))))}]\n{text}\n")
    return "".join(turns)
