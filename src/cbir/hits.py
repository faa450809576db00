"""The list that a search returns."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, SupportsIndex, overload

from cbir.errors import Error
from cbir.images import Source, load_image
from cbir.records import Entry, Hit, Placement

_NOTEBOOK_LIMIT = 100
_THUMBNAIL_SIDE, _QUERY_SIDE = 192, 640


class Hits(list[Hit]):
    """A list of hits, best first. A notebook shows it as thumbnails."""

    def __init__(self, hits: Iterable[Hit], preview: Callable[[str], bytes]) -> None:
        super().__init__(hits)
        self._preview = preview

    @overload
    def __getitem__(self, position: SupportsIndex) -> Hit: ...
    @overload
    def __getitem__(self, position: slice) -> "Hits": ...
    def __getitem__(self, position: SupportsIndex | slice) -> "Hit | Hits":
        if isinstance(position, slice):
            return Hits(super().__getitem__(position), self._preview)
        return super().__getitem__(position)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def html(self, title: str = "Hits", query: Source | None = None) -> str:
        """A contact sheet: one page of HTML that holds its own pictures, headed by the `query` if that is given."""
        from cbir.sheet import hits_sheet, jpeg

        return hits_sheet(self, self._thumbnail, title, None if query is None else jpeg(load_image(query, _QUERY_SIDE)))

    def _repr_html_(self) -> str:
        from cbir.sheet import hits_grid

        if not self:
            return "<p>No hits.</p>"
        more = f"<p>And {len(self) - _NOTEBOOK_LIMIT:,} more.</p>" if len(self) > _NOTEBOOK_LIMIT else ""
        return hits_grid(self[:_NOTEBOOK_LIMIT], self._thumbnail) + more

    def _thumbnail(self, hit: Hit) -> bytes | None:
        """Hits may outlive their entries, or be shown after the `with` block that closed their index."""
        from cbir.sheet import jpeg

        with suppress(Error):
            return self._preview(hit.id)
        with suppress(Error):
            return jpeg(load_image(hit.path, _THUMBNAIL_SIDE)) if hit.path else None
        return None


def as_hit(
    entry: Entry, score: float, similarity: float, placement: Placement | None = None, identical: bool = False
) -> Hit:
    fields = entry.id, entry.path, entry.metadata, entry.width, entry.height, entry.file_size
    return Hit(*fields, score, similarity, placement, identical)
