"""Setting up and testing company sign-in."""

from typing import Any

from starlette.responses import Response

from cuecard.accounts.permissions import Permission
from cuecard.console.context import PageContext
from cuecard.sign_in.sso import providers
from cuecard.sign_in.sso.checks import redirect_uri_of, run_checks, try_new_secret
from cuecard.sign_in.sso.routes import start_url
from cuecard.storage.database import Transaction

PAGE = "/settings/sign-in"


def show(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        provider = _saved(ctx, tx)
    return ctx.page(
        "settings/company", provider=provider.shown, saved=provider, redirect_uri=redirect_uri_of(ctx)
    )


def save(ctx: PageContext) -> Response:
    changes: dict[str, Any] = {key: [ctx.text(key)] for key in ("scopes", "create_for", "trusted_domains")}
    changes |= {key: list(ctx.rows(f"{key}.from", f"{key}.to")) for key in ("teams", "roles", "attributes")}
    changes |= {key: ctx.text(key) for key in ("label", "email_claim", "groups_claim") if ctx.text(key)}
    if ctx.text("sign_in_days"):
        changes["sign_in_days"] = ctx.number("sign_in_days")
    secret, issuer, client_id = ctx.text("secret") or None, ctx.text("issuer"), ctx.text("client_id")
    passwords = bool(ctx.text("passwords"))
    try_new_secret(ctx, secret, issuer, client_id, passwords)
    with ctx.write() as tx:
        ctx.require_unchanged(_saved(ctx, tx))
        providers.set_provider(
            ctx.caller,
            tx,
            ctx.services.vault,
            secret=secret,
            issuer=issuer,
            client_id=client_id,
            passwords=passwords,
            required_groups=list(filter(None, map(str.strip, ctx.text("required_groups").splitlines()))),
            **changes,
        )
    return ctx.done(PAGE, "Saved. Test it before you tell anyone.")


def check(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        provider = providers.get_provider(ctx.caller, tx)
    checks = run_checks(ctx, provider)
    return ctx.piece(
        "settings/company_checks", checks=checks, trial=start_url(ctx.caller.tenant.slug, PAGE, trial=True)
    )


def remove(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        ctx.require_unchanged(_saved(ctx, tx))
        providers.remove_provider(ctx.caller, tx)
    return ctx.done(PAGE, "Company sign-in is off. Everyone keeps their account.")


def _saved(ctx: PageContext, tx: Transaction) -> providers.Provider:
    """Return the tenant's provider, or a blank one."""
    ctx.caller.require(Permission.MANAGE_SETTINGS)
    return providers.find_provider(tx, ctx.caller.tenant.slug) or providers.Provider("", "")
