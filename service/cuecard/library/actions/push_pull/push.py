"""Publishing a set of files as one change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from cuecard import limits
from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import Conflict, Invalid, Problem, TooLarge
from cuecard.library.actions.push_pull import sightings
from cuecard.library.actions.push_pull.commit_order import Commit, PushOrder
from cuecard.library.actions.push_pull.conflicts import PushedFolder
from cuecard.library.actions.push_pull.settled import SettledFiles, unchanged
from cuecard.library.audiences import Group, Groups, audiences_of, sees_library
from cuecard.library.bases import LARGE_PUSH, files_digest
from cuecard.library.changes.apply import change, misread, refuse
from cuecard.library.changes.checks import Checks
from cuecard.library.changes.plan import Plan
from cuecard.library.changes.refusals import refuse_archived
from cuecard.library.changes.steps import Intent, Result, Step
from cuecard.library.records import Records, Release, in_batches
from cuecard.library.tables import item_changes, prompts, releases
from cuecard.prompts.names import name_for
from cuecard.storage.database import Transaction

MOST_FILES = 3 * limits.PROMPTS_PER_TENANT


@dataclass(frozen=True, slots=True)
class Push:
    files: Mapping[str, str]  # text by path
    add: bool = False
    move: bool = False
    prune: bool = False
    force: bool = False
    # From the folder's last pull: its id, and by `base_key` the fingerprint of each text that it got.
    origin: str = ""
    bases: Mapping[str, str] = field(default_factory=dict)
    root: str = ""  # where the folder is, which tells its copies apart
    commit: Commit | None = None


def push(caller: Caller, tx: Transaction, intent: Intent, request: Push) -> Result:
    caller.require(Permission.WRITE)
    if request.add and request.move:
        raise Invalid("Choose add or move, not both", code="add_and_move")
    if len(request.files) > MOST_FILES:
        raise TooLarge(f"The push is over the limit of {MOST_FILES:,} files")
    records = Records(tx, caller.tenant.slug, intent.checker)
    large = SettledFiles(caller, records, (request.origin, request.root), request.files)
    if len(request.files) < LARGE_PUSH or not sees_library(caller):
        result = _publish(caller, records, intent, request, {})
    else:
        settled = large.find()
        try:
            result = _publish(caller, records, intent, request, settled)
        except Invalid:
            if not settled:
                raise
            # A problem may be in a settled file, and only reading that file gives its path and line.
            settled = {}
            result = _publish(caller, Records(tx, records.tenant, intent.checker), intent, request, settled)
        if not intent.dry_run:
            large.remember([each for each in result.changes if each.file not in settled])
    if len(request.files) >= LARGE_PUSH and not (intent.dry_run or result.proposal):
        mark = _whole_mark(caller, records, request, files_digest(request.files))
        sightings.remember(records, {mark: sightings.last_change(records)})
    return result


def _publish(
    caller: Caller, records: Records, intent: Intent, request: Push, settled: Mapping[str, Release]
) -> Result:
    """Publish the files that are not settled. The others only count as present."""
    steps = _read(
        caller, records, {path: text for path, text in request.files.items() if path not in settled}
    )
    present = [Step("release", name_for(path), release.group) for path, release in settled.items()]
    if {step.key for step in present} & {step.key for step in steps}:  # two files have one name
        return _publish(caller, records, intent, request, {})
    records.load(step.key for step in steps)
    removals = list(_gone(caller, records, steps + present)) if request.prune else []
    if sees_library(caller):
        removals += _moved(records, steps, removals, request)
    folder = PushedFolder(caller, records, request.origin, request.root, request.bases)
    refuse_archived(caller, records, steps, "push")  # first, since neither a pull nor `force` would help
    order = PushOrder(caller, records, intent.message.strip(), request.commit)
    notes = []
    if not request.force:
        outdated = {step.file.path for step in steps if step.file and folder.is_out_of_reach(step)}
        steps = [step for step in steps if not (step.file and step.file.path in outdated)]
        notes = [
            f"{path} is left out: you have not edited it, and no longer get it." for path in sorted(outdated)
        ]
        order.refuse_older(steps + removals)
        guarded = steps + [step for step in removals if step.verb == "prune"]
        # A reviewer sees what a proposal replaces, so only a pulled file's own history can stop one.
        direct = caller.may(Permission.RELEASE) and not intent.propose
        folder.refuse_overwrites(
            [step for step in guarded if direct or step.group.owner or folder.base(step)]
        )
    result = change(caller, records, intent, steps + removals, "push")
    result = replace(result, notes=[*result.notes, *notes])
    if not intent.dry_run:
        folder.remember(steps, result.changes)
        order.remember(forced=request.force)
    if not settled:
        return result
    outcomes = [*result.changes, *(unchanged(path, release) for path, release in settled.items())]
    return replace(result, changes=sorted(outcomes, key=lambda each: (each.file is None, each.file or "")))


def repeat(caller: Caller, tx: Transaction, intent: Intent, request: Push, digest: str) -> bool:
    """Do a large push again without its files, which `digest` stands for.

    Return True if the caller made that very push before and nothing has changed since, so that it is done.
    """
    caller.require(Permission.WRITE)
    records = Records(tx, caller.tenant.slug)
    mark = _whole_mark(caller, records, request, digest)
    if (number := sightings.recall(records, [mark]).get(mark)) is None:
        return False
    later = (
        sa.select(item_changes.c.change)
        .join_from(item_changes, prompts)
        .where(item_changes.c.tenant == records.tenant, item_changes.c.change > number)
        .where(prompts.c.owner_id.is_(None) | (prompts.c.owner_id == caller.user_id))
    )
    if tx.execute(later.limit(1)).first():
        return False
    if not intent.dry_run:
        PushOrder(caller, records, intent.message.strip(), request.commit).remember(forced=request.force)
    return True


def _whole_mark(caller: Caller, records: Records, request: Push, digest: str) -> str:
    """Return a digest of all that a push's effect depends on, apart from the library's history."""
    shared = sa.select(releases.c.audience).where(
        releases.c.tenant == records.tenant, ~releases.c.audience.startswith("private:")
    )
    keys = sorted(records.tx.execute(shared.distinct()).scalars())
    records.load_groups(keys)
    labels = [records.group(key).label for key in keys]
    reader = caller.user_id, audiences_of(caller.user), sees_library(caller)
    options = request.origin, request.root, request.add, request.move, request.prune
    return sightings.digest("whole", reader, options, labels, digest)


def _read(caller: Caller, records: Records, files: Mapping[str, str]) -> list[Step]:
    groups = Groups(caller, records.tx)
    steps: dict[tuple[str, Group], Step] = {}
    problems: list[Problem] = []
    unread = set()
    for path, source in sorted(files.items()):
        try:
            file = records.checker.parse(source, path)
            group = groups.find(file.audience)
        except Invalid as error:
            problems += error.problems or [error.at(path)]
            unread.add(name_for(path))
            continue
        first = steps.setdefault((file.name, group), Step("release", file.name, group, file)).file
        if first and first is not file:
            message = (
                f"{first.path} is also {file.name} for {group.label}. Rename one, or change its audience."
            )
            problems.append(Problem(message, path))
    if problems:
        # Name the other files' problems too, leaving out those that only follow from an unreadable part.
        readable = [step for step in steps.values() if step.file and not step.file.uses & unread]
        plan = Plan(records, readable, caller)
        refuse(problems + Checks(caller, plan, sample=0).run().problems + misread(plan))
    return list(steps.values())


def _gone(caller: Caller, records: Records, steps: Sequence[Step]) -> Iterator[Step]:
    """Prune what the push's audiences get and it has no file for. A hiding never has a file, so it stays."""
    groups = {step.group.key for step in steps}
    present = {(step.name, step.group) for step in steps}
    query = sa.select(releases.c.prompt_id).where(releases.c.tenant == records.tenant)
    for item in records.by_ids(
        {row[0] for row in in_batches(records.tx, query, releases.c.audience, groups)}
    ):
        visible = item.releases.values() if sees_library(caller) else [item.release_for(caller.user)]
        for release in filter(None, visible):
            if release.version and release.group.key in groups and (item.name, release.group) not in present:
                yield Step("prune", item.name, release.group)


def _moved(records: Records, steps: Sequence[Step], pruned: Sequence[Step], request: Push) -> list[Step]:
    """Return the withdrawals for `move`. A name that gains an audience needs `add` or `move`."""
    named = {(step.name, step.group) for step in steps}
    gone = {(step.name, step.group) for step in pruned}
    withdrawals: dict[tuple[str, Group], Step] = {}
    problems = []
    for step in steps:
        item = records.items[step.key]
        if request.add or not item or not step.file or step.group.key in item.releases:
            continue
        others = [release.group for release in item.releases.values() if release.version]
        left = [group for group in others if (item.name, group) not in named]
        if request.move:
            withdrawals |= {(item.name, group): Step("withdraw", item.name, group) for group in left}
        elif others:
            message = f"{item.name} is so far released only to {', '.join(group.label for group in others)}."
            facts = {"audience": step.group.label}
            problems.append(Problem(message, step.file.path, code="audience_changes", facts=facts))
    if problems:
        raise Conflict("Nothing was changed, because the push changes who gets a prompt", problems)
    return [step for subject, step in withdrawals.items() if subject not in gone]
