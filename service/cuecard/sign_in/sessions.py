"""Who is signed in in a browser. A session belongs to one user of one tenant, and lives in the database."""

import hmac
from datetime import timedelta
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response

from cuecard import audit
from cuecard.accounts.credentials.passwords import password_stamp
from cuecard.accounts.credentials.revocation import end_links
from cuecard.accounts.credentials.tables import browser_sessions
from cuecard.accounts.permissions import Caller
from cuecard.accounts.records import Tenant, UserRecord
from cuecard.errors import Forbidden
from cuecard.sign_in.sso.providers import sign_in_options
from cuecard.sign_in.stored_secrets import PersonalSecrets
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now
from cuecard.tokens.handovers import record_use
from cuecard.web.exchange import exchange_of
from cuecard.web.pages import local_path, redirect

if TYPE_CHECKING:  # the command line uses this module, and need not load the whole server
    from cuecard.services import Services

SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
SESSIONS = PersonalSecrets(browser_sessions, timedelta(days=7))
BROWSER_KNOWN_FOR = timedelta(days=365)


def sign_in_url(next_path: str, tenant: str | None = None) -> str:
    return f"{SIGN_IN}?{urlencode({'next': next_path} | ({'tenant': tenant} if tenant else {}))}"


class Cookie:
    def __init__(self, name: str, public_url: str) -> None:
        self._secure = public_url.startswith("https:")
        # With the prefix, no neighbouring subdomain can plant it.
        self._name = f"__Host-{name}" if self._secure else name

    def read(self, request: Request) -> str:
        return request.cookies.get(self._name, "")

    def set(self, response: Response, value: str, lifetime: timedelta) -> None:
        # Lax, since people arrive by a link from their app or their company's sign-in.
        seconds = int(lifetime.total_seconds())
        response.set_cookie(self._name, value, seconds, secure=self._secure, httponly=True, samesite="lax")


class Sessions:
    def __init__(self, services: "Services") -> None:
        self._database, self._vault = services.database, services.vault
        self._cookie = Cookie("cuecard", services.url)
        self._known = Cookie("cuecard-known", services.url)

    def caller(self, request: Request, door: str = "console") -> Caller | None:
        """The signed-in person, as the database has them now."""
        secret = self._cookie.read(request)
        if not secret:
            return None
        try:
            with self._database.read() as tx:
                caller = SESSIONS.holder(tx, self._vault, secret, door)
        except Forbidden:  # the tenant is suspended, and the browser may still sign in to another
            return None
        if caller is not None:
            exchange = exchange_of(request.scope)
            exchange.tenant, exchange.user_id = caller.tenant.slug, caller.user_id
        return caller

    def confirm(self, tx: Transaction, request: Request) -> None:
        """Check the session again inside a write, since a reset may have ended it while the write waited."""
        if SESSIONS.holder(tx, self._vault, self._cookie.read(request)) is None:
            raise Forbidden("You have been signed out. Sign in and try again")

    def start(
        self, tx: Transaction, tenant: Tenant, user: UserRecord, next_path: str, method: str
    ) -> Response:
        """Sign the user in and send them on. `method` is how they proved who they are, for the audit log."""
        if not user.active:
            raise Forbidden("Your account is disabled. Ask an admin")
        audit.record(tx, Caller.signed_in(tenant, user, "oauth"), "sign_in", user.email, method=method)
        record_use(tx, tenant.slug, user.id)
        end_links(tx, tenant.slug, [user.id])  # the owner is in, so nobody needs an open invitation
        response = redirect(local_path(next_path))
        lifetime = min(SESSIONS.lifetime, sign_in_options(tx, tenant.slug).lifetime)
        secret = SESSIONS.issue_to(tx, self._vault, tenant.slug, user.id, expires_at=now() + lifetime)
        self._cookie.set(response, secret, lifetime)
        self._known.set(response, self._browser_mark(tx, tenant.slug, user.id), BROWSER_KNOWN_FOR)
        return response

    def knows_browser(self, tx: Transaction, request: Request, tenant: str, user_id: str) -> bool:
        """Whether this person was the last to sign in in this browser, since their password last changed."""
        mark = self._browser_mark(tx, tenant, user_id)
        return hmac.compare_digest(self._known.read(request).encode(), mark.encode())

    def _browser_mark(self, tx: Transaction, tenant: str, user_id: str) -> str:
        return self._vault.digest(f"known browser {tenant} {user_id} {password_stamp(tx, tenant, user_id)}")

    def sign_out(self, request: Request) -> Response:
        if caller := self.caller(request, "oauth"):
            with self._database.write(caller.tenant.slug) as tx:
                SESSIONS.delete(tx, self._vault, self._cookie.read(request))
                audit.record(tx, caller, "sign_out", caller.name)
        response = redirect(local_path(request.query_params.get("next", SIGN_IN)))
        self._cookie.set(response, "", timedelta())
        return response
