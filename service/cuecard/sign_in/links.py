"""Invitations and resets: one-time links at which a person chooses a password."""

from collections.abc import Sequence
from datetime import timedelta

from cuecard import audit
from cuecard.accounts.credentials import passwords
from cuecard.accounts.credentials.revocation import end_links, sign_out_everywhere
from cuecard.accounts.credentials.tables import password_links
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import UserRecord
from cuecard.errors import Conflict, Invalid
from cuecard.sign_in.sso.providers import sign_in_options
from cuecard.sign_in.stored_secrets import PersonalSecrets
from cuecard.storage.database import Transaction
from cuecard.tokens.issuing import Issuer
from cuecard.tokens.outside.identities import has_lapsed, unlink_all

WELCOME = "/welcome"
LINKS = PersonalSecrets(password_links, timedelta(days=7))
BY_MAIL = "mail"  # the `made_by` of a link that someone asked for on the sign-in page


def invite(caller: Caller, tx: Transaction, issuer: Issuer, user: UserRecord) -> str:
    """Return a link for someone who has no password yet. It replaces any earlier one."""
    link = _new_link(caller, tx, issuer, user)
    if passwords.stored_hash(tx, caller.tenant.slug, user.id):
        raise Conflict(f"{user.email} already has a password. Reset it instead")
    if has_lapsed(tx, caller.tenant.slug, user.id):
        raise Conflict(f"{user.email} must use company sign-in again. To give them a password, reset it")
    audit.record(tx, caller, "user.invite", user.email)
    return link


def reset(caller: Caller, tx: Transaction, issuer: Issuer, user: UserRecord) -> str:
    """End the password and all that a thief could have got with it, and return a link for a new one."""
    passwords.remove_password(caller, tx, user)
    sign_out_everywhere(caller, tx, [user.id], personal_tokens=True)
    unlink_all(tx, caller.tenant.slug, user)
    return _new_link(caller, tx, issuer, user)


def _new_link(caller: Caller, tx: Transaction, issuer: Issuer, user: UserRecord) -> str:
    caller.require(Permission.MANAGE_PEOPLE)
    tenant = caller.tenant.slug
    user.require_person("have a password")
    if not user.active:
        raise Invalid(f"{user.email} is disabled")
    if not sign_in_options(tx, tenant).passwords:
        raise Conflict(f"Passwords are turned off in {tenant}: people use company sign-in, with no link")
    return new_links(caller, tx, issuer, [user.id])[user.id]


def new_links(caller: Caller, tx: Transaction, issuer: Issuer, user_ids: Sequence[str]) -> dict[str, str]:
    """Replace the links of these people, who have no password. Checks nothing."""
    tenant = caller.tenant.slug
    end_links(tx, tenant, user_ids)
    stamp = passwords.password_stamp(tx, tenant, "")  # that of having no password
    rows = [{"user_id": id, "password_stamp": stamp, "made_by": caller.user_id} for id in user_ids]
    made = LINKS.issue_many(tx, issuer.vault, tenant, rows)
    return {id: f"{issuer.url}{WELCOME}/{secret}" for id, secret in zip(user_ids, made, strict=True)}
