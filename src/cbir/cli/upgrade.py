import click

from cbir.cli.options import db_option, open_index


@click.command("upgrade")
@db_option
def command() -> None:
    """Work out again the signatures that an earlier release wrote.

    Each comes from the original if that is there, and else from the stored preview. Ids and metadata stay.
    """
    with open_index(write=True) as index:
        if index.readonly:
            raise click.ClickException(
                f"{index.path} or its folder is read-only; make both writable, or upgrade a copy"
            )
        index.check_encoder()
    print("The index is up to date.")
