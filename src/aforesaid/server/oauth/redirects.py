"""Where a browser may be sent with a code."""

from urllib.parse import urlsplit

from pydantic import AnyUrl

from aforesaid.server.oauth.discovery import is_loopback
from aforesaid.store.oauth import Client

MAX_URIS = 20  # Anyone may register, so what is stored is bounded. Real clients need a few.
MAX_URI_LENGTH = 2000  # About the longest that every browser follows.

# Any other scheme is taken to be that of an installed application, such as cursor://.
_BROWSER_SCHEMES = {"about", "blob", "data", "file", "ftp", "javascript", "vbscript", "ws", "wss"}


def objection(uri: str) -> str | None:
    """Why a client may not register this address, if it may not."""
    if len(uri) > MAX_URI_LENGTH:
        return f"is over the limit of {MAX_URI_LENGTH} characters"
    try:
        parts = urlsplit(uri)
    except ValueError:
        return "is not a URL"
    if "#" in uri or "@" in parts.netloc:
        return "has a fragment or a user name"
    in_the_clear = parts.scheme == "http" and not is_loopback(uri)
    if in_the_clear or parts.scheme in ("", *_BROWSER_SCHEMES):
        return "must use HTTPS, a loopback address or an application's own scheme"
    return None


def is_registered(uri: str, client: Client) -> bool:
    """Whether this is one of a client's addresses, exactly but for the port of a loopback one."""
    return objection(uri) is None and _identity(uri) in map(_identity, client.redirect_uris)


def _identity(uri: str) -> str:
    """A program on the user's machine listens on whichever port is free (RFC 8252)."""
    parts = urlsplit(uri)
    if parts.scheme == "http":
        return parts._replace(netloc=parts.hostname or "", path=parts.path or "/").geturl()
    return str(AnyUrl(uri))
