"""Looking up an item by name. One that the caller may not see is reported as not found."""

from dataclasses import replace

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import Invalid, NotFound
from cuecard.library.audiences import MEMBERS, Group, Groups, private_group, sees_library
from cuecard.library.changes.steps import Result
from cuecard.library.records import Item, Records, Release, VersionId
from cuecard.library.tables import former_names, prompts
from cuecard.prompts import builtins, kind_of
from cuecard.prompts.wording import quoted


def named(records: Records, owner: str | None, name: str) -> Item | None:
    """Return the item that has this name, or had it. As in serving, a built-in comes before a former name."""
    if (item := records.get(owner, name)) or name in builtins():
        return item
    query = (
        sa.select(prompts)
        .join_from(former_names, prompts)
        .where(former_names.c.tenant == records.tenant, former_names.c.name == name)
        .where(prompts.c.owner_id.is_not_distinct_from(owner))
    )
    return next(iter(records.adopt(records.tx.execute(query).all())), None)


def look_up(caller: Caller, records: Records, name: str, private: bool | None = None) -> Item | None:
    """Return the item that the caller means. Unless `private` says, an editor means the shared one.

    A member means their own, unless it is archived. An item that only had the name is the last choice.
    """
    found = []
    if private is not False and caller.user_id and (own := named(records, caller.user_id, name)):
        found.append(own)
    if not private and (shared := named(records, None, name)):
        if sees_library(caller):
            found.insert(0, shared)
        elif shared.release_for(caller.user):
            found.append(shared)
    if private is None and sees_library(caller):
        return min(found, key=lambda item: item.name != name, default=None)
    return min(found, key=lambda item: (item.name != name, bool(item.archived_at)), default=None)


def may_read(caller: Caller, item: Item, version: int) -> bool:
    """Whether the caller may read this version. A member may read only the one that they get."""
    if item.owner:
        return item.owner == caller.user_id
    own = item.release_for(caller.user)
    return sees_library(caller) or bool(own and own.version == version)


def readable_release(caller: Caller, item: Item | None, group: Group) -> Release | None:
    """Return the group's own release, if it has a version that the caller may read."""
    release = item.releases.get(group.key) if item else None
    return (
        release if item and release and release.version and may_read(caller, item, release.version) else None
    )


def is_closed_to(caller: Caller, item: Item) -> bool:
    """Whether this is a shared item that a member does not get, and so may not know of."""
    return not (item.owner or sees_library(caller) or item.release_for(caller.user))


def find(caller: Caller, records: Records, name: str, private: bool | None = None) -> Item:
    if item := look_up(caller, records, name, private):
        return item
    raise unknown(name, private)


def find_to_manage(caller: Caller, records: Records, name: str, private: bool | None = None) -> Item:
    """Find an item for its history or a change. A member then means their own, even if it is archived."""
    own = private is None and not sees_library(caller) and look_up(caller, records, name, True)
    return own or find(caller, records, name, private)


def find_with_history(caller: Caller, records: Records, name: str, private: bool | None = None) -> Item:
    """Find an item in order to read any version, which takes an editor unless it is the caller's own."""
    caller.require(Permission.USE)
    item = find_to_manage(caller, records, name, private)
    if not item.owner:
        caller.require(Permission.READ_LIBRARY)
    return item


def unknown(name: str, private: bool | None = None) -> NotFound:
    return NotFound(
        f"There is no {'private ' if private else ''}{kind_of(name)} {quoted(name)} in the library"
    )


def version_of(item: Item, number: int | None) -> VersionId:
    """Return that version, or else the latest. Raises NotFound if the item has no such version."""
    if not item.latest:
        raise NotFound(f"{item.name} has no versions: it only hides that name")
    if number is not None and not 1 <= number <= item.latest:
        message = f"{item.name} has no version {number}. Its latest is {item.latest}"
        raise NotFound(message, code="no_version_yet" if number == item.latest + 1 else "")
    return VersionId(item.id, number or item.latest)


def given_group(caller: Caller, records: Records, audience: str | None) -> Group | None:
    return None if audience is None else Groups(caller, records.tx).find(audience)


def only_group(item: Item) -> Group:
    """Return the item's only audience, for a request that names none. Raises Invalid if it has several."""
    groups = [release.group for release in item.releases.values()]
    if len(groups) > 1:
        labels = ", ".join(sorted(group.label for group in groups))
        raise Invalid(f"{item.name} has several audiences", code="audience_needed", audiences=labels)
    return groups[0] if groups else home_group(item)


def home_group(item: Item) -> Group:
    """Return the item's default audience: its owner if it is private, or else all members."""
    return private_group(item.owner) if item.owner else MEMBERS


def result_for(caller: Caller, result: Result) -> Result:
    """Remove a proposal's version numbers for a member, since they would reveal versions closed to them."""
    if sees_library(caller):
        return result
    changes = [
        replace(each, version=None, previous_version=None) if each.proposed else each
        for each in result.changes
    ]
    return replace(result, changes=changes)
