"""What a release would do to other prompts, to people and to callers. Private prompts are left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.tables import users
from cuecard.errors import Problem
from cuecard.library.actions.edit import draft_step
from cuecard.library.actions.missing_facts import MissingFact, missing_facts
from cuecard.library.actions.release import release_step
from cuecard.library.changes.checks import Checks, Reading
from cuecard.library.changes.outcomes import difference_for
from cuecard.library.changes.plan import Plan, Transition
from cuecard.library.changes.steps import Step
from cuecard.library.records import Records
from cuecard.library.visibility import find, given_group
from cuecard.prompts import PromptFile, attributes_needed, builtins
from cuecard.prompts.context import BRIEFING
from cuecard.prompts.template.analysis import LIVE, TEAM
from cuecard.prompts.wording import fold
from cuecard.storage.database import Transaction

MOST_NAMED = 100
_FACTS = {("user", "attributes"), ("tenant", "attributes"), TEAM, LIVE}


@dataclass(frozen=True, slots=True)
class Dependant:
    name: str
    audience: str
    version: int | None


@dataclass(frozen=True, slots=True)
class Gap:
    """People who would get a prompt that needs an attribute they lack. `people` names the first of them."""

    name: str
    audience: str
    attribute: str
    count: int
    people: Sequence[str]


@dataclass(frozen=True, slots=True)
class Break:
    """A change to an argument, after which a call that works today would fail."""

    name: str
    audience: str
    argument: str
    change: str


@dataclass(frozen=True, slots=True)
class Impact:
    """`problems` would stop the release. `summary` says who gets what. The rest is advice."""

    dependants: Sequence[Dependant]
    missing_attributes: Sequence[Gap]
    breaking_arguments: Sequence[Break]
    problems: Sequence[Problem]
    summary: Sequence[str]
    missing_facts: Sequence[MissingFact]


def assess(
    caller: Caller,
    tx: Transaction,
    name: str,
    source: str | None = None,
    version: int | None = None,
    audience: str | None = None,
) -> Impact:
    """Assess releasing an unsaved text, or else a version."""
    caller.require(Permission.READ_LIBRARY)
    records = Records(tx, caller.tenant.slug)
    if source is not None:
        return impact_of(caller, records, [draft_step(caller, records, name, source, audience)])
    group = given_group(caller, records, audience)
    item = find(caller, records, name, True if group and group.owner else None)
    return impact_of(caller, records, [release_step(records, item, version, group)])


def impact_of(caller: Caller, records: Records, steps: Sequence[Step]) -> Impact:
    caller.require(Permission.READ_LIBRARY)
    plan = Plan(records, steps)
    checks = Checks(caller, plan, unchanged_too=True).run()  # what is released may be failing for some today
    readings = [each for each in checks.readings if not each.item.owner]
    asked = {each.item for each in plan.transitions}
    dependants = {
        Dependant(each.item.name, records.group(each.audience).label, each.version): None
        for each in readings
        if each.item not in asked
    }
    breaks = [each for transition in plan.changed for each in _breaks_of(records, transition)]
    summary = [difference_for(caller, records, each).summary for each in plan.shared]
    served = [
        each if each.item in asked else replace(each, file=records.file(each.item, each.version))
        for each in readings
        if _is_served(each) and _reads_facts(each, is_asked=each.item in asked)
    ]
    facts = missing_facts(caller.tenant, records, served)
    problems = list(dict.fromkeys(checks.problems))
    return Impact(list(dependants), _gaps(records, served), breaks, problems, summary, facts)


def _is_served(reading: Reading) -> bool:
    """Return whether people get it by itself. Any other partial is judged through what includes it."""
    return reading.file.kind == "prompt" or reading.file.name == BRIEFING


def _reads_facts(reading: Reading, is_asked: bool) -> bool:
    """Return whether it reads anything that a person, a team or the organisation can lack.

    Of a dependant only the parts count, since the release does not change its own text.
    """
    files = [*reading.parts.values(), *([reading.file] if is_asked else [])]
    templates = (template for file in files for template in file.templates())
    return any(read.path[:2] in _FACTS for template in templates for read in template.reads)


def _breaks_of(records: Records, transition: Transition) -> Iterator[Break]:
    item, name = transition.item, transition.after.name
    for key, version in transition.given.items():
        had = transition.before.version_of(key)
        builtin = builtins()[name].file if had is None and name in builtins() else None
        if old := records.file(item, had) if had else builtin:
            for argument, change in _breaks(old, records.file(item, version)):
                yield Break(name, records.group(key).label, argument, change)


def _breaks(old: PromptFile, new: PromptFile) -> Iterator[tuple[str, str]]:
    before = {argument.name: argument for argument in old.arguments}
    for argument in new.arguments:
        was = before.pop(argument.name, None)
        if argument.required and not (was and was.required):
            yield argument.name, "is now required" if was else "is new and required"
        if was is None:
            continue
        if argument.type not in (was.type, "string") and (was.type, argument.type) != ("integer", "number"):
            yield argument.name, f"changes from {was.type} to {argument.type}"
        kept = set(map(fold, argument.choices))
        if kept and not was.choices:
            yield argument.name, f"now takes only {', '.join(argument.choices)}"
        elif kept and (lost := [choice for choice in was.choices if fold(choice) not in kept]):
            yield argument.name, f"no longer takes {', '.join(lost)}"
    yield from ((name, "is removed") for name in before)


def _gaps(records: Records, readings: Sequence[Reading]) -> list[Gap]:
    """Find who lacks an attribute. People are read once, and only if some prompt needs one."""
    needs = [
        (each, attribute)
        for each in readings
        for attribute in sorted(attributes_needed(each.file, each.parts))
    ]
    if not needs:
        return []
    query = sa.select(users.c.email, users.c.attributes).where(users.c.tenant == records.tenant)
    attributes = {row.email: row.attributes for row in records.tx.execute(query)}
    lacking: dict[tuple[object, ...], list[str]] = {}
    found: dict[tuple[str, str, str], list[list[str]]] = {}
    for each, attribute in needs:
        readers = each.readers, attribute
        if readers not in lacking:
            emails = sorted(each.readers.emails(records))
            lacking[readers] = [email for email in emails if attribute not in attributes[email]]
        if lacking[readers]:
            gap = each.file.name, records.group(each.audience).label, attribute
            found.setdefault(gap, []).append(lacking[readers])
    return [
        Gap(
            *gap,
            sum(map(len, groups)),
            sorted(e for group in groups for e in group[:MOST_NAMED])[:MOST_NAMED],
        )
        for gap, groups in found.items()
    ]
