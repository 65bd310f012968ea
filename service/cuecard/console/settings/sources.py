"""Sources of live data: adding one, trying it, and seeing its shape and recent failures."""

import json

from starlette.responses import Response

from cuecard.console.context import PageContext
from cuecard.errors import Invalid
from cuecard.sources import DEFAULT_CACHE_SECONDS, definitions
from cuecard.sources.definitions import HttpSpec
from cuecard.sources.failures import recent_failures

PAGE = "/settings/sources"
SHOWN_CHARACTERS = 10_000


def show(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        found = definitions.list_sources(ctx.caller, tx)
        failures = {each.name: recent_failures(tx, ctx.caller.tenant.slug, each.name) for each in found}
    return ctx.page("settings/sources", sources=found, failures=failures, seconds=DEFAULT_CACHE_SECONDS)


def add(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        source = definitions.add_source(ctx.caller, tx, ctx.services.vault, ctx.text("name"), _spec(ctx))
    return ctx.done(f"{PAGE}/{source.name}", "Added. Try it, to see what prompts will get.")


def show_source(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        source = definitions.get_source(ctx.caller, tx, ctx.text("source_name"))
        failures = recent_failures(tx, ctx.caller.tenant.slug, source.name)
    return ctx.page("settings/source", source=source, failures=failures)


def save(ctx: PageContext) -> Response:
    name = ctx.text("source_name")
    with ctx.write() as tx:
        ctx.require_unchanged(definitions.get_source(ctx.caller, tx, name))
        definitions.replace_source(ctx.caller, tx, ctx.services.vault, name, _spec(ctx))
    return ctx.done(f"{PAGE}/{name}", "Saved.")


def try_it(ctx: PageContext) -> Response:
    trial = ctx.services.live.trial_in_thread(ctx.caller, ctx.text("source_name"))
    text = json.dumps(trial.data, indent=2, ensure_ascii=False)
    return ctx.piece(
        "settings/source_trial", trial=trial, text=text[:SHOWN_CHARACTERS], cut=len(text) > SHOWN_CHARACTERS
    )


def remove(ctx: PageContext) -> Response:
    name = ctx.text("source_name")
    with ctx.write() as tx:
        ctx.require_unchanged(definitions.get_source(ctx.caller, tx, name))
        definitions.remove_source(ctx.caller, tx, name)
    return ctx.done(PAGE, f"{name} is removed.")


def _spec(ctx: PageContext) -> HttpSpec:
    """Read the form. A header whose value is left empty keeps the stored one."""
    rows = list(ctx.rows("header", "secret"))
    headers = {name: value or None for name, value in rows}
    if len(headers) < len(rows):
        raise Invalid("Two headers have the same name. Keep one")
    seconds = ctx.number("cache_seconds")
    return HttpSpec(
        ctx.text("url"),
        headers,
        bool(ctx.text("signed")),
        DEFAULT_CACHE_SECONDS if seconds is None else seconds,
    )
