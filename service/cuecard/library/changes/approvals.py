"""Decides whether a change needs review where review is required, and remembers what has been approved."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from cuecard.library.audiences import containing
from cuecard.library.changes.plan import Transition
from cuecard.library.records import Records, Row, in_batches
from cuecard.library.states import NAME
from cuecard.library.tables import approvals, decisions, proposals, vetted
from cuecard.prompts import builtins

_HELD = (
    sa.select(approvals, decisions.c.user_id, sa.func.json_array_length(proposals.c.subjects).label("size"))
    .select_from(approvals.join(proposals).join(decisions))
    .where(approvals.c.tenant == sa.bindparam("tenant"))
)


def needs_review(records: Records, transitions: Sequence[Transition]) -> bool:
    """Whether a change must be approved first.

    A change needs none if it only releases approved versions, or goes back to an approved state.
    """
    approved = {
        (each.item.id, version, key) for each in transitions for key, version in each.before.releases.items()
    }
    ids = {each.item.id for each in transitions}
    for table in (vetted, approvals):
        query = sa.select(table.c.prompt_id, table.c.version, table.c.audience)
        rows = in_batches(records.tx, query.where(table.c.tenant == records.tenant), table.c.prompt_id, ids)
        approved |= set(map(tuple, rows))

    def is_approved(each: Transition) -> bool:
        if each.reversal:
            allowed = each.reversal.was_approved or not _takes_away(each)
        else:
            allowed = all(step.verb == "release" for step in each.steps)
        return allowed and all(
            any((each.item.id, version, wider) in approved for wider in containing(key))
            for key, version in each.given.items()
        )

    return not all(map(is_approved, transitions))


def _takes_away(each: Transition) -> bool:
    """Whether the item loses its name, or an audience that got it would get nothing."""
    falls_to_builtin = each.after.name in builtins()
    lost = (each.after.version_of(key) for key in each.audiences if each.before.version_of(key))
    return NAME in each.before.differences(each.after) or any(
        not version and not (version is None and falls_to_builtin) for version in lost
    )


def vet(records: Records, transitions: Sequence[Transition], replaced_too: bool) -> None:
    """Remember the versions released as approved and, under required review, those that they replace."""
    rows = [
        {"tenant": records.tenant, "prompt_id": each.item.id, "version": version, "audience": key}
        for each in transitions
        for key in each.audiences
        for state in ((each.before, each.after) if replaced_too else (each.after,))
        if (version := state.releases.get(key))
    ]
    if rows:
        records.tx.execute(records.tx.upsert(vetted).on_conflict_do_nothing(), rows)


def hold(records: Records, transitions: Sequence[Transition], proposal: int) -> None:
    """Note that each of these versions may now be released to its audience, or to part of it."""
    rows = [
        {"prompt_id": each.item.id, "version": version, "audience": key}
        for each in transitions
        for key, version in each.given.items()
    ]
    records.tx.insert(approvals, [row | {"tenant": records.tenant, "proposal": proposal} for row in rows])


class HeldApprovals:
    """The approvals of held proposals that a change makes use of."""

    def __init__(self, records: Records, transitions: Sequence[Transition]) -> None:
        self._given = {(each.item.id, v, key) for each in transitions for key, v in each.given.items()}
        usable = {(item, version, wider) for item, version, key in self._given for wider in containing(key)}
        rows = records.tx.execute(_HELD, {"tenant": records.tenant}).all() if usable else []
        self._rows = [row for row in rows if _release(row) in usable]

    @property
    def approver_id(self) -> str | None:
        """Who approved them, if that is one person."""
        approvers = {row.user_id for row in self._rows}
        return approvers.pop() if len(approvers) == 1 else None

    @property
    def fulfilled(self) -> list[int]:
        """The proposals that asked for no more than the change does."""
        met = Counter((row.proposal, row.size) for row in self._rows if _release(row) in self._given)
        return [proposal for (proposal, size), count in met.items() if count == size]


def _release(row: Row) -> tuple[str, int, str]:
    return row.prompt_id, row.version, row.audience
