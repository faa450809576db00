"""The web app and its HTTP API, as an ASGI application. It needs the `web` extra, and only ever reads the index."""

import mimetypes
from collections.abc import Iterable
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

import cbir
from cbir.web import problems
from cbir.web.access import Access
from cbir.web.api import routes
from cbir.web.service import Service

__all__ = ["create_app"]

_STATIC = Path(__file__).with_name("static")
# Some systems' registers of file types call a script plain text, which a browser will not run.
mimetypes.add_type("text/javascript", ".js")


def create_app(
    index: cbir.Index,
    *,
    token: str | None = None,
    hosts: Iterable[str] | None = None,
    max_upload: int = 64_000_000,
    max_k: int = 500,
) -> FastAPI:
    """An application to run with any ASGI server, or to mount under any prefix in another.

    By default it answers this machine alone. With a `token`, every request must carry it, and may come to any address.
    `hosts` are further names that it may be called by, or "*" for any; with those and no token, the application that
    mounts it decides who gets in. `max_upload` is in bytes, and `max_k` is the most hits that a query may ask for.
    """
    if min(max_upload, max_k) < 1:
        raise ValueError(f"max_upload and max_k must be at least 1, not {max_upload} and {max_k}")
    app = FastAPI(
        title="cbir",
        version=cbir.__version__,
        summary="Search a collection of pictures by example.",
        description="Read-only. Where the server has a token, send it as `Authorization: Bearer TOKEN`.",
        # FastAPI's own pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        exception_handlers=problems.HANDLERS,
    )
    app.add_middleware(Access(token, hosts).guard)
    app.include_router(routes(Service(index, max_upload, max_k)), prefix="/api")
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_route("/", lambda _: FileResponse(_STATIC / "index.html"), ["GET"], include_in_schema=False)
    return app
