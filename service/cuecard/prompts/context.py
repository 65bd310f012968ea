"""Who is reading a prompt, and what a template sees of them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache, partial
from operator import attrgetter
from time import time
from types import SimpleNamespace
from typing import Any
from zoneinfo import ZoneInfo

from cuecard.prompts.languages import local_names
from cuecard.prompts.template.analysis import LIVE, Path
from cuecard.prompts.template.values import Items, Record

_LOCAL = ("local_weekday", "local_month_name", "local_date")
# The variables that every template has, with their fields.
FIELDS = {
    "user": (
        *("name", "email", "role", "teams", "team", "about", "language", "language_name", "timezone"),
        *("has_timezone", "attributes", "live", "created_at", "updated_at"),
    ),
    "tenant": ("name", "slug", "attributes"),
    "now": (
        "date",
        "time",
        "weekday",
        "day",
        "month",
        "month_name",
        "year",
        "hour",
        "timezone",
        "iso",
        *_LOCAL,
    ),
}
TEAM_FIELDS = ("name", "attributes")
# The partial that tells a model who it is working for.
BRIEFING = "_briefing"
# Among a template's paths, this says that `user` must be a mapping if it is given. It does not ask for it.
LOCAL_USER: Path = ("local user",)


class LiveValues(Record):
    """What `user.live` holds: each source's reply, by name. A source that failed is absent."""

    __slots__ = ("_reasons",)

    def __init__(self, replies: Mapping[str, Any], reasons: Mapping[str, str]) -> None:
        """`reasons` has a sentence for the reader about each source that failed."""
        super().__init__(replies)
        self._reasons = reasons


@dataclass
class Reader:
    user: Mapping[str, Any] | None
    tenant: Mapping[str, Any]
    documents: Callable[[], Sequence[str]] = tuple

    def with_live(self, live: LiveValues) -> "Reader":
        if self.user is None:
            return self
        reader = Reader({**self.user, "live": live}, self.tenant, self.documents)
        # From this reader's copy, since the new reader lasts for only one render.
        fields = reader.user_fields = SimpleNamespace(**vars(self.user_fields))
        fields.live = live
        return reader

    @cached_property
    def user_record(self) -> Record | None:
        """The user as templates get it. Its lists and dicts are copies without methods for them to call."""
        if (user := self.user) is None:
            return None
        record = Record(
            user, teams=Items(user.get("teams", ())), attributes=Record(user.get("attributes", ()))
        )
        if team := user.get("team"):
            record["team"] = _Team(name=team["name"], attributes=Record(team["attributes"]))
        return record

    @cached_property
    def user_fields(self) -> SimpleNamespace | None:
        """The same, for a template that only reads it field by field. The engine reads this faster."""
        return None if self.user_record is None else SimpleNamespace(**self.user_record)


Variable = Callable[[Reader], object]


def variables_for(paths: Collection[Path]) -> tuple[tuple[str, Variable], ...]:
    """Return how to make each variable that these paths read. A template pays only for what it can reach."""
    starts = {path[:2] for path in paths}
    roots = {path[0] for path in starts}
    makers: dict[str, Variable] = {
        "user": attrgetter("user_record" if starts & {("user",), LOCAL_USER} else "user_fields"),
        "tenant": partial(_tenant, names_under(("tenant", "attributes"), paths)),
        "now": _local_now if any(("now", field) in starts for field in _LOCAL) else _now,
    }
    return tuple((name, make) for name, make in makers.items() if name in roots)


def names_under(parent: Path, paths: Collection[Path]) -> tuple[str, ...]:
    """Return the fields of `parent` that the paths name, such as the sources under `user.live`."""
    depth = len(parent)
    return tuple(sorted({path[depth] for path in paths if path[:depth] == parent and len(path) > depth}))


def absence(path: Path, values: Mapping[str, Any]) -> str:
    """Tell the reader why a value that the template needs is not there."""
    user: dict[str, Any] = dict(dict.items(values.get("user", {})))
    advice = "An admin can add it, or the prompt can give it a default."
    match path:
        case ("user", *_) if not user:
            return "This prompt reads the user's record. Sign in to use it."
        case ("user", "attributes", name, *_):
            return f"Your record has no attribute {name!r}. {advice}"
        case ("user", "team", *_) if "team" not in user:
            return (
                "This prompt reads your team's record, and you are in no team. An admin can put you in one."
            )
        case ("user", "team", "attributes", name, *_):
            return f"The team {user['team']['name']} has no attribute {name!r}. {advice}"
        case ("tenant", "attributes", name, *_):
            return f"Your organisation has no attribute {name!r}. {advice}"
        case ("user", "live", name, *_) if name not in user.get("live", ()):
            reasons: Mapping[str, str] = user["live"]._reasons if "live" in user else {}
            untested = f"The source {name} is not fetched here. A test can give a stand-in under user.live."
            return reasons.get(name, untested)
    return f"{'.'.join(path)} has no value."


def sources_in(paths: Collection[Path]) -> tuple[str, ...]:
    return names_under(LIVE, paths)


class _Team(Record):
    __slots__ = ()

    def __str__(self) -> str:
        return str(self["name"])


def _tenant(named: Collection[str], reader: Reader) -> Record:
    """Someone who is not signed in gets only the attributes that the prompt's author named."""
    attributes = reader.tenant.get("attributes", {})
    if reader.user is None:
        attributes = {name: attributes[name] for name in named if name in attributes}
    return Record(reader.tenant, attributes=Record(attributes))


class _Now(Record):
    __slots__ = ()

    def __str__(self) -> str:
        return f"{self['weekday']} {self['date']} {self['time']} ({self['timezone']})"


def _now(reader: Reader) -> _Now:
    zone = reader.user.get("timezone") if reader.user else None
    return _at(int(time()), zone)


def _local_now(reader: Reader) -> _Now:
    now, language = _now(reader), reader.user.get("language", "") if reader.user else ""
    return _Now(dict.items(now), **local_names(date.fromisoformat(now["date"]), language))


@lru_cache(maxsize=256)
def _at(second: int, zone: str | None) -> _Now:
    moment = datetime.fromtimestamp(second, ZoneInfo(zone) if zone else UTC)
    iso = moment.isoformat(timespec="seconds")
    return _Now(
        date=iso[:10],
        time=iso[11:16],
        weekday=f"{moment:%A}",
        day=moment.day,
        month=moment.month,
        month_name=f"{moment:%B}",
        year=moment.year,
        hour=moment.hour,
        timezone=zone or "UTC",
        iso=iso,
    )
