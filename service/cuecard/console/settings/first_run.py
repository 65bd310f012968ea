"""The page behind the link that a new install prints."""

from starlette.requests import Request
from starlette.responses import Response

from cuecard.accounts import fields
from cuecard.accounts.credentials import passwords
from cuecard.accounts.users import Edit
from cuecard.errors import Invalid, NotFound
from cuecard.services import Services
from cuecard.sign_in.first_run import (
    claim,
    may_choose_short_name,
    tenant_of_link,
    unclaimed_tenant,
    with_short_name,
)
from cuecard.sign_in.page import form_page
from cuecard.sign_in.sessions import Sessions
from cuecard.web.pages import field, notice


def show(services: Services, request: Request) -> Response:
    secret, error = request.path_params["secret"], None
    try:
        with services.database.read() as tx:
            tenant = tenant_of_link(tx, services.issuer, secret)
            ask_slug = may_choose_short_name(tx, tenant)
    except NotFound as spent:
        return notice("This link no longer works", spent.message, spent.status, link=("Sign in", "/"))
    typed = {name: field(request, name) for name in ("organisation", "slug", "name", "email")}
    if request.method == "POST":
        try:
            hashed = passwords.hash_password(field(request, "password"))
            browser_zone = fields.if_valid(fields.timezone, field(request, "timezone"))
            edit = Edit(name=typed["name"], timezone=browser_zone)
            with services.database.write(tenant.slug) as tx:
                tenant = with_short_name(tx, tenant_of_link(tx, services.issuer, secret), typed["slug"])
                tenant, user = claim(tx, tenant, typed["organisation"], typed["email"], edit, hashed)
                return Sessions(services).start(tx, tenant, user, "/connect", "link")
        except Invalid as refused:
            error = refused
    values = {"typed": typed, "ask_slug": ask_slug, "shortest": passwords.SHORTEST}
    return form_page("console/settings/first_run.html", values, error)


def pointer(services: Services) -> Response | None:
    """Return the page that a visitor gets while there is no account, or None once there is one."""
    with services.database.read() as tx:
        if unclaimed_tenant(tx) is None:
            return None
    return notice(
        "Cuecard is running",
        "Nobody has an account yet. To make the first, open the link that the server printed as it started.",
    )
