"""What the API takes: the parameters in an address, and the picture in a body."""

import json
import re
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import AfterValidator, BaseModel, Field
from starlette.datastructures import QueryParams

from cbir.phrases import file_size

_MAX_PAGE = 500
_MAX_MARKS = 100
_UPLOAD_IN_MEMORY = 1 << 20


class ExactRoute(APIRoute):
    """Reads an address without loss, so that every id can be named: an id may hold a lone surrogate."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_exactly(request: Request) -> Response:
            return await handle(_ExactRequest(request.scope, request.receive))

        return handle_exactly


class _ExactRequest(Request):
    @cached_property
    def query_params(self) -> QueryParams:
        try:
            query = self.scope["query_string"].decode()
            return QueryParams(list(parse_qsl(query, keep_blank_values=True, errors="surrogatepass")))
        except UnicodeDecodeError:
            raise HTTPException(400, "the parameters are not percent-encoded UTF-8") from None


def _box(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d{1,9}(,\d{1,9}){3}", text):
        raise ValueError("give four whole numbers, such as 10,20,300,200")
    return tuple(map(int, text.split(",")))


def _filter(text: str) -> object:
    try:
        where = json.loads(text)
    except (ValueError, RecursionError):
        where = None
    if not isinstance(where, dict):
        raise ValueError('give a JSON object, such as {"shop": "eu"}')
    if "@folder" in where:
        raise ValueError("@folder is a path, and the server takes none from a request")
    return where


class _Parameters(BaseModel, extra="forbid"):
    """A misspelt name is refused, not ignored. `dict(parameters)` are keyword arguments for the index."""


class ById(_Parameters):
    id: str = Field(description="An entry's id.")


class Sized(_Parameters):
    size: int = Field(1600, ge=16, le=4096, description="The longest side, in pixels. Nothing is enlarged.")


class SizedById(Sized, ById):
    pass


class Slice(_Parameters):
    start: int = Field(0, ge=0, description="How many to skip.")
    limit: int = Field(100, ge=1, le=_MAX_PAGE)

    @property
    def stop(self) -> int:
        return self.start + self.limit


class Copies(_Parameters):
    edits: bool = Field(False, description="Count cropped and edited copies too.")


class DuplicateSlice(Slice, Copies):
    pass


class Comparing(_Parameters):
    method: str = Field("auto", description="One of the `methods` that /api/info lists.")
    region: Annotated[str, AfterValidator(_box)] | None = Field(
        None, description="left,top,right,bottom in pixels of the upright query, to use that part alone."
    )


class Search(Comparing):
    k: int = Field(10, ge=1, description="The number of hits, at most the `max_k` that /api/info gives.")
    min_similarity: float | None = Field(None, ge=0, le=1, description="Leave out hits that are less similar.")
    like: list[str] = Field([], max_length=_MAX_MARKS, description="Ids to lean towards.")
    unlike: list[str] = Field([], max_length=_MAX_MARKS, description="Ids to lean away from.")
    where: Annotated[str, AfterValidator(_filter)] | None = Field(
        None, description='A filter on metadata, as JSON: {"shop": "eu", "price": {"<": 50}}.'
    )


class SearchById(Search, ById):
    pass


class Explaining(Comparing):
    hit: str = Field(description="The id of the entry whose match is to be explained.")


class ExplainingById(Explaining, ById):
    pass


@asynccontextmanager
async def upload(request: Request, limit: int) -> AsyncIterator[IO[bytes]]:
    """The body as a file. A large one waits on disk, so that many clients at once cannot fill the memory."""
    too_large = HTTPException(413, f"the picture is larger than the limit of {file_size(limit)}")
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the picture itself as the body, not a form: curl --data-binary @photo.jpg")
    if (declared := request.headers.get("content-length", "")).isdecimal() and int(declared) > limit:
        raise too_large
    with SpooledTemporaryFile(_UPLOAD_IN_MEMORY) as file:
        async for part in request.stream():
            if file.tell() + len(part) > limit:
                raise too_large
            file.write(part)
        yield file
