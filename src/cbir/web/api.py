"""The API's routes. Their docstrings are its OpenAPI descriptions."""

import hashlib
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from cbir.web import parameters, schemas
from cbir.web.parameters import upload
from cbir.web.schemas import Json
from cbir.web.service import Service

_BINARY = {"schema": {"type": "string", "format": "binary"}}
_TAKES_PICTURE: dict[str, Any] = {
    "openapi_extra": {"requestBody": {"required": True, "content": {"application/octet-stream": _BINARY}}}
}
_GIVES_JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": _BINARY}}}}


def routes(service: Service) -> APIRouter:
    api = APIRouter(
        route_class=parameters.ExactRoute,
        responses={"4XX": {"model": schemas.Problem, "description": "Bad input, an unknown id or a refusal"}},
        generate_unique_id_function=lambda route: route.name,
    )

    @api.get("/info", response_model=schemas.Info)
    async def info() -> Response:
        """The size of the index, its methods, and the server's limits."""
        return Json(await service.info())

    @api.get("/entries", response_model=schemas.Entries)
    async def entries(page: Annotated[parameters.Slice, Query()]) -> Response:
        """A slice of the entries, roughly in the order that they were added."""
        return Json(await service.entries(page.start, page.stop))

    @api.get("/entry", response_model=schemas.Entry)
    async def entry(which: Annotated[parameters.ById, Query()]) -> Response:
        """One entry."""
        return Json(await service.entry(which.id))

    @api.get("/preview", **_GIVES_JPEG)
    async def preview(request: Request, which: Annotated[parameters.ById, Query()]) -> Response:
        """The thumbnail that the index stores for an entry."""
        return _jpeg(request, await service.preview(which.id))

    @api.get("/image", **_GIVES_JPEG)
    async def image(request: Request, which: Annotated[parameters.SizedById, Query()]) -> Response:
        """An entry as an upright JPEG with no metadata. It is the preview if the original is gone or has changed."""
        return _jpeg(request, await service.picture(which.id, which.size))

    @api.post("/image", **_TAKES_PICTURE, **_GIVES_JPEG)
    async def convert_upload(request: Request, sized: Annotated[parameters.Sized, Query()]) -> Response:
        """The picture in the body as an upright JPEG, since browsers cannot show every format. It is not kept."""
        async with upload(request, service.max_upload) as picture:
            return _jpeg(request, await service.convert(picture, sized.size))

    @api.get("/query", response_model=schemas.Hits)
    async def query_by_id(search: Annotated[parameters.SearchById, Query()]) -> Response:
        """The entries most like an entry, which is left out."""
        return Json(await service.query(None, **dict(search)))

    @api.post("/query", response_model=schemas.Hits, **_TAKES_PICTURE)
    async def query_by_upload(request: Request, search: Annotated[parameters.Search, Query()]) -> Response:
        """The entries most like the picture in the body, which is not kept."""
        async with upload(request, service.max_upload) as picture:
            return Json(await service.query(picture, **dict(search)))

    @api.get("/explain", response_model=schemas.Explanation)
    async def explain_by_id(pair: Annotated[parameters.ExplainingById, Query()]) -> Response:
        """Why `hit` matches the entry `id`."""
        return Json(await service.explain(None, **dict(pair)))

    @api.post("/explain", response_model=schemas.Explanation, **_TAKES_PICTURE)
    async def explain_by_upload(request: Request, pair: Annotated[parameters.Explaining, Query()]) -> Response:
        """Why `hit` matches the picture in the body."""
        async with upload(request, service.max_upload) as picture:
            return Json(await service.explain(picture, **dict(pair)))

    @api.get("/duplicates", response_model=schemas.Duplicates)
    async def duplicates(page: Annotated[parameters.DuplicateSlice, Query()]) -> Response:
        """A slice of the groups of copies. The first call after a change to the index waits for the search."""
        return Json(await service.duplicates(page.edits, page.start, page.stop))

    @api.get("/duplicates/progress", response_model=schemas.Progress)
    async def duplicates_progress(kind: Annotated[parameters.Copies, Query()]) -> Response:
        """How far that search has come."""
        return Json(service.finders[kind.edits].progress)

    return api


def _jpeg(request: Request, picture: bytes) -> Response:
    """An id can be given a new picture, so a browser may keep this one only by asking whether it is still current."""
    headers = {"ETag": f'"{hashlib.blake2s(picture, digest_size=12).hexdigest()}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(picture, media_type="image/jpeg", headers=headers)
