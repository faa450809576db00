"""How every benchmark measures and reports."""

import io
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image


@dataclass(frozen=True)
class Comparison:
    """Our cost beside a baseline's, in seconds unless `unit` says otherwise.

    `faster` is a target for baseline / ours; `within` is one for ours / baseline.
    """

    work: str
    baseline: str
    ours: float
    theirs: float
    faster: float | None = None
    within: float | None = None
    unit: str = "s"

    def __str__(self) -> str:
        if self.within is not None:
            ratio = self.ours / self.theirs
            result, target = f"{ratio:.2f}x the cost", _verdict(f"at most {self.within:g}x", ratio <= self.within)
        else:
            ratio = self.theirs / self.ours
            better = "faster" if self.unit == "s" else "less"
            result = f"{ratio:.2f}x {better}" if ratio >= 1 else f"{1 / ratio:.2f}x the cost"
            target = _verdict(f"{self.faster:g}x", ratio >= self.faster) if self.faster else ""
        cells = self.work, self._amount(self.ours), self.baseline, self._amount(self.theirs), result, target
        return f"| {' | '.join(cells)} |"

    def _amount(self, value: float) -> str:
        if self.unit != "s":
            return f"{value:,.1f} {self.unit}"
        scale, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
        return f"{value * scale:.3g} {unit}"


def _verdict(target: str, met: bool) -> str:
    return target if met else f"{target}: **short**"


def race(*works: Callable[[], object], rounds: int = 5, per: int = 1) -> list[float]:
    """Each work's best time, divided by `per`. They take turns, so that a noisy moment hits them alike."""
    best = [float("inf")] * len(works)
    for _ in range(rounds):
        for i, work in enumerate(works):
            start = time.perf_counter()
            work()
            best[i] = min(best[i], (time.perf_counter() - start) / per)
    return best


def decode_all(files: Iterable[Path | bytes]) -> None:
    """The unit of many targets. No picture is kept, as fresh memory would make each one dearer."""
    for file in files:
        Image.open(io.BytesIO(file) if isinstance(file, bytes) else file).load()
