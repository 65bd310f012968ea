"""What an admin does to a person's access: inviting, resetting, disabling, unlinking and erasing.

Every interface calls these. To add or edit records, one or thousands, see `accounts/users.py`.
"""

from cuecard.accounts.credentials.integrations import Integration, integrations_made_by
from cuecard.accounts.credentials.lockout import require_another_admin
from cuecard.accounts.credentials.passwords import remove_password, stored_hash
from cuecard.accounts.credentials.revocation import end_links, sign_out_everywhere
from cuecard.accounts.directory import user_by_email
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import UserRecord
from cuecard.accounts.search import read_person
from cuecard.accounts.users import Edit, add_user, update_user
from cuecard.admin.erasure import erase_user
from cuecard.admin.invitations import Invitation, mail_invitations, mail_reset
from cuecard.errors import Conflict
from cuecard.sign_in import links
from cuecard.sign_in.sessions import sign_in_url
from cuecard.sign_in.sso.providers import get_provider, sign_in_options
from cuecard.storage.database import Transaction
from cuecard.tokens.issuing import Issuer
from cuecard.tokens.outside import identities


def add_and_invite(caller: Caller, tx: Transaction, issuer: Issuer, email: str, edit: Edit) -> Invitation:
    """Add a person, and return the address at which they first sign in."""
    user, tenant = add_user(caller, tx, email, edit), caller.tenant.slug
    if sign_in_options(tx, tenant).passwords:
        return invite(caller, tx, issuer, user.email)
    mailed = mail_invitations(caller, tx, issuer, [user.id], {})
    return Invitation(user, issuer.url + sign_in_url("/", tenant), one_time=False, mailed=mailed)


def invite(caller: Caller, tx: Transaction, issuer: Issuer, email: str) -> Invitation:
    """Make a link for someone who has an account and no password. It replaces any earlier one."""
    user = read_person(caller, tx, email)
    url = links.invite(caller, tx, issuer, user)
    return Invitation(user, url, mailed=mail_invitations(caller, tx, issuer, [user.id], {user.id: url}))


def invite_anyone(caller: Caller, tx: Transaction, issuer: Issuer, email: str, edit: Edit) -> Invitation:
    """Invite a person, adding them first if they are new. `edit` is only for someone new."""
    caller.require(Permission.MANAGE_PEOPLE)
    user = user_by_email(tx, caller.tenant.slug, email)
    if user is None:
        return add_and_invite(caller, tx, issuer, email, edit)
    if edit != Edit():
        raise Conflict(f"{user.email} already has an account", code="invitee_exists")
    return invite(caller, tx, issuer, email)


def reset(caller: Caller, tx: Transaction, issuer: Issuer, email: str) -> Invitation:
    """Remove a person's password, end their sessions and tokens, and make a link for a new password."""
    user = read_person(caller, tx, email)
    url = links.reset(caller, tx, issuer, user)
    return Invitation(user, url, mailed=mail_reset(caller, tx, issuer, user, url))


def disable(caller: Caller, tx: Transaction, email: str) -> UserRecord:
    """Shut a person out, and end their sessions, tokens and links for good."""
    return update_user(caller, tx, email, Edit(active=False))


def enable(caller: Caller, tx: Transaction, email: str) -> UserRecord:
    """Let a person sign in again. Nothing that they held before comes back."""
    return update_user(caller, tx, email, Edit(active=True))


def unlink(caller: Caller, tx: Transaction, email: str) -> UserRecord:
    """Let the next company sign-in with this email take the account, and shut its last holder out."""
    user, provider = read_person(caller, tx, email), get_provider(caller, tx)
    require_another_admin(caller, tx, user)
    identities.unlink(caller, tx, provider.source, email)
    sign_out_everywhere(caller, tx, [user.id], personal_tokens=True)
    end_links(tx, caller.tenant.slug, [user.id])
    if stored_hash(tx, caller.tenant.slug, user.id):
        remove_password(caller, tx, user)
    return user


def erase(caller: Caller, tx: Transaction, email: str) -> list[Integration]:
    """Delete a person and all that was theirs alone. Return the integrations that they made, which stay."""
    left = integrations_made_by(caller, tx, [read_person(caller, tx, email)])
    erase_user(caller, tx, email)
    return left
