"""How a client that is given only our `/mcp` address finds out the rest."""

import ipaddress
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import Request

from aforesaid.server.config import Config
from aforesaid.server.guards import origin_of
from aforesaid.values.errors import InvalidInputError

RESOURCE_PATH = "/mcp"
RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource"
SERVER_METADATA_PATH = "/.well-known/oauth-authorization-server"
READ, WRITE = "memory:read", "memory:write"

# Some clients take the first of these even when they hold a secret, so "none" comes last.
_CLIENT_PROOFS = ["client_secret_post", "client_secret_basic", "none"]


def base_url(config: Config, request: Request) -> str:
    """Our address as clients know it, with no final slash. The frame has vetted the Host."""
    return _canonical(config.public_url or str(request.base_url))


def issuer(config: Config, request: Request) -> str:
    """`base_url`, provided that it is safe to type a key into and to send tokens to."""
    url = base_url(config, request)
    if not url.startswith("https://") and not is_loopback(url):
        raise InvalidInputError(
            "OAuth needs HTTPS, except on this machine. Put the server behind a reverse proxy or "
            "a tunnel and start it with --public-url https://…, or send a key as a bearer token."
        )
    return url


def is_loopback(url: str) -> bool:
    """Whether a URL stays on the machine that opens it."""
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_our_resource(resource: str, issuer: str) -> bool:
    """Whether a resource indicator (RFC 8707) names this server, whatever query it carries."""
    try:
        return _canonical(resource) in (issuer, issuer + RESOURCE_PATH)
    except ValueError:
        return False


def scopes(read_only: bool) -> list[str]:
    """The scopes of a token."""
    return [READ] if read_only else [READ, WRITE]


def is_read_only(asked: list[str]) -> bool:
    """Whether a client asks only to read. Scopes that are not ours are ignored."""
    return READ in asked and WRITE not in asked


def challenge(base_url: str, *, refused: bool) -> str:
    """The `WWW-Authenticate` header that sends a client to sign in."""
    error = 'error="invalid_token", ' if refused else ""
    metadata = base_url + RESOURCE_METADATA_PATH + RESOURCE_PATH
    return f'Bearer {error}resource_metadata="{metadata}", scope="{READ} {WRITE}"'


def resource_metadata(issuer: str) -> dict[str, Any]:
    """RFC 9728."""
    return {
        "resource": issuer + RESOURCE_PATH,
        "resource_name": "Aforesaid",
        "authorization_servers": [issuer],
        "scopes_supported": [READ, WRITE],
        "bearer_methods_supported": ["header"],
    }


def server_metadata(issuer: str) -> dict[str, Any]:
    """RFC 8414."""
    return {
        "issuer": issuer,
        "authorization_endpoint": f"{issuer}/oauth/authorize",
        "token_endpoint": f"{issuer}/oauth/token",
        "registration_endpoint": f"{issuer}/oauth/register",
        "revocation_endpoint": f"{issuer}/oauth/revoke",
        "scopes_supported": [READ, WRITE],
        "response_types_supported": ["code"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": _CLIENT_PROOFS,
        "revocation_endpoint_auth_methods_supported": _CLIENT_PROOFS,
        "authorization_response_iss_parameter_supported": True,
    }


def _canonical(url: str) -> str:
    return origin_of(url) + urlsplit(url).path.rstrip("/")
