import dataclasses
import os
from contextlib import ExitStack
from itertools import filterfalse
from pathlib import Path

import click

import cbir
from cbir.cli.options import db_option, db_path, json_option, open_index, threads_option
from cbir.cli.output import note, print_json
from cbir.cli.progress import progress_bar
from cbir.phrases import counted


@click.command("index")
@click.argument("folders", metavar="FOLDER...", nargs=-1, required=True)
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Skip names or paths like '*.gif' or 2019/tmp.")
@click.option("--hidden", is_flag=True, help="Include hidden files and folders.")
@click.option("-n", "--dry-run", is_flag=True, help="Count what would change, and change nothing.")
@click.option("--confirm-removal", is_flag=True, help="Remove entries even from a folder that looks unplugged.")
@click.option("--encoder", metavar="NAME", help="Add a learned model, such as facebook/dinov2-small, or its folder.")
@click.option("--device", help="Where the encoder runs, such as cuda. [default: cpu]")
@click.option("--scheduler", metavar="ADDRESS", help="Read and describe the files on this Dask scheduler's workers.")
@threads_option
@json_option
@db_option
def command(
    folders: tuple[str, ...],
    exclude: tuple[str, ...],
    hidden: bool,
    dry_run: bool,
    confirm_removal: bool,
    encoder: str | None,
    device: str | None,
    scheduler: str | None,
    threads: int | None,
    as_json: bool,
) -> None:
    """Bring the index up to date with folders.

    Adds new pictures, follows moved ones and forgets deleted ones. It never changes a picture, and after Ctrl-C the
    next run carries on. Files that cannot be read are listed; a folder that cannot makes the exit status 1.
    """
    is_new = not os.path.lexists(db_path())
    present = [os.path.realpath(folder) for folder in folders if os.path.isdir(folder)]
    for folder in folders:
        if os.path.isfile(folder):
            raise click.ClickException(f"{folder} is a file; name the folder that holds it")
        # Within another of the folders, it would be taken for part of that one, and the slip would pass unnoticed.
        if not os.path.lexists(folder) and any(map(Path(folder).resolve().is_relative_to, present)):
            raise click.ClickException(f"there is no folder {folder}")
    if is_new and not present:
        raise click.ClickException(f"there is no folder {folders[0]}")

    with ExitStack() as stack:
        executor = None
        if dry_run:
            index = stack.enter_context(cbir.Index() if is_new else open_index())
        else:
            if scheduler is not None:
                from cbir.indexing.cluster import dask_executor

                executor = stack.enter_context(dask_executor(scheduler))
            index = stack.enter_context(
                open_index(create=True, encoder=encoder, device=device, threads=threads, executor=executor)
            )
        with progress_bar("Indexing") as progress:
            report = index.sync(
                folders,
                exclude=exclude,
                hidden=hidden,
                dry_run=dry_run,
                confirm_removal=confirm_removal,
                threads=threads,
                progress=progress,
                executor=executor,
            )
        info = index.info()

    for failure in report.failed:
        note(f"Skipped {failure}")
    if report.moved and not (dry_run or report.held):
        for folder in filterfalse(os.path.lexists, info.folders):
            advice = "To drop them, index it with --confirm-removal."
            note(f"Some entries are still in {folder}, which is missing. {advice}")
    if as_json:
        print_json({name: value for name, value in dataclasses.asdict(report).items() if name != "ids"})
    else:
        counts = [f"{getattr(report, name):,} {name}" for name in ("added", "updated", "moved", "removed", "unchanged")]
        outcome = (
            "Nothing was changed (dry run)." if dry_run else f"The index holds {counted(info.entries, 'picture')}."
        )
        print(f"{', '.join(counts)}, {len(report.failed):,} failed. {outcome}")
    if report.held or not all(os.path.isfile(one.source) or os.path.islink(one.source) for one in report.failed):
        raise SystemExit(1)
