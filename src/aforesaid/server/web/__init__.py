"""The web page, under `/ui`. Its templates and libraries load when it is first asked for."""

from functools import cache
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from aforesaid.server.frame import Server
from aforesaid.server.web.tickets import SURFACE, Tickets


def install(server: Server) -> None:
    """Add the pages, and `POST /ui/links`, which trades a key for a single-use sign-in link."""
    tickets = Tickets(server)
    root = urlsplit(server.config.public_url or "").path.rstrip("/") + "/ui"

    @cache
    def load() -> ASGIApp:
        from aforesaid.server.web.routes import application
        from aforesaid.server.web.site import Site

        return application(Site(server, tickets, root))

    async def pages(scope: Scope, receive: Receive, send: Send) -> None:
        await (await run_in_threadpool(load))(scope, receive, send)

    async def link(request: Request) -> Response:
        access = await server.access(request, SURFACE)
        secret = await run_in_threadpool(tickets.issue, "link", access)
        return JSONResponse(
            {"path": f"/ui/enter?link={secret}"}, 200, {"Cache-Control": "no-store"}
        )

    async def home(request: Request) -> Response:
        return RedirectResponse(f"{root}/")

    server.add_route("/", home)
    server.add_route("/ui", home)
    server.add_route("/ui/links", link, "POST")
    server.app.mount("/ui", pages)
