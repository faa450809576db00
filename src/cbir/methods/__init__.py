"""The built-in methods. Adding one takes a module here, its name in `METHODS` and its columns in `COLUMNS`."""

from cbir.methods.contract import Column, Method
from cbir.methods.regions import REGIONS, Regions
from cbir.methods.shape import SHAPE, Shape

METHODS: dict[str, type[Method]] = {"auto": Regions, "regions": Regions, "shape": Shape}
COLUMNS: tuple[Column, ...] = (REGIONS, SHAPE)


def resolve(method: str | Method) -> Method:
    if isinstance(method, Method):
        return method
    if not isinstance(method, str):
        raise TypeError(f"method is a name or settings such as cbir.Regions(), not {method!r}")
    if method not in METHODS:
        raise ValueError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    return METHODS[method]()
