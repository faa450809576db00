"""The --html option."""

from pathlib import Path

import click

from cbir.cli.output import note


def _check_suffix(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """A slip such as `--html photo.jpg` must not write over a picture or an index."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"name a file that ends in .html, not {path}")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


html_option = click.option(
    "--html",
    metavar="FILE",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_check_suffix,
    help="Also write a contact sheet: one page that holds its own pictures.",
)


def write_sheet(path: Path, page: str) -> None:
    path.write_text(page, encoding="utf-8")
    note(f"Wrote {path}")
