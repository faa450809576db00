import click

from cbir.cli.options import db_option, json_option, open_index
from cbir.cli.output import print_json, printable
from cbir.phrases import file_size


@click.command("info")
@json_option
@db_option
def command(as_json: bool) -> None:
    """Describe the index."""
    with open_index() as index:
        info = index.info()
    if as_json:
        print_json(info)
        return
    rows = [
        ("index", info.path),
        ("entries", f"{info.entries:,}"),
        ("size", file_size(info.file_size)),
        *(("folder", folder) for folder in info.folders),
        *([("encoder", info.encoder)] if info.encoder else []),
        ("format", info.format_version),
        ("signatures", ", ".join(f"{name} v{version}" for name, version in info.signatures.items())),
    ]
    for name, value in rows:
        print(f"{name:11} {printable(str(value))}")
