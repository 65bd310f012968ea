"""The link that makes a new install's first admin. It is signed and not stored, so any worker honours it."""

import hmac
import time

from cuecard.accounts.credentials.passwords import set_password
from cuecard.accounts.directory import has_users
from cuecard.accounts.permissions import Caller
from cuecard.accounts.records import Role, Tenant, UserRecord
from cuecard.accounts.tenants import add_tenant, list_tenants, update_tenant
from cuecard.accounts.users import Edit, add_user
from cuecard.errors import Invalid, NotFound
from cuecard.storage.database import Transaction
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import metadata, tenants
from cuecard.tokens.issuing import Issuer

FIRST_RUN = "/first-run"
LINK_SECONDS = 24 * 3600

# Merely running a server fills these.
_RECORDS = ("audit_log", "changes", "usage_counts", "last_uses")


def first_run_link(tx: Transaction, issuer: Issuer) -> str | None:
    """Return the link, or None once the install has a user, or a second tenant."""
    tenant = unclaimed_tenant(tx)
    expiry = str(int(time.time()) + LINK_SECONDS)
    return f"{issuer.url}{FIRST_RUN}/{_signed(issuer, tenant, expiry)}" if tenant else None


def unclaimed_tenant(tx: Transaction) -> Tenant | None:
    some = list_tenants(tx, limit=2)
    return some[0] if len(some) == 1 and not has_users(tx, some[0].slug) else None


def tenant_of_link(tx: Transaction, issuer: Issuer, secret: str) -> Tenant:
    tenant, expiry = unclaimed_tenant(tx), secret.partition("-")[0]
    if (
        tenant
        and secret.isascii()
        and hmac.compare_digest(secret, _signed(issuer, tenant, expiry))
        and int(expiry) > time.time()
    ):
        return tenant
    raise NotFound(
        "This link has been used or has expired. Sign in or, if nobody has an account yet, "
        "start the server again for a new link.\n"
        "An account that has no password gets one with: cuecard user invite EMAIL"
    )


def may_choose_short_name(tx: Transaction, tenant: Tenant) -> bool:
    """Whether the tenant is still the empty one that a new install starts with."""
    owned = (table for table in metadata.sorted_tables if "tenant" in table.c and table.name not in _RECORDS)
    return tenant.slug == "default" and not any(
        tx.execute(table.select().filter_by(tenant=tenant.slug).limit(1)).first() for table in owned
    )


def with_short_name(tx: Transaction, tenant: Tenant, slug: str) -> Tenant:
    """Replace the empty tenant with one of another short name, if one is given."""
    if slug.strip().lower() in ("", tenant.slug):
        return tenant
    if not may_choose_short_name(tx, tenant):
        raise Invalid(f"This organisation has been set up as {tenant.slug}, so its short name stays")
    tx.execute(tenants.delete().filter_by(slug=tenant.slug))
    tx.changed(tenant.slug, Topic.TENANT)
    return add_tenant(tx, slug)


def claim(
    tx: Transaction, tenant: Tenant, organisation: str, email: str, edit: Edit, hashed: str
) -> tuple[Tenant, UserRecord]:
    """Make the first admin. Check the link in the same write, so that only one of its holders gets in."""
    operator = Caller.operator(tenant, "console")
    user = add_user(operator, tx, email, Edit(name=edit.name, timezone=edit.timezone, role=Role.ADMIN))
    set_password(operator, tx, user, hashed)
    return update_tenant(operator, tx, name=organisation), user


def _signed(issuer: Issuer, tenant: Tenant, expiry: str) -> str:
    facts = f"first run {tenant.slug} {tenant.created_at.timestamp()} {expiry}"
    return f"{expiry}-{issuer.vault.digest(facts)[:32]}"
