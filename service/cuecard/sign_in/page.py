"""The sign-in page. A page that needs a person shows it at its own URL, and is reloaded afterwards."""

from collections.abc import Mapping
from urllib.parse import urlencode

import sqlalchemy as sa
from starlette.requests import Request
from starlette.responses import Response

from cuecard.accounts.credentials.passwords import password_matches, require_unlocked, stored_hash
from cuecard.accounts.directory import user_by_email
from cuecard.accounts.permissions import Caller
from cuecard.accounts.tenants import SLUG, find_tenant, list_tenants
from cuecard.errors import CuecardError, Forbidden, Invalid, Throttled
from cuecard.outbox import mail_is_on
from cuecard.services import Services
from cuecard.sign_in.failures import record_failure
from cuecard.sign_in.sessions import Sessions
from cuecard.sign_in.sso.providers import sign_in_options
from cuecard.sign_in.sso.routes import start_url
from cuecard.sign_in.stored_secrets import person
from cuecard.sign_in.throttle import Throttle, claimed_network, network
from cuecard.storage.database import Transaction
from cuecard.storage.schema import tenants
from cuecard.tokens.outside.identities import has_lapsed
from cuecard.web.pages import field, form_of, local_path, page, redirect
from cuecard.web.problems import retry_after

FORGOTTEN = "/forgot-password"
WRONG = "That email and password do not match"

# One stranger runs into the first limit long before the second can lock the owner out.
GUESSES = Throttle("wrong passwords", 10)
GUESSES_AT_ACCOUNT = Throttle("wrong passwords for one account", 50)
GUESSES_FROM_ADDRESS = Throttle("wrong passwords from one address", 2_000)


class SignIn:
    def __init__(self, services: Services) -> None:
        self._services, self._database, self._vault = services, services.database, services.vault
        self.sessions = Sessions(services)

    def page(self, request: Request) -> Response:
        query = request.query_params
        return self.ask(request, query.get("tenant"), local_path(query.get("next")))

    def caller(self, request: Request, tenant: str | None) -> Caller | None:
        """Who is signed in to that tenant, or to any. No one, while the sign-in form is being posted."""
        caller = None if "password" in form_of(request) else self.sessions.caller(request, "oauth")
        return caller if caller and tenant in (None, caller.tenant.slug) else None

    def ask(
        self, request: Request, tenant: str | None, next_path: str, app: Mapping[str, object] | None = None
    ) -> Response:
        """Show the form, or act on it. An unknown tenant gets the page that an untouched one would."""
        with self._database.read() as tx:
            if not tenant and len(some := list_tenants(tx, limit=2)) == 1:
                tenant = some[0].slug
            slugs = [tenant.strip().lower()] if tenant else slugs_named(tx, field(request, "tenant"))
            slug = slugs[0] if len(slugs) == 1 and SLUG.fullmatch(slugs[0]) else ""
            found, options = find_tenant(tx, slug), sign_in_options(tx, slug)
            by_mail = mail_is_on(tx)
        company = options.label and start_url(slug, next_path)
        error: CuecardError | None = None
        if len(slugs) > 1:
            error = Invalid("Several organisations have that name. Use your organisation's short name")
        elif "company" in form_of(request):
            if company:
                return redirect(company)
            error = Invalid("That organisation has no company sign-in. Check its name, or use a password")
        elif "password" in form_of(request):
            try:
                options.require_passwords()
                return self._with_password(request, slug, next_path)
            except (Forbidden, Invalid, Throttled) as refused:
                unsure = refused.message == WRONG and not tenant
                error = Invalid(f"{WRONG}. Check the organisation too") if unsure else refused
        values = {
            "organisation": (found.name if found else slug) if tenant else None,
            "company": tenant and company and {"label": options.label, "url": company},
            "passwords": options.passwords or not tenant,
            "typed": {name: field(request, name) for name in ("tenant", "email")},
            "app": app,
            "forgotten": by_mail and f"{FORGOTTEN}?{urlencode({'tenant': slug if tenant else ''})}",
        }
        return form_page("sign_in/sign_in.html", values, error)

    def _with_password(self, request: Request, slug: str, next_path: str) -> Response:
        email, address = field(request, "email").strip().lower(), network(request)
        with self._database.write(None) as tx:
            user = user_by_email(tx, slug, email)
            # Counted apart, so that no stranger can lock a person out of their usual browser.
            known = self.sessions.knows_browser(tx, request, slug, user.id if user else "")
            account = (slug, email, "known browser" if known else "")
            throttles: dict[Throttle, tuple[str, ...]] = {
                GUESSES: (*account, claimed_network(request)),
                GUESSES_AT_ACCOUNT: account,
            }
            if not known:
                throttles[GUESSES_FROM_ADDRESS] = (address,)
            for throttle, who in throttles.items():
                throttle.count(tx, self._vault, *who)
            hashed = stored_hash(tx, slug, user.id if user else "")
        if not (password_matches(hashed, field(request, "password")) and user and user.active):
            record_failure(self._services, slug, email, known=bool(user), method="password", address=address)
            raise Invalid(WRONG)
        require_unlocked(hashed)
        with self._database.write(slug) as tx:
            if has_lapsed(tx, slug, user.id):
                raise Forbidden("Use company sign-in this time. Your password then works again")
            caller = person(tx, slug, user.id)
            # The password may have been reset while it was being checked.
            if caller is None or stored_hash(tx, slug, user.id) != hashed:
                raise Invalid(WRONG)
            for throttle, who in throttles.items():
                throttle.forgive(tx, self._vault, *who)
            return self.sessions.start(tx, caller.tenant, user, next_path, "password")


def slugs_named(tx: Transaction, typed: str) -> list[str]:
    """Return the tenant with this short name, else up to two with this display name, else the text."""
    name = " ".join(typed.split())
    if find_tenant(tx, name.lower()) or not name.isprintable():
        return [name.lower()]
    named = sa.select(tenants.c.slug).where(sa.func.lower(tenants.c.name) == sa.func.lower(name))
    return list(tx.execute(named.limit(2)).scalars()) or [name.lower()]


def form_page(template: str, values: Mapping[str, object], error: CuecardError | None = None) -> Response:
    """Render a form of the sign-in flow, with the error of the last try."""
    values = {**values, "error": error and error.message}
    return retry_after(page(template, values, error.status if error else 200, leaves_site=True), error)
