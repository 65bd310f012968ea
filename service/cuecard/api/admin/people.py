"""People: records, and the links at which they choose a password."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from cuecard.accounts.credentials.integrations import Integration, integrations_made_by
from cuecard.accounts.credentials.lockout import has_shell
from cuecard.accounts.credentials.passwords import hash_password, set_password
from cuecard.accounts.records import Role
from cuecard.accounts.search import PeopleFilter, find_people, read_person
from cuecard.accounts.service_accounts import add_service_account
from cuecard.accounts.users import Edit, add_user, update_user
from cuecard.admin import people
from cuecard.admin.invitations import Invitation, invite_newcomers
from cuecard.api.context import Call, Paging
from cuecard.api.etags import IfMatch, require_current
from cuecard.api.models import Input, Invited, Person
from cuecard.errors import Invalid
from cuecard.storage.paging import Page

router = APIRouter(tags=["People"])


class PersonFields(Input):
    name: str | None = None
    role: Role | None = None
    teams: list[str] | None = Field(None, description="All of them, most specific first. New ones are added.")
    timezone: str | None = Field(None, examples=["Europe/Paris"])
    language: str | None = Field(None, examples=["fr"])
    about: str | None = None
    attributes: dict[str, str | None] = Field({}, description="Merged into the record. Null removes one.")
    active: bool | None = Field(None, description="False ends their sessions, tokens and links for good.")
    password: SkipJsonSchema[str | None] = Field(None, exclude=True)  # only from the server's shell


class NewPerson(PersonFields):
    email: str = Field(description="Or the name of a service account.", examples=["ada@example.com"])
    service: bool = Field(False, exclude=True, description="An account for automation. It cannot sign in.")


class PersonEdit(PersonFields):
    email: str | None = None


class LeftBehind(BaseModel):
    integrations: list[Integration] = Field(
        [], description="What they made as an admin, which keeps working. Absent if there is none."
    )


class ChangedPerson(LeftBehind, Person):
    """`integrations` is given when the request disables the person, or sets a role below admin."""


class InvitationRequest(Input):
    email: str = Field(examples=["ada@example.com"])
    name: str | None = None
    role: str | None = Field(None, examples=["member"])
    teams: list[str] | None = None


class PasswordLink(BaseModel):
    url: str = Field(description="Works once, within 7 days.")
    mailed: bool = Field(description="Whether it is also on its way by mail. If not, pass it on yourself.")


class NewcomerRequest(Input):
    by_mail: bool = Field(
        description="Mail the invitations. False only returns the links, for you to pass on."
    )


@router.get("/people")
def list_people(
    call: Call,
    window: Paging,
    search: Annotated[str | None, Query(description="Words in the name or email.")] = None,
    team: Annotated[str | None, Query(description="A team's name.")] = None,
    role: Role | None = None,
    active: bool | None = None,
    service: Annotated[bool, Query(description="List service accounts, in place of people.")] = False,
    yet_to_sign_in: Annotated[bool, Query(description="Only those who have never signed in.")] = False,
) -> Page[Person]:
    """Admins only. In order of email."""
    wanted = PeopleFilter(search, team, role, active, service, yet_to_sign_in)
    with call.read() as tx:
        return find_people(call.caller, tx, wanted, window).map(Person.of)


@router.post("/people", status_code=201)
def add_person(call: Call, person: NewPerson) -> Person:
    """Admins only. The role is `member` unless given."""
    add = add_service_account if person.service else add_user
    hashed = _hashed(call, person.password)
    with call.write() as tx:
        added = add(call.caller, tx, person.email, Edit(**person.model_dump()))
        if hashed:
            set_password(call.caller, tx, added, hashed)
    return Person.of(added)


@router.post("/invitations", status_code=201)
def invite_anyone(call: Call, wanted: InvitationRequest) -> Invited:
    """Admins only. Invites a person, adding them if they are new. For anyone else, give only `email`."""
    edit = Edit(**wanted.model_dump(exclude={"email"}))
    with call.write() as tx:
        made = people.invite_anyone(call.caller, tx, call.services.issuer, wanted.email, edit)
    return Invited.of(made)


@router.post("/invitations/all", status_code=201)
def invite_everyone(call: Call, wanted: NewcomerRequest) -> Page[Invited]:
    """Admins only. Invites all who have yet to sign in, but mails nobody twice in a day. All on one page."""
    with call.write() as tx:
        made = invite_newcomers(call.caller, tx, call.services.issuer, by_mail=wanted.by_mail)
    return Page([Invited.of(each) for each in made], None)


@router.post("/people/{email:path}/invitation", status_code=201)
def invite_person(call: Call, email: str) -> PasswordLink:
    """Admins only. A link at which someone with no password chooses one. It replaces any earlier link."""
    with call.write() as tx:
        return _link(people.invite(call.caller, tx, call.services.issuer, email))


@router.post("/people/{email:path}/password-reset", status_code=201)
def reset_password(call: Call, email: str) -> PasswordLink:
    """Admins only. Ends the person's password, sessions, apps and tokens. Returns a link for a new one."""
    with call.write() as tx:
        return _link(people.reset(call.caller, tx, call.services.issuer, email))


@router.get("/people/{email:path}")
def get_person(call: Call, email: str) -> Person:
    """Admins only."""
    with call.read() as tx:
        return Person.of(read_person(call.caller, tx, email))


@router.patch("/people/{email:path}", response_model_exclude_defaults=True)
def change_person(call: Call, email: str, edit: PersonEdit, if_match: IfMatch = None) -> ChangedPerson:
    """Admins only. What is left out stays as it is. An admin who can sign in must remain."""
    hashed = _hashed(call, edit.password)
    with call.write() as tx:
        require_current(if_match, Person.of(read_person(call.caller, tx, email)))
        saved = update_user(call.caller, tx, email, Edit(**edit.model_dump()))
        if hashed:
            set_password(call.caller, tx, saved, hashed)
        is_no_admin = edit.active is False or edit.role not in (None, Role.ADMIN)
        left = integrations_made_by(call.caller, tx, [saved] if is_no_admin else [])
    return ChangedPerson(**dict(Person.of(saved)), integrations=left)


@router.delete("/people/{email:path}", status_code=204, responses={200: {"model": LeftBehind}})
def erase_person(call: Call, email: str, if_match: IfMatch = None) -> Response:
    """Admins only. Deletes the account and its private prompts for good. What the person shared stays.

    The status is 200 if they leave integrations behind.
    """
    with call.write() as tx:
        require_current(if_match, Person.of(read_person(call.caller, tx, email)))
        left = people.erase(call.caller, tx, email)
    return JSONResponse(LeftBehind(integrations=left).model_dump()) if left else Response(status_code=204)


def _link(made: Invitation) -> PasswordLink:
    return PasswordLink(url=made.url, mailed=made.mailed)


def _hashed(call: Call, password: str | None) -> str | None:
    """Hash a password that the operator gave. An admin uses a link, which the account's owner is told of."""
    if password is not None and not has_shell(call.caller):
        raise Invalid("A password cannot be set for someone else. Give them an invitation or a reset link")
    return None if password is None else hash_password(password)
