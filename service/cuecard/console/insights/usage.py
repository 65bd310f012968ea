"""Who uses what, and what needs attention."""

from datetime import timedelta

from starlette.responses import Response

from cuecard.console.context import PageContext
from cuecard.console.insights.charts import SERIES, draw
from cuecard.reports import adoption, copies, usage
from cuecard.reports.period import USUAL_DAYS, Period
from cuecard.storage.paging import Window
from cuecard.storage.schema import now

LISTED = 6
TABLE_ROWS = 25
_FACETS: dict[str, usage.Facet] = {"team": "team", "client": "client", "version": "version"}


def show(ctx: PageContext) -> Response:
    caller, period, prompt = ctx.caller, _period(ctx), ctx.text("prompt") or None
    by: usage.Facet = ctx.choice("by", _FACETS, "version" if prompt else "prompt")
    by = "prompt" if by == "version" and not prompt else by
    with ctx.read() as tx:
        chart = usage.chart(caller, tx, period, by, prompt, SERIES)
        found = usage.tallies(caller, tx, period, by, prompt, Window(ctx.window.cursor, TABLE_ROWS))
    return ctx.page(
        "insights/insights", by=by, days=len(period.days), total=chart.total, drawing=draw(chart), found=found
    )


def attention(ctx: PageContext) -> Response:
    """Draw the head count and the lists under the chart. They load later, being slow in a large tenant."""
    caller, period = ctx.caller, _period(ctx)
    with ctx.read() as tx:
        lists = {
            "people": adoption.adoption(caller, tx, period),
            "teams": adoption.adoption_by_team(caller, tx, period, LISTED),
            "failing": usage.ranking(caller, tx, period, "prompt", "failures", LISTED),
            "unused": adoption.unused_prompts(caller, tx, period, Window(limit=LISTED)),
        }
    return ctx.piece("insights/attention", 200, days=len(period.days), **lists)


def unused(ctx: PageContext) -> Response:
    period = _period(ctx)
    with ctx.read() as tx:
        found = adoption.unused_prompts(ctx.caller, tx, period, ctx.window)
    return ctx.page("insights/unused", found=found, days=len(period.days))


def on_disk(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        found = copies.skills_on_disk(ctx.caller, tx, ctx.window)
    return ctx.page("insights/on_disk", found=found, days=copies.REMEMBERED.days)


def holders(ctx: PageContext) -> Response:
    name = ctx.text("name")
    with ctx.read() as tx:
        found = copies.holders_of(ctx.caller, tx, name, ctx.window)
    return ctx.page("insights/holders", found=found, name=name)


def download(ctx: PageContext) -> Response:
    period = _period(ctx)
    if ctx.text("unused"):
        return ctx.download(
            "unused",
            ctx.format,
            adoption.UnusedPrompt,
            lambda tx, at: adoption.unused_prompts(ctx.caller, tx, period, at),
        )
    return ctx.download(
        "usage", ctx.format, usage.UsageRow, lambda tx, at: usage.usage_rows(ctx.caller, tx, period, at)
    )


def _period(ctx: PageContext) -> Period:
    days = ctx.choice("days", {"7": 7, "90": 90}, USUAL_DAYS)
    return Period.of(now().date() - timedelta(days - 1))
