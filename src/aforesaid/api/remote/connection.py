"""The client's HTTP: one pool of connections to a server, whose errors arrive as our own."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager

import httpx

from aforesaid._version import __version__
from aforesaid.api.remote.codes import CODES
from aforesaid.api.remote.operations import IDENTITY_PATH
from aforesaid.values.errors import (
    AccessDeniedError,
    AforesaidError,
    InvalidInputError,
    StorageError,
    TooLargeError,
    UnavailableError,
)

_CONNECT_TIMEOUT_S = 5.0  # Allows for a lost packet or two; a dead host still fails soon.
_RATE_LIMIT_WAITS_S = (0.2, 1.0, 2.0)  # Outlasts a burst, and gives up in about 3 s.
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Connection:
    """Safe to share between threads. Nothing is sent until the first call."""

    def __init__(
        self, url: str, key: str | None, transport: httpx.BaseTransport | None, timeout_s: float
    ) -> None:
        self.url = _checked(url)
        if not key or not (key := key.strip()):
            raise AccessDeniedError(f"{self.url} needs a key. Pass key= or set AFORESAID_KEY.")
        if not (key.isascii() and key.isprintable()):
            raise AccessDeniedError("The key holds characters that no key has. Copy it again.")
        self._timeout_s = timeout_s
        self._verified = threading.Event()
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {key}", "User-Agent": f"aforesaid/{__version__}"},
            transport=transport,
            trust_env=httpx.URL(url).host not in _LOOPBACK,
        )

    def close(self) -> None:
        """Hang up."""
        self._http.close()

    def send(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes | Iterable[bytes] = b"",
        *,
        patient: bool = False,
    ) -> httpx.Response:
        """A successful answer, with its body still to be read by `chunks`.

        A `patient` call waits for as long as the server takes.
        """
        if self._http.is_closed:
            raise StorageError(f"The vault {self.url} is closed. Open it again.")
        if not self._verified.is_set():
            self._verify()
        return self._send(method, target, headers, body, patient)

    def chunks(self, response: httpx.Response) -> Iterator[bytes]:
        """An answer's body as it arrives. One that is cut short is an error."""
        with self._our_errors(), closing(response):
            yield from response.iter_bytes()

    def stranger(self, status: int) -> AforesaidError:
        """The error for an answer that is not in our protocol."""
        return UnavailableError(
            f"What answers at {self.url} (with status {status}) is not an Aforesaid server of "
            "this version. Check the address, and that the server is running."
        )

    def _verify(self) -> None:
        """Send no text to another program that has the port, nor under a key that is refused."""
        response = self._send("GET", IDENTITY_PATH, {}, b"", False)
        if self._object(response).get("service") != "aforesaid":
            raise self.stranger(response.status_code)
        self._verified.set()

    def _send(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes | Iterable[bytes],
        patient: bool,
    ) -> httpx.Response:
        connect = min(_CONNECT_TIMEOUT_S, self._timeout_s)
        timeout = httpx.Timeout(None if patient else self._timeout_s, connect=connect)
        waits = list(_RATE_LIMIT_WAITS_S) if isinstance(body, bytes) else []
        while True:
            with self._our_errors():
                request = self._http.build_request(
                    method, self.url + target, headers=headers, content=body, timeout=timeout
                )
                response = self._http.send(request, stream=True)
            if response.is_success:
                return response
            error = self._refusal(response)
            if response.status_code != httpx.codes.TOO_MANY_REQUESTS or not waits:
                raise error
            time.sleep(waits.pop(0))

    def _refusal(self, response: httpx.Response) -> AforesaidError:
        answer = self._object(response)
        if known := CODES.get(str(answer.get("code"))):
            return known[0](str(answer.get("error")))
        if answer.get("code") == "no_such_route":
            return UnavailableError(
                f"The server at {self.url} is too old for this. Upgrade Aforesaid there."
            )
        if response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            return TooLargeError(f"A proxy in front of {self.url} refuses a request this large.")
        return self.stranger(response.status_code)

    def _object(self, response: httpx.Response) -> dict[str, object]:
        with self._our_errors():
            response.read()
        try:
            answer = response.json()
        except ValueError:
            return {}
        return answer if isinstance(answer, dict) else {}

    @contextmanager
    def _our_errors(self) -> Iterator[None]:
        try:
            yield
        except httpx.InvalidURL as error:
            raise TooLargeError("The arguments are too long for a URL.") from error
        except httpx.RequestError as error:
            self._verified.clear()
            reason = str(error) or type(error).__name__
            raise UnavailableError(f"Cannot reach {self.url}: {reason}") from error


def _checked(url: str) -> str:
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise InvalidInputError(f"The server's URL is not valid: {error}") from error
    if not parts.host or parts.userinfo or parts.query or parts.fragment:
        raise InvalidInputError(
            "A server's URL is like https://memory.example.com, with no password or query. "
            "Pass the key as key= or in AFORESAID_KEY."
        )
    return str(parts).rstrip("/")
