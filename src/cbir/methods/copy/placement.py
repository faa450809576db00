"""Where a query lies in a stored picture."""

import math
from typing import NamedTuple

from cbir.methods.copy.frames import Warp
from cbir.records import Placement


class Footprint(NamedTuple):
    """A query's top left corner, top side and left side, as x + iy in shares of the stored picture's sides."""

    origin: complex
    across: complex
    down: complex

    @classmethod
    def of(cls, warp: Warp, query: tuple[int, ...], stored: tuple[int, ...]) -> "Footprint":
        """`query` and `stored` are the shapes of the pictures that `warp` joins."""
        across, down, origin = (complex(x / stored[1], y / stored[0]) for x, y in warp.T.tolist())
        return cls(origin, across * query[1], down * query[0])

    @property
    def corners(self) -> tuple[tuple[float, float], ...]:
        """Clockwise in the query."""
        origin, across, down = self
        return tuple((z.real, z.imag) for z in (origin, origin + across, origin + across + down, origin + down))

    @property
    def area(self) -> float:
        return abs((self.across.conjugate() * self.down).imag)

    @property
    def cover(self) -> float:
        """The share of the smaller picture that lies within the larger, going by bounding boxes."""
        shared = whole = 1.0
        for places in zip(*self.corners, strict=True):
            shared *= max(0, min(max(places), 1) - max(min(places), 0))
            whole *= max(places) - min(places)
        return shared / min(whole, 1)

    def placement(self, width: int, height: int) -> Placement:
        """In an original of this size."""
        pixels = Footprint(*(complex(z.real * width, z.imag * height) for z in self))
        across, down = pixels.across / abs(pixels.across), pixels.down / abs(pixels.down)
        mirrored = (down / across).imag < 0
        if mirrored:
            across, down = -across.conjugate(), -down.conjugate()
        turn = across - 1j * down
        (left, right), (top, bottom) = (
            [round(min(max(end(places), 0), side)) for end in (min, max)]
            for places, side in zip(zip(*pixels.corners, strict=True), (width, height), strict=True)
        )
        corners = tuple((round(x, 1), round(y, 1)) for x, y in pixels.corners)
        rotation = round(math.degrees(math.atan2(turn.imag, turn.real)) % 360, 1) % 360
        return Placement((left, top, right, bottom), corners, mirrored, rotation)
