"""Terminal output. Results go to stdout and the rest to stderr; other people's text stays text."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

import click

# Control characters and the bidirectional overrides that can disguise a line.
_UNSAFE = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out whatever a terminal would act on."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def result(text: str) -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def as_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=str))


def minute(moment: str | None) -> str:
    """Shorten a time that REST gave, which is in UTC."""
    return (moment or "")[:16].replace("T", " ")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns or, in a pipe, tab-separated lines with a header only after `--header`."""
    lines = [[one_line(str(cell)) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        context = click.get_current_context(silent=True)
        if context and context.find_root().params.get("header"):
            lines.insert(0, list(header))
        click.echo("".join("\t".join(line) + "\n" for line in lines), nl=False)
        return

    from rich.console import Console
    from rich.table import Column, Table

    grid = Table(*(Column(title, overflow="fold") for title in header), box=None, pad_edge=False)
    for line in lines:
        grid.add_row(*line)
    Console(markup=False, emoji=False, highlight=False).print(grid)
