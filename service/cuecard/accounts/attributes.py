"""People's attributes: which are harmless to send to a model, which are in use, and removing one.

Prompts can read every attribute. So imports and provisioning take only the harmless ones, and those that
the tenant already uses, unless an admin chooses others.
"""

from dataclasses import dataclass, replace

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts.directory import users_where
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.tables import users
from cuecard.accounts.users import save_users
from cuecard.errors import NotFound
from cuecard.storage.database import Transaction

# Each attribute's name, and the other names that HR systems and directories give it.
_OTHER_NAMES = {
    "job_title": "title position job_role business_title job_position position_title designation",
    "department": "dept department_name",
    "division": "business_unit",
    "company": "company_name organization organisation",
    "office": "office_location office_name location work_location site",
    "manager": "manager_name line_manager reports_to supervisor",
    "manager_email": "managers_email supervisor_email",
    "preferred_name": "nickname nick_name known_as",
    "pronouns": "",
    "preferred_language": "language locale",
}

WORK_ATTRIBUTES = tuple(_OTHER_NAMES)

_MEANINGS = {other: name for name, others in _OTHER_NAMES.items() for other in (name, *others.split())}


def is_work_attribute(name: str) -> bool:
    """Return whether an attribute is harmless, under its usual name or another, such as `dept`."""
    return name.lower() in _MEANINGS


def is_about_manager(name: str) -> bool:
    """Return whether an attribute holds the name or email of the person's manager."""
    return _MEANINGS.get(name.lower()) in ("manager", "manager_email")


@dataclass(frozen=True, slots=True)
class AttributeUse:
    name: str
    people: int


def list_attributes(caller: Caller, tx: Transaction) -> list[AttributeUse]:
    """Return each attribute that anyone has, in order of name."""
    caller.require(Permission.MANAGE_PEOPLE)
    entries = sa.func.json_each(users.c.attributes).table_valued("key")
    query = (
        sa.select(entries.c.key, sa.func.count())
        .select_from(users.join(entries, sa.true()))
        .where(users.c.tenant == caller.tenant.slug)
        .group_by(entries.c.key)
    )
    return [AttributeUse(name, people) for name, people in sorted(map(tuple, tx.execute(query)))]


def remove_attribute(caller: Caller, tx: Transaction, name: str) -> AttributeUse:
    """Remove an attribute from everyone who has it, disabled people included."""
    caller.require(Permission.MANAGE_PEOPLE)
    pairs = [
        (user, replace(user, attributes={key: text for key, text in user.attributes.items() if key != name}))
        for user in users_where(tx, caller.tenant.slug)
        if name in user.attributes
    ]
    if not pairs:
        raise NotFound(f"Nobody has the attribute {name[:80]!r}", code="no_attribute", name=name[:80])
    save_users(caller, tx, pairs)
    audit.record(tx, caller, "attribute.remove", name, people=len(pairs))
    return AttributeUse(name, len(pairs))
