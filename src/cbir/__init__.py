"""Content-based image retrieval: give it a picture and it finds the ones like it.

Start with `Index`: add pictures with `add` or `sync`, and search them with `query`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cbir._version import __version__ as __version__

# Each name is imported on first use, so that a program pays only for the parts that it calls.
_MODULES = {
    "encoders": "Encoder EncoderError",
    "errors": "Error ImageError IndexFileError RegionError UnknownIdError",
    "evaluation": "Evaluation evaluate",
    "explanation": "Explanation explain",
    "hits": "Hits",
    "images": "load_image",
    "index": "Index",
    "methods.auto": "Auto",
    "methods.regions": "Regions",
    "methods.segmentation": "Region Segmentation segment",
    "methods.shape": "Shape",
    "pairs": "compare",
    "records": "EncoderInfo Entry Failure Hit Info Placement Report",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

if TYPE_CHECKING:
    from cbir.encoders import Encoder as Encoder, EncoderError as EncoderError
    from cbir.errors import (
        Error as Error,
        ImageError as ImageError,
        IndexFileError as IndexFileError,
        RegionError as RegionError,
        UnknownIdError as UnknownIdError,
    )
    from cbir.evaluation import Evaluation as Evaluation, evaluate as evaluate
    from cbir.explanation import Explanation as Explanation, explain as explain
    from cbir.hits import Hits as Hits
    from cbir.images import load_image as load_image
    from cbir.index import Index as Index
    from cbir.methods.auto import Auto as Auto
    from cbir.methods.regions import Regions as Regions
    from cbir.methods.segmentation import Region as Region, Segmentation as Segmentation, segment as segment
    from cbir.methods.shape import Shape as Shape
    from cbir.pairs import compare as compare
    from cbir.records import (
        EncoderInfo as EncoderInfo,
        Entry as Entry,
        Failure as Failure,
        Hit as Hit,
        Info as Info,
        Placement as Placement,
        Report as Report,
    )
else:
    __all__ = sorted([*_HOMES, "__version__"])

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'cbir' has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(f"cbir.{_HOMES[name]}"), name))

    def __dir__() -> list[str]:
        return __all__
