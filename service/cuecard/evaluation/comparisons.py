"""Comparing two versions' answers to the kept cases, and storing the result with a proposal."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from cuecard.accounts.permissions import Caller, Permission
from cuecard.context import Context
from cuecard.errors import Conflict, Invalid, NotFound
from cuecard.evaluation.cases import KeptCase, cases_of
from cuecard.evaluation.tables import proposal_answers
from cuecard.evaluation.text_source import TextSource
from cuecard.library.actions.preview import compile_version
from cuecard.library.actions.proposals import compile_proposal, find_proposal
from cuecard.library.changes.proposals import PENDING
from cuecard.library.records import Records, email_of
from cuecard.library.visibility import find_with_history
from cuecard.model.comparison import AnswerComparison, compare_runs
from cuecard.model.runs import Runner
from cuecard.prompts import Prompt, Reader
from cuecard.prompts.checking.stand_ins import read_reader
from cuecard.prompts.parsing.frontmatter import Fields
from cuecard.prompts.wording import Report
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now

MOST_REPEATS = 5
_STORED = TypeAdapter(AnswerComparison)


@dataclass(frozen=True)
class StoredComparison:
    """`step` is the position of the proposal's step, from 0."""

    step: int
    by: str
    model: str
    created_at: datetime
    summary: str
    comparison: AnswerComparison


@dataclass(frozen=True)
class PreparedComparison:
    """Two compiled versions and their cases. It runs outside any transaction."""

    old: Prompt
    new: Prompt
    cases: Sequence[KeptCase]
    repeat: int

    def __post_init__(self) -> None:
        if not self.cases:
            raise Invalid(f"{self.new.name} has no kept cases. Keep one in the editor first")
        if not 1 <= self.repeat <= MOST_REPEATS:
            raise Invalid(f"Each case can run from 1 to {MOST_REPEATS} times")

    def run(self, context: Context, runner: Runner) -> AsyncIterator[AnswerComparison]:
        """Run as a sample person, so that nobody's record or live data can reach the result.

        That is the user of the new text's first test, who has the details that it needs, if it has one.
        """
        tests = self.new.file.tests
        sample = tests[0].reader if tests else read_reader(Fields(Report(""), 1))
        reader = Reader(sample.user, context.caller.tenant.profile)
        old, new = (TextSource.of_version(context, each, reader) for each in (self.old, self.new))
        return compare_runs(runner, [case.runnable() for case in self.cases], old, new, self.repeat)


def of_versions(
    caller: Caller, tx: Transaction, name: str, old: int, new: int, private: bool | None, repeat: int
) -> PreparedComparison:
    records = Records(tx, caller.tenant.slug)
    item = find_with_history(caller, records, name, private)
    first, second = (compile_version(records, item, number, caller.user) for number in (old, new))
    return PreparedComparison(first, second, cases_of(tx, records.tenant, item), repeat)


def of_proposal(caller: Caller, tx: Transaction, number: int, step: int, repeat: int) -> PreparedComparison:
    compiled = compile_proposal(caller, tx, number, step)
    caller.require(Permission.RELEASE)
    if (state := find_proposal(caller, tx, number).state) not in PENDING:
        raise Conflict(f"Proposal {number} is {state}, so its answers stay as they are")
    for each in compiled:
        if each.old and (item := Records(tx, caller.tenant.slug).get(None, each.name)):
            return PreparedComparison(each.old, each.new, cases_of(tx, caller.tenant.slug, item), repeat)
    raise NotFound("That part of the proposal does not replace a text")


def store(
    caller: Caller, tx: Transaction, number: int, step: int, model: str, comparison: AnswerComparison
) -> None:
    """Replace the step's stored comparison, unless the proposal has been decided on it meanwhile.

    One that stopped early never replaces a whole one.
    """
    if find_proposal(caller, tx, number).state not in PENDING:
        return
    earlier = next((each for each in list_stored(caller, tx, number) if each.step == step), None)
    if not comparison.pairs or (comparison.error and earlier and not earlier.comparison.error):
        return
    key = {"tenant": caller.tenant.slug, "proposal": number, "step": step}
    made = {"user_id": caller.account.id, "model": model, "created_at": now()}
    tx.put(proposal_answers, {**key, **made, "comparison": asdict(comparison)})


def list_stored(caller: Caller, tx: Transaction, number: int) -> list[StoredComparison]:
    """List a proposal's comparisons. They show the kept cases, so only editors may."""
    find_proposal(caller, tx, number)
    caller.require(Permission.READ_LIBRARY)
    query = sa.select(proposal_answers, email_of(proposal_answers.c.user_id, "by"))
    query = query.filter_by(tenant=caller.tenant.slug, proposal=number).order_by(proposal_answers.c.step)
    rows = [(row, _STORED.validate_python(row.comparison)) for row in tx.execute(query)]
    return [
        StoredComparison(row.step, row.by, row.model, row.created_at, each.summary, each)
        for row, each in rows
    ]
