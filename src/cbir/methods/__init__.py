"""The built-in methods. Adding one takes a module here, its name in `METHODS` and its columns in `COLUMNS`."""

from cbir.methods import auto, copy, sketch
from cbir.methods.contract import Column, Method
from cbir.methods.regions import REGIONS, Regions
from cbir.methods.semantic import Combined, Semantic
from cbir.methods.shape import SHAPE, Shape

METHODS: dict[str, type[Method]] = {
    "auto": auto.Auto,
    "regions": Regions,
    "shape": Shape,
    "copy": copy.Copy,
    "sketch": sketch.Sketch,
    "semantic": Semantic,
}
COLUMNS: tuple[Column, ...] = (*auto.COLUMNS, REGIONS, *sketch.COLUMNS, SHAPE, *copy.COLUMNS)

_WITH_ENCODER: dict[object, type[Combined | Semantic]] = {"auto": Combined, "semantic": Semantic}


def uses_encoder(method: str | Method) -> bool:
    return isinstance(method, str) and method in _WITH_ENCODER


def resolve(method: str | Method, dimensions: int | None = None) -> Method:
    """The method that a name stands for, where there is no encoder or one whose vectors have `dimensions`."""
    if isinstance(method, Method):
        return method
    if not isinstance(method, str):
        raise TypeError(f"method is a name or settings such as cbir.Regions(), not {method!r}")
    if method not in METHODS:
        raise ValueError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    if dimensions is not None and uses_encoder(method):
        return _WITH_ENCODER[method](dimensions)
    if method == "semantic":
        raise ValueError(
            "the method 'semantic' needs an encoder: give one with encoder= or `cbir index --encoder`, "
            "such as facebook/dinov2-small"
        )
    return METHODS[method]()
