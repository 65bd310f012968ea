"""Passwords, stored as Argon2 hashes."""

import hashlib
import secrets
import threading
import unicodedata
from functools import cache
from typing import TYPE_CHECKING

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts.credentials.tables import passwords
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import UserRecord
from cuecard.errors import Forbidden, Invalid
from cuecard.storage.database import Transaction

if TYPE_CHECKING:
    from argon2 import PasswordHasher

SHORTEST, LONGEST = 8, 1024

# A hash that starts with this is locked, as in /etc/shadow. Setting a new password ends that.
_LOCKED = "!"
_HASH = sa.select(passwords.c.hash).filter_by(tenant=sa.bindparam("tenant"), user_id=sa.bindparam("user"))

# Each hash takes 64 MiB.
_at_once = threading.Semaphore(2)


def hash_password(password: str) -> str:
    """Check a password's length and hash it. That is slow on purpose, so call it before opening a write."""
    if not SHORTEST <= len(password) <= LONGEST:
        raise Invalid(f"A password has from {SHORTEST} to {LONGEST:,} characters")
    with _at_once:
        return _hasher().hash(_typed(password))


def password_matches(hashed: str | None, password: str) -> bool:
    """Check a password. It takes as long with no hash, so that the time does not tell who has an account."""
    from argon2.exceptions import VerificationError

    against = hashed.removeprefix(_LOCKED) if hashed else _decoy()
    try:
        with _at_once:
            return _hasher().verify(against, _typed(password[: LONGEST + 1]))
    except VerificationError:
        return False


def is_locked(hashed: str) -> bool:
    return hashed.startswith(_LOCKED)


def require_unlocked(hashed: str | None) -> None:
    """Refuse a password that a restore has locked. Call it only for one that matched."""
    if hashed and is_locked(hashed):
        raise Forbidden(
            "Passwords are locked, because this server was restored from a backup. "
            "Ask whoever runs it to unlock them",
            code="password_locked",
        )


def lock_all(tx: Transaction) -> None:
    """Lock every tenant's passwords, until the operator has checked who should still have one."""
    is_open = ~passwords.c.hash.startswith(_LOCKED)
    tx.execute(passwords.update().where(is_open).values(hash=_LOCKED + passwords.c.hash))


def count_locked(tx: Transaction) -> int:
    query = sa.select(sa.func.count()).where(passwords.c.hash.startswith(_LOCKED))
    return int(tx.execute(query).scalar_one())


def unlock(tx: Transaction, tenant: str | None) -> int:
    """Unlock one tenant's passwords or, for None, every tenant's. Returns how many."""
    locked = passwords.update().where(passwords.c.hash.startswith(_LOCKED))
    locked = locked.where(passwords.c.tenant == tenant) if tenant else locked
    return tx.execute(locked.values(hash=sa.func.substr(passwords.c.hash, len(_LOCKED) + 1))).rowcount


def stored_hash(tx: Transaction, tenant: str, user_id: str) -> str | None:
    return tx.execute(_HASH, {"tenant": tenant, "user": user_id}).scalar()


def password_stamp(tx: Transaction, tenant: str, user_id: str) -> str:
    """Return a value that changes with the password. A session or a link works only until it changes."""
    return hashlib.sha256((stored_hash(tx, tenant, user_id) or "").encode()).hexdigest()


def set_password(caller: Caller, tx: Transaction, user: UserRecord, hashed: str) -> None:
    caller.require(Permission.MANAGE_OWN_ACCOUNT if caller.user_id == user.id else Permission.MANAGE_PEOPLE)
    user.require_person("have a password")
    tx.put(passwords, {"tenant": caller.tenant.slug, "user_id": user.id, "hash": hashed})
    audit.record(tx, caller, "password.set", user.email)


def remove_password(caller: Caller, tx: Transaction, user: UserRecord) -> None:
    caller.require(Permission.MANAGE_PEOPLE)
    tx.execute(
        passwords.delete().where(passwords.c.tenant == caller.tenant.slug, passwords.c.user_id == user.id)
    )
    audit.record(tx, caller, "password.reset", user.email)


def _typed(password: str) -> bytes:
    """Normalise a password, since keyboards spell an accented letter in more than one way."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")


@cache
def _hasher() -> "PasswordHasher":
    from argon2 import PasswordHasher  # not at the top, since a teammate's install leaves it out

    return PasswordHasher()


@cache
def _decoy() -> str:
    return hash_password(secrets.token_urlsafe())
