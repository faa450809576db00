"""The API's work: calls on the index, each kind on threads of its own so that slow ones hold up no others."""

from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any, TypeVar

import anyio
from fastapi import HTTPException

import cbir
from cbir.explanation import PICTURE_SIDE
from cbir.sheet import jpeg
from cbir.web import schemas
from cbir.web.duplicates import DuplicateFinder
from cbir.web.originals import sharpest

Result = TypeVar("Result")

_METHODS = ["auto", "regions", "shape", "copy", "sketch"]
_SEARCHES_AT_ONCE, _DECODES_AT_ONCE = 16, 4


class Service:
    def __init__(self, index: cbir.Index, max_upload: int, max_k: int) -> None:
        self.index = index
        self.max_upload = max_upload
        self.duplicates = DuplicateFinder(index)
        self._max_k = max_k
        self._searches = anyio.CapacityLimiter(_SEARCHES_AT_ONCE)
        self._decodes = anyio.CapacityLimiter(_DECODES_AT_ONCE)

    def info(self) -> schemas.Info:
        info = self.index.info()
        return schemas.Info(
            name=info.path.name if info.path else None,
            entries=info.entries,
            revision=info.revision,
            methods=_METHODS + ["semantic"] * bool(getattr(info, "encoder", None)),
            max_k=self._max_k,
            max_upload=self.max_upload,
            version=cbir.__version__,
        )

    async def query(self, image: IO[bytes] | None, *, k: int, **settings: Any) -> schemas.Hits:
        if k > self._max_k:
            raise HTTPException(422, f"k: input should be less than or equal to {self._max_k}")
        hits = await self._search(image, lambda: self.index.query(image, k, **settings))
        return schemas.Hits(hits=list(map(schemas.hit, hits)))

    async def explain(self, image: IO[bytes] | None, *, hit: str, **settings: Any) -> schemas.Explanation:
        def explain() -> schemas.Explanation:
            found = self.index.explain(hit, image, **settings)
            # The index draws on small pictures. The originals are sharper, where they are to be had.
            query = found.pictures[0]
            if settings["region"] is None:
                query = (
                    cbir.load_image(image, PICTURE_SIDE)
                    if image
                    else sharpest(self.index, settings["id"], PICTURE_SIDE)
                )
            return schemas.explanation(replace(found, pictures=(query, sharpest(self.index, hit, PICTURE_SIDE))))

        return await self._search(image, explain)

    async def picture(self, id: str, size: int) -> bytes:
        return await _run(lambda: jpeg(sharpest(self.index, id, size)), self._decodes)

    async def convert(self, image: IO[bytes], size: int) -> bytes:
        return await _run(lambda: jpeg(cbir.load_image(image, size)), self._searches)

    async def _search(self, image: IO[bytes] | None, work: Callable[[], Result]) -> Result:
        try:
            return await _run(work, self._searches)
        except cbir.Error as error:
            # A query by id reads no picture but the original, to cut a region from. The request itself is sound.
            if image is None and type(error) in (cbir.Error, cbir.ImageError):
                raise HTTPException(409, str(error)) from error
            raise


async def _run(work: Callable[[], Result], limiter: anyio.CapacityLimiter) -> Result:
    try:
        return await anyio.to_thread.run_sync(work, limiter=limiter)
    except (ValueError, TypeError) as error:  # how the index refuses an argument
        raise HTTPException(422, str(error)) from error
