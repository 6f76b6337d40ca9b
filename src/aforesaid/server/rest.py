"""The REST API: a route for each operation of the table, within the bounds of the caller's key."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, Literal
from urllib.parse import unquote

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import Response

from aforesaid._version import __version__
from aforesaid.api.admin import Status
from aforesaid.api.remote import arguments, values
from aforesaid.api.remote.operations import (
    ACTOR_HEADER,
    IDENTITY_PATH,
    OPERATIONS,
    PREFIX,
    SURFACE_HEADER,
    Operation,
)
from aforesaid.embed.catalogue import MODELS
from aforesaid.engine.lifecycle.erase import Selection
from aforesaid.server import transfers
from aforesaid.server.access import Access
from aforesaid.server.frame import Server
from aforesaid.store.keys import Key
from aforesaid.values.errors import AccessDeniedError, InvalidInputError, NotFoundError
from aforesaid.values.filters import Filters
from aforesaid.values.memory import UNSET


@dataclass(frozen=True, slots=True, kw_only=True)
class Identity:
    """Which server this is, and what the caller's key is."""

    service: Literal["aforesaid"] = "aforesaid"
    version: str = __version__
    key: Key


def install(server: Server) -> None:
    """Add the routes."""

    async def identity(request: Request) -> Response:
        return _json(Identity(key=(await server.access(request, "api")).key))

    server.add_route(IDENTITY_PATH, identity)
    paths: dict[str, dict[str, Operation]] = {}
    for operation in OPERATIONS:
        paths.setdefault(PREFIX + operation.path, {})[operation.method] = operation
        if operation.takes:
            server.body_limits[PREFIX + operation.path] = server.config.limits.upload_bytes
    for path, methods in paths.items():
        server.add_route(path, _endpoint(server, methods), *methods)


def _endpoint(
    server: Server, methods: dict[str, Operation]
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        operation = methods["GET" if request.method == "HEAD" else request.method]
        access = await server.access(request, "api")
        access.require(*operation.needs)
        body = await request.body() if operation.has_json_body else b""
        answer = partial(_answer, server, operation, access, request, body)
        if not (operation.is_slow or "write" in operation.needs):
            return await to_thread.run_sync(answer)
        kind = "upload" if operation.takes else "slow" if operation.is_slow else "write"
        async with server.turn(access, kind):
            return await to_thread.run_sync(answer)

    return endpoint


def _answer(
    server: Server, operation: Operation, access: Access, request: Request, body: bytes
) -> Response:
    given = _bounded(
        operation, access, arguments.conform(operation, _given(operation, request, body))
    )
    surface, actor = (unquote(request.headers.get(h, "")) for h in (SURFACE_HEADER, ACTOR_HEADER))
    if not server.config.local:
        actor = f"{actor:.200} (key {access.key.id})" if actor else f"key {access.key.id}"
    vault = access.vault.through(surface or "api", actor or None)
    call = partial(attrgetter(operation.name)(vault), **given)
    home = server.config.settings.home
    match operation.name:
        case "export" | "admin.export":
            return transfers.lines_response(call(), "text/plain", holding=vault)
        case "admin.backup":
            return transfers.backup_response(call, home)
        case "admin.restore":
            transfers.restore_from(request, call, home)
            result = None
        case "import_":
            result = call(transfers.request_lines(request))
        case _:
            result = call()
    if operation.signature.return_annotation is None:
        return Response(status_code=204)
    if result is None:
        raise NotFoundError("There is no such memory here. Check its id or key, user and project.")
    if isinstance(result, Status):
        result = server.status_for(access, result)
    return _json(values.wrap(operation, given, result))


def _given(operation: Operation, request: Request, body: bytes) -> dict[str, Any]:
    given = arguments.from_query(operation, request.scope["query_string"])
    if operation.has_json_body:
        if given:
            raise InvalidInputError("This route takes its arguments in a JSON body, not the query.")
        try:
            given = json.loads(body or b"{}")
        except ValueError as error:
            raise InvalidInputError(f"The body is not JSON: {error}") from error
        if not isinstance(given, dict):
            raise InvalidInputError("The body must be a JSON object.")
    if given.keys() & request.path_params.keys():
        raise InvalidInputError("The id is in the path already. Leave it out of the rest.")
    return given | request.path_params


def _bounded(operation: Operation, access: Access, given: dict[str, Any]) -> dict[str, Any]:
    """The arguments, with the key's user and author, unless they ask for more than it allows."""
    if operation.name in ("forget", "preview_forget"):
        _require_selection(given)
    if "user" in operation.parameters:
        given["user"] = access.user(given.get("user"))
    if "author" in operation.signature.parameters:  # As a filter, it is the caller's to choose.
        given["author"] = access.author(given.get("author"))
    if operation.name == "remember" and any(map(given.get, ("supersedes", "cites", "identity"))):
        access.require("read")
    if operation.name == "import_" and access.key.author:
        raise AccessDeniedError("An import names its own authors, so it needs a key without one.")
    if operation.name == "admin.use_model" and given["name"] not in MODELS:
        raise InvalidInputError(
            f"That is not a model that a client can choose. Use one of: {', '.join(MODELS)}. "
            "A folder or an endpoint is set on the server's own machine."
        )
    return given


def _require_selection(given: dict[str, Any]) -> None:
    """A bound key's user must not turn a call that names nothing into "all of theirs"."""
    filters = {name: given[name] for name in given if name in Filters.__annotations__}
    scope = given.get("user"), given.get("project")
    Selection(given.get("id", UNSET), *scope, given.get("everything", False), filters)


def _json(value: object) -> Response:
    return Response(values.to_json(value), media_type="application/json")
