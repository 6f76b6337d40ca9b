"""Which address leads to which page, and what every request and response passes through."""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeAlias

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aforesaid.api.remote import codes
from aforesaid.server.web.pages import (
    entrance,
    forget,
    memory,
    notes,
    search,
    status,
    timeline,
    told,
)
from aforesaid.server.web.site import Site
from aforesaid.server.web.visit import Visit, own_path
from aforesaid.values.errors import AccessDeniedError, AforesaidError, InvalidInputError

_Form: TypeAlias = Mapping[str, str]
_Handler: TypeAlias = Callable[[Site, Request, _Form], Response]

_FOR_ANYONE: dict[str, _Handler] = {
    "GET /enter": entrance.follow_link,
    "GET /sign-in": entrance.show,
    "POST /sign-in": entrance.sign_in,
    "POST /sign-out": entrance.sign_out,
    "GET /alive": lambda *_: Response(status_code=204),
}
_FOR_VISITORS: dict[str, Callable[[Visit], Response]] = {
    "GET /": timeline.show,
    "GET /session": timeline.show_session,
    "GET /search": search.show,
    "GET /memories/{id}": memory.show,
    "POST /memories/{id}/{change}": memory.change,
    "GET /forget": forget.preview,
    "POST /forget": forget.erase,
    "GET /notes": notes.show,
    "POST /notes": notes.write,
    "GET /told": told.show,
    "POST /told": told.try_prompt,
    "GET /status": status.show,
    "POST /export": status.export,
    "POST /keys/{id}/revoke": status.revoke_key,
    "POST /grants/{id}/revoke": status.revoke_grant,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Not "no-referrer": a browser would then send its forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_HEADINGS = {400: "That did not work", 403: "Not allowed", 404: "Nothing is here"}
_MAX_FIELDS = 20  # More than any of our forms has.


def application(site: Site) -> ASGIApp:
    """All pages and their static files."""

    async def unrouted(request: Request, error: Any) -> Response:
        message = "There is no such page." if error.status_code == 404 else error.detail
        return site.render(
            "error.html", "", error.status_code, **_error(error.status_code, message)
        )

    handlers = _FOR_ANYONE | {name: _signed_in(page) for name, page in _FOR_VISITORS.items()}
    routes = [_route(site, name, handler) for name, handler in handlers.items()]
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app = Starlette(routes=[*routes, static], exception_handlers={HTTPException: unrouted})
    return _with_headers(app)


def _route(site: Site, name: str, handler: _Handler) -> Route:
    async def endpoint(request: Request) -> Response:
        form: _Form = {}
        try:
            if method == "POST":
                form = await _read_form(site, request)
                _require_own(site, request, form)
            return await run_in_threadpool(handler, site, request, form)
        except AforesaidError as error:
            _, code = codes.classify(error)
            values = _error(code, site.server.explain(error), site.own_address(form.get("from")))
            return site.render("error.html", "", code, **values)

    method, path = name.split()
    return Route(path, endpoint, methods=[method])


async def _read_form(site: Site, request: Request) -> _Form:
    most_bytes = site.server.config.limits.body_bytes
    fields = await request.form(max_files=0, max_fields=_MAX_FIELDS, max_part_size=most_bytes)
    # Browsers send every line break as CRLF, whatever the text had.
    return {name: str(value).replace("\r\n", "\n") for name, value in fields.items()}


def _require_own(site: Site, request: Request, form: _Form) -> None:
    if not site.is_own_form(request, form.get("csrf", "")):
        raise AccessDeniedError(
            "This form is out of date, or did not come from this page. Nothing was changed. "
            "Go back and send it again."
        )


def _signed_in(page: Callable[[Visit], Response]) -> _Handler:
    def handler(site: Site, request: Request, form: _Form) -> Response:
        try:
            access = site.tickets.admit("session", site.secret(request))
        except codes.BadKeyError:
            return entrance.send_to_sign_in(site, request, form)
        request.state.key_id = access.key.id
        visit = Visit(site, request, access, form)
        try:
            return site.once(request, form, lambda: page(visit))
        except AforesaidError as error:
            if isinstance(error, InvalidInputError) and _lacks_user(visit):
                return visit.render("choose_user.html")
            _, code = codes.classify(error)
            values = _error(code, site.server.explain(error), site.own_address(form.get("from")))
            return visit.render("error.html", code, unsaved=entrance.words_in(form), **values)

    return handler


def _lacks_user(visit: Visit) -> bool:
    return visit.user is None and visit.vault.admin.policy().require_user


def _error(code: int, message: str, back: str | None = None) -> dict[str, Any]:
    heading = _HEADINGS.get(code) or HTTPStatus(code).phrase
    return {"heading": heading, "message": message, "back": back}


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        # What is erased must not live on in a browser's cache.
        is_static = scope["type"] == "http" and own_path(Request(scope)).startswith("/static/")
        headers = _HEADERS | {"Cache-Control": "no-cache" if is_static else "no-store"}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await app(scope, receive, send_with_headers)

    return guarded
