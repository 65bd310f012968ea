"""The ES256 keys that sign this install's tokens. The newest signs; all verify."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from cuecard.accounts.tenants import list_tenants
from cuecard.errors import Conflict, NotFound
from cuecard.storage.database import Database, Transaction
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import new_id, now
from cuecard.tokens.tables import signing_keys
from cuecard.tokens.vault import Vault

ALGORITHM = "ES256"

_ALL = sa.select(signing_keys).order_by(signing_keys.c.created_at.desc())


@dataclass(frozen=True)
class SigningKey:
    id: str
    private: ec.EllipticCurvePrivateKey
    created_at: datetime

    def public_jwk(self) -> dict[str, Any]:
        jwk = ECAlgorithm.to_jwk(self.private.public_key(), as_dict=True)
        return {**jwk, "kid": self.id, "alg": ALGORITHM, "use": "sig"}


def ensure_key(database: Database, vault: Vault) -> None:
    """Make the first key, once however many processes start. Fails if the secret key is wrong."""
    with database.read() as tx:
        if load_keys(tx, vault):
            return
    with database.write(None, exclusive=True) as tx:
        if not load_keys(tx, vault):
            add_key(tx, vault)


def add_key(tx: Transaction, vault: Vault) -> SigningKey:
    """Add the key that signs from now on, even if an earlier one was made while the clock was ahead."""
    newest = tx.execute(sa.select(sa.func.max(signing_keys.c.created_at))).scalar()
    made = max(now(), newest + timedelta.resolution) if newest else now()
    key = SigningKey(new_id(), ec.generate_private_key(ec.SECP256R1()), made)
    sealed = vault.seal(f"{key.private.private_numbers().private_value:x}")
    tx.insert(signing_keys, {"id": key.id, "sealed": sealed, "created_at": key.created_at})
    return key


def remove_key(tx: Transaction, vault: Vault, key_id: str) -> None:
    """Remove a key that has leaked. Every token that it signed stops working."""
    known = [key.id for key in load_keys(tx, vault)]
    if key_id not in known:
        raise NotFound(f"There is no key {key_id}. See: cuecard key list")
    if key_id == known[0]:
        raise Conflict("That key signs new tokens. First run: cuecard key rotate")
    tx.execute(signing_keys.delete().where(signing_keys.c.id == key_id))
    for tenant in list_tenants(tx):
        tx.changed(tenant.slug, Topic.TENANT)


def load_keys(tx: Transaction, vault: Vault, key_id: str | None = None) -> list[SigningKey]:
    """Return the signing keys, newest first."""
    rows = tx.execute(_ALL if key_id is None else _ALL.where(signing_keys.c.id == key_id))
    return [
        SigningKey(
            row.id, ec.derive_private_key(int(vault.unseal(row.sealed), 16), ec.SECP256R1()), row.created_at
        )
        for row in rows
    ]
