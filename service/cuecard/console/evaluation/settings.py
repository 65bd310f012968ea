"""Settings > Model."""

from starlette.responses import Response

from cuecard.accounts.permissions import Permission
from cuecard.console.context import PageContext
from cuecard.console.evaluation.streaming import AnswerStream
from cuecard.evaluation.settings import ModelSettings, read_model, remove_model, set_model
from cuecard.evaluation.text_source import TextSource
from cuecard.model.api import DEFAULT_MODEL, DEFAULT_URLS
from cuecard.prompts.render import text_message

PAGE = "/settings/model"


def show(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        status = read_model(ctx.caller, tx)
    settings = status.settings if status else ModelSettings()
    # A provider's own address is shown as empty, so that it changes with the choice of API.
    url = "" if settings.url == DEFAULT_URLS[settings.api] else settings.url
    return ctx.page("evaluation/model", status=status, settings=settings, url=url, usual_name=DEFAULT_MODEL)


def save(ctx: PageContext) -> Response:
    given = ModelSettings(
        api="openai" if ctx.text("api") == "openai" else "anthropic",
        url=ctx.text("url"),
        name=ctx.text("name"),
        max_tokens=ctx.number("max_tokens") or 0,
        daily_tokens=ctx.number("daily_tokens") or 0,
    )
    with ctx.write() as tx:
        before = read_model(ctx.caller, tx)
        ctx.require_unchanged(before.settings if before else ModelSettings())
        key = ctx.text("key") or ("" if ctx.text("keyless") else None)
        set_model(ctx.caller, tx, ctx.services.vault, given, key)
    return ctx.done(PAGE, "Saved.")


def test(ctx: PageContext) -> Response:
    ctx.caller.require(Permission.MANAGE_SETTINGS)
    greeting = TextSource(lambda _: [text_message("user", "Say hello in one short sentence.")])
    return AnswerStream(ctx).answer("test", greeting)


def remove(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        if before := read_model(ctx.caller, tx):
            ctx.require_unchanged(before.settings)
        remove_model(ctx.caller, tx)
    return ctx.done(PAGE, "The model and its key are removed.")
