"""SCIM's Users, as accounts.

The provider sees every account, so that it can find and adopt one that was made by hand. An account has a
row in `scim_users` once the provider has written to it.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import sqlalchemy as sa
from scim2_models import Meta

from cuecard import audit
from cuecard.accounts import fields
from cuecard.accounts.credentials.tables import SSO_SOURCE, identities
from cuecard.accounts.directory import user_by_email, user_by_id
from cuecard.accounts.fields import STAND_IN
from cuecard.accounts.permissions import Caller
from cuecard.accounts.provisioning.ownership import SHORTEST_OPAQUE_ID, owned_teams
from cuecard.accounts.provisioning.tables import scim_users
from cuecard.accounts.records import Role, UserRecord
from cuecard.accounts.tables import users
from cuecard.accounts.users import Edit, edited, new_user, save_users
from cuecard.errors import Conflict, Invalid, NotFound
from cuecard.scim.schemas import EnterpriseUser, FullUser, WorkEmail
from cuecard.storage.database import Transaction
from cuecard.storage.schema import new_id

MOST_RESOURCE_CHARACTERS = 20_000
LONGEST_ID = 320


def visible_users(tenant: str) -> sa.ColumnElement[bool]:
    """Return the condition for the accounts that the provider can see."""
    deleted = sa.select(scim_users.c.user_id).where(
        scim_users.c.tenant == tenant, scim_users.c.deleted == sa.true()
    )
    return sa.and_(
        users.c.tenant == tenant, users.c.email != STAND_IN, ~users.c.service, users.c.id.not_in(deleted)
    )


class UserStore:
    def __init__(self, caller: Caller, tx: Transaction) -> None:
        self._caller, self._tx, self._tenant = caller, tx, caller.tenant.slug

    def all_ids(self) -> sa.Select[str]:
        return sa.select(users.c.id).where(visible_users(self._tenant)).order_by(users.c.id)

    def ids_with(self, path: str, value: str) -> list[str] | None:
        """Return the ids that may have this value, or None if the attribute has no index."""
        own = partial(sa.select(users.c.id).filter_by, tenant=self._tenant)
        sent = partial(sa.select(scim_users.c.user_id).filter_by, tenant=self._tenant)
        queries = {
            "id": [own(id=value)],
            "username": [sent(user_name=fields.fold(value)), own(email=value.lower())],
            "externalid": [sent(external_id=value)],
            "emails": [own(email=value.lower())],
        }.get(path.removesuffix(".value"))
        if queries is None:
            return None
        return [each for query in queries for each in self._tx.execute(query).scalars()]

    def load(self, ids: Sequence[str]) -> list[FullUser]:
        query = sa.select(users, scim_users.c.resource, scim_users.c.deleted).outerjoin(scim_users)
        rows = self._tx.execute(query.where(users.c.tenant == self._tenant, users.c.id.in_(ids)))
        shown = [row for row in rows if not (row.deleted or row.service or row.email == STAND_IN)]
        return [_resource(row) for row in sorted(shown, key=lambda row: row.id)]

    def create(self, sent: FullUser) -> str:
        """Make an account, or adopt the one that this person already has."""
        account = self._existing_account(sent)
        if sent.active is None:
            sent = sent.model_copy(update={"active": True})
        return self._save(account, sent)

    def update(self, user_id: str, sent: FullUser) -> None:
        self._save(self._account(user_id), sent)

    def delete(self, user_id: str) -> None:
        """Disable the account and hide it from the provider. Its history and private prompts stay."""
        [resource] = self.load([user_id])
        resource.active = False
        self._save(self._account(user_id), resource)
        self._tx.execute(
            scim_users.update().filter_by(tenant=self._tenant, user_id=user_id).values(deleted=True)
        )
        # The provider can no longer take them out of its groups.
        account = self._account(user_id)
        groups = owned_teams(self._tx, self._tenant)
        teams = tuple(team for team in account.teams if team.id not in groups)
        save_users(self._caller, self._tx, [(account, replace(account, teams=teams))])
        audit.record(self._tx, self._caller, "scim.delete", account.email)

    def _existing_account(self, sent: FullUser) -> UserRecord | None:
        """Find the person by the provider's id for them, by their email, or by their user name."""
        external_id = sent.external_id or ""
        if len(external_id) >= SHORTEST_OPAQUE_ID:
            returning = sa.select(scim_users.c.user_id).filter_by(external_id=external_id, deleted=True)
            signed_in = sa.select(identities.c.user_id).filter_by(subject=external_id)
            signed_in = signed_in.where(identities.c.source.startswith(SSO_SOURCE))
            for query in (returning, signed_in):
                if user_id := self._tx.execute(query.filter_by(tenant=self._tenant)).scalar():
                    return self._adoptable(self._account(user_id), sent)
        for address in filter(None, (_email(sent), fields.if_valid(fields.email, sent.user_name))):
            if holder := user_by_email(self._tx, self._tenant, address):
                return self._adoptable(holder, sent)
        return None

    def _adoptable(self, account: UserRecord, sent: FullUser) -> UserRecord | None:
        link = self._link(account.id)
        if account.email == STAND_IN or (link and not link.deleted):
            raise Conflict(f"{account.email} already has an account")
        if link and link.external_id and sent.external_id and link.external_id != sent.external_id:
            return None  # a newcomer who was given a leaver's address must not get their account
        return account

    def _save(self, account: UserRecord | None, sent: FullUser) -> str:
        before = account or new_user(f"{new_id()}@no-email.invalid", Role.MEMBER)
        link = self._link(before.id)
        user_name = fields.fold(fields.text(sent.user_name or "", "userName", LONGEST_ID))
        if len(sent.external_id or "") > LONGEST_ID:
            raise Invalid(f"The externalId is over the limit of {LONGEST_ID} characters")
        if link is None or link.deleted or link.user_name != user_name:
            self._require_free(user_name, before.id)

        edit = self._edit(sent, before)
        owned = [name for name in ("email", "name", "timezone") if getattr(edit, name)] + ["active"]
        owned += [f"attributes.{name}" for name in edit.attributes]
        withdrawn = {name.partition(".")[2]: None for name in (link.owned if link else ()) if "." in name}
        # The provider undoes only its own disabling, never an admin's.
        may_enable = link is not None and link.disabled
        active = sent.active if may_enable or not sent.active else None
        after = edited(before, replace(edit, attributes={**withdrawn, **edit.attributes}, active=active), {})
        if account is None and edit.name is None:
            after = replace(after, name=(edit.email or user_name).partition("@")[0][:200] or after.name)
        save_users(self._caller, self._tx, [(account, after)])

        row = {
            "user_name": user_name,
            "external_id": sent.external_id,
            "resource": _stored(sent),
            "owned": owned,
            "disabled": not after.active and (before.active or may_enable),
            "deleted": False,
        }
        self._tx.put(scim_users, {"tenant": self._tenant, "user_id": after.id, **row})
        if account is not None and (link is None or link.deleted):
            audit.record(self._tx, self._caller, "scim.adopt", after.email)
        return after.id

    def _edit(self, sent: FullUser, account: UserRecord) -> Edit:
        """Map the resource to a record. An odd name or time zone is skipped, so it never delays a leaver."""
        parts = sent.name and f"{sent.name.given_name or ''} {sent.name.family_name or ''}".strip()
        name = sent.display_name or parts or (sent.name and sent.name.formatted)
        work = sent[EnterpriseUser] or EnterpriseUser()
        office = next((each for each in sent.addresses or () if each.type == "work"), None)
        attributes = {
            "job_title": sent.title,
            "preferred_name": sent.nick_name,
            "preferred_language": sent.preferred_language,
            "office": office and (office.formatted or office.locality),
            "company": work.organization,
            "division": work.division,
            "department": work.department,
            "manager": self._manager_name(work),
        }
        usable = {
            key: fields.if_valid(partial(fields.attribute_value, key), text)
            for key, text in attributes.items()
        }
        return Edit(
            email=self._free_email(sent, account),
            name=fields.if_valid(fields.person_name, name),
            timezone=fields.if_valid(fields.timezone, sent.timezone),
            # The language is the person's to choose, so the provider only supplies a first one.
            language=None if account.language else fields.if_valid(fields.language, sent.preferred_language),
            attributes={key: text for key, text in usable.items() if text},
        )

    def _manager_name(self, work: EnterpriseUser) -> str | None:
        if work.manager is None:
            return None
        known = user_by_id(self._tx, self._tenant, work.manager.value or "")
        return known.name if known else work.manager.display_name

    def _free_email(self, sent: FullUser, account: UserRecord) -> str | None:
        """Return the address for the account, after taking it from anyone whom the provider has deleted."""
        try:
            email = _email(sent)
        except Invalid:
            if sent.active is False:
                return None
            raise
        holder = user_by_email(self._tx, self._tenant, email) if email else None
        if holder is None or holder.id == account.id:
            return email
        link = self._link(holder.id)
        if link and link.deleted and not holder.active:
            save_users(
                self._caller, self._tx, [(holder, replace(holder, email=holder.id + fields.FORMER_DOMAIN))]
            )
            return email
        if sent.active is False and self._link(account.id):
            return None
        raise Conflict(f"Another account has the email {email}")

    def _require_free(self, user_name: str, user_id: str) -> None:
        for other in self.load(self.ids_with("username", user_name) or []):
            if other.id != user_id and fields.fold(other.user_name or "") == user_name:
                raise Conflict(f"Another account has the userName {user_name}")

    def _account(self, user_id: str) -> UserRecord:
        account = user_by_id(self._tx, self._tenant, user_id)
        if account is None or account.service:
            raise NotFound("There is no such user")
        return account

    def _link(self, user_id: str) -> sa.Row[*tuple[Any, ...]] | None:
        return self._tx.execute(scim_users.select().filter_by(tenant=self._tenant, user_id=user_id)).first()


