"""An OAuth client taken step by step, and the person at its consent page."""

import base64
import hashlib
import html
import re
import secrets
from urllib.parse import parse_qsl, urljoin, urlsplit

CALLBACK = "https://assistant.example.test/callback"


def submit(http, page, **answers):
    """Fill in a consent page as a browser would. The redirect is returned, never followed."""
    assert page.status_code == 200, page.text
    hidden = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)">', page.text)
    fields = {name: html.unescape(value) for name, value in hidden}
    action = urljoin(str(page.url), re.search(r'<form [^>]*action="([^"]*)"', page.text)[1])
    return http.post(action, data=fields | {"decision": "allow", "access": "write"} | answers)


def query_of(redirect):
    assert redirect.status_code == 303, redirect.text
    return dict(parse_qsl(urlsplit(redirect.headers["location"]).query))


def rpc(http, secret, method="tools/list", params=None, path="/mcp"):
    """One bare MCP request."""
    headers = {"Accept": "application/json, text/event-stream"}
    if secret:
        headers["Authorization"] = f"Bearer {secret}"
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
    return http.post(path, json=message, headers=headers)


def register(http, **metadata):
    usual = {
        "client_name": "Assistant",
        "redirect_uris": [CALLBACK],
        "token_endpoint_auth_method": "none",
    }
    return http.post("/oauth/register", json=usual | metadata)


class Connector:
    """A registered client."""

    def __init__(self, http, **metadata):
        self.http = http
        registered = register(http, **metadata)
        assert registered.status_code == 201, registered.text
        self.id = registered.json()["client_id"]
        self.secret = registered.json().get("client_secret")
        self.verifier = secrets.token_urlsafe(48)

    def visit(self, **changes):
        digest = hashlib.sha256(self.verifier.encode()).digest()
        request = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("="),
            "code_challenge_method": "S256",
            "state": "s1",
        }
        return self.http.get("/oauth/authorize", params=request | changes)

    def code(self, key, **answers):
        return query_of(submit(self.http, self.visit(), key=key, **answers))["code"]

    def post(self, path, auth=None, **fields):
        proof = {"client_id": self.id, "client_secret": self.secret or ""}
        return self.http.post(path, data=proof | fields, auth=auth)

    def redeem(self, code, **changes):
        fields = {"code": code, "code_verifier": self.verifier, "redirect_uri": CALLBACK}
        return self.post("/oauth/token", grant_type="authorization_code", **fields | changes)

    def refresh(self, tokens, **more):
        token = tokens["refresh_token"]
        return self.post("/oauth/token", grant_type="refresh_token", refresh_token=token, **more)

    def connect(self, key, **answers):
        """Go through the whole flow, and return the tokens."""
        return self.redeem(self.code(key, **answers)).raise_for_status().json()
