"""Reading proposals. A member sees only their own. `review.py` decides them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import Conflict, NotFound
from cuecard.library.actions.compare import rendered_pair
from cuecard.library.actions.history import difference_of
from cuecard.library.audiences import Group, audiences_of, sees_library
from cuecard.library.changes import proposals as stored
from cuecard.library.changes.log import LoggedChange, select_log
from cuecard.library.changes.outcomes import difference_for
from cuecard.library.changes.plan import Plan
from cuecard.library.changes.proposals import PENDING, ProposalSubject, State, StoredStep
from cuecard.library.changes.refusals import refuse_archived
from cuecard.library.changes.steps import Step, Verb
from cuecard.library.diffs import unified
from cuecard.library.includes import Includes, files_of
from cuecard.library.records import Item, Query, Records, Row, VersionId, email_of
from cuecard.library.states import audiences_in
from cuecard.library.tables import decisions, item_changes, proposals
from cuecard.library.visibility import may_read
from cuecard.prompts import Prompt, path_for
from cuecard.skills.version import is_skill_source
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page, Window, page

_TITLES = {
    "release": "Change to",
    "hide": "Hide",
    "show": "Show",
    "withdraw": "Withdraw",
    "prune": "Remove",
    "archive": "Archive",
    "rollback": "Roll back",
    "restore": "Restore",
    "rename": "Rename",
}


@dataclass(frozen=True, slots=True)
class Decision:
    """`action` is approve, reject or withdraw."""

    action: str
    by: str | None
    at: datetime
    note: str


@dataclass(frozen=True, slots=True)
class Proposal:
    """`reviewer`, `reviewed_at` and `note` are those of the last of its `decisions`.

    `verb` is what its first step does. If `unread`, its author has yet to see it turned down.
    """

    number: int
    state: State
    names: Sequence[str]
    message: str
    author: str | None
    created_at: datetime
    reviewer: str | None
    reviewed_at: datetime | None
    note: str
    title: str
    verb: str
    decisions: Sequence[Decision]
    change: int | None
    unread: bool


@dataclass(frozen=True, slots=True)
class ProposedStep:
    """`old` is what the audience got when this was proposed. If `stale`, that has changed since.

    `base` is the fingerprint of the audience's own text at that time, to send when saving a revision.
    """

    verb: Verb
    name: str
    audience: str
    version: int | None
    new_name: str | None
    old: str
    new: str
    diff: str
    stale: bool
    base: str
    skill: bool  # it gives a new text, and the old or the new is a skill


@dataclass(frozen=True, slots=True)
class Review:
    """`summary` says who gets what by it. `obstacle` says why a waiting proposal cannot be carried out."""

    proposal: Proposal
    steps: Sequence[ProposedStep]
    summary: Sequence[str]
    obstacle: str | None


@dataclass(frozen=True, slots=True)
class RenderedStep:
    """A step's two texts, filled in for the caller."""

    name: str
    audience: str
    old: str
    new: str
    diff: str


@dataclass(frozen=True, slots=True)
class CompiledStep:
    """A step's two texts, ready to render."""

    name: str
    audience: str
    old: Prompt | None
    new: Prompt
    one_of_several: bool


def list_proposals(
    caller: Caller, tx: Transaction, window: Window, state: State | None = None
) -> Page[Proposal]:
    """List the proposals that the caller may see, newest first."""
    caller.require(Permission.USE)
    query = _visible(caller).where(proposals.c.state == state) if state else _visible(caller)
    rows = page(tx, query, [proposals.c.number], window, newest_first=True)
    return Page(described(caller, Records(tx, caller.tenant.slug), rows.items), rows.next_cursor)


def attention(caller: Caller, tx: Transaction, most: int) -> tuple[int, list[int]]:
    """Count the open proposals that the caller sees, and return their own that are unread. Up to `most`."""
    unread = proposals.c.unread & (proposals.c.author_id == caller.user_id)
    query = _visible(caller).with_only_columns(proposals.c.number, proposals.c.unread)
    query = query.where(unread | (proposals.c.state == State.OPEN))
    rows = tx.execute(query.order_by(proposals.c.unread.desc(), proposals.c.number).limit(2 * most)).all()
    return min(most, sum(not row.unread for row in rows)), [row.number for row in rows if row.unread][:most]


