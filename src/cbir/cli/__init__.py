"""The `cbir` command. Each subcommand is a module here that parses, calls the public API and presents."""

import importlib
import io
import sys
import warnings

import click

import cbir
from cbir.cli.options import db_option
from cbir.cli.output import printable

_COMMANDS = (
    "index",
    "query",
    "duplicates",
    "compare",
    "explain",
    "eval",
    "remove",
    "info",
    "merge",
    "upgrade",
    "serve",
)
_INTERRUPTED = 130


class _Commands(click.Group):
    """Imports only the subcommand that runs, and turns errors into one line each."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"cbir.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (cbir.Error, ValueError, OverflowError, OSError) as error:
            raise click.ClickException(printable(str(error), sys.stderr)) from error
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@db_option
@click.version_option(cbir.__version__, prog_name="cbir", message="%(prog)s %(version)s")
def main() -> None:
    """Give it a picture and it finds the ones like it.

    \b
      cbir index ~/Pictures
      cbir query beach.jpg
    """
    # A malformed file either is read or gets a message of ours.
    warnings.filterwarnings("ignore", module="PIL")
    # File names leave as the bytes that they came as, whether or not those are valid text.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=sys.getfilesystemencoding(), errors=sys.getfilesystemencodeerrors())
