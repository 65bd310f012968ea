"""`cuecard usage` and `cuecard audit`."""

import codecs
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Any

import click

from cuecard.cli import output
from cuecard.cli.remote import remote, stacked
from cuecard.cli.reports.feedback import show_feedback
from cuecard.client.rest import Rest

BARS = "▁▂▃▄▅▆▇█"
MOST_BARS = 45

_TALLY = ["Uses", "Refused", "Failed"]


def _day(_: click.Context, __: click.Parameter, value: datetime | None) -> str | None:
    return None if value is None else value.date().isoformat()


_day_option = partial(click.option, type=click.DateTime(["%Y-%m-%d"]), metavar="YYYY-MM-DD", callback=_day)
common_options = stacked(
    _day_option("--since", help="The first day, in UTC."),
    _day_option("--until", help="The last day, in UTC."),
    click.option("--json", "as_json", is_flag=True, help="Print the same as JSON."),
    click.option(
        "--export",
        type=click.Choice(["csv", "json"], case_sensitive=False),
        help="Print every row, however many. The CSV is safe to open in a spreadsheet.",
    ),
    remote,
)


@click.command()
@click.option("--by", type=click.Choice(["prompt", "version", "team", "client"]), help="Show use over time.")
@click.option("--prompt", metavar="NAME", help="Show one prompt's use over time, by version unless --by.")
@click.option("--unused", is_flag=True, help="List every released prompt that nobody ran.")
@click.option("--feedback", is_flag=True, help="Show what people said, of every prompt or of --prompt.")
@click.option("--limit", type=click.IntRange(1, 100), default=10, help="Rows in each table. Default: 10.")
@common_options
def usage(
    rest: Rest,
    by: str | None,
    prompt: str | None,
    unused: bool,
    feedback: bool,
    limit: int,
    as_json: bool,
    export: str | None,
    **period: str | None,
) -> None:
    """Report adoption, errors and unused prompts, by default over 30 days. For editors and admins."""
    if (by or prompt) and (unused or export):
        raise click.UsageError("--by and --prompt do not go with --unused or --export")
    if feedback and (by or unused or export):
        raise click.UsageError("--feedback does not go with --by, --unused or --export")
    if feedback:
        return show_feedback(rest, _given(prompt=prompt, **period), limit, as_json)
    if export:
        path = "usage/unused/export" if unused else "usage/export"
        return _export(rest, path, _given(format=export, **period))
    found: Any
    show: Callable[[Any], None]
    if unused:
        found, show = list(rest.pages("usage/unused", _given(limit=1000, **period))), _unused
    elif by or prompt:
        wanted = _given(by=by or "version", prompt=prompt, limit=limit, **period)
        found, show = rest.get("usage/daily", params=wanted), _chart
    else:
        found, show = rest.get("usage", params=_given(limit=limit, **period)), _report
    return output.as_json(found) if as_json else show(found)


@click.command()
@click.option("--actor", metavar="EMAIL", help="Who did it: an email, or operator.")
@click.option("--action", help="Such as user.add, or user for all of those.")
@click.option("--target", help="What it was done to, such as a prompt's name or an email.")
@click.option("--door", help="mcp, rest, console, oauth, sso, scim or cli.")
@click.option("--limit", type=click.IntRange(1, 1000), default=50, help="Entries to show. Default: 50.")
@common_options
def audit(rest: Rest, limit: int, as_json: bool, export: str | None, **wanted: str | None) -> None:
    """Read the audit log, newest first. For admins."""
    if export:
        return _export(rest, "audit/export", _given(format=export, **wanted))
    page = rest.get("audit", params=_given(limit=limit, **wanted))
    if as_json:
        output.as_json(page["items"])
    elif page["items"]:
        output.table(["When (UTC)", "Who", "Door", "Action", "Target", "Details"], map(_entry, page["items"]))
    else:
        output.note("No entries match")
    if page["next_cursor"]:
        output.note("There are older entries: raise --limit, or use --export csv")
    return None


def _given(**params: object) -> dict[str, object]:
    return {name: value for name, value in params.items() if value is not None}


def _export(rest: Rest, path: str, params: dict[str, object]) -> None:
    chunks = rest.download(path, params=params)
    if sys.stdout.isatty():
        for text in codecs.iterdecode(chunks, "utf-8-sig"):
            click.echo(output.printable(text), nl=False)
    else:
        for chunk in chunks:
            click.echo(chunk, nl=False)


def _entry(entry: dict[str, Any]) -> list[str]:
    details = (
        f"{name}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in entry["details"].items()
    )
    when = entry["at"][:19].replace("T", " ")
    return [when, entry["actor"], entry["door"], entry["action"], entry["target"], " ".join(details)]


def _report(report: dict[str, Any]) -> None:
    total, people, period = report["total"], report["adoption"], report["period"]
    output.result(f"{people['name']}, {period['since']} to {period['until']}")
    output.result(f"Uses: {total['uses']:,}  {_bars(total['daily'])}".rstrip())
    output.result(f"Errors: {total['refusals']:,} refused for their arguments, {total['failures']:,} failed")
    output.result(
        f"People: {people['active']:,} of {people['people']:,} active, "
        f"{people['people'] - people['connected']:,} never connected"
    )
    teams = [(t["name"], t["people"], t["connected"], t["active"]) for t in report["adoption_by_team"]]
    _section("Adoption", ["Team", "People", "Connected", "Active"], teams)
    for title, column, key in [
        ("Most used", "Prompt", "prompts"),
        ("By team", "Team", "teams"),
        ("By client", "Client", "clients"),
        ("Failing", "Prompt", "failing"),
        ("Refused for their arguments", "Prompt", "refused"),
    ]:
        _section(title, [column, *_TALLY], [_tally(each) for each in report[key]])
    _section("Unused", ["Prompt", "Last used"], _unused_rows(report["unused"]["items"]))
    if report["unused"]["next_cursor"]:
        output.note("There are more: see cuecard usage --unused")


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        output.result(f"\n{title}")
        output.table(header, rows)


def _chart(chart: dict[str, Any]) -> None:
    if not chart["lines"]:
        return output.note(f"No use from {chart['days'][0]} to {chart['days'][-1]}")
    rows = [[*_tally(line), _bars(line["daily"])] for line in chart["lines"]]
    return output.table(["Name", *_TALLY, f"{chart['days'][0]} to {chart['days'][-1]}"], rows)


def _unused(prompts: list[dict[str, Any]]) -> None:
    if not prompts:
        return output.note("Every released prompt was used")
    return output.table(["Prompt", "Last used"], _unused_rows(prompts))


def _unused_rows(prompts: Iterable[dict[str, Any]]) -> list[tuple[str, str]]:
    return [(prompt["name"], prompt["last_used"] or "never") for prompt in prompts]


def _tally(tally: dict[str, Any]) -> list[object]:
    return [tally["name"], tally["uses"], tally["refusals"], tally["failures"]]


def _bars(daily: Sequence[int]) -> str:
    """A bar for each day, or for each few days of a long period. The lowest means none."""
    step = -(-len(daily) // MOST_BARS)
    sums = [sum(daily[max(0, end - step) : end]) for end in range(len(daily), 0, -step)][::-1]
    peak = max(sums)
    return "".join(BARS[-(-count * (len(BARS) - 1) // peak)] for count in sums) if peak else ""
