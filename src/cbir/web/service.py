"""The API's work: calls on the index, each kind on threads of its own so that slow ones hold up no others."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from typing import IO, Any, TypeVar

from fastapi import HTTPException

import cbir
from cbir.explanation import PICTURE_SIDE
from cbir.methods import METHODS
from cbir.sheet import jpeg
from cbir.web import schemas
from cbir.web.duplicates import DuplicateFinder
from cbir.web.originals import sharpest

Result = TypeVar("Result")

# Each thread keeps a cache of the index, and the allocator keeps its freed memory, so there are few.
_LOOKUP_THREADS, _SEARCH_THREADS, _PICTURE_THREADS = 2, 6, 2


class Service:
    def __init__(self, index: cbir.Index, max_upload: int, max_k: int) -> None:
        self._index = index
        self.max_upload = max_upload
        self.finders = {edits: DuplicateFinder(index, edits) for edits in (False, True)}
        self._max_k = max_k
        self._lookups = ThreadPoolExecutor(_LOOKUP_THREADS, "cbir-lookup")
        self._searches = ThreadPoolExecutor(_SEARCH_THREADS, "cbir-search")
        self._pictures = ThreadPoolExecutor(_PICTURE_THREADS, "cbir-picture")

    async def info(self) -> schemas.Info:
        info = await _run(self._lookups, self._index.info)
        return schemas.Info(
            name=info.path.name if info.path else None,
            entries=info.entries,
            revision=info.revision,
            methods=[name for name in METHODS if info.encoder or name != "semantic"],
            max_k=self._max_k,
            max_upload=self.max_upload,
            version=cbir.__version__,
        )

    async def entries(self, start: int, stop: int) -> schemas.Entries:
        total, entries = await _run(self._lookups, lambda: (len(self._index), self._index.entries(start, stop)))
        return schemas.Entries(total=total, entries=list(map(schemas.entry, entries)))

    async def entry(self, id: str) -> schemas.Entry:
        return schemas.entry(await _run(self._lookups, lambda: self._index[id]))

    async def preview(self, id: str) -> bytes:
        return await _run(self._lookups, lambda: self._index.preview(id))

    async def duplicates(self, edits: bool, start: int, stop: int) -> schemas.Duplicates:
        groups = await self.finders[edits].groups((await self.info())["revision"])
        spare = [hit.file_size or 0 for group in groups for hit in group[1:]]
        shown = [list(map(schemas.hit, group)) for group in groups[start:stop]]
        return schemas.Duplicates(total=len(groups), spare_copies=len(spare), spare_bytes=sum(spare), groups=shown)

    async def query(self, image: IO[bytes] | None, *, k: int, **settings: Any) -> schemas.Hits:
        if k > self._max_k:
            raise HTTPException(422, f"k: input should be less than or equal to {self._max_k}")
        hits = await _run(self._searches, lambda: self._index.query(image, k, **settings), image)
        return schemas.Hits(hits=list(map(schemas.hit, hits)))

    async def explain(self, image: IO[bytes] | None, *, hit: str, **settings: Any) -> schemas.Explanation:
        def explain() -> schemas.Explanation:
            found = self._index.explain(hit, image, **settings)
            # The index draws on small pictures. The originals are sharper, where they are to be had.
            query = found.pictures[0]
            if settings["region"] is None:
                query = (
                    cbir.load_image(image, PICTURE_SIDE)
                    if image
                    else sharpest(self._index, settings["id"], PICTURE_SIDE)
                )
            return schemas.explanation(replace(found, pictures=(query, sharpest(self._index, hit, PICTURE_SIDE))))

        return await _run(self._pictures, explain, image)

    async def picture(self, id: str, size: int) -> bytes:
        return await _run(self._pictures, lambda: jpeg(sharpest(self._index, id, size)))

    async def convert(self, image: IO[bytes], size: int) -> bytes:
        return await _run(self._pictures, lambda: jpeg(cbir.load_image(image, size)), image)


async def _run(threads: Executor, work: Callable[[], Result], upload: IO[bytes] | None = None) -> Result:
    try:
        return await asyncio.wrap_future(threads.submit(work))
    except (ValueError, TypeError) as error:  # how the index refuses an argument
        raise HTTPException(422, str(error)) from error
    except cbir.Error as error:
        # With no upload, the picture at fault is an entry's original, which a region needs. The request is sound.
        if upload is None and type(error) in (cbir.Error, cbir.ImageError):
            raise HTTPException(409, str(error)) from error
        raise