def read_proposal(caller: Caller, tx: Transaction, number: int) -> Review:
    caller.require(Permission.USE)
    row, records = find_proposal(caller, tx, number), Records(tx, caller.tenant.slug)
    proposed = stored.steps_of(records, number)
    summary, obstacle = [], None
    if row.state in PENDING:
        try:
            plan = Plan(records, current_steps(caller, records, row, proposed), caller)
            summary = [difference_for(caller, records, each).summary for each in plan.shared]
        except Conflict as error:
            known = sees_library(caller) or error.code == "stale_proposal"
            causes = "; ".join(each.message.rstrip(".") for each in error.problems) or error.message
            obstacle = causes if known else None
    elif row.change and sees_library(caller):
        shared = [each.item.id for each in proposed if each.item and not each.item.owner]
        query = select_log(records.tenant).where(item_changes.c.change == row.change)
        entries = (LoggedChange.of(each) for each in tx.execute(query).all() if each.prompt_id in shared)
        summary = [difference_of(caller, records, entry).summary for entry in entries]
    steps = _shown_steps(caller, records, row, proposed)
    return Review(described(caller, records, [row])[0], steps, summary, obstacle)


def render_proposal(
    caller: Caller, tx: Transaction, number: int, arguments: Mapping[str, object], position: int | None = None
) -> list[RenderedStep]:
    """Render each step's texts, or one step's, with the partials that the proposal would give."""
    rendered = []
    for each in compile_proposal(caller, tx, number, position):
        prompts = [("Before", each.old), ("Proposed", each.new)]
        old, new = rendered_pair(caller, prompts, arguments, lenient=each.one_of_several)
        diff = unified(old, new, f"{each.name} before", f"{each.name} proposed")
        rendered.append(RenderedStep(each.name, each.audience, old, new, diff))
    return rendered


def compile_proposal(
    caller: Caller, tx: Transaction, number: int, position: int | None = None
) -> list[CompiledStep]:
    """Compile the two texts of each step that gives a new one, or of the step at `position`."""
    caller.require(Permission.USE)
    row, records = find_proposal(caller, tx, number), Records(tx, caller.tenant.slug)
    proposed = stored.steps_of(records, number)
    texts = [each.step for each in proposed if each.step.verb == "release"]
    planned = {each.item: each.after for each in Plan(records, texts, caller).changed}
    author = None if sees_library(caller) else audiences_of(caller.user)
    keys = [key for each in proposed if not each.step.follows for key in _audiences(each)]

    def compiled(source: str, name: str, key: str, includes: Includes) -> Prompt:
        file = records.checker.parse(source, path_for(name))
        order = author or records.group(key).containing
        return Prompt(file, files_of(includes.parts(file, order, author=author)))

    found = []
    for at, (step, key) in enumerate(zip(_shown_steps(caller, records, row, proposed), keys, strict=True)):
        if step.new and position in (None, at):
            old = compiled(step.old, step.name, key, Includes(records)) if step.old else None
            new = compiled(step.new, step.name, key, Includes(records, planned))
            found.append(CompiledStep(step.name, step.audience, old, new, one_of_several=len(keys) > 1))
    return found


def current_steps(caller: Caller, records: Records, row: Row, proposed: Sequence[StoredStep]) -> list[Step]:
    """Return the proposal's steps, or raise Conflict if the library is no longer as its author saw it."""
    steps = [each.step for each in proposed if not each.step.follows or (each.item and not each.is_stale)]
    refuse_archived(caller, records, steps, row.reason)
    for each in (each for each in proposed if not each.step.follows):
        for key in _audiences(each):
            if not records.group_exists(key):
                message = f"Proposal {row.number} is for a team or person that has been deleted"
                raise Conflict(message, code="stale_proposal")
        if each.is_stale:
            name = _name(caller, each.item, each.seen.name)
            message = f"{name} has changed since proposal {row.number} was made, so its author must revise it"
            raise Conflict(message, code="stale_proposal")
    return steps


