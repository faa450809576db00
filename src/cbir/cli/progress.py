"""Progress bars, on standard error and only at a terminal."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cbir.records import Progress


@contextmanager
def progress_bar(title: str, unit: str = "picture") -> Iterator[Progress | None]:
    """A `progress` callback. The bar appears with the first report, so a command with nothing to do shows none."""
    if not sys.stderr.isatty():
        yield None
        return
    bar = None

    def report(done: int, total: int | None) -> None:
        nonlocal bar
        if bar is None:
            from tqdm import tqdm

            bar = stack.enter_context(tqdm(desc=title, total=total, unit=f" {unit}s", dynamic_ncols=True))
        bar.total = total
        bar.update(done - bar.n)

    with ExitStack() as stack:
        yield report
