"""The part of a record that its person edits. Nothing here grants access, or is sent to a source."""

from dataclasses import dataclass

from cuecard import audit
from cuecard.accounts import fields
from cuecard.accounts.directory import user_by_id
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import UserRecord
from cuecard.accounts.tables import users
from cuecard.errors import Unauthenticated
from cuecard.storage.database import Transaction
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import now


@dataclass(frozen=True)
class ProfileEdit:
    """None leaves a field alone, and blank text clears it."""

    about: str | None = None
    language: str | None = None
    timezone: str | None = None
    briefing: bool | None = None


def own_record(caller: Caller, tx: Transaction) -> UserRecord:
    """Return the caller's record as this transaction sees it, which may be newer than `caller.user`."""
    user = user_by_id(tx, caller.tenant.slug, caller.account.id)
    if user is None:
        raise Unauthenticated("Your account no longer exists")
    return user


def update_profile(caller: Caller, tx: Transaction, edit: ProfileEdit) -> UserRecord:
    caller.require(Permission.MANAGE_OWN_ACCOUNT)
    tenant, user = caller.tenant.slug, own_record(caller, tx)
    wanted: dict[str, object] = {}
    if edit.about is not None:
        wanted["about"] = fields.about(edit.about)
    if edit.language is not None:
        wanted["language"] = fields.language(edit.language, user.language)
    if edit.timezone is not None:
        wanted["timezone"] = fields.timezone(edit.timezone.strip() or "UTC")
        wanted["has_timezone"] = bool(edit.timezone.strip())
    if edit.briefing is not None:
        wanted["briefing"] = edit.briefing
    changes = {name: value for name, value in wanted.items() if value != getattr(user, name)}
    if not changes:
        return user
    update = users.update().where(users.c.tenant == tenant, users.c.id == user.id)
    tx.execute(update.values(**changes, updated_at=now()))
    changed = sorted({name.removeprefix("has_") for name in changes})
    audit.record(tx, caller, "user.set", user.email, changed=changed)
    tx.changed(tenant, Topic.USER, user.id)
    return own_record(caller, tx)
