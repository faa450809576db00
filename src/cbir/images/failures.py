"""Why a source cannot be read, and how that reaches the caller."""

import contextlib
import threading
import traceback
import warnings
from typing import Any

from PIL import Image


class Unreadable(Exception):
    """Carries the cause of an `ImageError` up from code that does not know the source's name."""


def cause_of(error: Exception) -> str:
    """Put into words what a file system or a decoder raised."""
    traceback.clear_frames(error.__traceback__)  # A batch keeps its errors, and must not keep their pixels too.
    detail = detail_of(error)
    match error:
        case Unreadable():
            return detail
        case FileNotFoundError():
            return "no such file"
        case OSError(strerror=str(reason)):
            return reason[:1].lower() + reason[1:]
        case MemoryError():
            return "too large for the memory that is free"
        case Image.DecompressionBombError():
            return f"too large for this format's decoder ({detail})"
    return f"the file is {'truncated' if 'truncated' in detail.lower() else 'truncated or damaged'} ({detail})"


def detail_of(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__


class Silence:
    """Within `with Silence():`, decoders' warnings about oddities in a file are dropped, on this thread alone.

    `warnings.catch_warnings` swaps the process's filters, and threads that overlap restore each other's. This adds
    one filter and takes that one away. It stands in for the filter's pattern of module names.
    """

    def __enter__(self) -> None:
        self._thread = threading.get_ident()
        self._filters: Any = warnings.filters
        self._filters.insert(0, ("ignore", None, Warning, self, 0))

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(ValueError):  # Another thread has reset the filters.
            self._filters.remove(("ignore", None, Warning, self, 0))

    def match(self, module: str) -> bool:
        return threading.get_ident() == self._thread
