"""Erasing a person from the accounts, the library, the audit log and the outbox.

What was theirs alone is deleted. What they shared stays, and is credited to a stand-in account, because a
version with no author is shown as the operator's.
"""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts.announcements import announce_people
from cuecard.accounts.credentials.lockout import require_an_admin
from cuecard.accounts.credentials.revocation import end_credentials
from cuecard.accounts.directory import get_user, user_by_email
from cuecard.accounts.fields import STAND_IN
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import Role, UserRecord
from cuecard.accounts.tables import users
from cuecard.accounts.users import new_user, save_users
from cuecard.admin.mentions import remove_mentions
from cuecard.audit.tables import audit_log
from cuecard.errors import Conflict
from cuecard.library.blobs.store import forget_person
from cuecard.library.changes.proposals import PENDING, State, close
from cuecard.library.tables import approvals, changes, item_changes, prompts, proposals, releases, vetted
from cuecard.outbox import Event
from cuecard.outbox.tables import outbox
from cuecard.storage.database import Transaction
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import metadata

_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


class HeldAddress(NamedTuple):
    """An email, and the period in which it meant this person. Someone else may hold it before or after."""

    email: str
    since: datetime
    until: datetime

    def during(self, time: sa.Column[Any]) -> sa.ColumnElement[bool]:
        return (time > self.since) & (time <= self.until)


def erase_user(caller: Caller, tx: Transaction, email: str) -> None:
    caller.require(Permission.MANAGE_PEOPLE)
    tenant = caller.tenant.slug
    user = get_user(tx, tenant, email)
    if user.email == STAND_IN:
        raise Conflict(f"{STAND_IN} stands in for erased people in the library's history, so it stays")
    require_an_admin(caller, tx, [(user, replace(user, active=False))])

    end_credentials(caller, tx, [user.id])
    addresses = _addresses(tx, tenant, user)
    _delete_own_library(tx, tenant, user)
    _withdraw_proposals(tx, tenant, user)
    forget_person(tx, tenant, user.id)
    remove_mentions(caller, tx, user, [held.email for held in addresses if held.until == _LATEST])
    _hand_to_stand_in(caller, tx, user)
    tx.execute(users.delete().where(users.c.tenant == tenant, users.c.id == user.id))
    audit.record(tx, caller, "user.erase", STAND_IN)
    tx.execute(audit_log.update().filter_by(tenant=tenant, actor_id=user.id).values(actor=STAND_IN))
    announce_people(caller, tx, Event.PERSON_ERASED, [replace(user, teams=(), active=False)])
    for held in addresses:
        _clear_audit_log(tx, tenant, held)
        _replace_address(tx, tenant, held, outbox.c.payload, outbox.c.created_at)
    tx.changed(tenant, Topic.TENANT)


def _addresses(tx: Transaction, tenant: str, user: UserRecord) -> list[HeldAddress]:
    """Return the person's email and each earlier one, by following the audit log's changes of email."""
    log = audit_log.c
    edits = audit_log.select().filter_by(tenant=tenant, action="user.set").where(_holds(log.details, "was"))
    moves = [row for row in tx.execute(edits.order_by(log.at.desc())) if "was" in row.details]
    addresses, email, until = [], user.email, _LATEST
    while True:
        earlier = [move for move in moves if move.at < until]
        since = next((move.at for move in earlier if move.details["was"] == email), _EARLIEST)
        holder = user_by_email(tx, tenant, email)
        addresses.append(HeldAddress(email, since, until if holder and holder.id != user.id else _LATEST))
        taken = next((move for move in earlier if move.target == email and move.at > since), None)
        if taken is None:
            return addresses
        email, until = taken.details["was"], taken.at


