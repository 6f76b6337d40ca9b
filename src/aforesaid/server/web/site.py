"""What all pages of one server share: templates, the session cookie, and the care of forms."""

import hmac
import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from aforesaid.server.catalogue import digest
from aforesaid.server.frame import Server
from aforesaid.server.web import markup, wording
from aforesaid.server.web.tickets import LIFETIMES, Tickets, new_secret
from aforesaid.values.reasons import reasons

_FORMS_KEPT = 1000  # A repeat comes within seconds, so few forms can have come between.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    age=wording.age,
    counted=wording.counted,
    day=wording.day,
    day_heading=wording.day_heading,
    highlight=markup.highlight,
    json=partial(json.dumps, ensure_ascii=False),
    markdown=markup.markdown,
    number="{:,}".format,
    plain=markup.plain,
    project_name=wording.project_name,
    reasons=reasons,
    verdict=wording.verdict,
    sentence=markup.sentence,
)


@dataclass(slots=True)
class _Sending:
    """A form that was sent, and where it led if it made its change."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    led_to: str | None = None


@dataclass(frozen=True, slots=True)
class Site:
    """The web page of one server."""

    server: Server
    tickets: Tickets
    root: str
    """The path under which browsers find it."""
    _sendings: dict[str, _Sending] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_local(self) -> bool:
        """Whether it serves one vault to its owner, on their own machine."""
        return self.server.config.local is not None

    def render(self, template: str, secret: str, status: int = 200, /, **values: Any) -> Response:
        """A page whose forms work for the browser that holds `secret`."""
        shared = {"root": self.root, "is_local": self.is_local, "csrf_token": _csrf_token(secret)}
        defaults: dict[str, Any] = dict.fromkeys(("visit", "section", "notice", "problem"))
        defaults |= {"nonce": new_secret(), "unsaved": ""}
        page = _TEMPLATES.get_template(template).render(shared | defaults | values)
        return HTMLResponse(page, status)

    def secret(self, request: Request) -> str:
        """What the browser's cookie holds, or ""."""
        return request.cookies.get(self._cookie_name(request), "")

    def is_own_form(self, request: Request, token: str) -> bool:
        """Whether a form with this CSRF token came from a page that we gave this browser."""
        secret = self.secret(request)
        expected = _csrf_token(secret).encode()
        return bool(secret) and hmac.compare_digest(token.encode("utf-8", "replace"), expected)

    def once(
        self, request: Request, form: Mapping[str, str], act: Callable[[], Response]
    ) -> Response:
        """Act on a form, unless it has just made its change: then lead where it led before."""
        if "nonce" not in form:
            return act()
        key = digest(json.dumps([str(request.url), form]))
        with self._lock:
            sending = self._sendings.setdefault(key, _Sending())
            if len(self._sendings) > _FORMS_KEPT:
                del self._sendings[next(iter(self._sendings))]
        with sending.lock:
            if sending.led_to:
                return RedirectResponse(sending.led_to, 303)
            response = act()
            sending.led_to = response.headers.get("Location")
            return response

    def set_secret(self, request: Request, response: Response, secret: str) -> Response:
        """Have a response put a secret in the browser's cookie."""
        response.set_cookie(
            self._cookie_name(request),
            secret,
            max_age=int(LIFETIMES["session"].total_seconds()),
            path=self.root,
            secure=(self.server.config.public_url or request.url.scheme).startswith("https"),
            httponly=True,
            samesite="lax",
        )
        return response

    def own_address(self, address: str | None) -> str | None:
        """The address, if it is one of these pages, so that no form can lead elsewhere."""
        is_own = address and address.startswith(f"{self.root}/") and address.isprintable()
        return address if is_own else None

    def _cookie_name(self, request: Request) -> str:
        # Cookies ignore ports, and a machine may run a local server for each of several vaults.
        return f"aforesaid_session_{request.url.port}" if self.is_local else "aforesaid_session"


def _csrf_token(secret: str) -> str:
    return digest(f"csrf {secret}")
