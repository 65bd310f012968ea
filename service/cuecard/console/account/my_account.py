"""My account: the profile, what prompts can know, the password, tokens and connected apps."""

from starlette.responses import Response

from cuecard.accounts.credentials import passwords
from cuecard.accounts.fields import LONGEST_ABOUT
from cuecard.console.account.profile import form_values, own_briefing
from cuecard.console.account.tokens import REVOKED, live_tokens, token_from_form
from cuecard.console.context import PageContext, arrive
from cuecard.messaging import mail_settings
from cuecard.outbox import mail_is_on
from cuecard.sign_in.password_change import change_password
from cuecard.sign_in.sso.providers import sign_in_options
from cuecard.sources.definitions import source_names
from cuecard.tokens import issuing
from cuecard.tokens.handovers import own_handovers
from cuecard.tokens.outside.identities import lapses_at
from cuecard.web.pages import field


def show(ctx: PageContext) -> Response:
    slug = ctx.caller.tenant.slug
    with ctx.read() as tx:
        has_password = sign_in_options(tx, slug).passwords and passwords.stored_hash(tx, slug, ctx.user.id)
        lapses = lapses_at(tx, slug, ctx.user.id)
        handovers = own_handovers(ctx.caller, tx)
        sources = source_names(tx, slug)
        mail = mail_settings.own_choices(ctx.caller, tx) if mail_is_on(tx) else None
        live = live_tokens(ctx, tx, ctx.user)
    return ctx.page(
        "account/account",
        profile=ctx.user.profile,
        own=form_values(ctx.user),
        longest_about=LONGEST_ABOUT,
        briefing=own_briefing(ctx),
        sources=sources,
        mail=mail,
        mail_labels={str(kind): label for kind, label in mail_settings.OPTIONAL.items()},
        has_password=bool(has_password),
        handovers=handovers,
        lapses_at=lapses,
        shortest=passwords.SHORTEST,
        apps=[token for token in live if token.client_id],
        tokens=[token for token in live if not token.client_id],
    )


def set_password(ctx: PageContext) -> Response:
    current, new = (field(ctx.request, name) for name in ("current", "password"))
    response = change_password(ctx.services, ctx.caller, current, new, "/account")
    return arrive(ctx.request, response, "Your password is changed, and your other browsers are signed out.")


def add_token(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        signed = token_from_form(ctx, tx, ctx.user)
        tokens = [token for token in live_tokens(ctx, tx, ctx.user) if not token.client_id]
    return ctx.piece("account/new_token", signed=signed, tokens=tokens)


def revoke(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        issuing.revoke_token(ctx.caller, tx, ctx.text("token_id"))
    return ctx.done("/account", REVOKED)
