"""Content-based image retrieval: give it a picture and it finds the ones like it.

with cbir.Index("photos.cbir") as index:
    index.sync("Pictures")
    hits = index.query("beach.jpg", k=10)
"""

from cbir._version import __version__
from cbir.errors import Error, ImageError, IndexFileError, RegionError, UnknownIdError
from cbir.hits import Hits
from cbir.images import load_image
from cbir.index import Index
from cbir.methods.regions import Regions
from cbir.methods.segmentation import segment
from cbir.methods.shape import Shape
from cbir.pairs import compare
from cbir.records import Entry, Failure, Hit, Info, Placement, Report

__all__ = [
    "Entry",
    "Error",
    "Failure",
    "Hit",
    "Hits",
    "ImageError",
    "Index",
    "IndexFileError",
    "Info",
    "Placement",
    "RegionError",
    "Regions",
    "Report",
    "Shape",
    "UnknownIdError",
    "__version__",
    "compare",
    "load_image",
    "segment",
]
