"""Accounts as plain values, safe to cache and to share between threads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from cuecard.errors import Forbidden
from cuecard.prompts.languages import language_name


class Role(StrEnum):
    MEMBER = "member"
    EDITOR = "editor"
    ADMIN = "admin"


@dataclass(frozen=True)
class Tenant:
    slug: str
    name: str
    review_required: bool
    created_at: datetime
    attributes: dict[str, str] = field(default_factory=dict, hash=False)
    suspended: bool = False

    def require_open(self) -> None:
        if self.suspended:
            raise Forbidden("This organisation is suspended. Ask whoever runs this server", code="suspended")

    @cached_property
    def profile(self) -> dict[str, Any]:
        """All that a prompt can know of the tenant."""
        return {"slug": self.slug, "name": self.name, "attributes": self.attributes}


@dataclass(frozen=True, slots=True)
class Team:
    id: str
    name: str
    attributes: Mapping[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class UserRecord:
    id: str
    email: str
    name: str
    role: Role
    teams: tuple[Team, ...]
    timezone: str
    attributes: Mapping[str, str]
    active: bool
    created_at: datetime
    updated_at: datetime
    about: str = ""
    language: str = ""  # a tag such as fr or pt-BR
    has_timezone: bool = False  # false while `timezone` is only the default, UTC
    briefing: bool = True  # whether apps are told who the person is when they connect
    service: bool = False  # an account for automation, and not a person

    @cached_property
    def profile(self) -> dict[str, Any]:
        """All that a prompt can know of the person, apart from live data."""
        profile: dict[str, Any] = {
            "name": self.name,
            "email": self.email,
            "role": self.role.value,
            "teams": [team.name for team in self.teams],
            "timezone": self.timezone,
            "attributes": dict(self.attributes),
            "created_at": self._day(self.created_at),
            "updated_at": self._day(self.updated_at),
            "about": self.about,
            "language": self.language,
            "language_name": language_name(self.language),
            "has_timezone": self.has_timezone,
        }
        if self.teams:
            profile["team"] = {"name": self.teams[0].name, "attributes": self.teams[0].attributes}
        return profile

    def require_person(self, action: str) -> None:
        if self.service:
            raise Forbidden(f"{self.email} is a service account, so it cannot {action}")

    def _day(self, moment: datetime) -> str:
        return moment.astimezone(ZoneInfo(self.timezone)).date().isoformat()
