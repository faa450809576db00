from pathlib import Path
from typing import Any

import click

import cbir
from cbir.cli.options import db_option, listing_options, open_index, path_ending, threads_option, where_option
from cbir.cli.output import note, print_json, print_paths, printable
from cbir.cli.progress import progress_bar
from cbir.cli.sheets import html_option, write_sheet
from cbir.phrases import changes, counted, file_size, name_of
from cbir.sheet import duplicates_sheet


@click.command("duplicates")
@click.option("--edits", is_flag=True, help="Count cropped and edited copies too.")
@where_option
@listing_options
@html_option
@threads_option
@db_option
def command(as_json: bool, paths: bool, null: bool, html: Path | None, **settings: Any) -> None:
    """Group the copies of each picture. Nothing is deleted.

    Finds resized, recompressed, converted, mirrored and turned copies. The one to keep (the most pixels, then the
    larger file) comes first in its group. With --paths an empty line ends each group, and every member is listed,
    the one to keep too.
    """
    ending = path_ending(as_json, paths, null)
    with open_index() as index:
        with progress_bar("Comparing", "step") as progress:
            groups = index.duplicates(progress=progress, **settings)
        if html:
            write_sheet(html, duplicates_sheet(groups, lambda hit: index.preview(hit.id)))

    if as_json:
        print_json(groups)
        return
    for group in groups:
        if ending:
            print_paths(group, ending)
        else:
            _print_group(group)
        print(end=ending or "\n")
    if not ending:
        copies = [hit for group in groups for hit in group[1:]]
        space = file_size(sum(hit.file_size or 0 for hit in copies))
        summary = (
            f"{counted(len(groups), 'group')}, with {counted(len(copies), 'spare copy', 'spare copies')} ({space})."
        )
        note(summary if groups else "No duplicates found.")


def _print_group(group: list[cbir.Hit]) -> None:
    for position, hit in enumerate(group):
        role = "keep" if position == 0 else "identical" if hit.identical else f"copy {hit.similarity:.2f}"
        remark = f"  ({', '.join(remarks)})" if (remarks := changes(hit.placement)) else ""
        size = f"{hit.width}x{hit.height}"
        print(f"{role:9}  {size:>11}  {file_size(hit.file_size):>7}  {printable(name_of(hit))}{remark}")
