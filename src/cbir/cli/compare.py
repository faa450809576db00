import click

import cbir
from cbir.cli.options import db_option, json_option, method_option
from cbir.cli.output import print_json


@click.command("compare")
@click.argument("a")
@click.argument("b")
@method_option
@json_option
@db_option
def command(a: str, b: str, method: str, as_json: bool) -> None:
    """Print the similarity of two pictures, from 0 to 1. It needs no index."""
    similarity = cbir.compare(a, b, method)
    if as_json:
        print_json({"similarity": similarity})
    else:
        print(f"{similarity:.4f}")
