"""The reasons to refuse a change before its texts are checked: archived items, stale edits and limits."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from cuecard import limits
from cuecard.accounts.permissions import Caller
from cuecard.errors import Conflict, Problem, TooLarge
from cuecard.library.audiences import audiences_of, sees_library
from cuecard.library.changes.log import archiving_of, logs_of
from cuecard.library.changes.plan import Plan
from cuecard.library.changes.steps import StaleEdit, Step
from cuecard.library.diffs import unified
from cuecard.library.records import Item, Records
from cuecard.library.tables import prompts
from cuecard.library.visibility import is_closed_to, may_read, readable_release
from cuecard.prompts import kind_of

_MOST_SHOWN = 60
_LIVE = sa.select(sa.func.count()).where(
    prompts.c.tenant == sa.bindparam("tenant"),
    prompts.c.kind == sa.bindparam("kind"),
    prompts.c.archived_at.is_(None),
)
_LIVE_SHARED = _LIVE.where(prompts.c.owner_id.is_(None))
_LIVE_PRIVATE = _LIVE.where(prompts.c.owner_id == sa.bindparam("owner"))


def archived_error(item: Item) -> Conflict:
    code = "private_archived" if item.owner else "archived"
    return Conflict(f"{item.name} is archived", code=code, name=item.name)


def refuse_archived(caller: Caller, records: Records, steps: Sequence[Step], reason: str) -> None:
    """An archived item takes no change but a restore, or a push of a file that a push had pruned.

    A member who never got the item is not told that it exists. Their proposal waits until it is restored.
    """
    found = [(step, item) for step in steps if (item := records.items[step.key]) and item.archived_at]
    found = [(step, item) for step, item in found if step.verb != "restore" and not step.follows]
    logs = logs_of(records, [item for _, item in found]) if found else {}
    refused = {}
    for step, item in found:
        archiving = archiving_of(logs[item.id])
        if archiving and archiving.reason == reason == "push":
            continue
        had = archiving and archiving.before.version_for(audiences_of(caller.user))
        if had or item.owner or sees_library(caller):
            refused[item] = step
    if refused and reason != "push":
        raise archived_error(next(iter(refused)))
    if refused:
        problems = [
            archived_error(item).at(step.file.path if step.file else None) for item, step in refused.items()
        ]
        raise Conflict("Nothing was changed, because an archived name cannot be used", problems)


def refuse_stale(caller: Caller, records: Records, steps: Sequence[Step]) -> None:
    """Refuse an edit that did not start from the text that it would replace.

    A text that the caller may not read matches nothing, so that the answer never confirms a guess at it.
    """
    problems = []
    for step in steps:
        item = records.items[step.key]
        current = item.releases.get(step.group.key) if item and not is_closed_to(caller, item) else None
        if step.base is None:
            continue
        if current and current.version:
            known = step.base, step.file and step.file.fingerprint
            is_fresh = bool(readable_release(caller, item, step.group)) and current.fingerprint in known
        else:
            is_fresh = not step.base
        if not is_fresh:
            problems.append(overwrite(caller, records, step))
    if problems:
        raise StaleEdit("Nothing was changed. Add your edit to the newer text, and try again", problems)


def overwrite(caller: Caller, records: Records, step: Step) -> Problem:
    """Say that the step would undo someone else's work, and show that work."""
    item = records.get(*step.key)
    current = item and item.releases.get(step.group.key)
    message = f"{step.name} for {step.group.label} was changed elsewhere"
    if not (item and current and current.version) or is_closed_to(caller, item):
        message += ", and is no longer released."
    elif may_read(caller, item, current.version):
        theirs = records.source(item, current.version)
        mine = records.checker.bare(step.file) if step.file else ""
        lines = unified(theirs, mine, f"version {current.version}", "yours").splitlines()
        shown = [line[:300] for line in lines[:_MOST_SHOWN]] + ["..."] * (len(lines) > _MOST_SHOWN)
        message += f" ({current.reason}), to version {current.version}."
        message += "".join(f"\n    {line}" for line in shown if step.file)
    return Problem(message, step.file.path if step.file else None)


def refuse_too_many(plan: Plan) -> None:
    """Each kind of item is counted apart, as are each person's private ones. Archived ones do not count."""
    growth: Counter[tuple[str | None, str]] = Counter()
    for each in plan.changed:
        was_live = not (each.is_new or each.before.archived)
        growth[each.item.owner, kind_of(each.item.name)] += (not each.after.archived) - was_live
    for (owner, kind), more in (+growth).items():
        counted = {"tenant": plan.records.tenant, "owner": owner, "kind": kind}
        live = plan.records.tx.execute(_LIVE_PRIVATE if owner else _LIVE_SHARED, counted).scalar_one()
        limit = limits.PRIVATE_PROMPTS_PER_PERSON if owner else limits.PROMPTS_PER_TENANT
        if live + more > limit:
            what = f"private {kind}s a person" if owner else f"{kind}s a tenant"
            raise TooLarge(f"This would pass the limit of {limit:,} {what}")
