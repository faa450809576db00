import os

import click

from cbir.cli.options import db_option, db_path, json_option, open_index
from cbir.cli.output import print_json
from cbir.cli.progress import progress_bar
from cbir.phrases import counted


@click.command("merge")
@click.argument("sources", metavar="INDEX...", nargs=-1, required=True)
@json_option
@db_option
def command(sources: tuple[str, ...], as_json: bool) -> None:
    """Copy the entries of other indexes into the index.

    \b
      cbir merge --db all.cbir 2023.cbir 2024.cbir

    No picture is read, and each INDEX stays as it is. If any ids clash, nothing is merged.
    """
    is_new = not os.path.lexists(db_path())
    with open_index(create=True) as index, progress_bar("Merging") as progress:
        try:
            report = index.merge(*sources, progress=progress)
        except BaseException:
            if is_new and not len(index):
                index.close()
                os.remove(db_path())
            raise
        size = len(index)
    if as_json:
        print_json({"added": report.added})
    else:
        print(f"{report.added:,} added. The index holds {counted(size, 'picture')}.")
