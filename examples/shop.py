"""A shop's upload endpoint: it rejects a photo that is listed already, and shows the products most like a new one.

pip install ".[web]"
uvicorn --app-dir examples --factory shop:create_app
curl -T boot.jpg "localhost:8000/products/sku-17?name=Boot"
"""

import threading
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Path, Request, Response

import cbir

MAX_UPLOAD_BYTES = 30_000_000


async def upload(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_UPLOAD_BYTES:
            raise HTTPException(413, f"a photo may have at most {MAX_UPLOAD_BYTES:,} bytes")
    return bytes(body)


def create_app(path: str = "shop.cbir") -> FastAPI:
    app, index, listing = FastAPI(title="Shop"), cbir.Index(path), threading.Lock()

    # Plain functions run on FastAPI's threads, which may all share one index.
    @app.put("/products/{sku}")
    def list_product(
        sku: Annotated[str, Path(max_length=100)], name: str, photo: Annotated[bytes, Depends(upload)]
    ) -> list[dict[str, Any]]:
        try:
            with listing:  # so that two uploads of one photo cannot both pass the check
                for copy in index.query(photo, k=2, method="copy"):
                    if copy.id != sku:
                        raise HTTPException(409, f"this photo is already listed as {copy.id}")
                index.add(photo, id=sku, metadata={"name": name})
        except cbir.ImageError as error:
            raise HTTPException(422, f"the photo cannot be read: {error.cause}") from error
        return [{"sku": hit.id, "similarity": hit.similarity, **hit.metadata} for hit in index.query(id=sku, k=5)]

    @app.get("/products/{sku}/thumbnail")
    def thumbnail(sku: str) -> Response:
        try:
            return Response(index.preview(sku), media_type="image/jpeg")
        except cbir.UnknownIdError as error:
            raise HTTPException(404, str(error)) from error

    return app
