"""The plain data that the layers pass to each other and to users."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Vectors = NDArray[np.int8]
Slots = NDArray[np.int64]
Scores = NDArray[np.float64]
Box = tuple[int, int, int, int]
# Called with the amount done and the total, which is None where it is unknown.
Progress = Callable[[int, int | None], object]

# Modification times are kept modulo this, as a wrong clock can give one that no 64-bit integer holds.
TIME_MODULUS = 1 << 63


class Fingerprint(NamedTuple):
    """What tells one encoded image from another. `mtime_ns` is 0 unless the image came from a path."""

    size: int
    mtime_ns: int
    digest: bytes


@dataclass(slots=True)
class Entry:
    """A picture in an index.

    `width` and `height` are the upright original's. `path` is None unless the picture came from a path, and
    `file_size` is None for an array or a Pillow image.
    """

    id: str
    path: Path | None
    metadata: dict[str, Any]
    width: int
    height: int
    file_size: int | None


@dataclass(frozen=True, slots=True)
class Placement:
    """Where a query lies in a stored picture, in pixels of the upright original.

    `corners` are where the query's top left, top right, bottom right and bottom left fall; they lie outside the
    picture where the query shows more. `box` is the (left, top, right, bottom) of the part that both show. To get the
    query, mirror that part left to right if `mirrored`, then turn it `rotation` degrees counter-clockwise.
    """

    box: Box
    corners: tuple[tuple[float, float], ...]
    mirrored: bool
    rotation: float


@dataclass(slots=True)
class Hit(Entry):
    """An entry that a search found.

    `similarity` belongs to the pair, as `compare` gives it; `score` orders the hits. Both lie in [0, 1].
    Copies also have a `placement`. In a group of duplicates, `identical` marks a file with an earlier one's bytes.
    """

    score: float
    similarity: float
    placement: Placement | None = None
    identical: bool = False


@dataclass(frozen=True, slots=True)
class Failure:
    """A picture or folder that was left out: `source` names it and `cause` says why.

    From `add_many`, `position` is its place in the input, and `id` the id that it was given, if any.
    """

    source: str
    cause: str
    position: int | None = None
    id: str | None = None

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


@dataclass(slots=True)
class Report:
    """What `add_many`, `sync` or `merge` did.

    `ids` is filled by `add_many` alone: those of the pictures that went in, in order. `held` counts entries whose
    files are gone but that `sync` kept, because their disk may be unplugged; `failed` says where.
    """

    added: int = 0
    updated: int = 0
    moved: int = 0
    removed: int = 0
    unchanged: int = 0
    held: int = 0
    failed: list[Failure] = field(default_factory=list)
    ids: list[str] = field(default_factory=list, repr=False)


@dataclass(frozen=True, slots=True)
class EncoderInfo:
    """What an index remembers of its encoder.

    Its vectors have `dimensions` numbers, and it sees pictures whose shorter side is at most `side`. If it is
    `pretrained`, the index can load it by its name; otherwise it is an object that has to be passed again.
    """

    name: str
    revision: str
    dimensions: int
    side: int
    pretrained: bool

    def __str__(self) -> str:
        return f"{self.name} (revision {self.revision})" if self.revision else self.name


@dataclass(frozen=True, slots=True)
class Info:
    """Facts about an index. `revision` rises with every change; `signatures` gives each one's version."""

    path: Path | None
    entries: int
    file_size: int | None
    folders: list[str]
    revision: int
    format_version: int
    signatures: dict[str, int]
    encoder: EncoderInfo | None
