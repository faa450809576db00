"""What a method is, and what it may ask of an index.

A method declares the columns that it stores, compares two subjects, and searches a collection. It knows nothing of
SQL, files or ids: entries are slots, numbered from 0 without gaps.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from cbir.images import Picture
from cbir.records import Bytes, Entry, Placement, Scores, Slots, Vectors


@dataclass(frozen=True, eq=False)
class Column:
    """A signature of `width` bytes that every entry stores.

    Raise `version` whenever `describe` changes: an index then works the column out again. Records are read from a
    file, so a kernel must be safe on any bytes. If it `is_vector`, of signed bytes, a large index offers `candidates`.
    """

    name: str
    version: int
    width: int
    describe: Callable[[Picture], Bytes]
    is_vector: bool = False


class Subject(Protocol):
    """One side of a comparison: a fresh picture or a stored entry."""

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the upright original."""

    @property
    def pixels(self) -> Bytes:
        """The small picture, H x W x 3. For a stored entry this decodes the preview."""

    @property
    def preview(self) -> bytes:
        """The JPEG that an index stores, or would store, for it."""

    def record(self, column: Column) -> Bytes:
        """Its `column.width` bytes of a column."""


class Collection(Protocol):
    """An index at one moment. Threads may share it; its arrays must not be changed, or kept past the search."""

    @property
    def size(self) -> int:
        """The number of slots."""

    def column(self, column: Column) -> Bytes:
        """Every record, size x width. The column stays in memory for later searches."""

    def take(self, column: Column, slots: Slots) -> Bytes:
        """The records of some slots, without loading the column: a few microseconds each if it is not in memory."""

    def stream(self, column: Column) -> Iterator[Bytes]:
        """Every record, in consecutive runs, without keeping the column in memory."""

    def candidates(self, column: Column, probe: Vectors, count: int, allowed: Slots | None) -> Slots | None:
        """The `count` allowed slots whose vectors seem nearest the probe; None if the index is too small to say."""

    def subject(self, slot: int) -> Subject: ...

    def previews(self, slots: Slots) -> list[bytes]: ...

    def entries(self, slots: Slots) -> list[Entry]: ...

    def digests(self, slots: Slots) -> list[bytes | None]:
        """Each entry's hash of its file's bytes; None for one that was added as pixels."""

    def best(self, scores: Scores, count: int, slots: Slots | None = None) -> Slots:
        """The positions of the `count` highest scores, best first and ties in order of id.

        `scores[i]` belongs to `slots[i]`, or to slot i if there are none.
        """


@dataclass(frozen=True)
class Query:
    """A request for the best `k` of the `allowed` slots (ascending and never empty; None allows all)."""

    subject: Subject
    k: int
    allowed: Slots | None = None
    min_similarity: float = 0.0
    like: Sequence[Subject] = ()
    unlike: Sequence[Subject] = ()
    exact: bool = False
    threads: int = 1


class Matches(NamedTuple):
    """At most `k` slots, best first and ties in order of id, none below `min_similarity`."""

    slots: Slots
    scores: Scores
    similarities: Scores
    placements: Sequence[Placement] | None = None


class Method(ABC):
    """A way to rank pictures, with its query-time settings."""

    @abstractmethod
    def compare(self, query: Subject, stored: Subject) -> float:
        """The similarity in [0, 1] that `search` reports for this pair."""

    @abstractmethod
    def search(self, query: Query, collection: Collection) -> Matches:
        """Rank a collection that is not empty."""


class PictureSubject:
    """A picture that is not stored. It works out only the records that are asked for."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.size = picture.size
        self.pixels = picture.pixels

    @property
    def preview(self) -> bytes:
        return self.picture.preview

    def record(self, column: Column) -> Bytes:
        return self.picture.analysed(column.describe)
