"""What webhooks and mail are told of changes to people: which fields changed, and no attribute's value."""

from collections.abc import Iterator, Mapping, Sequence

import sqlalchemy as sa

from cuecard.accounts.fields import FORMER_DOMAIN, STAND_IN
from cuecard.accounts.permissions import Caller
from cuecard.accounts.records import UserRecord
from cuecard.accounts.tables import users
from cuecard.outbox import Event, MailKind, announce, send_mail
from cuecard.outbox.queue import Json
from cuecard.storage.database import Transaction

PEOPLE_PER_EVENT = 100
MOST_IN_WORDS = 5


def announce_people(
    caller: Caller,
    tx: Transaction,
    event: Event,
    people: Sequence[UserRecord],
    changed: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Queue the event, a hundred people at a time. `changed` has the names of each one's changed fields."""
    actor, verb = caller.name, event.partition(".")[2]
    people = [user for user in people if user.email != STAND_IN]

    def payloads() -> Iterator[Json]:
        for start in range(0, len(people), PEOPLE_PER_EVENT):
            batch = people[start : start + PEOPLE_PER_EVENT]
            emails = ", ".join(user.email for user in batch[:MOST_IN_WORDS])
            more = f" and {len(batch) - MOST_IN_WORDS} more" if batch[MOST_IN_WORDS:] else ""
            yield {
                "summary": f"{actor} {verb} {emails}{more}.",
                "path": "/people",
                "actor": actor,
                "people": [
                    _facts(user) | ({"changed": changed[user.id]} if changed else {}) for user in batch
                ],
            }

    if people:
        announce(tx, caller.tenant.slug, event, payloads)


def warn_of_new_email(caller: Caller, tx: Transaction, before: UserRecord, after: UserRecord) -> None:
    """Tell the old address, since whoever has the new one can now get into the account."""
    if caller.door == "scim" and not after.active and after.email.endswith(FORMER_DOMAIN):
        return  # the old address is a newcomer's now
    used = sa.select(users.c.first_used_at).filter_by(tenant=caller.tenant.slug, id=after.id)
    if not tx.execute(used).scalar():  # the old address was a slip, and may be a stranger's
        return
    organisation = caller.tenant.name
    send_mail(
        tx,
        caller.tenant.slug,
        MailKind.SECURITY,
        [after.id],
        subject=f"Your email at {organisation} has been changed",
        text=f"The email of your Cuecard account at {organisation} was changed from {before.email} to "
        f"{after.email}. If you did not expect that, tell whoever runs this server.",
        address=before.email,
    )


def _facts(user: UserRecord) -> dict[str, object]:
    teams = [team.name for team in user.teams]
    return {"id": user.id, "email": user.email, "role": user.role, "active": user.active, "teams": teams}
