"""The page at which someone who has forgotten their password asks for a link by mail."""

from contextlib import suppress
from datetime import timedelta

from starlette.requests import Request
from starlette.responses import Response

from cuecard import audit
from cuecard.accounts.credentials.passwords import is_locked, stored_hash
from cuecard.accounts.directory import user_by_email
from cuecard.errors import Forbidden, Throttled
from cuecard.outbox import MailKind, mail_is_on, send_mail
from cuecard.services import Services
from cuecard.sign_in.failures import Stranger
from cuecard.sign_in.links import BY_MAIL, LINKS, WELCOME
from cuecard.sign_in.page import form_page, slugs_named
from cuecard.sign_in.sessions import sign_in_url
from cuecard.sign_in.sso.providers import sign_in_options
from cuecard.sign_in.stored_secrets import person
from cuecard.sign_in.throttle import Throttle, network
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now
from cuecard.web.pages import field, notice

LIFETIME = timedelta(hours=1)

FOR_ACCOUNT = Throttle("requests for one account", 3)
FROM_ADDRESS = Throttle("requests from one address", 500)


def forgotten_page(services: Services, request: Request) -> Response:
    """Show the form, or act on it. The answer is the same whether or not there is such an account."""
    known = request.query_params.get("tenant", "")
    typed, back = {name: field(request, name) for name in ("tenant", "email")}, sign_in_url("/", known)
    values = {"known": bool(known), "typed": typed, "back": back}
    with services.database.read() as tx:
        if not mail_is_on(tx):
            return notice("Ask an admin for a link", "This server sends no mail", 404, link=("Sign in", "/"))
        slugs = slugs_named(tx, known or field(request, "tenant"))
    if request.method != "POST":
        return form_page("sign_in/forgotten.html", values)
    email = field(request, "email").strip().lower()
    try:
        FROM_ADDRESS.count_now(services, network(request))
        FOR_ACCOUNT.count_now(services, slugs[0], email)
    except Throttled as error:
        return form_page("sign_in/forgotten.html", values, error)
    for slug in slugs:
        # A suspension is not reported, since that would happen only for a real account.
        with suppress(Forbidden), services.database.write(slug) as tx:
            _mail_link(services, tx, slug, email)
    message = (
        "If that email has a password here, a link to choose a new one is on its way. It works for an hour"
    )
    return notice("Check your mail", message, 200, link=("Sign in", back))


def _mail_link(services: Services, tx: Transaction, slug: str, email: str) -> None:
    """Mail a link only to someone whose password works, so it gets round no company sign-in or restore."""
    user = user_by_email(tx, slug, email)
    caller = user and person(tx, slug, user.id)
    hashed = user and stored_hash(tx, slug, user.id)
    if not (user and caller and hashed and not is_locked(hashed) and sign_in_options(tx, slug).passwords):
        return
    secret = LINKS.issue_to(tx, services.vault, slug, user.id, made_by=BY_MAIL, expires_at=now() + LIFETIME)
    send_mail(
        tx,
        slug,
        MailKind.PASSWORD,
        [user.id],
        subject=f"Choose a new password for {caller.tenant.name}",
        text=f"Someone asked for a new Cuecard password for {user.email} at {caller.tenant.name}. "
        "If it was not you, ignore this: your password stays as it is.\n\n"
        "This link works once, within an hour. Using it ends your sessions, apps and tokens:",
        sealed_links={user.id: services.vault.seal(f"{services.url}{WELCOME}/{secret}")},
    )
    audit.record(tx, Stranger(slug), "password.forgot", user.email)
