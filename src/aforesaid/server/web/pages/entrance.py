"""Signing in, by link or by key, and out."""

from collections.abc import Mapping
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from aforesaid.server.access import Access
from aforesaid.server.web.site import Site
from aforesaid.server.web.tickets import SURFACE, new_secret
from aforesaid.server.web.visit import own_path
from aforesaid.values.errors import AccessDeniedError


def words_in(form: Mapping[str, str]) -> str:
    """What a person wrote in a form, to show if it could not be saved."""
    return "\n\n".join(filter(None, map(form.get, ("text", "because", "prompt"))))


def send_to_sign_in(site: Site, request: Request, form: Mapping[str, str]) -> Response:
    """Turn away a browser without a session, noting which page it wanted."""
    if "from" in form:
        ended = AccessDeniedError("You were signed out, so nothing was changed. Sign in to go on.")
        return show(site, request, {**form, "back": form["from"]}, ended)
    wanted = f"{site.root}{own_path(request)}?{request.url.query}".removesuffix("?")
    is_worth_noting = request.method == "GET" and wanted != f"{site.root}/"
    query = f"?{urlencode({'back': wanted})}" if is_worth_noting else ""
    return RedirectResponse(f"{site.root}/sign-in{query}", 303)


def show(
    site: Site, request: Request, form: Mapping[str, str], problem: Exception | None = None
) -> Response:
    """The sign-in page. It sets a cookie that opens nothing, for its CSRF token to hang on."""
    secret = site.secret(request) or new_secret()
    back = form.get("back") or request.query_params.get("back", "")
    values = {"back": back, "problem": problem, "unsaved": words_in(form)}
    page = site.render("sign_in.html", secret, 403 if problem else 200, **values)
    return site.set_secret(request, page, secret)


def follow_link(site: Site, request: Request, form: Mapping[str, str]) -> Response:
    """Spend a single-use link on a session."""
    try:
        access = site.tickets.admit("link", request.query_params.get("link", ""))
    except AccessDeniedError as error:
        return show(site, request, form, error)
    return _start_session(site, request, access, None)


def sign_in(site: Site, request: Request, form: Mapping[str, str]) -> Response:
    """Trade a key for a session."""
    try:
        access = site.server.gate.admit(form.get("key"), SURFACE)
        return _start_session(site, request, access, form.get("back"))
    except AccessDeniedError as error:
        return show(site, request, form, error)


def sign_out(site: Site, request: Request, form: Mapping[str, str]) -> Response:
    """End the session, so that a copy of its cookie opens nothing either."""
    site.tickets.end_session(site.secret(request))
    return RedirectResponse(f"{site.root}/sign-in", 303)


def _start_session(site: Site, request: Request, access: Access, back: str | None) -> Response:
    secret = site.tickets.issue("session", access)
    site.tickets.end_session(site.secret(request))
    onward = RedirectResponse(site.own_address(back) or f"{site.root}/", 303)
    return site.set_secret(request, onward, secret)
