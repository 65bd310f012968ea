"""Removing a person from other people's records, where they are most often named as the manager."""

from collections.abc import Collection
from dataclasses import replace

import sqlalchemy as sa

from cuecard.accounts.attributes import is_about_manager
from cuecard.accounts.directory import user_by_id
from cuecard.accounts.fields import fold
from cuecard.accounts.permissions import Caller
from cuecard.accounts.provisioning.tables import scim_users
from cuecard.accounts.records import UserRecord
from cuecard.accounts.tables import users
from cuecard.accounts.users import save_users
from cuecard.storage.database import Transaction


def remove_mentions(caller: Caller, tx: Transaction, person: UserRecord, emails: Collection[str]) -> None:
    """Remove each attribute that is one of these emails, and the manager of everyone who reports to them.

    A name alone identifies the manager only if nobody else has it.
    """
    tenant, addresses = caller.tenant.slug, set(map(fold, emails))
    everyone = sa.select(users.c.id, users.c.name, users.c.attributes).filter_by(tenant=tenant)
    others = tx.execute(everyone.where(users.c.id != person.id)).all()
    labels = addresses | ({fold(person.name)} - {fold(row.name) for row in others})
    reports = _forget_provided_manager(tx, tenant, person, labels)
    pairs = []
    for row in others:
        manager = {name: fold(text) for name, text in row.attributes.items() if is_about_manager(name)}
        gone = {name for name, text in row.attributes.items() if fold(text) in addresses}
        if row.id in reports or not labels.isdisjoint(manager.values()):
            gone.update(manager)
        if gone and (before := user_by_id(tx, tenant, row.id)):
            kept = {name: text for name, text in before.attributes.items() if name not in gone}
            pairs.append((before, replace(before, attributes=kept)))
    save_users(caller, tx, pairs)


def _forget_provided_manager(tx: Transaction, tenant: str, person: UserRecord, labels: set[str]) -> set[str]:
    """Remove the person from what the identity provider has sent, and return the ids of their reports.

    Otherwise its next change to a report would copy the name back from there.
    """
    rows = tx.execute(scim_users.select().filter_by(tenant=tenant)).all()
    provided = [each for row in rows if row.user_id == person.id for each in (row.user_name, row.external_id)]
    known = labels | {fold(each) for each in (person.id, *provided) if each}
    reports = set()
    for row in rows:
        extension = next(
            (each for each in row.resource.values() if isinstance(each, dict) and "manager" in each), {}
        )
        if any(fold(text) in known for text in extension.pop("manager", {}).values()):
            theirs = scim_users.update().filter_by(tenant=tenant, user_id=row.user_id)
            tx.execute(theirs.values(resource=row.resource))
            reports.add(row.user_id)
    return reports
