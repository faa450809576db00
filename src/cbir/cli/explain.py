import click

import cbir
from cbir.cli.drawings import check_free, save_drawing
from cbir.cli.options import db_option, json_option, method_option
from cbir.cli.output import note, print_json


@click.command("explain")
@click.argument("a")
@click.argument("b")
@method_option
@click.option("-o", "--output", metavar="FILE", help="Draw the explanation into an image, such as why.png.")
@json_option
@db_option
def command(a: str, b: str, method: str, output: str | None, as_json: bool) -> None:
    """Say why a query with picture A would find picture B. It needs no index."""
    if output is not None:
        check_free(output)
    explanation = cbir.explain(a, b, method)
    if output is not None:
        save_drawing(explanation.image(), output)
        note(f"Wrote {output}")
    if as_json:
        print_json(_facts(explanation))
        return
    print(f"Similarity {explanation.similarity:.4f} by {explanation.method}. {explanation.summary}")
    for section in explanation.sections():
        print(f"\n{section.title}. {section.note}")
        for bar in section.bars:
            print(f"  {bar.label}. {bar.detail}")


def _facts(explanation: cbir.Explanation) -> dict[str, object]:
    return {
        "method": explanation.method,
        "similarity": explanation.similarity,
        "summary": explanation.summary,
        "cues": {name: cue._asdict() for name, cue in explanation.cues.items()},
        "regions": [segmentation.regions for segmentation in explanation.segmentations or ()],
        "pairs": [pair._asdict() for pair in explanation.pairs],
        "contours": [contour.tolist() for contour in explanation.contours or ()],
        "placement": explanation.placement,
    }
