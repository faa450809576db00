import unicodedata
from collections import defaultdict
from typing import Any

import click

import cbir
from cbir.cli.drawings import check_free
from cbir.cli.options import json_option, threads_option
from cbir.cli.output import note, print_json, printable
from cbir.cli.progress import progress_bar
from cbir.evaluation import Figures
from cbir.evaluation.results import blank_figure
from cbir.methods import METHODS
from cbir.phrases import counted


@click.command("eval")
@click.argument("folder")
@click.option(
    "-m",
    "--method",
    "methods",
    type=click.Choice(list(METHODS)),
    multiple=True,
    help="A method to score; repeat it for several. [default: auto, regions, shape; and semantic with an encoder]",
)
@click.option("-k", type=click.IntRange(1), default=10, show_default=True, help="The hits that precision counts.")
@click.option("--queries", type=click.IntRange(1), help="Query with a sample of this many pictures. [default: all]")
@click.option("--plot", metavar="FILE", help="Save precision against recall as a .png, .svg or .pdf.")
@click.option("--encoder", metavar="NAME", help="Add a learned model, such as facebook/dinov2-small, or its folder.")
@click.option("--device", help="Where the encoder runs, such as cuda. [default: cpu]")
@threads_option
@json_option
def command(folder: str, methods: tuple[str, ...], plot: str | None, as_json: bool, **settings: Any) -> None:
    """Score the methods on your own labelled pictures.

    FOLDER holds a folder for each class, or a labels.tsv with a picture's path, a tab and its label on each line. It
    may also be that table. No index is read or written.
    """
    if plot is not None:
        check_free(plot)
        blank_figure(plot)
    with progress_bar("Evaluating") as progress:
        evaluation = cbir.evaluate(folder, methods or None, progress=progress, **settings)

    for failure in evaluation.failed:
        note(f"Skipped {failure}")
    _note_doubtful_labels(evaluation.sizes)
    if as_json:
        print_json(evaluation)
    else:
        _print_tables(evaluation)
    if plot is not None:
        evaluation.plot(plot)


def _note_doubtful_labels(sizes: dict[str, int]) -> None:
    """Labels are taken as typed, since "A" and "a" may be two classes. Point out those that may be slips."""
    spellings = defaultdict(list)
    for label in sizes:
        spellings[unicodedata.normalize("NFKC", label).casefold().rstrip(".")].append(repr(label))
    for labels in spellings.values():
        if len(labels) > 1:
            note(f"The labels {' and '.join(labels)} count as different classes; spell them alike if they are one.")
    if alone := [repr(label) for label, size in sizes.items() if size == 1]:
        some = ", ".join(alone[:5]) + ", ..." * (len(alone) > 5)
        note(f"No query for {counted(len(alone), 'class', 'classes')} of one picture: {some}")


def _print_tables(evaluation: cbir.Evaluation) -> None:
    """Each method's classes, then the methods together, last so that they stay on the screen."""
    k, sizes = evaluation.k, evaluation.sizes
    width = max(map(len, ["all classes", *map(printable, sizes), *evaluation.overall]))

    def print_table(title: str, rows: dict[str, Figures]) -> None:
        print(f"{title:{width}}  queries  {f'P@{k}':>6}    mAP  bull's-eye")
        for name, row in rows.items():
            figures = f"{row.queries:7,}  {row.precision:6.3f}  {row.mean_average_precision:5.3f}  {row.bullseye:10.3f}"
            print(f"{printable(name):{width}}  {figures}")
        print()

    for method, classes in evaluation.by_class.items():
        print_table(method, classes)
    print_table("all classes", evaluation.overall)
    print(f"{counted(sum(sizes.values()), 'picture')} in {counted(len(sizes), 'class', 'classes')}.")

    queries = {label: row.queries for label, row in next(iter(evaluation.by_class.values())).items()}
    ceiling = sum(count * min(sizes[label] - 1, k) for label, count in queries.items()) / (k * sum(queries.values()))
    if ceiling < 1:
        print(f"With classes of these sizes, a perfect ranking has a P@{k} of {ceiling:.3f}.")
