"""An encoder for tests, which needs no model."""

import numpy as np


class Layout:
    """A picture's colours on a coarse grid. It counts what it is shown, and stops as Ctrl-C would after `limit`."""

    name = "layout"

    def __init__(self, revision="1", cells=5, limit=None):
        self.revision, self.cells, self.limit = revision, cells, limit
        self.sizes = []

    def __call__(self, pictures):
        if self.limit is not None and len(self.sizes) >= self.limit:
            raise KeyboardInterrupt
        self.sizes += [picture.size for picture in pictures]
        return [np.asarray(picture.resize((self.cells, self.cells))).ravel() - 127.5 for picture in pictures]


def contents(index):
    """All that users can see of an index, as a value to compare."""
    methods = ["auto", "regions", "shape", *["semantic"] * bool(index.info().encoder)]
    return {id: (index[id], index.preview(id), [index.query(id=id, method=m) for m in methods]) for id in index}
