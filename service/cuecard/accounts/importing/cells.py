"""One row's cells as an edit. A blank cell changes nothing."""

import re
from collections.abc import Container, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from cuecard.accounts import fields
from cuecard.accounts.importing.columns import ATTRIBUTE, IGNORE, UNLISTED, Column
from cuecard.accounts.importing.leavers import ANSWERS, NOTHING, STATES, STILL_HERE
from cuecard.accounts.importing.reading import PersonRow
from cuecard.accounts.users import Edit
from cuecard.errors import Invalid
from cuecard.importers.spreadsheet import column_key
from cuecard.storage.schema import now

_ROLES = {"administrator": "admin", "user": "member"}
# An address as a mail program copies it.
_WRAPPED = re.compile(r"mailto:(.*)|[^<>@]*<([^<>]*)>", re.IGNORECASE)
_FORMULA_ERRORS = frozenset({"#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"})
# Some databases write "never" as the earliest date that they have.
_FIRST_REAL_YEAR = 1971


def edit_of(record: PersonRow, targets: Sequence[str], known_teams: Container[str] = ()) -> tuple[str, Edit]:
    """Return the person's email and their edit. `known_teams` holds folded names."""
    if record.problem:
        raise Invalid(record.problem)
    found: dict[str, str] = {}
    attributes: dict[str, str] = {}
    teams: list[str] | None = None
    states: dict[bool | None, str] = {}  # whether the person is active, and the column that says so
    for title, target, value in zip(record.titles, targets, record.values, strict=True):
        if target == IGNORE or value is None or target.startswith(UNLISTED):
            continue
        if target == "teams" and isinstance(value, list):
            teams = [*(teams or ()), *filter(None, (_text(name, "A team") for name in value))]
        elif not (text := _text(value, target)):
            continue
        elif text in _FORMULA_ERRORS:
            raise Invalid(f"The column {title[:80]!r} holds the formula error {text}")
        elif target.startswith(ATTRIBUTE):
            if attributes.setdefault(target.removeprefix(ATTRIBUTE), text) != text:
                raise Invalid(f"The column {title[:80]!r} and an earlier one give {target} different values")
        elif text in NOTHING:
            continue
        elif target == "teams":
            teams = [*(teams or ()), *_split_teams(text, known_teams)]
        elif target == "active":
            states[_state(text, title)] = title
        elif target == "disabled":
            # That nothing disables a person is no reason to enable them.
            states[False if _disabled(text, title) else None] = title
        else:
            found[target] = text
    if True in states and False in states:  # an HR system's Disabled can mean a disability
        raise Invalid(
            f"The column {states[True][:80]!r} says that the person is active, "
            f"and {states[False][:80]!r} that they are not",
            code="states_disagree",
        )
    name = found.get("name") or " ".join(found[part] for part in ("first_name", "last_name") if part in found)
    role = found.get("role")
    return _email(found.get("email", "")), Edit(
        name=name or None,
        role=role and _role(role),
        teams=teams,
        timezone=found.get("timezone"),
        attributes=attributes,
        active=next((state for state in states if state is not None), None),
    )


def _text(value: Any, what: str) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list) and what.startswith(ATTRIBUTE) and all(isinstance(v, str) for v in value):
        return ", ".join(value)
    raise Invalid(f"{what[:80]} must be text, not a list or an object")


def _email(text: str) -> str:
    wrapped = _WRAPPED.fullmatch(text)
    return fields.email((wrapped[1] or wrapped[2] or "") if wrapped else text)


def _role(text: str) -> str:
    try:
        return fields.role(_ROLES.get(text.lower(), text))
    except Invalid as error:
        raise Invalid(error.message, code="not_a_role") from None


def _disabled(text: str, title: str) -> bool:
    """Read a cell of a column such as Suspended or Termination Date. A future date disables nobody yet."""
    if (answer := ANSWERS.get(_key(text))) is not None:
        return answer
    with suppress(ValueError):
        day = datetime.fromisoformat(text).date()
        return day.year >= _FIRST_REAL_YEAR and day <= now().date()
    return _state(text, title) is False


def _state(text: str, title: str) -> bool | None:
    key = _key(text)
    if key not in STATES and key not in STILL_HERE:
        name = Column(title, IGNORE).attribute
        raise Invalid(
            f"{text[:80]!r} does not say whether the person is active. Use yes or no"
            + (", or a date such as 2026-03-31" if re.search(r"\d\D+\d", text) else ""),
            code="unknown_state",
            example=f"{name}={name}",
        )
    return STATES.get(key)


def _key(text: str) -> str:
    """Spell a state as the word lists do. A number keeps its sign and point, since -1 and 0.1 are not 1."""
    return text.removesuffix(".0") if text[-1].isdigit() else column_key(text)


def _split_teams(text: str, known: Container[str]) -> list[str]:
    """Split a cell into team names.

    Commas separate teams only in a cell that has no other separator and is not itself a team's name.
    """
    if fields.fold(text) in known:
        return [text]
    names = re.split(r"[;|\n]", text)
    return [name for name in (names if len(names) > 1 else text.split(",")) if name.strip()]
