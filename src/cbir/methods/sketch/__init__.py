"""Search by a drawing. So far it reads every drawing as a shape."""

from cbir.methods.shape import Shape as Sketch
from cbir.methods.sketch.paint import LAYOUT

__all__ = ["COLUMNS", "Sketch"]

COLUMNS = (LAYOUT,)