def _visible(caller: Caller) -> Query:
    columns = [column for column in proposals.c if column.name != "steps"]
    query = sa.select(*columns, email_of(proposals.c.author_id, "author"))
    query = query.where(proposals.c.tenant == caller.tenant.slug)
    return query if sees_library(caller) else query.where(proposals.c.author_id == caller.user_id)


def find_proposal(caller: Caller, tx: Transaction, number: int) -> Row:
    if row := tx.execute(_visible(caller).where(proposals.c.number == number)).first():
        return row
    raise NotFound(f"There is no proposal {number}")


def _name(caller: Caller, item: Item | None, proposed_as: str) -> str:
    """Return the item's present name, unless the caller is a member who does not get it."""
    return item.name if item and (sees_library(caller) or item.release_for(caller.user)) else proposed_as


def described(caller: Caller, records: Records, rows: Sequence[Row]) -> list[Proposal]:
    query = sa.select(decisions, email_of(decisions.c.user_id, "by")).where(
        decisions.c.tenant == records.tenant, decisions.c.proposal.in_([row.number for row in rows])
    )
    decided = defaultdict(list)
    for each in records.tx.execute(query.order_by(decisions.c.action)):  # an approval comes first
        decided[each.proposal].append(Decision(each.action, each.by, each.created_at, each.note))
    ids = [each.item_id for row in rows for each in stored.subjects_of(row) if each.item_id]
    items = {item.id: item for item in records.by_ids(ids)}

    def name(subject: ProposalSubject) -> str:
        item = None if subject.verb == "rename" else items.get(subject.item_id or "")
        return _name(caller, item, subject.name)

    def proposal(row: Row) -> Proposal:
        subjects, last = stored.subjects_of(row), decided[row.number][-1:]
        names, verb = sorted(set(map(name, subjects))), subjects[0].verb
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        return Proposal(
            number=row.number,
            state=State(row.state),
            names=names,
            message=row.message,
            author=row.author,
            created_at=row.created_at,
            reviewer=last[0].by if last else None,
            reviewed_at=last[0].at if last else None,
            note=last[0].note if last else "",
            title=f"{_TITLES[verb]} {name(subjects[0])}{more}",
            verb=verb,
            decisions=decided[row.number],
            change=row.change,
            unread=row.unread and row.author_id == caller.user_id,
        )

    return list(map(proposal, rows))


def _audiences(proposed: StoredStep) -> list[str]:
    """Return the keys of the audiences to show a step for."""
    step = proposed.step
    return (audiences_in(step.reversal.fields) if step.reversal else []) or [step.group.key]


def _shown_steps(
    caller: Caller, records: Records, row: Row, proposed: Sequence[StoredStep]
) -> list[ProposedStep]:
    shared = [each for each in proposed if not each.step.follows]
    records.load_sources(
        VersionId(each.item.id, version)
        for each in shared
        for version in each.seen.releases.values()
        if each.item and version
    )
    return [
        _shown(caller, records, each, records.group(key), stale=row.state != State.RELEASED and each.is_stale)
        for each in shared
        for key in _audiences(each)
    ]


def _shown(caller: Caller, records: Records, proposed: StoredStep, group: Group, stale: bool) -> ProposedStep:
    step, item, seen = proposed.step, proposed.item, proposed.seen
    name = seen.name if step.new_name else _name(caller, item, seen.name)

    def text(number: int | None) -> str:
        return records.source(item, number) if item and number and may_read(caller, item, number) else ""

    version, new_name = step.version, step.new_name
    if step.reversal:
        restored = seen.taking(step.reversal.before, step.reversal.fields)
        version = restored.version_of(group.key) or None
        new_name = restored.name if restored.name != seen.name else None
    old = "" if new_name else text(seen.version_of(group.key))
    new = "" if new_name else step.file.source if step.file else text(version)
    own = seen.releases.get(group.key)
    return ProposedStep(
        verb="archive" if step.verb == "prune" else step.verb,
        name=name,
        audience=group.label,
        version=version,
        new_name=new_name,
        old=old,
        new=new,
        diff=unified(old, new, f"{name} before", f"{name} proposed"),
        stale=stale,
        skill=bool(new) and (is_skill_source(old) or is_skill_source(new)),
        base=records.file(item, own).fingerprint if item and own and may_read(caller, item, own) else "",
    )