def _resource(row: sa.Row[*tuple[Any, ...]]) -> FullUser:
    """Return what the provider last sent, with the account's real email and status."""
    stored = row.resource or {
        "userName": row.email,
        "name": {"formatted": row.name},
        "emails": [{"value": row.email, "type": "work", "primary": True}],
        "active": True,
    }
    resource = FullUser.model_validate(stored)
    if resource.active is not None or not row.active:
        resource.active = row.active
    if resource.emails and (resource.emails[0].value or "").strip().lower() != row.email:
        resource.emails[0].value = row.email
    resource.id = row.id
    resource.meta = Meta(resource_type="User", created=row.created_at, last_modified=row.updated_at)
    return resource


def _work_emails(sent: FullUser) -> list[WorkEmail]:
    """Return the one address that is kept, if there is any. A home address is the last resort."""
    given = [each for each in sent.emails or () if each.value]
    if fields.if_valid(fields.email, sent.user_name):
        given = [each for each in given if each.type != "home"]
    return sorted(given, key=lambda each: (each.type == "home", not each.primary, each.type != "work"))[:1]


def _email(sent: FullUser) -> str | None:
    for kept in _work_emails(sent):
        return fields.email(kept.value or "")
    return fields.if_valid(fields.email, sent.user_name)


def _stored(sent: FullUser) -> dict[str, Any]:
    offices = [each for each in sent.addresses or () if each.type == "work"][:1]
    kept = {"id": None, "meta": None, "emails": _work_emails(sent) or None, "addresses": offices or None}
    stored: dict[str, Any] = sent.model_copy(update=kept).model_dump()
    if len(json.dumps(stored, ensure_ascii=False)) > MOST_RESOURCE_CHARACTERS:
        raise Invalid(f"The user's attributes are over the limit of {MOST_RESOURCE_CHARACTERS:,} characters")
    return stored
