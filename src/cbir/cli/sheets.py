"""The --html option."""

from pathlib import Path

import click

from cbir.cli.output import note

html_option = click.option(
    "--html",
    metavar="FILE",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write a contact sheet: one page that holds its own pictures.",
)


def write_sheet(path: Path, page: str) -> None:
    path.write_text(page, encoding="utf-8")
    note(f"Wrote {path}")
