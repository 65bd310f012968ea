"""Writes a plan to the database, in a fixed number of statements. Only `apply.change` calls this."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts.directory import actor_name
from cuecard.accounts.permissions import Caller
from cuecard.library.blobs.store import keep_for_versions
from cuecard.library.changes.announcements import announce_change
from cuecard.library.changes.log import logs_of
from cuecard.library.changes.plan import Plan, Transition
from cuecard.library.changes.steps import Stamp
from cuecard.library.records import Records
from cuecard.library.serving.search import searchable
from cuecard.library.states import HIDDEN, NAME
from cuecard.library.tables import changes, former_names, includes, item_changes, prompts, releases, versions
from cuecard.prompts import kind_of
from cuecard.storage.bulk import insert_many
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import now

Values = dict[str, object]


def store_versions(plan: Plan, stamp: Stamp) -> None:
    """Store the new items and versions. Nobody gets anything from this alone."""
    records, moment = plan.records, now()
    items: list[Values] = [
        {
            "id": each.item.id,
            "name": each.item.name,
            "kind": kind_of(each.item.name),
            "owner_id": each.item.owner,
            "latest": each.latest,
            "created_at": moment,
        }
        for each in plan.changed
        if each.is_new
    ]
    _insert(records, prompts, items)
    grown = [each for each in plan.changed if each.new_versions and not each.is_new]
    _update_items(records, [{"row": each.item.id, "latest": each.latest} for each in grown])
    texts: list[Values] = [
        {
            "prompt_id": each.item.id,
            "number": number,
            "source": records.checker.bare(file),
            "fingerprint": file.fingerprint,
            "listing": file.listing,
            "words": searchable(f"{file.title or ''} {file.description or ''}"),
            "author_id": stamp.author_id,
            "message": stamp.message,
            "created_at": moment,
        }
        for each in plan.changed
        for number, file in each.new_versions.items()
    ]
    _insert(records, versions, texts)
    files = {
        (each.item.id, number): file for each in plan.changed for number, file in each.new_versions.items()
    }
    keep_for_versions(records.tx, records.tenant, files)


def store_change(caller: Caller, plan: Plan, stamp: Stamp) -> int:
    """Make the plan take effect, and return its number in the history. Every change is stored here."""
    records, moment = plan.records, now()
    last = sa.select(sa.func.max(changes.c.number)).where(changes.c.tenant == records.tenant)
    number = int(records.tx.execute(last).scalar() or 0) + 1
    change: Values = {
        "number": number,
        "reason": stamp.reason,
        "message": stamp.message,
        "author_id": stamp.author_id,
        "approver_id": stamp.approver_id,
        "proposal": stamp.proposal,
        "created_at": moment,
    }
    _insert(records, changes, [change])
    _store_history(plan, number)
    _store_releases(plan, number)
    _store_includes(plan)
    flipped = [each for each in plan.changed if each.before.archived != each.after.archived]
    _update_items(
        records,
        [{"row": each.item.id, "archived_at": moment if each.after.archived else None} for each in flipped],
    )
    for each in plan.changed:
        if each.before.name != each.after.name:
            _rename(records, each, moment)
    _audit(caller, plan, stamp, number)
    announce_change(caller, plan, stamp, number)
    records.tx.changed(records.tenant, Topic.PROMPT, *(each.item.id for each in plan.changed))
    return number


def _insert(records: Records, table: sa.Table, rows: list[Values]) -> None:
    insert_many(records.tx, table, [row | {"tenant": records.tenant} for row in rows])


def _update_items(records: Records, rows: list[Values]) -> None:
    if rows:
        one = (prompts.c.tenant == records.tenant) & (prompts.c.id == sa.bindparam("row"))
        records.tx.execute(prompts.update().where(one), rows)


def _store_history(plan: Plan, number: int) -> None:
    records = plan.records
    rows: list[Values] = [
        {
            "prompt_id": each.item.id,
            "change": number,
            "before": each.before.as_json(),
            "after": each.after.as_json(),
            "reverses": each.reversal and each.reversal.change,
            "reversed_fields": [],
        }
        for each in plan.changed
    ]
    _insert(records, item_changes, rows)
    for each in plan.changed:
        if back := each.reversal:
            one = (
                (item_changes.c.tenant == records.tenant)
                & (item_changes.c.prompt_id == each.item.id)
                & (item_changes.c.change == back.change)
            )
            done = records.tx.execute(sa.select(item_changes.c.reversed_fields).where(one)).scalar_one()
            records.tx.execute(item_changes.update().where(one).values(reversed_fields=[*done, *back.fields]))


def _store_releases(plan: Plan, number: int) -> None:
    records = plan.records
    touched = [(each, records.group(key)) for each in plan.changed for key in each.audiences]
    ended = [
        {"item": each.item.id, "key": group.key} for each, group in touched if group.key in each.item.releases
    ]
    if ended:
        one = (releases.c.prompt_id == sa.bindparam("item")) & (releases.c.audience == sa.bindparam("key"))
        records.tx.execute(releases.delete().where(releases.c.tenant == records.tenant, one), ended)
    rows: list[Values] = [
        {
            "prompt_id": each.item.id,
            "audience": group.key,
            "team_id": group.id_of("team"),
            "user_id": group.id_of("user"),
            "version": each.after.releases[group.key] or None,
            "change": number,
        }
        for each, group in touched
        if group.key in each.after.releases
    ]
    _insert(records, releases, rows)


def _store_includes(plan: Plan) -> None:
    records = plan.records
    rows = [
        {"tenant": records.tenant, "prompt_id": each.item.id, "version": version, "name": name}
        for each in plan.changed
        for version in set(each.given.values())
        for name in records.file(each.item, version).uses
    ]
    if rows:
        records.tx.execute(records.tx.upsert(includes).on_conflict_do_nothing(), rows)


def _rename(records: Records, transition: Transition, moment: datetime) -> None:
    tx, tenant, item = records.tx, records.tenant, transition.item
    old, new = transition.before.name, transition.after.name
    _update_items(records, [{"row": item.id, "name": new}])
    # A former name leads to one item: the last of this owner's to have had it.
    holder = sa.select(prompts.c.id).where(
        prompts.c.tenant == tenant,
        prompts.c.id == former_names.c.prompt_id,
        prompts.c.owner_id.is_not_distinct_from(item.owner),
    )
    names = (former_names.c.tenant == tenant) & former_names.c.name.in_([old, new])
    tx.execute(former_names.delete().where(names, holder.exists()))
    # Rolling back a rename takes away the name that it gave, unless the item had that name before too.
    renames = (each for each in logs_of(records, [item])[item.id] if NAME in each.unreversed)
    if rename := next((each for each in renames if each.before.name == old), None):
        renamed_at = rename.created_at if transition.reversal else moment
        _insert(records, former_names, [{"prompt_id": item.id, "name": old, "renamed_at": renamed_at}])
    own = (versions.c.tenant == tenant) & (versions.c.prompt_id == item.id)
    listings = tx.execute(sa.select(versions.c.number, versions.c.listing).where(own)).all()
    if rows := [{"row": number, "listing": listing | {"name": new}} for number, listing in listings]:
        tx.execute(versions.update().where(own, versions.c.number == sa.bindparam("row")), rows)


@dataclass(frozen=True, slots=True)
class _Author:
    signature: Mapping[str, str | None]


def _audit(caller: Caller, plan: Plan, stamp: Stamp, number: int) -> None:
    """Credit the change to its author, who is not the caller when a proposal is approved."""
    records, tx, tenant = plan.records, plan.records.tx, plan.records.tenant
    signature = caller.signature
    if stamp.author_id != caller.user_id:
        signature |= {"actor_id": stamp.author_id, "actor": actor_name(tx, tenant, stamp.author_id)}
    shared = {
        "through": stamp.reason,
        "change": number,
        "proposal": stamp.proposal,
        "approved_by": stamp.approver_id and actor_name(tx, tenant, stamp.approver_id),
    }
    entries: dict[str, list[tuple[str, Values]]] = defaultdict(list)
    for each in plan.changed:
        if not each.item.owner:
            for verb, details in _audit_entries(records, each):
                given = {name: value for name, value in (details | shared).items() if value}
                entries[f"prompt.{verb}"].append((each.after.name, given))
        elif each.item.owner == stamp.author_id:
            entries["prompt.private"] = [("a private prompt", {})]
    for action, some in entries.items():
        audit.record_many(tx, _Author(signature), action, some)


def _audit_entries(records: Records, each: Transition) -> Iterator[tuple[str, Values]]:
    """Yield a verb and details for each thing that really changed."""
    before, after, asked = each.before, each.after, each.steps[0].verb
    whole = asked if each.reversal else "archive" if after.archived else None
    if before.name != after.name:
        yield whole or "rename", {"previous_name": before.name}
    elif not each.audiences:
        yield whole or "restore", {}
    for key in each.audiences:
        version = after.releases.get(key)
        verb = whole or ("withdraw" if version is None else "hide" if version == HIDDEN else "release")
        details = {"version": version, "previous_version": before.releases.get(key)}
        yield verb, {"audience": records.group(key).label, **details}
