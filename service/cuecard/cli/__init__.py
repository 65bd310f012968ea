"""The `cuecard` command. A command's module loads only when it runs, so that help is instant."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from cuecard.cli.commands import SECTIONS
from cuecard.cli.hints import HINTS
from cuecard.cli.output import printable
from cuecard.cli.startup import collect_garbage_rarely
from cuecard.errors import CuecardError

COMMANDS = {name: target for section in SECTIONS.values() for name, target, _ in section}


class CommandGroup(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows a pipe or a file has the system's code page, which lacks most characters.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
        collect_garbage_rarely()
        atexit.register(gc.freeze)  # or Python would search every module for garbage on its way out
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(f"cuecard.cli.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, summary) for name, _, summary in section])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except CuecardError as error:
            raise click.ClickException(printable(str(error.worded(HINTS)))) from None
        except UnicodeEncodeError as error:
            if error.reason != "surrogates not allowed":
                raise
            raise click.ClickException("An argument or the input is not UTF-8 text") from None
        except ModuleNotFoundError as error:
            from importlib.metadata import metadata

            if "server" not in metadata("cuecard").get_all("Provides-Extra", []):
                raise
            raise click.ClickException(
                f"This needs {error.name}, which a teammate's install leaves out. To use a server, run "
                "`cuecard login URL`. To run one here, install again as 'cuecard[server] @ WHEEL_URL'"
            ) from None
        except OSError as error:
            raise click.ClickException(printable(str(error))) from None


@click.group(
    cls=CommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="cuecard")
@click.option("--header", is_flag=True, help="Start a piped table with its column titles.")
def main(header: bool) -> None:
    """Cuecard serves a team's prompts over MCP, as slash commands filled in for each person."""
