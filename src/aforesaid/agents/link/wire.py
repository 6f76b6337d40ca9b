"""Just enough HTTP to talk to the local server over its socket.

Importing `http.client` takes three times as long as starting Python, and `socket` half as long,
so this uses the C module underneath them.
"""

import _socket
import os
import time

from aforesaid.agents.link.address import Address

IDENTITY_PATH = "/local/identity"
HOOK_PATH = "/local/hooks"


class Connection:
    """A connection to the server at an address, which has proved to be that server.

    Every fault is an `OSError`. It is a `TimeoutError` once `timeout_s` has passed, counted over
    the whole life of the connection.
    """

    def __init__(self, address: Address, *, timeout_s: float) -> None:
        if os.stat(address.socket).st_uid != os.geteuid():
            raise ConnectionError(f"{address.socket} belongs to another user.")
        self._deadline = time.monotonic() + timeout_s
        self._key = address.key
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        try:
            self._keep_deadline()
            self._socket.connect(address.socket)
            if self._exchange(f"GET {IDENTITY_PATH}", "", b"") != address.instance.encode():
                raise ConnectionError(f"Another program answers at {address.socket}.")
        except OSError:
            self.close()
            raise

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Hang up."""
        self._socket.close()

    def post(self, path: str, body: bytes) -> bytes:
        """Send a request as the owner, and return the body of the answer."""
        return self._exchange(f"POST {path}", f"Authorization: Bearer {self._key}\r\n", body)

    def _exchange(self, request: str, headers: str, body: bytes) -> bytes:
        headers += f"Host: localhost\r\nContent-Length: {len(body)}\r\n"
        self._keep_deadline()
        self._socket.sendall(f"{request} HTTP/1.1\r\n{headers}\r\n".encode() + body)
        received = b""
        while b"\r\n\r\n" not in received:
            received += self._receive()
        head, _, answer = received.partition(b"\r\n\r\n")
        length = head.lower().partition(b"\r\ncontent-length:")[2].partition(b"\r\n")[0].strip()
        if not head.startswith(b"HTTP/1.1 200 ") or not length.isdigit():
            status = head.partition(b"\r\n")[0][:60].decode("ascii", "replace")
            raise ConnectionError(f"The local server answered {status!r}.")
        while len(answer) < int(length):
            answer += self._receive()
        return answer

    def _receive(self) -> bytes:
        self._keep_deadline()
        if not (data := self._socket.recv(65536)):
            raise ConnectionResetError("The local server hung up.")
        return data

    def _keep_deadline(self) -> None:
        self._socket.settimeout(max(self._deadline - time.monotonic(), 0.001))


def answers(address: Address, *, timeout_s: float) -> bool:
    """Whether the server at an address is there and responsive."""
    try:
        Connection(address, timeout_s=timeout_s).close()
    except OSError:
        return False
    return True
