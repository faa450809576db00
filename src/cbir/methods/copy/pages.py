"""A second look at pages, screenshots and whatever else is mostly blank, before one is called a duplicate of another.

In a preview, small print is a faint smudge, and other words look like noise. So the originals are compared, if they are
at hand; if not, the previews must agree far more closely than a photo's.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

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
        with suppress(ImageError):
            return _originals_agree(copy.path, original.path, max(copy.width, copy.height), plain.orientation)
    is_resized = copy.width * copy.height != original.width * original.height
    return plain.worst <= (0.8 if blank >= _SPARSE_PAGE else 1.4) * (1.7 if is_resized else 1)


def _originals_agree(copy: Path, original: Path, copy_side: int, orientation: int) -> bool:
    """Both are read at one size and then halved, which rids them of what compression and resampling did to pixels."""
    side = min(2 * _COMPARED_SIDE, copy_side)
    ours, theirs = (
        Image.fromarray(oriented(load_image(copy, side), orientation)),
        Image.fromarray(load_image(original, side)),
    )
    half = (theirs.width + 1) // 2, (theirs.height + 1) // 2
    errors = errors_between(*(np.asarray(image.resize(half, Image.Resampling.BILINEAR)) for image in (ours, theirs)))
    return errors is not None and is_noise(errors, tint=0)


def _blank_share(view: View) -> float:
    totals = np.bincount(view.grey.astype(np.uint8).ravel() + np.int64(1), minlength=257).cumsum()
    return float((totals[_BLANK_LEVELS:] - totals[:-_BLANK_LEVELS]).max() / view.grey.size)
