"""Reading one source and saving it back, without overwriting anyone."""

from dataclasses import dataclass, replace

from cuecard import limits
from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import Conflict, Invalid, NotFound, TooLarge
from cuecard.library.actions.release import leaving
from cuecard.library.audiences import Group, Groups
from cuecard.library.changes import proposals
from cuecard.library.changes.apply import change
from cuecard.library.changes.steps import Intent, Result, Step
from cuecard.library.records import Item, Records, Release
from cuecard.library.tables import proposals as proposal_rows
from cuecard.library.visibility import (
    find_with_history,
    given_group,
    home_group,
    look_up,
    may_read,
    unknown,
    version_of,
)
from cuecard.prompts import PromptFile, builtins, check_name, kind_of, path_for, with_body, with_fields
from cuecard.prompts.parsing.file import normalise
from cuecard.storage.database import Transaction


@dataclass(frozen=True, slots=True)
class ItemText:
    """An item's source, which can be saved or pushed back as it is.

    A built-in has no version and no fingerprint.
    """

    name: str
    audience: str
    version: int | None
    fingerprint: str
    source: str


def source_of(records: Records, item: Item, release: Release) -> ItemText:
    text = records.source(item, release.version or 0)
    text = text if release.group.key == "members" else with_fields(text, audience=release.group.label)
    return ItemText(item.name, release.group.label, release.version, release.fingerprint, text)


def read_source(
    caller: Caller,
    tx: Transaction,
    name: str,
    audience: str | None = None,
    version: int | None = None,
    private: bool | None = None,
) -> ItemText:
    """Return what that audience gets, else what the caller gets, else the latest or the version named."""
    caller.require(Permission.USE)
    records = Records(tx, caller.tenant.slug)
    group = given_group(caller, records, audience)
    private = bool(group.owner) if group else private
    item = look_up(caller, records, name, private)
    if name in builtins() and not (private or group or version or (item and item.latest)):
        file = builtins()[name].file
        return ItemText(name, str(file.audience), None, "", file.source)
    if item is None:
        raise unknown(name, private)
    release = item.releases.get(group.key) if group else item.release_for(caller.user)
    wanted = version or (release and release.version)
    if release and wanted and release.version == wanted and may_read(caller, item, wanted):
        return source_of(records, item, release)
    if group and version is None:
        raise NotFound(f"{item.name} is not released to {group.label}")
    number = version_of(find_with_history(caller, records, name, private), version).version
    holders = (each.group for each in item.releases.values() if each.version == number)
    group = group or next(holders, None) or (release.group if release else home_group(item))
    return source_of(records, item, Release(group, number, records.file(item, number).fingerprint))


def waiting_proposal(caller: Caller, tx: Transaction, name: str, audience: str | None = None) -> int | None:
    """Return the caller's waiting proposal for this name, which their next edit should start from."""
    caller.require(Permission.USE)
    records = Records(tx, caller.tenant.slug)
    item = look_up(caller, records, name, False)
    return _waiting(caller, records, item.id if item else None, name, given_group(caller, records, audience))


def draft_step(caller: Caller, records: Records, name: str, source: str, audience: str | None) -> Step:
    """Return the step that would release this text to `audience`, or else to the one that it names."""
    check_name(name)
    file = records.checker.parse(source, path_for(name))
    if file.name != name:
        raise Invalid(f"The text calls itself {file.name}, not {name}. Remove its name field, or rename it")
    return Step("release", name, Groups(caller, records.tx).find(audience or file.audience), file)


def save(
    caller: Caller,
    tx: Transaction,
    intent: Intent,
    name: str,
    source: str,
    base: str = "",
    audience: str | None = None,
    move_from: str | None = None,
) -> Result:
    """Save and release a text. Raises StaleEdit unless `base` is the fingerprint of the one it replaces.

    Other audiences keep theirs, but for `move_from`, which loses its own in the same change. A move from
    `me` archives the private draft once the text is released, which may be after a review.
    """
    caller.require(Permission.WRITE)
    records = Records(tx, caller.tenant.slug, intent.checker)
    steps = [replace(draft_step(caller, records, name, source, audience), base=base)]
    if old := given_group(caller, records, move_from):
        if not old.owner:
            caller.require(Permission.RELEASE)
        if item := records.get(old.owner, name):
            steps += leaving(item, [old], steps[0].group)
    return change(caller, records, intent, steps, "edit")


def edit_document(
    caller: Caller, tx: Transaction, intent: Intent, name: str, old: str, new: str, everywhere: bool = False
) -> Result:
    """Find and replace in the document that the caller gets, for the audience that they get it through."""
    caller.require(Permission.WRITE)
    records = Records(tx, caller.tenant.slug, intent.checker)
    item, release = _own_document(caller, records, name)
    file = records.file(item, release.version or 0)
    pending, file = _pending_edit(caller, records, item, release.group) or (None, file)
    old, new = normalise(old), normalise(new)
    count = file.body.count(old) if old else 0
    if count == 0:
        where = "your proposed version of " if pending else ""
        raise Invalid(f"That text is not in {where}{item.name}. It must match exactly, spaces and all")
    if count > 1 and not everywhere:
        raise Invalid(
            f"That text is in {item.name} {count} times. Give more of what surrounds it, or replace all"
        )
    if count * len(new) > limits.TEMPLATE_BYTES:
        raise TooLarge(f"{item.name} would be over the limit of {limits.size(limits.TEMPLATE_BYTES)}")
    edited = records.checker.parse(with_body(file.source, file.body.replace(old, new)), file.path)
    if pending and edited.fingerprint == release.fingerprint and not intent.dry_run:
        proposals.decide(caller, tx, pending, "Its edits were undone.", proposals.State.WITHDRAWN)
    intent = replace(intent, propose=intent.propose or bool(pending), or_propose=True)
    return change(caller, records, intent, [Step("release", item.name, release.group, edited)], "edit")


def _own_document(caller: Caller, records: Records, name: str) -> tuple[Item, Release]:
    for private in (True, False) if kind_of(name) == "document" else ():
        item = look_up(caller, records, name, private)
        if item and (release := item.release_for(caller.user)):
            return item, release
    raise NotFound(f"Unknown document {name[:100]!r}")


def _waiting(
    caller: Caller, records: Records, item_id: str | None, name: str, group: Group | None
) -> int | None:
    for row in proposals.own_proposals(caller, records.tx, proposal_rows.c.state.in_(proposals.PENDING)):
        first, *others = proposals.subjects_of(row)
        is_about = first.item_id == item_id if item_id and first.item_id else first.name == name
        if is_about and first.verb == "release" and not others and (not group or group.key == first.audience):
            return int(row.number)
    return None


def _pending_edit(
    caller: Caller, records: Records, item: Item, group: Group
) -> tuple[int, PromptFile] | None:
    """Return the number and text of the caller's proposal. The next edit builds on it, so neither is lost."""
    number = _waiting(caller, records, item.id, item.name, group)
    proposed = proposals.steps_of(records, number)[0] if number else None
    if not (number and proposed and proposed.step.file):
        return None
    if proposed.is_stale:
        raise Conflict(
            f"{item.name} has changed since your proposal {number}. Withdraw that, and make its edits again"
        )
    return number, proposed.step.file
