"""Checks and tests every text that a plan would newly put together for some reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cuecard.accounts.permissions import Caller
from cuecard.errors import Problem
from cuecard.library.audiences import Order, audiences_of, containing, is_narrow, sees_library
from cuecard.library.changes.plan import Plan, Transition
from cuecard.library.changes.readers import Readers, Readership, group_readers, resolved
from cuecard.library.includes import Includes
from cuecard.library.records import Item, VersionId
from cuecard.library.states import ItemState
from cuecard.prompts import PromptFile, kind_of
from cuecard.prompts.checking.outlines import OUTLINE_PATH, may_have_tests, outline, reads_sources
from cuecard.prompts.checking.rules import setting_of
from cuecard.prompts.context import BRIEFING
from cuecard.skills.version import is_skill_source


@dataclass(frozen=True, slots=True)
class Reading:
    """An item with its includes, as one group of readers would get it. A dependant may be its outline."""

    item: Item
    readers: Readers
    version: int
    file: PromptFile
    parts: dict[str, PromptFile]

    @property
    def audience(self) -> str:
        """The key of the item's own release."""
        return self.readers.audience

    @property
    def order(self) -> Order:
        """The audiences of the readers who are in the fewest."""
        return self.readers.orders[0]


def _touched_audiences(plan: Plan) -> set[str | None] | None:
    """Return the audiences outside which nobody's text changes. A rename can change anyone's."""
    if any(each.before.name != each.after.name for each in plan.changed):
        return None
    named = {step.audience for each in plan.transitions for step in each.steps}
    return named.union(*(each.audiences for each in plan.changed))


