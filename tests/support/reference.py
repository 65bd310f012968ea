"""Writes docs/reference/commands.md from the commands' own help."""

from collections import Counter
from pathlib import Path

import click

from cuecard.cli import main
from cuecard.cli.commands import SECTIONS

PAGE = Path(__file__).parents[2] / "docs/reference/commands.md"
SHARED_BY = 4  # An option that this many commands take is described once.
INTRODUCTION = """# Commands

Type each command after `cuecard`; its `--help` has more detail. Results go to stdout and the rest to
stderr. A failure exits non-zero with one message.

In a pipe, a table is tab-separated lines with no header. To start it with the column titles, put
`--header` before the command: `cuecard --header user list > people.tsv`.

## Shared options

A command's heading shows which of these it takes.
"""


def commands(name, parent):
    """The context of this command, or of each command in this group."""
    context = click.Context(parent.command.get_command(parent, name), parent, name)
    if isinstance(context.command, click.Group):
        for child in context.command.list_commands(context):
            yield from commands(child, context)
    else:
        yield context


def options(context):
    """{an option's name: its line in a list}."""
    found = {}
    for option in context.command.params:
        if isinstance(option, click.Option) and (record := option.get_help_record(context)):
            spelling = record[0].replace("INTEGER RANGE", "N")
            notes = option.get_help_extra(context)
            default = f"Default: {notes['default']}." if "default" in notes else ""
            about = " ".join(filter(None, (option.help, default, option.required and "Required.")))
            found[max(option.opts, key=len)] = f"- `{spelling}`" + (about and f": {about}")
    return found


def shared_options(contexts):
    """The lines of the common options. Where one name has several meanings, only the commonest is shared."""
    uses = Counter(option for context in contexts for option in options(context).items())
    shared = {}
    for (name, line), count in uses.most_common():
        if count >= SHARED_BY:
            shared.setdefault(name, line)
    return list(shared.values())


def entry(context, shared):
    own = options(context)
    arguments = context.command.collect_usage_pieces(context)[1:]
    taken = [f"[{name}]" for name, line in own.items() if line in shared]
    heading = " ".join([context.command_path.removeprefix("cuecard "), *arguments, *taken])
    summary = " ".join(context.command.help.split("\n\n")[0].split())
    listed = "".join(f"{line}\n" for line in own.values() if line not in shared)
    return f"### `{heading}`\n\n{summary}\n" + (listed and f"\n{listed}")


def commands_page():
    root = click.Context(main, info_name="cuecard")
    sections = {
        title: [context for name, _, _ in section for context in commands(name, root)]
        for title, section in SECTIONS.items()
    }
    shared = shared_options([context for section in sections.values() for context in section])
    parts = [INTRODUCTION, "".join(f"{line}\n" for line in shared)]
    for title, section in sections.items():
        parts += [f"## {title}\n", *(entry(context, shared) for context in section)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(commands_page())
