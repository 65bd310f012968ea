"""Works out, in memory, the state that some steps would leave each item in."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cuecard.accounts.permissions import Caller
from cuecard.errors import Conflict
from cuecard.library.audiences import containing, is_narrow, narrowest
from cuecard.library.changes.steps import Reversal, Step
from cuecard.library.records import Item, Key, Records, VersionId
from cuecard.library.states import HIDDEN, ItemState, audiences_in
from cuecard.library.tables import versions
from cuecard.library.visibility import may_read
from cuecard.prompts import PromptFile
from cuecard.storage.schema import new_id


@dataclass(eq=False, slots=True)
class Transition:
    """One item's state before and after, and the steps that lead there."""

    item: Item
    before: ItemState
    after: ItemState
    is_new: bool
    steps: list[Step] = field(default_factory=list)
    new_versions: dict[int, PromptFile] = field(default_factory=dict)

    @property
    def audiences(self) -> list[str]:
        """The keys of the audiences whose own release differs, widest first."""
        return audiences_in(self.before.differences(self.after))

    @property
    def given(self) -> dict[str, int]:
        """The versions that are newly released, by audience key."""
        return {
            key: each for key, each in self.after.releases.items() if each and each != self.before.value(key)
        }

    @property
    def reversal(self) -> Reversal | None:
        return self.steps[0].reversal

    @property
    def latest(self) -> int:
        return self.item.latest + len(self.new_versions)


class Plan:
    """The transition of each item that some steps name. Making one changes no stored item."""

    def __init__(self, records: Records, steps: Sequence[Step], caller: Caller | None = None) -> None:
        """A text that `caller` may not read counts as new, so that the plan never confirms a guess at one."""
        self.records, self._caller = records, caller
        records.load(step.key for step in steps)
        by_key: dict[Key, Transition] = {}
        for step in steps:
            if step.key not in by_key:
                stored = records.items[step.key]
                item = stored or Item(new_id(), step.name, step.group.owner)
                by_key[step.key] = Transition(item, item.state, item.state, is_new=stored is None)
            by_key[step.key].steps.append(step)
        self.transitions = list(by_key.values())
        edited = (each.item for each in self.transitions if any(step.file for step in each.steps))
        latest = (VersionId(item.id, item.latest) for item in edited if item.latest)
        self._latest = records.of_versions(versions.c.fingerprint, latest)
        for transition in self.transitions:
            for step in transition.steps:
                transition.after = self._after(transition, step)
            if any(step.verb == "prune" for step in transition.steps) and not transition.after.releases:
                transition.after = replace(transition.after, archived=True)
            self._refuse_taken_name(transition)
            self._end_trials(transition)
        self.changed = [each for each in self.transitions if each.before != each.after]
        self.shared = [each for each in self.changed if not each.item.owner]

    def _after(self, transition: Transition, step: Step) -> ItemState:
        state = transition.after
        if step.reversal:
            return state.taking(step.reversal.before, step.reversal.fields)
        if step.new_name:
            return replace(state, name=step.new_name)
        if step.audience is None:
            return ItemState(state.name, True) if step.verb == "archive" else replace(state, archived=False)
        if step.file:
            return state.with_release(step.audience, self._number(transition, step.audience, step.file))
        return state.with_release(step.audience, HIDDEN if step.verb == "hide" else step.version)

    def _number(self, transition: Transition, audience: str, file: PromptFile) -> int:
        """Number a text. It keeps its number while it is the latest or is released, so a trial can widen."""
        item = transition.item
        stored = [(self._latest.get(VersionId(item.id, item.latest)), item.latest)]
        for release in (*item.releases.values(), item.releases.get(audience)):
            if release and release.version:
                stored.append((release.fingerprint, release.version))
        known = {
            text: each for text, each in stored if not self._caller or may_read(self._caller, item, each)
        }
        known |= {each.fingerprint: number for number, each in transition.new_versions.items()}
        number = known.get(file.fingerprint)
        if number is None:
            number = transition.latest + 1
            transition.new_versions[number] = file
        self.records.drafts[VersionId(item.id, number)] = file
        return number

    def _refuse_taken_name(self, transition: Transition) -> None:
        name = transition.after.name
        if name != transition.before.name and (taken := self.records.get(transition.item.owner, name)):
            raise Conflict(f"The name {name} is taken{' by an archived prompt' if taken.archived_at else ''}")

    def _end_trials(self, transition: Transition) -> None:
        """End each narrower release that the wider one has caught up with, unless someone would notice."""
        if len(transition.after.releases) < 2:
            return
        asked = {step.audience for step in transition.steps}
        released = {step.audience for step in transition.steps if step.verb == "release"}
        widened = released & transition.given.keys()
        for key in audiences_in(transition.after.releases.keys() - asked):
            state = transition.after
            wider = narrowest(containing(key)[1:], state.releases)
            if wider and wider in widened and state.releases[wider] == state.releases[key]:
                ended = state.with_release(key, None)
                if not self._anyone_notices(state, ended):
                    transition.after = ended

    def _anyone_notices(self, before: ItemState, after: ItemState) -> bool:
        """Whether anyone's version differs, as when a trial ends and their second team has its own."""
        if not any(map(is_narrow, after.releases)):
            return False
        orders = self.records.readers(frozenset(before.releases))
        return any(before.version_for(order) != after.version_for(order) for order in orders)
