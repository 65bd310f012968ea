"""Groups the people who would get an item alike, so that it is checked once for each group.

People in two of fifty teams make over a thousand combinations. Items with the same audiences and includes
split them the same way, so the grouping is done once for all such items.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cuecard.errors import Invalid, Problem
from cuecard.library.audiences import Order, narrowest
from cuecard.library.includes import Includes, files_of
from cuecard.library.records import Records
from cuecard.library.states import ItemState
from cuecard.prompts import PromptFile
from cuecard.prompts.checking.rules import shape_of
from cuecard.prompts.context import BRIEFING


@dataclass(frozen=True, slots=True)
class Readership:
    """Who reads an item: each way that someone can be in the audiences `keys`, widest first."""

    keys: frozenset[str]
    orders: tuple[Order, ...]
    owner: str | None = None  # of a private item
    author: Order | None = None  # the audiences of a member, whose change is checked against what they read


@dataclass(eq=False, slots=True)
class Readers:
    """People who get one audience's release, with parts that no check could tell apart."""

    audience: str
    scope: Readership
    parts: dict[str, PromptFile] | None  # those of the first of `orders`; none if they cannot be gathered
    parts_unchanged: bool
    orders: list[Order] = field(default_factory=list)

    def emails(self, records: Records) -> list[str]:
        people = records.readers(self.scope.keys)
        return [email for order in self.orders for email in people.get(order, ())]


def group_readers(
    scope: Readership,
    states: tuple[ItemState, ItemState],
    includes: tuple[Includes, Includes],
    files: Mapping[str, PromptFile],
) -> list[Readers]:
    """Group an item's readers, widest first. The pairs are before and after, and `files` are by audience."""
    groups: dict[object, Readers] = {}
    old, new = includes
    for order in scope.orders:
        had, audience = (narrowest(order, state.releases) for state in states)
        if audience is None or audience not in files:
            continue
        file = files[audience]
        parts, problems = resolved(new, file, order, scope)
        unchanged = old is new or resolved(old, file, order, scope) == (parts, problems)
        key = (had, audience, unchanged, _likeness(file, parts, order), *problems)
        if key not in groups:
            groups[key] = Readers(audience, scope, None if problems else parts, unchanged)
        groups[key].orders.append(order)
    return list(groups.values())


def resolved(
    includes: Includes, file: PromptFile, order: Order, scope: Readership
) -> tuple[dict[str, PromptFile], list[Problem]]:
    try:
        return files_of(includes.parts(file, order, scope.owner, scope.author)), []
    except Invalid as error:
        return {}, error.problems


def _likeness(file: PromptFile, parts: Mapping[str, PromptFile], order: Order) -> object:
    """Return a value that is equal for two readers if the file's checks must come out the same for both."""
    if file.name == BRIEFING:
        return order  # its rule compares it with what each reader is sent today
    # Tests read the parts' text. The other checks read only their variables and includes.
    return frozenset(
        (name, part.fingerprint if file.tests else shape_of(part)) for name, part in parts.items()
    )
