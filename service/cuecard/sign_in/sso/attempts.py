"""Company sign-ins in progress. They are stored in the database, so any process can finish one."""

from dataclasses import dataclass
from datetime import timedelta

from cuecard.errors import Forbidden, Invalid
from cuecard.sign_in.sso.oidc import Proofs
from cuecard.sign_in.sso.tables import sso_attempts
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now
from cuecard.tokens.vault import Vault

LIFETIME = timedelta(minutes=15)
# Anyone can begin one, and its path is stored.
LONGEST_NEXT = 8_000


@dataclass(frozen=True)
class Purpose:
    issuer: str
    next_path: str
    trial: bool  # an admin's look at what signing in would do


@dataclass(frozen=True)
class Attempt:
    """One sign-in in progress. Its secrets are derived from the state and the cookie, and never stored."""

    vault: Vault
    tenant: str
    state: str
    browser: str

    def proofs(self, redirect_uri: str) -> Proofs:
        return Proofs(redirect_uri, self.state, self._derive("nonce"), self._derive("verifier"))

    def begin(self, tx: Transaction, purpose: Purpose) -> None:
        if len(purpose.next_path) > LONGEST_NEXT:
            raise Invalid(f"The address to return to is over the limit of {LONGEST_NEXT:,} characters")
        row = {
            "tenant": self.tenant,
            "id": self._derive("id"),
            "issuer": purpose.issuer,
            "sealed_next": self.vault.seal(purpose.next_path),
            "trial": purpose.trial,
            "expires_at": now() + LIFETIME,
        }
        tx.insert(sso_attempts, row)

    def finish(self, tx: Transaction) -> Purpose:
        """End the attempt and return its purpose. This works once, and only in the browser that began it."""
        delete = sso_attempts.delete().filter_by(tenant=self.tenant, id=self._derive("id"))
        row = tx.execute(delete.returning(sso_attempts)).first()
        if row is None or row.expires_at < now():
            raise Forbidden("This sign-in has expired, or was begun in another browser. Start it again")
        return Purpose(row.issuer, self.vault.unseal(row.sealed_next), row.trial)

    def _derive(self, name: str) -> str:
        return self.vault.digest(repr(("sso", name, self.state, self.browser)))
