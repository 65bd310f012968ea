"""Releasing, withdrawing, hiding, archiving and renaming. Each builds steps for `apply.change`."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import Conflict, Invalid
from cuecard.library.audiences import PUBLIC, Group, is_narrow
from cuecard.library.changes.apply import change
from cuecard.library.changes.log import ItemLog
from cuecard.library.changes.refusals import archived_error
from cuecard.library.changes.steps import Intent, Result, Step
from cuecard.library.records import Item, Records, VersionId
from cuecard.library.serving.catalogue import Layer, resolve
from cuecard.library.tables import approvals, versions
from cuecard.library.visibility import (
    find_to_manage,
    given_group,
    home_group,
    look_up,
    only_group,
    unknown,
    version_of,
)
from cuecard.prompts import check_name, kind_of
from cuecard.skills.paths import name_fault
from cuecard.skills.protocol import SKILL_MARK
from cuecard.storage.database import Transaction


def release(
    caller: Caller,
    tx: Transaction,
    intent: Intent,
    name: str,
    version: int | None = None,
    audience: str | None = None,
    private: bool | None = None,
    move: bool = False,
) -> Result:
    """Give an audience a version. Sharing a private version copies it.

    With `move`, the audiences that have the item now lose it, and a private one is archived once shared.
    """
    records = records_for(caller, tx, intent)
    group = given_group(caller, records, audience)
    item = target(caller, records, name, True if group and group.owner else private)
    steps = [release_step(records, item, version, group)]
    if move:
        steps += leaving(
            item, [each.group for each in item.releases.values() if each.version], steps[0].group
        )
    return change(caller, records, intent, steps, "release")


def release_step(records: Records, item: Item, version: int | None, group: Group | None) -> Step:
    group = group or only_group(item)
    number = version_of(item, version).version
    if item.owner != group.owner:
        return Step("release", item.name, group, records.file(item, number))
    if version is None and (choices := choices_instead_of_latest(records, item, group)):
        message = f"The latest version of {item.name} is another audience's own. Choose one: {choices}"
        raise Invalid(message, code="version_needed", name=item.name)
    return Step("release", item.name, group, version=number)


def leaving(item: Item, groups: Iterable[Group], destination: Group) -> list[Step]:
    """Return the steps that take an item from these audiences, as it moves to another."""
    left = [group for group in groups if group != destination and group.key in item.releases]
    if item.owner:
        return [Step("archive", item.name, group, follows=True) for group in left]
    return [Step("withdraw", item.name, group) for group in left]


def choices_instead_of_latest(records: Records, item: Item, group: Group) -> str:
    """List the versions to choose from if the latest has only ever been for other teams or people."""
    if item.owner or item.latest < 2:
        return ""
    held = sa.select(approvals.c.audience).where(
        approvals.c.tenant == records.tenant,
        approvals.c.prompt_id == item.id,
        approvals.c.version == item.latest,
    )
    holders = set(records.tx.execute(held).scalars())
    for entry in reversed(ItemLog(records, item).entries):
        # Its first release says whose it is. A later one counts only if it has not been rolled back.
        keys = entry.unreversed if holders else entry.fields
        holders |= {key for key in keys if entry.after.releases.get(key) == item.latest}
    if not holders or group.key in holders or not all(map(is_narrow, holders)):
        return ""
    whose: dict[int, list[str]] = {}
    for each in item.releases.values():
        if each.version:
            whose.setdefault(each.version, []).append(each.group.label)
    whose.setdefault(item.latest, sorted(records.group(key).label for key in holders))
    return ", ".join(f"{version} ({', '.join(sorted(whose[version]))})" for version in sorted(whose))


def withdraw(
    caller: Caller,
    tx: Transaction,
    intent: Intent,
    name: str,
    audience: str | None = None,
    private: bool | None = None,
    version: int | None = None,
) -> Result:
    """End a release, so that a wider one applies; or end a hiding, as `show` does.

    Given a version, it withdraws only that one, so an old page takes nothing else away.
    """
    records = records_for(caller, tx, intent)
    item, group = target_in(caller, records, name, audience, private)
    current = item.releases.get(group.key)
    if current is None or version not in (None, current.version):
        what = f"Version {version} of {item.name}" if version else item.name
        raise Conflict(f"{what} is not released to {group.label}")
    if not current.version:
        return change(caller, records, intent, [_show_step(records, item, group)], "withdraw")
    if version is None and current.reason == "withdraw":  # this may be a retry of the one that ended a hiding
        message = (
            f"{item.name} is already no longer hidden from {group.label}, so nothing more was withdrawn. "
            f"To take it away, choose version {current.version}"
        )
        raise Conflict(message, code="version_needed", name=item.name)
    return change(caller, records, intent, [Step("withdraw", item.name, group)], "release")


def hide(
    caller: Caller,
    tx: Transaction,
    intent: Intent,
    name: str,
    shipped: Sequence[Layer],
    audience: str | None = None,
) -> Result:
    """Give an audience nothing under a name, not even one of the `shipped` prompts."""
    records = records_for(caller, tx, intent)
    group = given_group(caller, records, audience)
    if not (group and group.owner):
        caller.require(Permission.RELEASE)
    item = look_up(caller, records, name, None if group and group.owner else False)
    if item is None and resolve(shipped, name) is None:
        raise unknown(name)
    group = group or (only_group(item) if item and item.releases else PUBLIC)
    return change(caller, records, intent, [Step("hide", item.name if item else name, group)], "release")


def show(
    caller: Caller,
    tx: Transaction,
    intent: Intent,
    name: str,
    audience: str | None = None,
    private: bool | None = None,
) -> Result:
    """End a hiding, and bring back what it replaced."""
    records = records_for(caller, tx, intent)
    item, group = target_in(caller, records, name, audience, private)
    current = item.releases.get(group.key)
    if current is None or current.version:
        raise Conflict(f"{item.name} is not hidden from {group.label}")
    return change(caller, records, intent, [_show_step(records, item, group)], "release")


def _show_step(records: Records, item: Item, group: Group) -> Step:
    return Step("show", item.name, group, version=ItemLog(records, item).replaced_by_hiding(group.key))


def archive(
    caller: Caller, tx: Transaction, intent: Intent, name: str, private: bool | None = None
) -> Result:
    """End every release. The history stays, and `restore` undoes it."""
    records = records_for(caller, tx, intent)
    item = target(caller, records, name, private, archived=True)
    if item.archived_at:
        raise Conflict(f"{item.name} is already archived")
    version_of(item, None)  # one that only hides a built-in has nothing to archive
    return change(caller, records, intent, [Step("archive", item.name, home_group(item))], "release")


def restore(
    caller: Caller, tx: Transaction, intent: Intent, name: str, private: bool | None = None
) -> Result:
    """Reverse an archiving, for every audience that had the item or was hidden from it."""
    records = records_for(caller, tx, intent)
    item = target(caller, records, name, private, archived=True)
    if not item.archived_at:
        raise Conflict(f"{item.name} is not archived")
    step = Step("restore", item.name, home_group(item), reversal=ItemLog(records, item).unarchiving())
    return change(caller, records, intent, [step], "restore")


def rename(
    caller: Caller, tx: Transaction, intent: Intent, name: str, new_name: str, private: bool | None = None
) -> Result:
    """Rename an item. A prompt still answers to its old name, until something else takes that."""
    records = records_for(caller, tx, intent)
    item = target(caller, records, name, private)
    check_name(new_name)
    if kind_of(new_name) != kind_of(item.name):
        raise Invalid(
            f"{new_name} is the name of a {kind_of(new_name)}, and {item.name} is a {kind_of(item.name)}"
        )
    version_of(item, None)  # one that only hides a built-in would hide another name instead
    if fault := name_fault(new_name):
        every = (VersionId(item.id, number) for number in range(1, item.latest + 1))
        if any(
            SKILL_MARK in each.get("_meta", ())
            for each in records.of_versions(versions.c.listing, every).values()
        ):
            raise Invalid(f"{item.name} is a skill, or has been one. {fault}")
    step = Step("rename", item.name, home_group(item), new_name=new_name)
    return change(caller, records, intent, [step], "release")


def records_for(caller: Caller, tx: Transaction, intent: Intent) -> Records:
    caller.require(Permission.WRITE)
    return Records(tx, caller.tenant.slug, intent.checker)


def target(caller: Caller, records: Records, name: str, private: bool | None, archived: bool = False) -> Item:
    """Find the item to change. A shared one takes an editor: a member may not know its other releases."""
    item = find_to_manage(caller, records, name, private)
    if not item.owner:
        caller.require(Permission.RELEASE)
    if item.archived_at and not archived:
        raise archived_error(item)
    return item


def target_in(
    caller: Caller, records: Records, name: str, audience: str | None, private: bool | None
) -> tuple[Item, Group]:
    group = given_group(caller, records, audience)
    item = target(caller, records, name, bool(group.owner) if group else private)
    return item, group or only_group(item)
