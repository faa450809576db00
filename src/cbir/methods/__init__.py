"""The built-in methods. Adding one takes a module here, its name in `METHODS` and its columns in `COLUMNS`."""

from cbir.methods import auto, copy
from cbir.methods.contract import Column, Method
from cbir.methods.regions import REGIONS, Regions
from cbir.methods.shape import SHAPE, Shape
from cbir.methods.sketch import Sketch

METHODS: dict[str, type[Method]] = {
    "auto": auto.Auto,
    "regions": Regions,
    "shape": Shape,
    "copy": copy.Copy,
    "sketch": Sketch,
}
COLUMNS: tuple[Column, ...] = (*auto.COLUMNS, REGIONS, SHAPE, *copy.COLUMNS)


def resolve(method: str | Method) -> Method:
    if isinstance(method, Method):
        return method
    if not isinstance(method, str):
        raise TypeError(f"method is a name or settings such as cbir.Regions(), not {method!r}")
    if method not in METHODS:
        raise ValueError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    return METHODS[method]()
