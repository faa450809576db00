"""Every failure as a status and one sentence: {"detail": "..."}."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

import cbir
from cbir.encoders import EncoderError
from cbir.web.schemas import Json, Problem


def problem(status: int, detail: str) -> Response:
    return Json(Problem(detail=detail), status)


async def _handle(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            response = problem(error.status_code, error.detail)
            response.headers.update(error.headers or {})
            return response
        case RequestValidationError():
            return problem(422, "; ".join(map(_complaint, error.errors()[:5])))
        case ClientDisconnect():
            return problem(400, "the upload was cut short")
        case cbir.UnknownIdError():
            return problem(404, str(error))
        case cbir.ImageError():
            return problem(422, f"the picture cannot be read: {error.cause}")
        case cbir.IndexFileError() | EncoderError():
            return problem(503, str(error))
    return problem(422, str(error))


def _complaint(error: dict[str, Any]) -> str:
    reason = "there is no such parameter" if error["type"] == "extra_forbidden" else error["msg"]
    reason = reason.removeprefix("Value error, ")
    return ": ".join([*map(str, error["loc"][1:2]), reason[:1].lower() + reason[1:]])


HANDLERS: dict[int | type[Exception], Callable[[Request, Any], Coroutine[Any, Any, Response]]] = dict.fromkeys(
    (HTTPException, RequestValidationError, ClientDisconnect, cbir.Error), _handle
)
