"""What goes to a provider and what comes back, apart from the bodies."""

import io
import re
from collections.abc import Iterable, Mapping
from functools import cache
from urllib.parse import quote, unquote
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
from starlette.requests import Request
from yarl import URL

from aforesaid.server.access import header_text, presented_key
from aforesaid.server.catalogue import KEY_PREFIX
from aforesaid.server.config import Upstream
from aforesaid.server.proxy import controls
from aforesaid.server.proxy.dialect import Provider
from aforesaid.values.errors import AccessDeniedError, InvalidInputError

_TIMEOUT = aiohttp.ClientTimeout(total=4 * 3600, connect=10)  # The client's own limit comes first.
_MAX_HEADER_BYTES = 64 << 10  # aiohttp's own 8 KB would refuse a gateway's long cookies.
_PATH = re.compile(
    r".*?/(?:v1|openai)/(?P<whole>(?:v1/)?(?P<deployment>deployments/[^/]+/)?(?P<route>.*))"
)
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"}
    | {"te", "trailer", "transfer-encoding", "upgrade", "content-length"}
)
_OURS_IN_REQUESTS = controls.HEADERS | {"x-memory-key", "x-provider-key", "cookie"}
_NOT_FORWARDED = _HOP_BY_HOP | _OURS_IN_REQUESTS | {"host", "expect", "accept-encoding"}
# The last ones would make rules for our address, and not the provider's.
_NOT_RETURNED = _HOP_BY_HOP.union(
    ("content-encoding", "date", "server", "set-cookie", "alt-svc", "strict-transport-security")
)
# All vaults share the server's provider key, so it reaches no files, listings or account settings.
_OPEN_TO_SERVER_KEY = {
    "GET": ("models", "responses/", "conversations/"),
    "POST": (
        *("chat/completions", "completions", "responses", "conversations", "messages"),
        *("embeddings", "moderations", "audio/", "images/"),
    ),
    "DELETE": ("responses/", "conversations/"),
}


def open_session() -> aiohttp.ClientSession:
    """The connections to all providers. They keep no cookie, and add no header of their own.

    This is aiohttp and not httpx, whose pure Python costs a whole core at 200 streams.
    """
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=httpx.create_ssl_context()),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("accept", "content-type", "user-agent"),
        timeout=_TIMEOUT,
        max_field_size=_MAX_HEADER_BYTES,
    )


def our_key(headers: Mapping[str, str]) -> str | None:
    """The key that is meant for us, where a provider's may stand beside it."""
    for name in () if headers.get("x-memory-key") else ("x-api-key", "api-key"):
        if headers.get(name, "").startswith(KEY_PREFIX):
            return headers[name]
    return presented_key(headers)


class Target:
    """Where one request goes, and under which headers. The request has no say in the host."""

    def __init__(
        self, request: Request, provider: Provider, upstream: Upstream, query: str
    ) -> None:
        self._method = request.method
        is_azure = URL(upstream.url).path.rstrip("/") == "/openai"
        raw_path, path, query = _route(request, query, is_azure=is_azure)
        secret = (our_key(request.headers) or "").strip().partition(":")[0]
        query = "&".join(pair for pair in query.split("&") if secret not in unquote(pair))
        self._url = _url(provider, upstream.url, raw_path, query)
        self._headers = [
            (name, value)
            for name, value in _end_to_end(request.headers.items(), _NOT_FORWARDED)
            if secret not in value and not (name in _KEY_HEADERS and _is_ours(value))
        ]
        key = request.headers.get("x-provider-key")
        if not key and upstream.key and not any(name in _KEY_HEADERS for name, _ in self._headers):
            _require_open(request.method, path)
            key = upstream.key
        if key and not _is_ours(key):
            self._headers = [pair for pair in self._headers if pair[0] not in _KEY_HEADERS]
            name = "x-api-key" if provider == "anthropic" else "api-key" if is_azure else None
            self._headers.append((name, key) if name else ("authorization", f"Bearer {key}"))
        if self._url.user is not None:  # A password in the provider's URL takes this header.
            self._headers = [pair for pair in self._headers if pair[0] != "authorization"]
        self._headers.append(("accept-encoding", "identity"))  # A compressor holds chunks back.

    async def send(self, session: aiohttp.ClientSession, body: bytes) -> aiohttp.ClientResponse:
        """Send the request, and return the response with its body still to be read."""
        return await session.request(
            self._method,
            self._url,
            headers=[(name, header_text(value)) for name, value in self._headers],
            data=io.BytesIO(body) if body else None,
            allow_redirects=False,
            proxy=_outbound_proxy(self._url.scheme, self._url.host_port_subcomponent or ""),
        )


def returned_headers(response: aiohttp.ClientResponse) -> list[tuple[bytes, bytes]]:
    """The provider's headers that the client should see."""
    pairs = [(k.decode("latin-1").lower(), v.decode("latin-1")) for k, v in response.raw_headers]
    return [
        (name.encode("latin-1"), value.encode("latin-1"))
        for name, value in _end_to_end(pairs, _NOT_RETURNED)
        if not name.startswith("access-control-")
    ]


def _route(request: Request, query: str, *, is_azure: bool) -> tuple[str, str, str]:
    """The path to send, the route that it stands for, and the query.

    The deployment and version that Azure's clients add go on to Azure alone.
    """
    found = _PATH.fullmatch(request.scope["raw_path"].decode("latin-1"))
    steps = unquote(found[0] if found else "").replace("\\", "/").removesuffix("/").split("/")[1:]
    if found is None or not {".", "..", ""}.isdisjoint(steps):
        raise InvalidInputError("A path to a provider may hold no `.`, `..` or empty step.")
    if is_azure:
        return found["whole"], unquote(found["route"]), query
    if found["deployment"] or found[0].startswith("/openai"):
        query = "&".join(pair for pair in query.split("&") if not pair.startswith("api-version="))
    return found["route"], unquote(found["route"]), query


def _url(provider: Provider, base: str, path: str, query: str) -> URL:
    """By custom an OpenAI base URL ends in its version, and an Anthropic one does not."""
    url = URL(base)
    prefix = quote(url.path.rstrip("/"))
    if provider == "anthropic" or not prefix:
        prefix = prefix.removesuffix("/v1") + "/v1"
    query = "&".join(filter(None, (url.raw_query_string, query)))
    target = quote(f"{prefix}/{path}?{query}".removesuffix("?"), "/?%&=+:@,;$!'()*[]", "latin-1")
    return URL(f"{url.scheme}://{url.raw_authority}{target}", encoded=True)


@cache
def _outbound_proxy(scheme: str, host: str) -> str | None:
    """The proxy that `HTTPS_PROXY` and its kin name. aiohttp's own look-up also reads `.netrc`."""
    named = {} if proxy_bypass(host) else getproxies()
    proxy = named.get(scheme) or named.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _end_to_end(pairs: Iterable[tuple[str, str]], dropped: frozenset[str]) -> list[tuple[str, str]]:
    pairs = list(pairs)
    listed = ",".join(value for name, value in pairs if name == "connection")
    dropped |= {name.strip().lower() for name in listed.split(",")}
    return [(name, value) for name, value in pairs if name not in dropped]


def _is_ours(credential: str) -> bool:
    return credential.rpartition(" ")[2].startswith(KEY_PREFIX)


def _require_open(method: str, path: str) -> None:
    is_open = path.startswith(_OPEN_TO_SERVER_KEY.get(method, ()))
    if not is_open or path.startswith("messages/batches"):
        raise AccessDeniedError(
            "The server's provider key is for inference alone. Send your own in X-Provider-Key."
        )
