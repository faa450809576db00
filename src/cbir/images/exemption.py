"""Exempting our own reads of JPEG and TIFF headers from Pillow's limit on pixels.

That limit is one for the whole process, refuses a phone's 200 megapixels, and since Pillow 13 is applied within these
two decoders, which offer no way to set it for one file. So Pillow's check is wrapped. It acts as ever for every other
caller, on any thread; `limits` holds the checks that our own reads get instead.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from PIL import Image

_CHECK = "_decompression_bomb_check"
_is_exempt = ContextVar("is_exempt", default=False)


@contextmanager
def exempt() -> Iterator[None]:
    token = _is_exempt.set(True)
    try:
        yield
    finally:
        _is_exempt.reset(token)


def _check_unless_exempt(*arguments: Any, **options: Any) -> None:
    if _pillows_check and not _is_exempt.get():
        _pillows_check(*arguments, **options)


_pillows_check = getattr(Image, _CHECK, None)
setattr(Image, _CHECK, _check_unless_exempt)
