"""What an evaluation found, as data and as a plot."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cbir.errors import Error
from cbir.evaluation.figures import RECALLS, Figures
from cbir.records import Failure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True)
class Evaluation:
    """How well some methods rank a labelled set.

    `overall[method]` and `by_class[method][label]` are `Figures`, whose precision is at `k`. `sizes` counts each
    class's pictures, and `failed` lists those that were left out.
    """

    k: int
    overall: dict[str, Figures]
    by_class: dict[str, dict[str, Figures]] = field(repr=False)
    sizes: dict[str, int] = field(repr=False)
    failed: list[Failure]

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Each method's precision against recall, as a Matplotlib figure, saved if given a path such as pr.png."""
        figure = blank_figure(path)
        axes = figure.subplots()
        for method, figures in self.overall.items():
            name = method.replace("$", r"\$")
            axes.plot(RECALLS, figures.curve, label=f"{name} (mAP {figures.mean_average_precision:.3f})")
        title = f"{sum(self.sizes.values()):,} pictures in {len(self.sizes):,} classes"
        axes.set(title=title, xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        axes.legend()
        if path is not None:
            figure.savefig(path)
        return figure


def blank_figure(path: str | os.PathLike[str] | None) -> "Figure":
    """A figure that can be saved to `path`, or the reason why not. It is cheap enough to try before a long run."""
    try:
        from matplotlib.figure import Figure
    except ModuleNotFoundError as error:
        raise Error("a plot needs Matplotlib, which the `plot` extra brings: pip install matplotlib") from error
    figure = Figure(figsize=(6.4, 4.8), dpi=150, layout="constrained")
    if path is not None:
        if os.path.splitext(path)[1][1:].lower() not in figure.canvas.get_supported_filetypes():
            raise ValueError(f"{path}: end the plot's name in a format, such as .png, .svg or .pdf")
        if not os.path.isdir(folder := os.path.dirname(path) or os.curdir):
            raise Error(f"there is no folder {folder} to save the plot in")
    return figure
