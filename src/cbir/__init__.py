"""Content-based image retrieval: give it a picture and it finds the ones like it.

Start with `Index`: add pictures with `add` or `sync`, and search them with `query`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cbir._version import __version__
from cbir.encoders import Encoder, EncoderError
from cbir.errors import Error, ImageError, IndexFileError, RegionError, UnknownIdError
from cbir.hits import Hits
from cbir.images import load_image
from cbir.index import Index
from cbir.methods.auto import Auto
from cbir.methods.regions import Regions
from cbir.methods.segmentation import Region, Segmentation, segment
from cbir.methods.shape import Shape
from cbir.pairs import compare
from cbir.records import EncoderInfo, Entry, Failure, Hit, Info, Placement, Report

if TYPE_CHECKING:
    from cbir.evaluation import Evaluation, evaluate
    from cbir.explanation import Explanation, explain

# Imported on first use, so that a program that only searches starts sooner.
_ON_DEMAND = {
    "Evaluation": "evaluation",
    "Explanation": "explanation",
    "evaluate": "evaluation",
    "explain": "explanation",
}

__all__ = [
    "Auto",
    "Encoder",
    "EncoderError",
    "EncoderInfo",
    "Entry",
    "Error",
    "Evaluation",
    "Explanation",
    "Failure",
    "Hit",
    "Hits",
    "ImageError",
    "Index",
    "IndexFileError",
    "Info",
    "Placement",
    "Region",
    "RegionError",
    "Regions",
    "Report",
    "Segmentation",
    "Shape",
    "UnknownIdError",
    "__version__",
    "compare",
    "evaluate",
    "explain",
    "load_image",
    "segment",
]


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module 'cbir' has no attribute {name!r}")
    return getattr(import_module(f"cbir.{_ON_DEMAND[name]}"), name)


def __dir__() -> list[str]:
    return __all__
