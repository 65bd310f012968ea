"""The part of My account that a person edits: their profile, and whether apps get their briefing."""

from anyio import from_thread
from starlette.responses import Response

from cuecard.accounts.profiles import ProfileEdit, own_record, update_profile
from cuecard.accounts.records import UserRecord
from cuecard.console.context import PageContext
from cuecard.library.serving.briefing import Briefing
from cuecard.messaging import mail_settings


def save(ctx: PageContext) -> Response:
    edit = ProfileEdit(about=ctx.text("about"), language=ctx.text("language"), timezone=ctx.text("timezone"))
    with ctx.write() as tx:
        ctx.require_unchanged(form_values(own_record(ctx.caller, tx)))
        update_profile(ctx.caller, tx, edit)
    return ctx.done("/account", "Saved. Prompts use it now, and apps hear of it when they next connect.")


def switch_briefing(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        user = update_profile(ctx.caller, tx, ProfileEdit(briefing=bool(ctx.text("on"))))
    state = "on" if user.briefing else "off"
    return ctx.done("/account", f"Your briefing is {state}, from the next time that each app connects.")


def choose_mail(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        ctx.require_unchanged(mail_settings.own_choices(ctx.caller, tx))
        offered = [kind for kind in ctx.texts("offered") if kind in mail_settings.OPTIONAL]
        mail_settings.choose(ctx.caller, tx, {kind: kind in ctx.texts("wanted") for kind in offered})
    return ctx.done("/account", "Saved.")


def form_values(user: UserRecord) -> dict[str, str]:
    return {
        "about": user.about,
        "language": user.profile["language_name"],
        "timezone": user.timezone if user.has_timezone else "",
    }


def own_briefing(ctx: PageContext) -> Briefing:
    view = from_thread.run(ctx.services.libraries.view, ctx.caller.tenant, ctx.user)
    return ctx.services.briefings.in_thread(view)
