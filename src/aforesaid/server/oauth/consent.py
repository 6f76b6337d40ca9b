"""The authorization endpoint: a page on which a key's holder lets a client in.

The request travels in the form, and the proof is a key typed into it. With no cookie and no
pending state, there is nothing for another site to ride on and nothing for servers to share.
"""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader
from mcp.server.auth.handlers.authorize import AuthorizationRequest
from mcp.server.auth.provider import construct_redirect_uri
from pydantic import ValidationError
from starlette.responses import HTMLResponse, RedirectResponse, Response

from aforesaid.server.access import Gate
from aforesaid.server.oauth import discovery, redirects
from aforesaid.store.oauth import Client, destination
from aforesaid.values.errors import AccessDeniedError, InvalidInputError

_S256_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")
_TEMPLATES = Environment(loader=PackageLoader(__package__, "."), autoescape=True)


@dataclass(frozen=True, slots=True)
class _ConsentRequest:
    """An authorization request that is in order."""

    request: AuthorizationRequest
    client: Client
    redirect_uri: str
    issuer: str

    @property
    def may_write(self) -> bool:
        return not discovery.is_read_only((self.request.scope or "").split())

    def answer(self, **fields: str) -> Response:
        uri = construct_redirect_uri(
            self.redirect_uri, **fields, state=self.request.state, iss=self.issuer
        )
        # A 307 would have the browser post the form, key and all, to the client.
        return RedirectResponse(uri, 303, {"Cache-Control": "no-store"})


class Consent:
    """Shows the page and takes its answer. Both read a database, so call them in a thread."""

    def __init__(self, gate: Gate) -> None:
        self._grants, self._gate = gate.grants, gate

    def respond(self, fields: Mapping[str, str], issuer: str, *, submitted: bool) -> Response:
        """Answer a visit, or the submitted form.

        A faulty request ends here and is never redirected: anyone can register any address, so
        that would lend our name to links that lead anywhere (RFC 9700, section 4.11).
        """
        try:
            asked = self._read(fields, issuer)
        except InvalidInputError as error:
            return _page(400, problem=str(error))
        if not submitted:
            return _form(asked)
        if fields.get("decision") == "deny":
            return asked.answer(error="access_denied")
        read_only = fields.get("access") != "write" or not asked.may_write
        try:
            return asked.answer(code=self._approve(asked, fields.get("key"), read_only))
        except AccessDeniedError as error:
            return _form(asked, 403, read_only=read_only, problem=str(error))

    def _read(self, fields: Mapping[str, str], issuer: str) -> _ConsentRequest:
        try:
            request = AuthorizationRequest.model_validate({k: v for k, v in fields.items() if v})
        except ValidationError as error:
            fault = error.errors()[0]
            raise InvalidInputError(f"{fault['loc'][0]}: {fault['msg']}.") from error
        if not _S256_CHALLENGE.fullmatch(request.code_challenge):
            raise InvalidInputError("code_challenge is not a SHA-256 digest in base64url.")
        if not (client := self._grants.client(request.client_id)):
            raise InvalidInputError(
                "This server does not know the application. Remove the connector and add it again."
            )
        redirect_uri = str(request.redirect_uri or "")
        if not redirects.is_registered(redirect_uri, client):
            raise InvalidInputError("redirect_uri must be one that the application registered.")
        if request.resource and not discovery.is_our_resource(request.resource, issuer):
            ours = issuer + discovery.RESOURCE_PATH
            raise InvalidInputError(f"The application asks for another server. This one is {ours}.")
        return _ConsentRequest(request, client, redirect_uri, issuer)

    def _approve(self, asked: _ConsentRequest, key: str | None, read_only: bool) -> str:
        if not (key and key.strip()):
            raise AccessDeniedError("Enter a key to show that these memories are yours.")
        access = self._gate.admit(key, "oauth")
        access.require("read")
        return self._grants.approve(
            asked.client,
            access.key.id,
            read_only=read_only or "write" not in access.rights,
            redirect_uri=asked.redirect_uri,
            challenge=asked.request.code_challenge,
        )


def _form(asked: _ConsentRequest, status: int = 200, **values: Any) -> Response:
    return _page(
        status,
        client=asked.client.name,
        destination=destination(asked.redirect_uri),
        is_local=not asked.redirect_uri.startswith("https:"),
        may_write=asked.may_write,
        request=asked.request.model_dump(mode="json", exclude_none=True),
        **values,
    )


def _page(status: int, **values: Any) -> Response:
    nonce = secrets.token_urlsafe(16)
    # No form-action: browsers would apply it to the redirect that follows the form.
    policy = (
        f"default-src 'none'; style-src 'nonce-{nonce}'; base-uri 'none'; frame-ancestors 'none'"
    )
    headers = {
        "Cache-Control": "no-store",
        "Content-Security-Policy": policy,
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
    page = _TEMPLATES.get_template("consent.html").render(nonce=nonce, **values)
    return HTMLResponse(page, status, headers)
