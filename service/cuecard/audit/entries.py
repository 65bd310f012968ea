"""The audit log. An entry is written in the transaction of the change that it describes."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from cuecard.audit.tables import audit_log
from cuecard.storage.bulk import insert_many
from cuecard.storage.database import Transaction
from cuecard.storage.schema import new_id, now


class Actor(Protocol):
    @property
    def signature(self) -> Mapping[str, str | None]:
        """The entry's tenant, actor_id, actor and door."""


def record(tx: Transaction, actor: Actor, action: str, target: str, **details: object) -> None:
    """Add an entry. Admins read every one, so never pass a secret or a private prompt's name."""
    record_many(tx, actor, action, [(target, details)])


def record_many(
    tx: Transaction, actor: Actor, action: str, entries: Iterable[tuple[str, Mapping[str, object]]]
) -> None:
    shared = {**actor.signature, "action": action, "at": now()}
    rows = [{**shared, "id": new_id(), "target": target, "details": details} for target, details in entries]
    insert_many(tx, audit_log, rows)
