"""Service accounts: accounts for automation, which are no person and act only through tokens.

Each has an address in a reserved domain. No person may have one, so no sign-in, import or identity provider
can name a service account.
"""

from dataclasses import replace

from cuecard.accounts import fields
from cuecard.accounts.directory import user_by_email
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import Role, UserRecord
from cuecard.accounts.teams import ensure_teams
from cuecard.accounts.users import Edit, edited, save_users
from cuecard.errors import Conflict
from cuecard.storage.database import Transaction
from cuecard.storage.schema import new_id, now


def add_service_account(caller: Caller, tx: Transaction, name: str, edit: Edit) -> UserRecord:
    """Add one, as a member unless `edit` gives a role."""
    caller.require(Permission.MANAGE_PEOPLE)
    tenant, address, created = caller.tenant.slug, fields.service_address(name), now()
    name = address.partition("@")[0]
    if user_by_email(tx, tenant, address):
        raise Conflict(f"There is already a service account {name}")
    blank = UserRecord(
        new_id(), address, name, Role.MEMBER, (), "UTC", {}, True, created, created, service=True
    )
    account = edited(blank, replace(edit, email=None), ensure_teams(tx, tenant, edit.teams or ()))
    save_users(caller, tx, [(None, account)])
    return account
