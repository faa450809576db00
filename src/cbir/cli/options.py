"""Options and arguments that several commands share."""

import json
import os
import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

import cbir
from cbir.cli.progress import progress_bar
from cbir.methods import METHODS

Command = TypeVar("Command", bound=Callable[..., Any])

DEFAULT_DB = "index.cbir"


def _remember_db(context: click.Context, _: click.Parameter, path: str | None) -> None:
    if path is not None:
        context.meta["db"] = path


# Accepted both before and after the subcommand.
db_option = click.option(
    "--db",
    metavar="FILE",
    expose_value=False,
    callback=_remember_db,
    help=f"The index. [default: $CBIR_DB, else {DEFAULT_DB}]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
method_option = click.option(
    "-m", "--method", type=click.Choice(list(METHODS)), default="auto", show_default=True, help="The kind of likeness."
)
threads_option = click.option("--threads", type=click.IntRange(1), help="Threads to use. [default: one a core]")


def db_path() -> str:
    path: str = click.get_current_context().meta.get("db") or os.environ.get("CBIR_DB") or DEFAULT_DB
    return path


def open_index(write: bool = False, create: bool = False, **options: Any) -> cbir.Index:
    if not create and not os.path.lexists(db_path()):
        raise click.ClickException(f"there is no index at {db_path()}; make one with `cbir index FOLDER`, or pass --db")
    with progress_bar("Upgrading") as progress:
        return cbir.Index(db_path(), readonly=not (write or create), progress=progress, **options)


def ids_named(index: cbir.Index, name: str) -> list[str]:
    """The entry with this id, or else those of the file at this path."""
    if ids := [name] if name in index else index.ids_of(name):
        return ids
    raise click.ClickException(f"{name!r} is neither the id nor the path of an entry")


def _parse_where(_: click.Context, __: click.Parameter, conditions: tuple[str, ...]) -> dict[str, Any] | None:
    where: dict[str, Any] = {}
    for condition in conditions:
        if not (parts := re.fullmatch(r"\s*(.*?[^\s!])\s*(>=|<=|==?|>|<)\s*(.*)", condition, re.DOTALL)):
            raise click.BadParameter(f"{condition!r} is not like shop=eu or 'price<50'")
        key, comparison, text = parts.groups()
        is_equality = comparison[0] == "="
        wanted = where.setdefault(key, [] if is_equality else {})
        if is_equality != isinstance(wanted, list):
            raise click.BadParameter(f"{key!r} is given both a value and a range")
        if key == "@folder" and is_equality:
            wanted.append(os.path.expanduser(text))
        elif is_equality:
            wanted += [text, _scalar(text)]  # a shell cannot tell 40 from "40", so either matches
        else:
            bound = _scalar(text)
            bound = float(text) if type(bound) is int and abs(bound) >= 2**63 else bound
            wanted[comparison] = text if bound is None or isinstance(bound, bool) else bound
            if len({isinstance(bound, str) for bound in wanted.values()}) > 1:
                raise click.BadParameter(f"the bounds for {key!r} must be all numbers or all text")
    return where or None


def _scalar(text: str) -> object:
    try:
        value = json.loads(text, parse_constant=str)
    except ValueError:
        return text
    return text if isinstance(value, list | dict) else value


where_option = click.option(
    "--where",
    metavar="CONDITION",
    multiple=True,
    callback=_parse_where,
    help="Only entries that match: shop=eu, 'price<50' or @folder=DIR. Repeat a key for any of its values.",
)


def _parse_region(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\s*-?\d+([,\s]+-?\d+){3}\s*", text):
        raise click.BadParameter(f"{text!r} is not four whole numbers, such as 10,20,300,200")
    return tuple(map(int, text.replace(",", " ").split()))


region_option = click.option(
    "--region", metavar="L,T,R,B", callback=_parse_region, help="Use only this box of the picture, in pixels."
)


def listing_options(command: Command) -> Command:
    """--json, --paths and -0, which `path_ending` reads."""
    for option in (
        click.option("-0", "null", is_flag=True, help="Like --paths, but end each with NUL, for xargs -0."),
        click.option("--paths", is_flag=True, help="Print only paths (or ids, for entries that have none)."),
        json_option,
    ):
        command = option(command)
    return command


def path_ending(as_json: bool, paths: bool, null: bool) -> str | None:
    """What follows each path, if only paths are wanted."""
    if as_json and (paths or null):
        raise click.UsageError("choose either --json or --paths")
    return "\0" if null else "\n" if paths else None
