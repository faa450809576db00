import os
import sys
from pathlib import Path
from typing import Any

import click

import cbir
from cbir.cli.encoding import load_encoder
from cbir.cli.options import (
    db_option,
    ids_named,
    listing_options,
    method_option,
    open_index,
    path_ending,
    region_option,
    where_option,
)
from cbir.cli.output import note, print_json, print_paths, printable
from cbir.cli.sheets import html_option, write_sheet
from cbir.phrases import changes, name_of, short_name


@click.command("query")
@click.argument("image", required=False)
@click.option("--id", metavar="ID", help="Query with an entry (its id or path), which is left out of the hits.")
@click.option("-k", type=click.IntRange(1), default=10, show_default=True, help="The number of hits.")
@method_option
@click.option("--min-similarity", type=click.FloatRange(0, 1), help="Leave out hits that are less similar.")
@region_option
@where_option
@click.option("--like", metavar="ID", multiple=True, help="Lean towards this entry (an id or path).")
@click.option("--unlike", metavar="ID", multiple=True, help="Lean away from this entry.")
@click.option("--exact", is_flag=True, help="Compare with every entry, even in a large index.")
@listing_options
@html_option
@db_option
def command(
    image: str | None,
    id: str | None,
    like: tuple[str, ...],
    unlike: tuple[str, ...],
    as_json: bool,
    paths: bool,
    null: bool,
    html: Path | None,
    **settings: Any,
) -> None:
    """Find the pictures most like IMAGE.

    IMAGE is a file, an entry's id, or - for standard input. An indexed file that is not there now counts as its id.
    With --method copy, only verified copies are listed.
    """
    ending = path_ending(as_json, paths, null)
    if (image is None) == (id is None):
        raise click.UsageError("give either an IMAGE or --id")
    with open_index() as index:
        if image is not None and not os.path.lexists(image) and (image in index or index.ids_of(image)):
            image, id = None, image
        source = sys.stdin.buffer.read() if image == "-" else image
        id = None if id is None else ids_named(index, id)[0]
        hits = index.query(
            source,
            id=id,
            like=[id for name in like for id in ids_named(index, name)],
            unlike=[id for name in unlike for id in ids_named(index, name)],
            **settings,
        )
        if settings["method"] == "auto" and (source is not None or settings["region"]):
            load_encoder(index)
        if html:
            name = short_name(index[id]) if id else Path(source).name if isinstance(source, str) else "this picture"
            part = f", at {','.join(map(str, settings['region']))}" if settings["region"] else ""
            write_sheet(html, hits.html(f"Like {name}{part}", index.preview(id) if id else source))

    if as_json:
        print_json(hits)
    elif ending:
        print_paths(hits, ending)
    elif hits:
        _print_table(hits)
    else:
        note("No copies found." if settings["method"] == "copy" else "No hits.")


def _print_table(hits: list[cbir.Hit]) -> None:
    print("rank  score  similarity  picture")
    for rank, hit in enumerate(hits, 1):
        line = f"{rank:4}  {hit.score:5.3f}  {hit.similarity:10.3f}  {printable(name_of(hit))}"
        if hit.placement:
            box = f"at {','.join(map(str, hit.placement.box))}"
            line += f"  ({', '.join([box, *changes(hit.placement)])})"
        print(line)
