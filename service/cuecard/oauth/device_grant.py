"""The device grant: a program shows a short code, and a person approves it in any browser."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from authlib.oauth2.rfc6749 import InvalidGrantError, OAuth2Request
from authlib.oauth2.rfc8628 import DeviceAuthorizationEndpoint, DeviceCodeGrant, DeviceCredentialMixin

from cuecard.accounts.credentials.tables import device_codes
from cuecard.accounts.permissions import Caller
from cuecard.oauth.access import GrantTerms, asked_tenant
from cuecard.oauth.adapter import AppRequest, AuthlibClient
from cuecard.oauth.server import Server
from cuecard.sign_in.stored_secrets import person
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now
from cuecard.tokens.vault import Vault

DEVICE_PAGE = "/device"


def letters_of(user_code: str) -> str:
    """Normalise a user code, which people type in any case, with or without its dash."""
    return re.sub(r"[\W_]", "", user_code).upper()


def waiting_device(tx: Transaction, vault: Vault, user_code: str) -> Any:
    """The row of a code that nobody has answered yet."""
    query = device_codes.select().where(
        device_codes.c.user_code_digest == vault.digest(letters_of(user_code)),
        device_codes.c.user_id.is_(None),
        device_codes.c.expires_at > now(),
    )
    return tx.execute(query).first()


def answer_device(caller: Caller, tx: Transaction, digest: str, approval: GrantTerms | None) -> bool:
    """Store the approval, or a refusal if it is None. Returns False if someone else answered first."""
    answer = {"tenant": caller.tenant.slug, "user_id": caller.user_id, "terms": approval and approval.terms}
    return (
        tx.execute(device_codes.update().filter_by(digest=digest, user_id=None).values(answer)).rowcount == 1
    )


class DeviceStart(DeviceAuthorizationEndpoint[AuthlibClient, GrantTerms]):
    EXPIRES_IN = 600
    INTERVAL = 2
    server: Server

    def authenticate_client(self, request: OAuth2Request[AuthlibClient, GrantTerms]) -> AuthlibClient:
        app = super().authenticate_client(request)
        assert isinstance(request, AppRequest)
        path = self.server.asked_path(request)
        asked_tenant(app.record, path)
        self._asked = {"path": path, "scopes": request.scopes, "network": request.network}
        return app

    def get_verification_uri(self) -> str:
        return self.server.services.url + DEVICE_PAGE

    def save_device_credential(self, client_id: str, scope: str | None, data: dict[str, Any]) -> None:
        row = {
            "digest": self.server.vault.digest(data["device_code"]),
            "user_code_digest": self.server.vault.digest(letters_of(data["user_code"])),
            "client_id": client_id,
            "expires_at": now() + timedelta(seconds=self.EXPIRES_IN),
        }
        self.server.tx.insert(device_codes, row | self._asked)


@dataclass
class Device(DeviceCredentialMixin):
    row: Any

    def get_client_id(self) -> str:
        return str(self.row.client_id)

    def get_scope(self) -> str:
        return ""  # the approval has them

    def get_user_code(self) -> str:
        return str(self.row.user_code_digest)

    def is_expired(self) -> bool:
        return bool(self.row.expires_at <= now())


class DeviceGrant(DeviceCodeGrant[AuthlibClient, GrantTerms, Device]):
    server: Server

    def query_device_credential(self, device_code: str) -> Device | None:
        self._mine = device_codes.c.digest == self.server.vault.digest(device_code)
        self._row = self.server.tx.execute(device_codes.select().where(self._mine)).first()
        return Device(self._row) if self._row else None

    def query_user_grant(self, user_code: str) -> tuple[Any, bool] | None:
        row = self._row
        if row is None or row.user_id is None:
            return None
        self.server.tx.lock_tenants(row.tenant)
        caller = row.terms and person(self.server.tx, row.tenant, row.user_id)
        return (GrantTerms(caller, **row.terms), True) if caller else (None, False)

    def should_slow_down(self, credential: Device) -> bool:
        self.server.tx.execute(device_codes.update().where(self._mine).values(polled_at=now()))
        last = credential.row.polled_at
        return last is not None and (now() - last).total_seconds() < DeviceStart.INTERVAL / 2

    def delete_device_credential(self, credential: Device) -> None:
        """Delete the code. If two requests race, the one that finds it gone is refused."""
        if not self.server.tx.execute(device_codes.delete().where(self._mine)).rowcount:
            raise InvalidGrantError("The device code has been used")
