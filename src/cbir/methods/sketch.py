"""Search by a drawing. So far it reads every drawing as a shape."""

from cbir.methods.shape import Shape as Sketch

__all__ = ["Sketch"]
