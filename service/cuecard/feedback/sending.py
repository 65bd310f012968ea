"""Sending feedback on the version of a prompt or skill that one gets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import sqlalchemy as sa

from cuecard.accounts.directory import editor_ids
from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import Conflict, Invalid, Throttled
from cuecard.feedback.tables import feedback
from cuecard.library.actions.why import layers_of
from cuecard.library.audiences import audiences_of
from cuecard.library.changes.log import logs_of
from cuecard.library.records import Item, Records
from cuecard.library.serving.catalogue import Entry, Layer, resolve
from cuecard.library.tables import versions
from cuecard.library.visibility import unknown
from cuecard.outbox import Event, MailKind, announce, mail_is_on, send_mail
from cuecard.prompts import kind_of
from cuecard.reports.copies import own_versions
from cuecard.storage.database import Transaction
from cuecard.storage.schema import new_id, now

NOTE_CHARACTERS = 2_000
MOST_AN_HOUR = 20
RECENT = timedelta(days=1)  # how long a version takes feedback from someone who no longer gets it


@dataclass(frozen=True)
class SentFeedback:
    """`version` is null for a built-in. `message` tells the sender who will see it."""

    name: str
    version: int | None
    message: str


def send_feedback(
    caller: Caller,
    tx: Transaction,
    shipped: Sequence[Layer],
    name: str,
    helpful: bool,
    note: str = "",
    version: int | None = None,
) -> SentFeedback:
    """Record feedback on a version that the caller gets or recently got. Version 0 is the built-in."""
    caller.require(Permission.USE)
    caller.require_not_service("send feedback")
    note = note.strip()
    if len(note) > NOTE_CHARACTERS:
        raise Invalid(f"The note is over the limit of {NOTE_CHARACTERS:,} characters")
    entry = _entry_for(caller, tx, name.strip().removeprefix("/"), shipped)
    entry = _version_meant(caller, tx, entry, resolve(shipped, entry.name), version)
    about = {"prompt": entry.prompt_id or entry.name, "version": entry.version or 0}
    own = {"tenant": caller.tenant.slug, "user_id": caller.account.id, **about}
    latest = tx.execute(sa.select(feedback.c.helpful, feedback.c.note).filter_by(**own, counted=True)).first()
    if latest is None or tuple(latest) != (helpful, note):  # a retry is stored and announced once
        _check_rate(caller, tx)
        tx.execute(feedback.update().filter_by(**own).values(counted=False))
        said = {"helpful": helpful, "note": note, "counted": True, "dealt_with": False}
        tx.insert(feedback, {**own, **said, "id": new_id(), "created_at": now()})
        _announce(caller, tx, entry, helpful, bool(note))
    message = (
        f"Your feedback on {_label(entry)} was sent. "
        f"Editors at {caller.tenant.name} can see it, with your name."
    )
    return SentFeedback(entry.name, entry.version, message)


def _entry_for(caller: Caller, tx: Transaction, name: str, shipped: Sequence[Layer]) -> Entry:
    entry = resolve(layers_of(caller, Records(tx, caller.tenant.slug), name, caller.user, shipped), name)
    if entry is None:
        raise unknown(name)
    if kind_of(entry.name) != "prompt":
        raise Invalid("Feedback is for prompts and skills")
    if entry.is_private:
        raise Invalid(f"You get your own private {entry.name}, so there is nobody to tell. Nothing was sent")
    return entry


def _version_meant(
    caller: Caller, tx: Transaction, entry: Entry, built_in: Entry | None, version: int | None
) -> Entry:
    """Return the entry for the version that the feedback is about.

    The server does not record who ran what. So if the caller's version has just changed, or another is on
    their disk, it asks: a complaint about one version must not count against another.
    """
    current = entry.version or 0
    if version == current:
        return entry
    records = Records(tx, caller.tenant.slug)
    item = records.get(None, entry.name)
    others = _other_versions(caller, records, item, has_built_in=built_in is not None) if item else {}
    others.pop(current, None)
    if version is None and others:
        choices = "".join(
            f"version {each} of {entry.name}{'' if each else ' (the built-in)'}, which {why}, or "
            for each, why in others.items()
        )
        raise Conflict(
            f"Nothing was sent. Say which version you used: {choices}version {current}"
            f"{'' if current else ' (the built-in)'}, which you get now"
        )
    if version is None:
        return entry
    if not (item and version in others):
        raise Conflict(f"You no longer get that version of {entry.name}, so nothing was sent")
    return built_in if built_in and not version else replace(entry, prompt_id=item.id, version=version)


def _other_versions(caller: Caller, records: Records, item: Item, has_built_in: bool) -> dict[int, str]:
    """Return each version that the caller recently got or has on disk, with words that say which."""
    order, since = audiences_of(caller.user), max(now() - RECENT, caller.account.created_at)
    found = {}
    for change in reversed(logs_of(records, [item])[item.id]):
        old = change.before.version_for(order)
        had_one = old or (old is None and has_built_in)
        if had_one and old != change.after.version_for(order) and change.created_at > since:
            found[old or 0] = f"you got until {change.created_at:%H:%M} UTC"
    return found | dict.fromkeys(own_versions(caller, records.tx, item.id), "is on your computer")


def _check_rate(caller: Caller, tx: Transaction) -> None:
    hour, at = timedelta(hours=1), feedback.c.created_at
    query = sa.select(at).filter_by(tenant=caller.tenant.slug, user_id=caller.account.id)
    recent = tx.execute(query.where(at.between(now() - hour, now() + hour)).order_by(at)).scalars().all()
    if len(recent) >= MOST_AN_HOUR:
        wait = int((recent[0] + hour - now()).total_seconds()) + 1
        raise Throttled(f"One person can send feedback {MOST_AN_HOUR} times an hour. Try again later", wait)


def _announce(caller: Caller, tx: Transaction, entry: Entry, helpful: bool, has_note: bool) -> None:
    """Leave out the note and its sender. Those are for editors only, and must be erasable."""
    tenant, path = caller.tenant.slug, f"/feedback?prompt={entry.name}"
    headline = f"Someone found {_label(entry)} {'helpful' if helpful else 'unhelpful'}"
    summary = f"{headline}{', and left a note' if has_note else ''}."
    facts = {"name": entry.name, "version": entry.version, "helpful": helpful, "has_note": has_note}
    announce(tx, tenant, Event.FEEDBACK_RECEIVED, lambda: [{"summary": summary, "path": path, **facts}])
    if has_note and mail_is_on(tx):
        editors = editor_ids(tx, tenant)
        written = {"tenant": tenant, "prompt_id": entry.prompt_id, "number": entry.version}
        author = tx.execute(sa.select(versions.c.author_id).filter_by(**written)).scalar()
        readers = [id for id in editors if id == author] or editors
        others = (id for id in readers if id != caller.user_id)
        send_mail(tx, tenant, MailKind.FEEDBACK, others, subject=headline, text=summary, path=path)


def _label(entry: Entry) -> str:
    return f"version {entry.version} of {entry.name}" if entry.version else entry.name
