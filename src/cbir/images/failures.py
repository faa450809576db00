"""Why a source cannot be read, and how that reaches the caller."""

import io
import traceback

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
        case io.UnsupportedOperation():
            return "the file is not open for reading"
        case OSError(strerror=str(reason)):
            return reason[:1].lower() + reason[1:]
        case MemoryError():
            return "too large for the memory that is free"
        case Image.DecompressionBombError() | Image.DecompressionBombWarning():
            return f"too large for this format's decoder ({detail})"
    return f"the file is {'truncated' if 'truncated' in detail.lower() else 'truncated or damaged'} ({detail})"


def detail_of(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__
