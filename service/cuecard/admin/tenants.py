"""What the operator does to a tenant as a whole: creating it, inviting its first admin and suspending it."""

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts.credentials.passwords import stored_hash
from cuecard.accounts.credentials.revocation import end_links
from cuecard.accounts.directory import admin_ids, user_by_email, users_where
from cuecard.accounts.records import Role, Tenant
from cuecard.accounts.tables import users
from cuecard.accounts.tenants import add_tenant, choose_tenant
from cuecard.accounts.users import Edit, update_user
from cuecard.admin import people
from cuecard.admin.invitations import Invitation
from cuecard.errors import Conflict
from cuecard.storage.database import Transaction
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import tenants
from cuecard.tokens.issuing import Issuer
from cuecard.tokens.operator import Operator


def create_tenant(operator: Operator, tx: Transaction, slug: str, name: str | None) -> Tenant:
    tenant = add_tenant(tx, slug, name, operator.door)
    operator.record(tx, "tenant.add", tenant.slug)
    return tenant


def invite_first_admin(
    operator: Operator, tx: Transaction, issuer: Issuer, tenant: Tenant, email: str, name: str | None
) -> Invitation:
    """Invite an admin, and disable any whom this invited before, since that address may be a stranger's.

    It is refused once anyone has used the tenant, since whoever holds the link can read its prompts.
    """
    used = sa.select(users.c.id).where(users.c.tenant == tenant.slug, users.c.first_used_at.is_not(None))
    if tx.execute(used.limit(1)).first():
        raise Conflict(f"{tenant.slug} is in use, so its own admins invite people now")
    caller, edit = operator.within(tenant), Edit(name=name, role=Role.ADMIN, active=True)
    earlier = users_where(tx, tenant.slug, users.c.id.in_(admin_ids(tx, tenant.slug)))
    end_links(tx, tenant.slug, [admin.id for admin in earlier])
    operator.record(tx, "tenant.invite", tenant.slug)
    if user_by_email(tx, tenant.slug, email) is None:
        invitation = people.add_and_invite(caller, tx, issuer, email, edit)
    else:
        invitation = people.invite(caller, tx, issuer, update_user(caller, tx, email, edit).email)
    for admin in earlier:
        if admin.id != invitation.user.id and not stored_hash(tx, tenant.slug, admin.id):
            people.disable(caller, tx, admin.email)
    return invitation


def set_suspended(operator: Operator, tx: Transaction, slug: str, suspended: bool) -> Tenant:
    """Suspend or resume a tenant. Its tokens and sessions are only paused, and its data stays."""
    tenant = choose_tenant(tx, slug)
    if tenant.suspended != suspended:
        action = "tenant.suspend" if suspended else "tenant.resume"
        tx.execute(tenants.update().filter_by(slug=tenant.slug).values(suspended=suspended))
        audit.record(tx, operator.within(tenant), action, tenant.slug)
        operator.record(tx, action, tenant.slug)
        tx.changed(tenant.slug, Topic.TENANT)
    return choose_tenant(tx, slug)
