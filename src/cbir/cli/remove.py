import click

from cbir.cli.options import db_option, ids_named, open_index
from cbir.phrases import counted


@click.command("remove")
@click.argument("names", metavar="ID_OR_PATH...", nargs=-1, required=True)
@db_option
def command(names: tuple[str, ...]) -> None:
    """Remove entries from the index. Their files stay."""
    with open_index(write=True) as index:
        ids = {id for name in names for id in ids_named(index, name)}
        index.remove(*ids)
    print(f"Removed {counted(len(ids), 'entry', 'entries')}.")
