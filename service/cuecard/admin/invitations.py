"""Mailing invitations and reset links, and inviting everyone who has yet to sign in."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts.credentials.tables import password_links, passwords
from cuecard.accounts.directory import users_where
from cuecard.accounts.permissions import Caller, CallerKind, Permission
from cuecard.accounts.records import UserRecord
from cuecard.accounts.search import YET_TO_SIGN_IN
from cuecard.accounts.tables import users
from cuecard.errors import Conflict
from cuecard.outbox import MailKind, mail_is_on, send_mail
from cuecard.outbox.tables import outbox
from cuecard.sign_in import links
from cuecard.sign_in.sessions import sign_in_url
from cuecard.sign_in.sso.providers import sign_in_options
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now
from cuecard.tokens.issuing import Issuer

# Within this time, mailing everyone again leaves out those whose invitation still works.
MAIL_AGAIN_AFTER = timedelta(days=1)


@dataclass(frozen=True)
class Invitation:
    user: UserRecord
    url: str
    one_time: bool = True  # else it is the sign-in page
    mailed: bool = False


def count_newcomers(caller: Caller, tx: Transaction) -> int:
    caller.require(Permission.MANAGE_PEOPLE)
    query = sa.select(sa.func.count()).where(users.c.tenant == caller.tenant.slug, YET_TO_SIGN_IN)
    return int(tx.execute(query).scalar_one())


def invite_newcomers(caller: Caller, tx: Transaction, issuer: Issuer, *, by_mail: bool) -> list[Invitation]:
    """Invite everyone who has yet to sign in. Each one's link replaces any earlier one.

    With company sign-in they get its page and no link, so that nobody gains a password by the way.
    """
    caller.require(Permission.MANAGE_PEOPLE)
    tenant = caller.tenant.slug
    if by_mail and not mail_is_on(tx):
        raise Conflict("This server sends no mail", code="no_mail")
    people = users_where(tx, tenant, YET_TO_SIGN_IN)
    with_password = set(tx.execute(sa.select(passwords.c.user_id).filter_by(tenant=tenant)).scalars())
    company = sign_in_options(tx, tenant).label
    need_links = set() if company else {user.id for user in people} - with_password
    if by_mail:
        invited = _invited_lately(tx, tenant, need_links)
        people = [user for user in people if user.id not in invited]
    urls = links.new_links(caller, tx, issuer, [user.id for user in people if user.id in need_links])
    audit.record_many(tx, caller, "user.invite", [(user.email, {}) for user in people])
    if by_mail:
        mail_invitations(caller, tx, issuer, [user.id for user in people], urls)
    page = issuer.url + sign_in_url("/", tenant)
    return [Invitation(user, urls.get(user.id, page), user.id in urls, by_mail) for user in people]


def mail_invitations(
    caller: Caller, tx: Transaction, issuer: Issuer, user_ids: Sequence[str], urls: Mapping[str, str]
) -> bool:
    """Mail each person their link in `urls`, or else the sign-in page. Returns whether mail is on."""
    tenant = caller.tenant
    for with_link, when in ((True, f", within {links.LINKS.lifetime.days} days"), (False, "")):
        send_mail(
            tx,
            tenant.slug,
            MailKind.INVITATION,
            [id for id in user_ids if (id in urls) == with_link],
            subject=f"Join {tenant.name} on Cuecard",
            text=f"{_sender(caller)} has invited you to Cuecard, where {tenant.name} keeps its prompts and "
            f"skills for AI apps.\n\nGet started here{when}:",
            path=sign_in_url("/", tenant.slug),
            sealed_links={id: issuer.vault.seal(url) for id, url in urls.items() if with_link},
        )
    return mail_is_on(tx)


def mail_reset(caller: Caller, tx: Transaction, issuer: Issuer, user: UserRecord, url: str) -> bool:
    return send_mail(
        tx,
        caller.tenant.slug,
        MailKind.PASSWORD,
        [user.id],
        subject=f"Choose a new password for {caller.tenant.name}",
        text=f"{_sender(caller)} has reset your Cuecard password, and signed out your browsers and apps.\n\n"
        f"This link works once, within {links.LINKS.lifetime.days} days:",
        sealed_links={user.id: issuer.vault.seal(url)},
    )


def _sender(caller: Caller) -> str:
    return caller.account.email if caller.kind is CallerKind.PERSON else "An admin"


def _invited_lately(tx: Transaction, tenant: str, need_links: Container[str]) -> set[str]:
    """Return those who have just been mailed an invitation that still works, at their present address."""
    mail, link = outbox.c, password_links.c
    recent = sa.select(mail.user_id, mail.created_at, mail.payload).where(
        mail.tenant == tenant,
        mail.kind == MailKind.INVITATION,
        mail.created_at > now() - MAIL_AGAIN_AFTER,
        mail.due_at.is_not(None) | mail.failure.is_(None),
    )
    open_links = tx.execute(sa.select(link.user_id, link.expires_at).filter_by(tenant=tenant))
    link_made = {id: expires_at - links.LINKS.lifetime for id, expires_at in open_links}
    return {
        id
        for id, mailed_at, payload in tx.execute(recent)
        # A link that is newer than the mail has replaced the one in it.
        if not payload["to"] and (id not in need_links or (id in link_made and link_made[id] <= mailed_at))
    }