class Checks:
    """`problems` stop the change. `broken_private` are the caller's own prompts, which never stop one.

    A member's change is checked only against what they may read. The rest is checked on approval.
    """

    def __init__(
        self, caller: Caller, plan: Plan, *, unchanged_too: bool = False, sample: int | None = None
    ) -> None:
        """`sample` makes it quick and incomplete: that many dependants, and one audience at a time."""
        self._sample, self._everyone = sample, unchanged_too
        self._caller, self._records = caller, plan.records
        self._before = Includes(plan.records)
        self._after = Includes(plan.records, {each.item: each.after for each in plan.changed})
        self._own = plan.transitions if unchanged_too else plan.changed
        self._parts = [each for each in plan.changed if kind_of(each.item.name) != "prompt"]
        self._reported: set[tuple[Item, Problem]] = set()
        self._groups: dict[object, list[Readers]] = {}
        self._harmless: dict[Readers, bool] = {}
        self._touched = _touched_audiences(plan)
        self.readings: list[Reading] = []
        self.problems: list[Problem] = []
        self.broken_private: set[str] = set()

    def run(self) -> "Checks":
        subjects: dict[Item, Transition | None] = {each.item: each for each in self._own}
        for item in self._dependants()[: self._sample]:
            subjects.setdefault(item, None)
        self._load(subjects)
        self._records.load_uses(item for item, transition in subjects.items() if not transition)
        for item, transition in subjects.items():
            if item.owner in (None, self._caller.user_id) and (transition or not self._passes_unread(item)):
                self._check_item(item, transition)
        if sees_library(self._caller) and not self.problems:
            self.problems += self._cycles()
        return self

    def _dependants(self) -> list[Item]:
        names = {state.name for each in self._parts for state in (each.before, each.after)}
        found = self._records.dependants(names, self._caller.user_id)
        return found if sees_library(self._caller) else [item for item in found if item.owner]

    def _load(self, subjects: dict[Item, Transition | None]) -> None:
        self._records.load_sources(
            VersionId(item.id, version)
            for item, transition in subjects.items()
            for version in (transition.after if transition else item.state).releases.values()
            if version
        )
        names = {name for file in self._records.drafts.values() for name in file.uses}
        self._records.load((owner, name) for name in names for owner in {None, self._caller.user_id})

    def _passes_unread(self, item: Item) -> bool:
        """Check a dependant by its outline. Return False if only its own text can tell."""
        state, records = item.state, self._records
        released = {key: version for key, version in state.releases.items() if version}
        if kind_of(item.name) != "prompt" or not all(self._has_outline(item, v) for v in released.values()):
            return False
        files = {
            key: records.checker.parse(outline(records.uses(item, version)), OUTLINE_PATH)
            for key, version in released.items()
        }
        # A part that is missing before and after would hide a change to the others.
        changed = [
            each
            for each in self._readers(item, state, state, files, set())
            if each.parts is None or not each.parts_unchanged
        ]
        if not all(self._is_harmless(files[each.audience], each) for each in changed):
            return False
        self.readings += (
            Reading(item, each, released[each.audience], files[each.audience], each.parts or {})
            for each in changed
        )
        return True

    def _has_outline(self, item: Item, version: int) -> bool:
        """Whether an outline can stand for this version. It must include only what the text names."""
        source = self._records.source(item, version)
        names_all = all(name in source for name in self._records.uses(item, version))
        return names_all and not (is_skill_source(source) or may_have_tests(source))

    def _is_harmless(self, file: PromptFile, readers: Readers) -> bool:
        if readers not in self._harmless:
            parts, public = readers.parts, readers.orders[0] == containing("public")
            self._harmless[readers] = parts is not None and not (
                self._records.checker.problems(file, parts, public) or reads_sources(file, parts)
            )
        return self._harmless[readers]

    def _check_item(self, item: Item, transition: Transition | None) -> None:
        before = item.state
        after = transition.after if transition else before
        asked = {*transition.given, *(step.audience for step in transition.steps)} if transition else set()
        files = {
            key: self._records.file(item, each, after.name) for key, each in after.releases.items() if each
        }
        becomes_briefing = before.name != after.name == BRIEFING  # it has stricter rules than other partials
        for readers in self._readers(item, before, after, files, asked):
            audience, order = readers.audience, readers.orders[0]
            file, version = files[audience], after.releases[audience]
            same_text = (
                not becomes_briefing and audience not in asked and before.version_for(order) == version
            )
            if same_text and readers.parts_unchanged:
                continue
            if (parts := readers.parts) is None:
                parts, problems = resolved(self._after, file, order, readers.scope)
            else:
                problems = self._records.checker.problems(file, parts, order == containing("public"))
            self.readings.append(Reading(item, readers, version, file, parts))
            if problems and item.owner and not (transition or any(each.item.owner for each in self._parts)):
                self.broken_private.add(item.name)
            elif problems:
                self._report(
                    item, order, problems, is_direct=audience in asked and order == containing(audience)
                )

    def _readers(
        self,
        item: Item,
        before: ItemState,
        after: ItemState,
        files: dict[str, PromptFile],
        asked: set[str | None],
    ) -> list[Readers]:
        # No include can name a prompt, so only a part's own name bears on what it gathers.
        name = None if kind_of(after.name) == "prompt" else after.name
        needs = frozenset((key, file.uses, bool(file.tests)) for key, file in files.items())
        alike = (item.owner, name, needs, *map(frozenset, (before.releases, after.releases, asked)))
        if alike not in self._groups:
            scope = self._scope(item, before, after, files, asked)
            had = self._before if self._parts else self._after
            self._groups[alike] = group_readers(scope, (before, after), (had, self._after), files)
        return self._groups[alike]

    def _scope(
        self,
        item: Item,
        before: ItemState,
        after: ItemState,
        files: dict[str, PromptFile],
        asked: set[str | None],
    ) -> Readership:
        own = audiences_of(self._caller.user)
        if item.owner:
            return Readership(frozenset(), (own,), owner=item.owner)
        if not sees_library(self._caller):
            return Readership(
                frozenset(), tuple(containing(key) for key in after.releases if key in asked), author=own
            )
        if self._keeps_setting(item, before, after, files):
            return Readership(
                frozenset(),
                tuple(
                    containing(key)
                    for key in files
                    if key in asked or before.releases[key] != after.releases[key]
                ),
            )
        names = self._after.reachable(name for file in files.values() for name in file.uses)
        keys = frozenset(
            (*before.releases, *after.releases, *self._before.audiences(names), *self._after.audiences(names))
        )
        orders = set(map(containing, keys))
        # If only one thing differs by audience, someone in two teams gets what one of those teams does.
        audiences = [self._before.audiences([name]) | self._after.audiences([name]) for name in names]
        differing = sum(
            any(map(is_narrow, each)) for each in (*audiences, {*before.releases, *after.releases})
        )
        mixes = differing > 1 or self._everyone or after.name == BRIEFING
        if names and mixes and self._sample is None and sum(map(is_narrow, keys)) > 1:
            orders |= self._records.mixed_orders(keys, after.releases)
        if self._touched is not None:
            orders = {order for order in orders if not self._touched.isdisjoint(order)}
        return Readership(keys, tuple(sorted(orders, key=lambda order: (len(order), order))))

    def _keeps_setting(
        self, item: Item, before: ItemState, after: ItemState, files: dict[str, PromptFile]
    ) -> bool:
        """Whether the plan only rewords one prompt, so that every team's parts suit it as they did before.

        Many prompts share one grouping of readers, which costs less than parsing the texts they replace.
        """
        if (
            self._everyone
            or self._parts
            or len(self._own) > 1
            or before.releases.keys() != after.releases.keys()
        ):
            return False
        for key, file in files.items():
            had = before.releases[key]
            if had != after.releases[key] and not (
                had
                and file.uses
                and not file.tests
                and setting_of(file) == setting_of(self._records.file(item, had))
            ):
                return False
        return True

    def _report(self, item: Item, order: Order, problems: list[Problem], is_direct: bool) -> None:
        """Report each problem once for an item, naming the widest audience that it affects."""
        audiences = order[:1] if item.owner else [*filter(is_narrow, order)] or order[:1]
        labels = [self._records.group(key).label for key in audiences]
        is_direct = is_direct or bool(item.owner and any(each.item is item for each in self._own))
        for problem in problems:
            if (item, problem) not in self._reported:
                self._reported.add((item, problem))
                self.problems.append(problem if is_direct else _breaking(problem, item.name, labels))

    def _cycles(self) -> Iterator[Problem]:
        """Look across all audiences together, since anyone may later be put in any two teams."""
        for name in (each.after.name for each in self._parts if not each.item.owner):
            others = sorted(each for each in self._after.uses(name) if name in self._after.reachable([each]))
            if others:
                yield Problem(
                    f"{name} and {others[0]} would include each other, for someone in several audiences."
                )


def _breaking(problem: Problem, name: str, audiences: Sequence[str]) -> Problem:
    """Say whose item a problem would break. The console words the audiences itself, from the facts."""
    led = problem.led_by(f"This would break {name} for {' and '.join(audiences)}: ")
    return replace(led, facts={**led.facts, "audiences": "\n".join(audiences)})
