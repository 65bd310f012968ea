"""What each column of a file of people becomes."""

import re
import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from cuecard.accounts import fields
from cuecard.accounts.attributes import WORK_ATTRIBUTES, is_work_attribute
from cuecard.accounts.importing.leavers import DISABLING_TITLE
from cuecard.errors import Invalid, Problem
from cuecard.importers.spreadsheet import column_key

# A column's target is a field of the record, or one of these.
IGNORE = "ignore"
ATTRIBUTE = "attributes."  # and the attribute's name
UNLISTED = "unlisted."  # and a name: an attribute only if the tenant already uses it
UNDECIDED = "undecided"  # the admin must choose

# The likeliest first: where two columns could be the same field, the other is treated as unknown.
_SPELLINGS = {
    "email": "workemail workemailaddress businessemail companyemail corporateemail primaryemail "
    "primaryworkemail emailwork emailprimarywork email emailaddress employeeemail useremail memberemail "
    "staffemail staffemailaddress officeemail "
    "emailid mail mailaddress emailadresse adresseemail courriel correo correoelectrónico "
    "userprincipalname upn usernameuserprincipalname",
    "name": "fullname name displayname employeename preferredfullname membername legalname namedisplayname",
    "first_name": "firstname givenname forename preferredfirstname legalfirstname first vorname prénom "
    "firstnamegivenname",
    "last_name": "lastname surname familyname preferredlastname legallastname last nachname lastnamesurname",
    "role": "cuecardrole role userrole accessrole accesslevel",
    "teams": "teams team teamnames teamname groups group",
    "timezone": "timezone timezonename timezoneid tz zeitzone",
    "active": "active isactive enabled isenabled accountenabled accountactive",
    "disabled": "disabled",  # and the titles in DISABLING_TITLE
}
_RANKS = {
    spelling: (field, rank)
    for field, spellings in _SPELLINGS.items()
    for rank, spelling in enumerate(spellings.split())
}

# A file may have several columns for each of these.
_REPEATABLE = (IGNORE, "teams", "active", "disabled")
_REMARK = re.compile(r"(?<=.)(required|optional|readonly|uploadonly)$")
_UNSPACED = {column_key(name): name for name in WORK_ATTRIBUTES}
_NUMBERED_TEAM = re.compile(r"(team|group)\d+")


@dataclass(frozen=True, slots=True)
class Column:
    title: str
    becomes: str

    @property
    def attribute(self) -> str:
        """The name that the column has, or would have, as an attribute."""
        if self.becomes.startswith(ATTRIBUTE):
            return self.becomes.removeprefix(ATTRIBUTE)
        return "job_title" if column_key(self.title) == "role" else _attribute_name(self.title)

    def settled(self, in_use: Container[str]) -> "Column":
        return replace(self, becomes=settle(self.becomes, in_use))


class UnclearColumns(Invalid):
    """The import needs the admin to say what some column is. `columns` is for showing the choices."""

    def __init__(self, columns: list[Column], problems: Sequence[Problem]) -> None:
        if len(problems) == 1:
            super().__init__(problems[0].message, (), code=problems[0].code, **problems[0].facts)
        else:
            super().__init__(f"Nothing was imported: {len(problems)} columns are unclear", problems)
        self.columns = columns


class ColumnChoices:
    """The user's own choices, as `TITLE=TARGET`: a field, `ignore`, or a name for an attribute."""

    def __init__(self, choices: Iterable[str] = ()) -> None:
        self.targets: dict[str, str] = {}
        self._titles: dict[str, str] = {}
        for choice in choices:
            title, _, target = (piece.strip() for piece in choice.rpartition("="))
            if not title or not target:
                raise Invalid(f"{choice[:80]!r} is not TITLE=FIELD, as in Department=teams")
            self.targets[column_key(title)] = _chosen_target(title, target)
            self._titles[column_key(title)] = title

    def has_email(self, keys: Iterable[str]) -> bool:
        return any(self.targets.get(key, _rank(key)[0]) == "email" for key in keys)

    def require_found(self, titles: Iterable[str]) -> None:
        for key in self._titles.keys() - set(map(column_key, titles)):
            raise Invalid(f"The file has no column {self._titles[key][:80]!r}")


