"""The list that a search returns."""

from collections.abc import Callable, Iterable
from typing import Any

from cbir.records import Entry, Hit, Placement


class Hits(list[Hit]):
    """A list of hits, best first."""

    def __init__(self, hits: Iterable[Hit], preview: Callable[[str], bytes]) -> None:
        super().__init__(hits)
        self._preview = preview

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def as_hit(
    entry: Entry, score: float, similarity: float, placement: Placement | None = None, identical: bool = False
) -> Hit:
    fields = entry.id, entry.path, entry.metadata, entry.width, entry.height, entry.file_size
    return Hit(*fields, score, similarity, placement, identical)