def _delete_own_library(tx: Transaction, tenant: str, user: UserRecord) -> None:
    own = (f"private:{user.id}", f"user:{user.id}")
    for table in (releases, approvals, vetted):
        tx.execute(table.delete().where(table.c.tenant == tenant, table.c.audience.in_(own)))
    tx.execute(prompts.delete().where(prompts.c.tenant == tenant, prompts.c.owner_id == user.id))
    # A change to only their private items keeps its number, so that no later change is given it.
    in_history = sa.exists().where(item_changes.c.tenant == tenant, item_changes.c.change == changes.c.number)
    theirs = changes.update().where(changes.c.tenant == tenant, changes.c.author_id == user.id)
    tx.execute(theirs.where(~in_history).values(message=""))


def _withdraw_proposals(tx: Transaction, tenant: str, user: UserRecord) -> None:
    """Withdraw the waiting proposals by or for this person."""
    theirs = (proposals.c.author_id == user.id) | _holds(proposals.c.subjects, user.id)
    waiting = sa.select(proposals.c.number).where(
        proposals.c.tenant == tenant, proposals.c.state.in_(PENDING)
    )
    close(tx, tenant, tx.execute(waiting.where(theirs)).scalars().all(), State.WITHDRAWN)


def _hand_to_stand_in(caller: Caller, tx: Transaction, user: UserRecord) -> None:
    tenant = caller.tenant.slug
    keys = [key for table in metadata.sorted_tables for key in table.foreign_keys]
    for column in (key.parent for key in keys if key.column is users.c.id and key.ondelete is None):
        table = column.table
        theirs = (table.c.tenant == tenant) & (column == user.id)
        if tx.execute(sa.select(column).where(theirs).limit(1)).first():
            tx.execute(sa.update(table).where(theirs).values({column: _stand_in(caller, tx).id}))


def _stand_in(caller: Caller, tx: Transaction) -> UserRecord:
    found = user_by_email(tx, caller.tenant.slug, STAND_IN)
    if found is None:
        found = replace(new_user(STAND_IN, Role.MEMBER), name="Erased person", active=False)
        save_users(caller, tx, [(None, found)])
    return found


def _clear_audit_log(tx: Transaction, tenant: str, held: HeldAddress) -> None:
    """Put the stand-in in place of an address. Each entry stays, so the log still says what happened."""
    log, update = audit_log.c, audit_log.update().where(audit_log.c.tenant == tenant)
    about = held.during(log.at) & (log.target == held.email)
    # An entry about a token names its id, and holds the label that its owner chose.
    made = sa.select(log.details).where(log.tenant == tenant, about, log.action == "token.create")
    if tokens := [{"token": details["token"]} for details in tx.execute(made).scalars().all()]:
        tx.execute(update.where(log.target == sa.bindparam("token")).values(details={}), tokens)
    tx.execute(update.where(about).values(target=STAND_IN, details={}))
    _replace_address(tx, tenant, held, log.details, log.at)


def _replace_address(
    tx: Transaction, tenant: str, held: HeldAddress, column: sa.Column[Any], time: sa.Column[Any]
) -> None:
    """Replace an address with the stand-in's throughout a JSON column, in the rows of its period."""
    # Not where it is part of a longer address, as neil@ is of o'neil@.
    whole = re.compile(rf"(?<![\w.+-])(?<!\w'){re.escape(held.email)}(?![\w-]|\.\w)")

    def cleared(value: object) -> object:
        if isinstance(value, dict):
            return {name: cleared(each) for name, each in value.items()}
        if isinstance(value, list):
            return [cleared(each) for each in value]
        return whole.sub(STAND_IN, value) if isinstance(value, str) else value

    table = column.table
    mentions = (table.c.tenant == tenant, held.during(time), _holds(column, held.email))
    for id, value in tx.execute(sa.select(table.c.id, column).where(*mentions)).all():
        tx.execute(table.update().filter_by(tenant=tenant, id=id).values({column: cleared(value)}))


def _holds(column: sa.ColumnElement[object], text: str) -> sa.ColumnElement[bool]:
    return sa.cast(column, sa.Text).contains(json.dumps(text)[1:-1], autoescape=True)
