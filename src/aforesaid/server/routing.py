"""FastAPI routes that admit the caller before they read a byte of the body."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict

from aforesaid.api.remote.operations import Right
from aforesaid.server.access import Access
from aforesaid.server.frame import Server
from aforesaid.values.errors import InvalidInputError


class Strict(BaseModel):
    """A body or a query. An unknown field is refused, since it may be a misspelt scope."""

    model_config = ConfigDict(extra="forbid")


def keyed_router(server: Server, surface: str, tag: str) -> APIRouter:
    """A router whose every route needs a key, with the rights that its `needs(...)` names."""

    class KeyedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handler = super().get_route_handler()
            rights = (self.openapi_extra or {}).get("x-needs", ())

            async def admitting(request: Request) -> Response:
                request.state.access = await server.access(request, surface)
                request.state.access.require(*rights)
                if request.url.query and not self.dependant.query_params:
                    raise InvalidInputError("This route takes no query string.")
                # MemoryRouter's `ingest` checks its right itself, and answers "accepted".
                if "write" not in rights and self.status_code != 202:
                    return await handler(request)
                await request.body()
                async with server.turn(request.state.access, "write"):
                    return await handler(request)

            return admitting

    return APIRouter(route_class=KeyedRoute, tags=[tag])


def needs(*rights: Right) -> dict[str, Any]:
    """A route's `openapi_extra`, so that the rights that are enforced are those documented."""
    return {"x-needs": list(rights)}


async def _admitted(request: Request) -> Any:
    return request.state.access


Caller = Annotated[Access, Depends(_admitted)]
