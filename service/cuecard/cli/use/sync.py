"""`cuecard sync`."""

import json
import os
from collections import defaultdict
from pathlib import Path

import click

from cuecard.cli import output
from cuecard.cli.remote import find_connection, token_option, url_option
from cuecard.client.connection import Connection
from cuecard.client.sync.apps import CHOICES, TargetFolder, app_named, homes_of, targets_of
from cuecard.client.sync.folders import SyncReport
from cuecard.client.sync.hook import run_hook
from cuecard.client.sync.run import sync_library
from cuecard.client.sync.source import LibrarySource
from cuecard.client.sync.state import SyncState, changing
from cuecard.settings import Settings

MOST_NAMED = 8

client_option = click.option(
    "--client", "clients", multiple=True, metavar="APP", help=f"Only this app: {CHOICES}. Repeat for more."
)
# For the commands that `connect` writes into apps' settings, where no variable can be set on every system.
home_option = click.option(
    "--home",
    hidden=True,
    expose_value=False,
    callback=lambda _context, _option, home: home and os.environ.update(CUECARD_HOME=home),
)


@click.command()
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write skills and prompts here. Default: the folders that your apps read.",
)
@client_option
@click.option(
    "--hook", metavar="APP", help="Run as this app's start-up hook, and print your briefing for it."
)
@home_option
@url_option
@token_option
def sync(
    folder: Path | None, clients: tuple[str, ...], hook: str | None, url: str | None, token: str | None
) -> None:
    """Make your apps' skill folders match what you get, from every library that you have connected.

    A folder that you made or edited is never replaced or removed.
    """
    if (hook and (folder or clients or url or token)) or (folder and clients):
        raise click.UsageError("--hook goes alone, and --dir goes without --client")
    if hook:
        click.echo(json.dumps(run_hook(app_named(hook))))
        return

    settings, failed = Settings(), False
    with changing() as state:
        if state.connected and not (folder or url or token or settings.url or settings.token):
            connections = [Connection.saved(each) for each in state.connected]
        else:
            connections = [find_connection(url, token)]
        for source in map(LibrarySource, connections):
            report = sync_library(state, source, _targets(state, source.url, folder, clients))
            show_report(report)
            if not report.changes and not report.failures:
                output.result(f"Nothing has changed at {source.url}")
            failed = failed or bool(report.failures)
    if failed:
        raise SystemExit(1)


def _targets(state: SyncState, url: str, folder: Path | None, clients: tuple[str, ...]) -> list[TargetFolder]:
    if folder:
        return [TargetFolder(folder.expanduser().resolve(), {"skill", "prompt"})]
    return targets_of(
        state.connected[url].apps if url in state.connected and not clients else homes_of(clients)
    )


def show_report(report: SyncReport) -> None:
    """Print a line for each folder and kind of change, then what was kept and what failed."""
    grouped = defaultdict(list)
    for verb, folder, written in report.changes:
        version = f" (version {written.version})" if verb == "updated" and written.version else ""
        grouped[folder.parent, verb, written.kind].append(folder.name + version)
    for (place, verb, kind), names in grouped.items():
        more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        counted = f"{len(names)} {kind}{'s' * (len(names) != 1)}"
        output.result(f"{short(place)}: {verb} {counted}: {', '.join(names[:MOST_NAMED])}{more}")
    for line in dict.fromkeys(report.kept + report.failures):
        output.note(line)


def short(path: Path) -> str:
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)
