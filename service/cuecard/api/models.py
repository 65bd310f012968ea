"""The shapes that several groups of routes share."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from cuecard.accounts.records import Role, UserRecord
from cuecard.admin.invitations import Invitation


class Input(BaseModel):
    """A request's body. A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


class Person(BaseModel):
    id: str
    email: str
    name: str
    role: Role
    teams: list[str] = Field(description="Most specific first.")
    timezone: str
    has_timezone: bool = Field(description="False while `timezone` is only the default, UTC.")
    language: str = Field(description="A tag such as `fr` or `pt-BR`, or empty.")
    about: str
    briefing: bool = Field(description="Whether apps are told who the person is when they connect.")
    attributes: dict[str, str]
    active: bool
    service: bool = Field(description="True for a service account, whose email is NAME@service.invalid.")
    created_at: datetime
    updated_at: datetime

    @classmethod
    def of(cls, user: UserRecord) -> "Person":
        stored = {name: getattr(user, name) for name in cls.model_fields}
        return cls.model_validate(stored | {"teams": [team.name for team in user.teams]})


class Invited(BaseModel):
    person: Person
    url: str
    one_time: bool = Field(description="False if `url` is the tenant's sign-in page, and no password link.")
    mailed: bool = Field(description="Whether it is also on its way by mail. If not, pass it on yourself.")

    @classmethod
    def of(cls, invitation: Invitation) -> "Invited":
        return cls(
            person=Person.of(invitation.user),
            url=invitation.url,
            one_time=invitation.one_time,
            mailed=invitation.mailed,
        )
