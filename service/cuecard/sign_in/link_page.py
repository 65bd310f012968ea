"""The page at which the holder of an invitation or reset link chooses a password."""

from starlette.requests import Request
from starlette.responses import Response

from cuecard.accounts.credentials import passwords
from cuecard.accounts.credentials.revocation import sign_out_everywhere
from cuecard.accounts.permissions import Caller
from cuecard.accounts.records import Tenant, UserRecord
from cuecard.errors import Invalid, NotFound
from cuecard.services import Services
from cuecard.sign_in.links import BY_MAIL, LINKS
from cuecard.sign_in.page import form_page
from cuecard.sign_in.sessions import Sessions, sign_in_url
from cuecard.sign_in.sso.providers import sign_in_options
from cuecard.sign_in.stored_secrets import tenant_of
from cuecard.storage.database import Transaction
from cuecard.tokens.handovers import record_handover
from cuecard.web.pages import field, notice


class LinkPage:
    """The page behind a link. Opening it does not use the link up, since mail scanners open it first."""

    def __init__(self, services: Services) -> None:
        self._database, self._vault, self._sessions = services.database, services.vault, Sessions(services)

    def page(self, request: Request) -> Response:
        secret = request.path_params["secret"]
        try:
            return self._choose(request, secret)
        except NotFound as spent:
            sign_in = "Sign in", sign_in_url("/", tenant_of(secret))
            return notice("This link no longer works", spent.message, spent.status, link=sign_in)

    def _choose(self, request: Request, secret: str) -> Response:
        with self._database.read() as tx:
            tenant, user = self._holder(tx, secret)
        values = {"organisation": tenant.name, "email": user.email, "shortest": passwords.SHORTEST}
        if request.method != "POST":
            return form_page("sign_in/password.html", values)
        try:
            hashed = passwords.hash_password(field(request, "password"))
        except Invalid as error:
            return form_page("sign_in/password.html", values, error)
        with self._database.write(tenant.slug) as tx:
            tenant, user = self._holder(tx, secret)
            made_by = LINKS.find(tx, self._vault, secret).made_by
            caller = Caller.signed_in(tenant, user, "oauth")
            passwords.set_password(caller, tx, user, hashed)
            source = "sent by mail" if made_by == BY_MAIL else "from an admin"
            how = f"A password was chosen with a link {source}"
            in_use = record_handover(tx, tenant.slug, user.id, how)
            # An owner who only ever uses tokens would not otherwise notice that an admin had got in.
            sign_out_everywhere(
                caller, tx, [user.id], personal_tokens=in_use and made_by not in (None, user.id)
            )
            return self._sessions.start(tx, tenant, user, "/", "link")

    def _holder(self, tx: Transaction, secret: str) -> tuple[Tenant, UserRecord]:
        caller = LINKS.holder(tx, self._vault, secret)
        if not (caller and caller.user and sign_in_options(tx, caller.tenant.slug).passwords):
            raise NotFound(
                "This link has been used, replaced, has expired or was not copied exactly. "
                "If you have chosen a password, sign in with it. If not, ask an admin for a new link"
            )
        return caller.tenant, caller.user
