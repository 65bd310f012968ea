"""Adding and changing people, one or thousands at a time, by the same rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts import fields
from cuecard.accounts.announcements import announce_people, warn_of_new_email
from cuecard.accounts.credentials.lockout import require_an_admin
from cuecard.accounts.credentials.revocation import end_credentials, end_links
from cuecard.accounts.directory import get_user, has_users, user_by_email
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.provisioning.tables import scim_users
from cuecard.accounts.records import Role, Team, UserRecord
from cuecard.accounts.tables import memberships, users
from cuecard.accounts.teams import ensure_teams
from cuecard.errors import Conflict, Invalid
from cuecard.outbox import Event
from cuecard.outbox.queue import keep_recipient
from cuecard.storage.bulk import insert_many
from cuecard.storage.database import Transaction
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import new_id, now


@dataclass(frozen=True)
class Edit:
    """What to change in a record. None leaves a field alone; a blank attribute is removed."""

    name: str | None = None
    role: str | None = None
    teams: Sequence[str] | None = None
    timezone: str | None = None
    attributes: Mapping[str, str | None] = field(default_factory=dict)
    active: bool | None = None
    email: str | None = None
    about: str | None = None
    language: str | None = None


def add_user(caller: Caller, tx: Transaction, email: str, edit: Edit) -> UserRecord:
    caller.require(Permission.MANAGE_PEOPLE)
    tenant = caller.tenant.slug
    blank = new_user(email, Role.MEMBER if has_users(tx, tenant) else Role.ADMIN)
    return _save_one(caller, tx, None, edited(blank, edit, ensure_teams(tx, tenant, edit.teams or ())))


def update_user(caller: Caller, tx: Transaction, email: str, edit: Edit) -> UserRecord:
    caller.require(Permission.MANAGE_PEOPLE)
    tenant = caller.tenant.slug
    before = get_user(tx, tenant, email)
    return _save_one(caller, tx, before, edited(before, edit, ensure_teams(tx, tenant, edit.teams or ())))


def new_user(email: str, role: Role) -> UserRecord:
    email, created = fields.email(email), now()
    return UserRecord(new_id(), email, email.partition("@")[0], role, (), "UTC", {}, True, created, created)


def edited(user: UserRecord, edit: Edit, teams: Mapping[str, Team]) -> UserRecord:
    """Return the record after the edit, not yet saved. `teams` is from `ensure_teams`."""
    attributes = fields.attributes(user.attributes, edit.attributes, "A person")
    address = fields.service_address if user.service else fields.email
    timezone = user.timezone if edit.timezone is None else fields.timezone(edit.timezone)
    joined = (
        user.teams if edit.teams is None else tuple(dict.fromkeys(teams[fields.fold(n)] for n in edit.teams))
    )
    if len(joined) > fields.MOST_TEAMS:
        raise Invalid(f"A person can be in at most {fields.MOST_TEAMS} teams")
    return replace(
        user,
        email=user.email if edit.email is None else address(edit.email),
        name=user.name if edit.name is None else fields.person_name(edit.name),
        role=user.role if edit.role is None else fields.role(edit.role),
        timezone=timezone,
        # A form or a file that sends the default back has not chosen it.
        has_timezone=user.has_timezone or timezone != user.timezone,
        about=user.about if edit.about is None else fields.about(edit.about),
        language=user.language if edit.language is None else fields.language(edit.language, user.language),
        active=user.active if edit.active is None else edit.active,
        teams=joined,
        attributes=attributes,
    )


def save_users(
    caller: Caller, tx: Transaction, pairs: Sequence[tuple[UserRecord | None, UserRecord]]
) -> None:
    """Store each (before, after) in a few statements. Before is None for someone new.

    Every change to a record comes through here, so these rules hold for all of them: an admin who can sign in
    remains, disabling ends a person's credentials, and a link ends with the address that it was sent to.
    """
    caller.require(Permission.MANAGE_PEOPLE)
    tenant = caller.tenant.slug
    added = [after for before, after in pairs if before is None]
    changed = [(before, after) for before, after in pairs if before is not None and before != after]
    moved = [after for before, after in changed if before.teams != after.teams]

    require_an_admin(caller, tx, pairs)
    insert_many(
        tx, users, [{**_row(u), "tenant": tenant, "id": u.id, "created_at": u.created_at} for u in added]
    )
    if changed:
        update = users.update().where(users.c.tenant == tenant, users.c.id == sa.bindparam("user"))
        tx.execute(update, [{**_row(after), "user": after.id} for _, after in changed])
    if moved:
        leave = memberships.delete().where(
            memberships.c.tenant == tenant, memberships.c.user_id == sa.bindparam("user")
        )
        tx.execute(leave, [{"user": user.id} for user in moved])
    insert_many(
        tx,
        memberships,
        [
            {"tenant": tenant, "user_id": user.id, "team_id": team.id, "position": position}
            for user in added + moved
            for position, team in enumerate(user.teams)
        ],
    )

    audit.record_many(
        tx, caller, "user.add", [(u.email, {"role": u.role, "teams": _team_names(u)}) for u in added]
    )
    audit.record_many(
        tx, caller, "user.set", [(after.email, _summary(before, after)) for before, after in changed]
    )
    disabled = [after for before, after in changed if before.active and not after.active]
    end_credentials(caller, tx, [user.id for user in disabled])
    announce_people(caller, tx, Event.PERSON_ADDED, added)
    announce_people(caller, tx, Event.PERSON_DISABLED, disabled)
    what = {after.id: changed_fields(before, after) for before, after in changed}
    announce_people(caller, tx, Event.PERSON_CHANGED, [after for _, after in changed], what)
    for before, after in changed:
        if before.email != after.email:
            keep_recipient(tx, tenant, before.id, before.email)
            warn_of_new_email(caller, tx, before, after)
    end_links(tx, tenant, [after.id for before, after in changed if before.email != after.email])
    if enabled := [{"user": after.id} for before, after in changed if after.active and not before.active]:
        # Whoever disables them next may be an admin, whom the identity provider must not overrule.
        theirs = (scim_users.c.tenant == tenant, scim_users.c.user_id == sa.bindparam("user"))
        tx.execute(scim_users.update().where(*theirs).values(disabled=False), enabled)
    if changed:
        tx.changed(tenant, Topic.USER, *(after.id for _, after in changed))


def changed_fields(before: UserRecord, after: UserRecord) -> list[str]:
    names = ("email", "name", "timezone", "language", "about", "attributes", "role", "active", "teams")
    return [name for name in names if getattr(before, name) != getattr(after, name)]


def _save_one(caller: Caller, tx: Transaction, before: UserRecord | None, after: UserRecord) -> UserRecord:
    holder = user_by_email(tx, caller.tenant.slug, after.email)
    if holder is not None and holder.id != after.id:
        raise Conflict(
            f"{after.email} already has an account in {caller.tenant.slug}",
            code="email_taken",
            email=after.email,
        )
    save_users(caller, tx, [(before, after)])
    return get_user(tx, caller.tenant.slug, after.email)


def _row(user: UserRecord) -> dict[str, Any]:
    search = fields.searchable(f"{user.name} {user.email}")
    stored = (
        "email",
        "name",
        "role",
        "timezone",
        "has_timezone",
        "language",
        "about",
        "attributes",
        "active",
        "service",
    )
    return {name: getattr(user, name) for name in stored} | {"updated_at": now(), "search": search}


def _summary(before: UserRecord, after: UserRecord) -> dict[str, object]:
    """Name the fields that changed, with the values of only those that grant access."""
    access = {"role": after.role, "active": after.active, "teams": _team_names(after)}
    names = changed_fields(before, after)
    former = {"was": before.email} if "email" in names else {}
    return {"changed": names} | {name: access[name] for name in names if name in access} | former


def _team_names(user: UserRecord) -> list[str]:
    return [team.name for team in user.teams]