def map_columns(titles: Sequence[str], chosen: Mapping[str, str]) -> list[str]:
    """Return the target of each title: a field, an attribute, or none."""
    keys = [column_key(title) for title in titles]
    targets = [chosen.get(key, "") for key in keys]
    taken = {target: -1 for target in targets if target != "disabled"}
    for index in sorted(range(len(keys)), key=lambda index: _rank(keys[index])[1]):
        field, rank = _rank(keys[index])
        if field and not targets[index] and (field == "active" or taken.setdefault(field, rank) == rank):
            targets[index] = field
    _settle_names(keys, targets, chosen)
    return [target or _attribute(title) for title, target in zip(titles, targets, strict=True)]


def clashes(titles: Sequence[str], targets: Sequence[str]) -> list[Problem]:
    """Return a problem for each column that has the same target as an earlier one."""
    first: dict[str, int] = {}
    return [
        Problem(
            f"The columns {titles[first[target]][:80]!r} and {titles[index][:80]!r} "
            f"would both become {target}. Leave one out",
            code="columns_clash",
            facts={"first": titles[first[target]][:80], "second": titles[index][:80]},
        )
        for index, target in enumerate(targets)
        if target not in _REPEATABLE
        and not target.startswith(UNLISTED)
        and first.setdefault(target, index) != index
    ]


def settle(target: str, in_use: Container[str]) -> str:
    """Turn an unlisted target into an attribute if the tenant uses that attribute, and else leave it out."""
    if not target.startswith(UNLISTED):
        return target
    name = target.removeprefix(UNLISTED)
    return ATTRIBUTE + name if name in in_use else IGNORE


def _chosen_target(title: str, target: str) -> str:
    if target.lower() == IGNORE:
        return IGNORE
    key = column_key(target)
    field = _RANKS.get(key, ("",))[0]
    # `Group=group` asks for an attribute, although the title Group alone means teams.
    if field and (key != column_key(title) or key == column_key(field)):
        return field
    return ATTRIBUTE + fields.attribute_name(target.removeprefix(ATTRIBUTE))


def _rank(key: str) -> tuple[str, int]:
    key = _REMARK.sub("", key)
    if DISABLING_TITLE.fullmatch(key):
        return "disabled", 0
    return _RANKS.get("teams" if key == "team" or _NUMBERED_TEAM.fullmatch(key) else key, ("", 0))


def _settle_names(keys: Sequence[str], targets: list[str], chosen: Mapping[str, str]) -> None:
    """Ignore name parts if a column has the full name. `Name` beside `Surname` is a first name."""
    if "name" not in targets:
        return
    whole = targets.index("name")
    parts = [index for index, target in enumerate(targets) if target in ("first_name", "last_name")]
    if keys[whole] == "name" and "name" not in chosen and [targets[i] for i in parts] == ["last_name"]:
        targets[whole] = "first_name"
        return
    for index in parts:
        targets[index] = chosen.get(keys[index], "")


def _attribute(title: str) -> str:
    if title.startswith(ATTRIBUTE):
        return ATTRIBUTE + fields.attribute_name(title.removeprefix(ATTRIBUTE))
    name = _attribute_name(title)
    return (ATTRIBUTE if is_work_attribute(name) else UNLISTED) + name


def _attribute_name(title: str) -> str:
    """`Job Title`, `jobTitle` and `JOBTITLE` become job_title."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", title[:200]))
    name = "_".join("".join(c if f"a{c}".isidentifier() else " " for c in spaced.lower()).split())
    name = _UNSPACED.get(name, name)
    return (name if name.isidentifier() else f"_{name}")[:64]
