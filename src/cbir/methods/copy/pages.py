"""A second look at pages, screenshots and whatever else is mostly blank, before one is called a duplicate of another.

In a preview, small print is a faint smudge, and other words look like noise. So the originals are compared, if they are
at hand; if not, the previews must agree far more closely than a photo's.
"""

import numpy as np

from cbir.errors import ImageError
from cbir.images import PICTURE_PIXELS, load_image
from cbir.methods.copy.frames import oriented
from cbir.methods.copy.plain import PlainCopy, errors_between, is_noise
from cbir.methods.copy.views import View
from cbir.records import Entry

# Shares of a picture that lie within a few grey levels of each other.
_BLANK_LEVELS = 8
_PAGE, _SPARSE_PAGE = 0.3, 0.9
# With no more pixels than this, a picture has no print too small for its preview.
_LEGIBLE_PIXELS = 12 * PICTURE_PIXELS
_COMPARED_SIDE = 1024


def is_same_page(plain: PlainCopy, kept: View, copy: Entry, original: Entry) -> bool:
    """Whether a plain copy of the `original`, whose preview is `kept`, stands up to a closer look if it needs one."""
    if original.width * original.height <= _LEGIBLE_PIXELS or (blank := _blank_share(kept)) < _PAGE:
        return True
    if copy.path and original.path:
        # At half size, what compression did to single pixels is gone.
        side = min(_COMPARED_SIDE, max(copy.width, copy.height, 2) // 2)
        try:
            ours, theirs = load_image(copy.path, side), load_image(original.path, side)
        except ImageError:
            pass
        else:
            errors = errors_between(oriented(ours, plain.orientation), theirs)
            return errors is not None and is_noise(errors, tint=0)
    is_resized = copy.width * copy.height != original.width * original.height
    return plain.worst <= (0.8 if blank >= _SPARSE_PAGE else 1.4) * (1.7 if is_resized else 1)


def _blank_share(view: View) -> float:
    totals = np.bincount(view.grey.astype(np.uint8).ravel() + np.int64(1), minlength=257).cumsum()
    return float((totals[_BLANK_LEVELS:] - totals[:-_BLANK_LEVELS]).max() / view.grey.size)
