"""How the console says things: audiences, times and outcomes in plain words."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from cuecard import limits
from cuecard.console.hints import TEXT_HINTS
from cuecard.errors import Problem
from cuecard.library.actions import Result, who
from cuecard.prompts import kind_of
from cuecard.prompts.names import name_for, path_for
from cuecard.prompts.wording import counted
from cuecard.storage.schema import now

_KINDS = {"prompt": "prompt", "partial": "snippet", "document": "document"}


def link(path: str, /, **query: object) -> str:
    given = {key: 1 if value is True else value for key, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def prompt_link(name: str, private: bool = False, page: str = "", /, **query: object) -> str:
    return link(f"/library/{quote(name, safe='')}/{page}".removesuffix("/"), private=private, **query)


@dataclass(frozen=True)
class Words:
    organisation: str
    timezone: str

    def who(self, audience: str) -> str:
        """Word an audience so that it fits after "for" or "to"."""
        return who(audience, self.organisation)

    def label(self, audience: str) -> str:
        """Name an audience where it stands alone, as in a list or a tag."""
        kind, _, name = audience.partition(":")
        labels = {"members": "Everyone", "public": "Public", "me": "Only me", "team": name, "user": name}
        return labels.get(kind, "Built in")

    def kind(self, name: str) -> str:
        return _KINDS[kind_of(name)]

    def count(self, number: int, noun: str = "") -> str:
        return counted(number, noun) if noun else f"{number:,}"

    def size(self, count: int) -> str:
        if count < limits.KIB:
            return counted(count, "byte")
        return f"{count / limits.KIB:.0f} KiB" if count < limits.MIB else f"{count / limits.MIB:.1f} MiB"

    def day(self, when: date) -> str:
        if isinstance(when, datetime):
            when = when.astimezone(ZoneInfo(self.timezone))
        return f"{when.day} {when:%b %Y}"

    def moment(self, when: datetime) -> str:
        return f"{self.day(when)}, {when.astimezone(ZoneInfo(self.timezone)):%H:%M}"

    def ago(self, when: datetime) -> str:
        age = now() - when
        if age >= timedelta(days=14):
            return f"on {self.day(when)}"
        for unit in ("day", "hour", "minute"):
            if (number := age // timedelta(**{f"{unit}s": 1})) > 0:
                return f"{counted(number, unit)} ago"
        return "just now"

    def problem(self, problem: Problem) -> str:
        message = problem.worded(TEXT_HINTS).message
        if audiences := problem.facts.get("audiences", "").splitlines():
            plain = " and ".join(map(self.who, audiences))
            message = message.replace(f" for {' and '.join(audiences)}: ", f" for {plain}: ", 1)
        return self.sentence(message)

    def place(self, problem: Problem) -> str:
        """Say where a problem is: in a prompt or snippet, by its name, or in a skill's file."""
        file = problem.file or ""
        name = name_for(file) if file == path_for(name_for(file)) else file
        return f"{name}, line {problem.line}" if name and problem.line else name

    def sentence(self, message: str) -> str:
        """Return the message with a full stop at its end."""
        return message if message.endswith((".", "?", "!")) else f"{message}."

    def outcome(self, result: Result) -> str:
        """Say who gets what after a change."""
        if len(result.summary) > 2:
            return f"Saved {len(result.summary):,} items."
        return " ".join([*result.summary, *result.notes]) or "Nothing needed to change."
