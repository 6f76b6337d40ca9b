"""JSON answers, and the one shape of every refusal."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from aforesaid.api.remote import codes
from aforesaid.values.errors import AforesaidError, InvalidInputError

_ADVICE = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


def refusal(
    status: int, code: str, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    """An error in our shape."""
    body = json.dumps({"error": message, "code": code})
    return Response(body, status, _ADVICE.get(status, {}) | dict(headers or {}), "application/json")


def error_response(error: AforesaidError) -> Response:
    """The answer for a mistake that a guard finds. Routes just raise their errors."""
    code, status = codes.classify(error)
    return refusal(status, code, str(error))


def handle_errors(app: FastAPI, explain: Callable[[AforesaidError], str]) -> None:
    """Give our errors, and the framework's own, that one shape."""

    async def ours(request: Request, error: Any) -> Response:
        code, status = codes.classify(error)
        return refusal(status, code, explain(error))

    async def malformed(request: Request, error: Any) -> Response:
        first = error.errors()[0]
        where = ".".join(str(step) for step in first["loc"])
        return error_response(InvalidInputError(f"{where:.200}: {first['msg']}."))

    async def unrouted(request: Request, error: Any) -> Response:
        code, message = "invalid_input", f"{error.detail}."
        if error.status_code in (404, 405):
            code, message = "no_such_route", f"{message} GET /openapi.json lists the routes."
        return refusal(error.status_code, code, message, error.headers)

    app.add_exception_handler(AforesaidError, ours)
    app.add_exception_handler(RequestValidationError, malformed)
    app.add_exception_handler(HTTPException, unrouted)
