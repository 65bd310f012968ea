"""Which version someone gets under a name, and why: the serving rule itself, run on the database."""

from collections.abc import Sequence
from dataclasses import dataclass

from cuecard.accounts.directory import get_user
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import UserRecord
from cuecard.errors import Invalid, NotFound
from cuecard.library.audiences import audiences_of, groups_of, sees_library
from cuecard.library.effects import Standing
from cuecard.library.includes import Includes, private_problems
from cuecard.library.records import Records
from cuecard.library.serving.catalogue import Catalogue, Entry, Layer, load_entries, resolve
from cuecard.library.visibility import named, unknown
from cuecard.prompts import kind_of
from cuecard.storage.database import Transaction


@dataclass(frozen=True, slots=True)
class Explanation:
    """Which version a person gets, and why.

    `audience` is none if the person gets nothing. `passed_over` are their other audiences' releases. `pins`
    has the version of each partial and document that the person gets inside it.
    """

    name: str
    audience: str | None
    version: int | None
    reason: str
    pins: dict[str, int]
    passed_over: Sequence[Standing]


def person_for(caller: Caller, tx: Transaction, email: str | None) -> UserRecord | None:
    """Return the caller or, for an admin, someone else."""
    if email is None or (caller.user and caller.user.email == email.strip().lower()):
        caller.require(Permission.USE)
        return caller.user
    caller.require(Permission.PREVIEW_AS)
    return get_user(tx, caller.tenant.slug, email)


def layers_of(
    caller: Caller, records: Records, name: str, person: UserRecord | None, shipped: Sequence[Layer]
) -> list[Layer]:
    """Return what the person has under this name. Private items are left out unless they are the caller's."""
    owners = {None, caller.user_id}
    items = {item for owner in owners if (item := named(records, owner, name))}
    items |= {item for owner in owners for each in items if (item := records.get(owner, each.name))}
    entries = load_entries(records.tx, records.tenant, [item.id for item in items])
    return [*Catalogue().updated((), entries).layers_for(person), *shipped]


def why(
    caller: Caller, tx: Transaction, name: str, shipped: Sequence[Layer], email: str | None = None
) -> Explanation:
    """Explain what the caller or that person gets. `shipped` is from `LibraryCache.shipped`."""
    person, records = person_for(caller, tx, email), Records(tx, caller.tenant.slug)
    if kind_of(name) == "partial":
        raise Invalid(
            f"{name} is a partial: ask about a prompt that includes it, to see which version it has"
        )
    layers = layers_of(caller, records, name, person, shipped)
    groups = groups_of(person)
    who = "you" if person is None or person.id == caller.user_id else person.email

    def label(entry: Entry) -> str:
        return groups[entry.audience].label if entry.audience in groups else entry.audience

    winner = resolve(layers, name)
    current = winner.name if winner else name
    chain = [entry for layer in layers if (entry := layer.entries.get(current))]
    passed_over = [Standing(label(entry), entry.version) for entry in chain[1:]]
    if winner is None:
        if chain and (sees_library(caller) or label(chain[0]) == "me"):
            return Explanation(name, None, None, f"{name} is hidden from {label(chain[0])}.", {}, passed_over)
        if sees_library(caller) and (item := named(records, None, name)):
            state = "is archived" if item.archived_at else f"is not released to any audience that holds {who}"
            return Explanation(item.name, None, None, f"{item.name} {state}.", {}, [])
        if who == "you":
            raise unknown(name)
        raise NotFound(f"{who} has no shared {kind_of(name)} {name[:100]!r}")
    if winner.ready:
        reason = f"{current} comes with the server, and no release that reaches {who} overrides it."
    elif label(winner) == "me":
        reason = f"{current} is your private {kind_of(current)}, which comes before any shared one."
    elif rivals := [each for each in passed_over if each.audience.startswith("team:")]:
        whose = "your" if who == "you" else f"{who}'s"
        if label(winner).startswith("team:"):
            because = f"which comes before {rivals[0].audience} in the order of {whose} teams"
        else:
            because = f"which comes before {whose} teams"
        reason = f"Version {winner.version} is released to {label(winner)}, {because}."
    else:
        reason = (
            f"Version {winner.version} is released to {label(winner)}, "
            f"the narrowest of its audiences that holds {who}."
        )
    if current != name:
        reason = f"{name} was renamed to {current}. {reason}"
    try:
        parts = _parts(records, winner, person)
    except Invalid as error:
        parts, reason = {}, f"{reason} It cannot be rendered: {error.problems[0].message}"
    else:
        for problem in private_problems(records, person, records.by_ids([winner.prompt_id])).values():
            reason += f" Something that it includes has changed: {problem}"
    return Explanation(current, label(winner), winner.version, reason, parts, passed_over)


def _parts(records: Records, entry: Entry, person: UserRecord | None) -> dict[str, int]:
    if not entry.version:
        return {}
    (item,) = records.by_ids([entry.prompt_id])
    parts = Includes(records).parts(records.file(item, entry.version), audiences_of(person), item.owner)
    return {name: part.version for name, part in parts.items() if part.version}
