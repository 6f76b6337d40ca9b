"""A vault on a server. Its methods are those of `Vault`, made from the table of operations."""

import copy
import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self, get_args
from urllib.parse import quote

import httpx

from aforesaid.api.admin import Admin, Status
from aforesaid.api.documents import Documents
from aforesaid.api.remote import arguments, values
from aforesaid.api.remote.connection import Connection
from aforesaid.api.remote.operations import (
    ACTOR_HEADER,
    OPERATIONS,
    PREFIX,
    SURFACE_HEADER,
    Operation,
)
from aforesaid.api.vault import Vault
from aforesaid.engine.sync.exchange import SyncReply, SyncRequest
from aforesaid.home import staging
from aforesaid.home.settings import Settings
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError, NotFoundError, StorageError
from aforesaid.values.reports import Captured

_BY_NAME = {operation.name: operation for operation in OPERATIONS if operation.only is None}
_CHUNK_BYTES = 1 << 16
SYNC_PATH = "/sync"


@dataclass(frozen=True, slots=True)
class _Caller:
    connection: Connection
    clock: Callable[[], datetime]
    surface: str
    actor: str | None = None

    def call(self, name: str, given: dict[str, Any], file: bytes | Iterable[bytes] = b"") -> Any:
        operation = _BY_NAME[name]
        try:
            response = self.send(operation, given, file)
        except NotFoundError:
            if type(None) in get_args(operation.signature.return_annotation):
                return None
            raise
        chunks = self.connection.chunks(response)
        if operation.gives:
            return _lines(chunks)
        body = b"".join(chunks)
        if operation.signature.return_annotation is None:
            return None
        try:
            return values.unwrap(operation, json.loads(body))
        except (ValueError, LookupError, TypeError) as error:
            raise self.connection.stranger(response.status_code) from error

    def send(
        self, operation: Operation, given: dict[str, Any], body: bytes | Iterable[bytes] = b""
    ) -> httpx.Response:
        if "now" in operation.parameters and given.get("now") is None:
            given["now"] = self.clock()  # "Last week" is counted in the caller's zone.
        given = arguments.conform(operation, given)
        target = PREFIX + operation.path
        if operation.has_id_in_path:
            # What is replaced is in no id, and could change the path's meaning.
            id = checks.required_label(given.pop("id"), "id").strip()
            target = target.format(id=re.sub("[^0-9A-Za-z]", "-", id))
        headers = {SURFACE_HEADER: quote(self.surface), ACTOR_HEADER: quote(self.actor or "")}
        headers["Content-Type"] = operation.takes or "application/json"
        if operation.has_json_body:
            body = values.to_json(given).encode()
        elif query := arguments.to_query(given):
            target += f"?{query}"
        return self.connection.send(
            operation.method, target, headers, body, patient=operation.is_slow
        )


class RemoteVault(Vault):
    """What `aforesaid.open` gives for a server's URL. It connects on its first call."""

    def __init__(
        self,
        url: str,
        *,
        key: str | None,
        settings: Settings | None = None,
        surface: str = "library",
        clock: Callable[[], datetime] = moments.now,
        transport: httpx.BaseTransport | None = None,
        timeout_s: float = 120.0,
        before_erasing: Callable[[Vault], object] = lambda vault: None,
    ) -> None:
        self._settings = settings or Settings()
        self._before_erasing = before_erasing
        self._caller = _Caller(Connection(url, key, transport, timeout_s), clock, surface)

    def close(self) -> None:
        self._caller.connection.close()

    def through(self, surface: str, actor: str | None = None) -> Self:
        view = copy.copy(self)
        surface = checks.required_label(surface, "surface")
        view._caller = replace(self._caller, surface=surface, actor=checks.label(actor, "actor"))
        return view

    @property
    def documents(self) -> Documents:
        return _RemoteDocuments(self._caller)

    @property
    def admin(self) -> Admin:
        return _RemoteAdmin(self._caller)

    def import_(self, lines: Iterable[str], *, user: str | None = None) -> Captured:
        lines = [lines] if isinstance(lines, str) else lines
        captured: Captured = self._caller.call("import_", {"user": user}, _encoded(lines))
        return captured

    def _exchange(self, request: SyncRequest) -> SyncReply:
        connection, body = self._caller.connection, values.to_json(request).encode()
        headers = {"Content-Type": "application/json"}
        response = connection.send("POST", PREFIX + SYNC_PATH, headers, body)
        try:
            reply: SyncReply = values.reader(SyncReply)(
                json.loads(b"".join(connection.chunks(response)))
            )
        except (ValueError, TypeError) as error:
            raise connection.stranger(response.status_code) from error
        return reply


class _RemoteDocuments(Documents):
    def __init__(self, caller: _Caller) -> None:
        self._caller = caller


class _RemoteAdmin(Admin):
    """A path here is on the caller's machine: the file crosses the wire, and never its name."""

    def __init__(self, caller: _Caller) -> None:
        self._caller = caller

    def status(self) -> Status:
        status: Status = self._caller.call("admin.status", {})
        return replace(status, location=self._caller.connection.url)

    def backup(self, path: str | os.PathLike[str]) -> None:
        target = Path(checks.path(path, "The backup"))
        if target.exists():
            raise InvalidInputError(f"{target} exists already. Give the backup a new name.")
        try:
            with staging.new_file(target) as staged, staged.open("wb") as file:
                response = self._caller.send(_BY_NAME["admin.backup"], {})
                file.writelines(self._caller.connection.chunks(response))
        except OSError as error:
            raise StorageError(f"Cannot write {target}: {error.strerror}.") from error

    def restore(self, path: str | os.PathLike[str]) -> None:
        source = Path(checks.path(path, "The backup"))
        if not source.is_file():
            raise InvalidInputError(f"There is no backup at {source}.")
        with source.open("rb") as file:
            self._caller.call("admin.restore", {}, iter(lambda: file.read(_CHUNK_BYTES), b""))


def _encoded(lines: Iterable[str]) -> Iterator[bytes]:
    batch = bytearray()
    try:
        for line in lines:
            if not isinstance(line, str):
                raise InvalidInputError("import_ takes lines of text. Open the file as UTF-8.")
            batch += line.removesuffix("\n").encode("utf-8", "surrogatepass") + b"\n"
            if len(batch) >= _CHUNK_BYTES:
                yield bytes(batch)
                batch.clear()
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"The export is not {error.encoding} text.") from error
    yield bytes(batch)


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    rest = b""
    for chunk in chunks:
        *whole, rest = (rest + chunk).split(b"\n")
        yield from (f"{line.decode()}\n" for line in whole)


def _method(operation: Operation) -> Callable[..., Any]:
    @functools.wraps(operation.function)
    def method(self: Any, /, *args: Any, **keywords: Any) -> Any:
        operation.signature.bind(self, *args, **keywords)  # For Python's own TypeError.
        if operation.name in ("forget", "preview_forget"):
            self._before_erasing(self)
        positional = dict(zip(operation.parameters, args, strict=False))
        return self._caller.call(operation.name, positional | keywords)

    return method


def _add_methods() -> None:
    classes = {"": RemoteVault, "documents": _RemoteDocuments, "admin": _RemoteAdmin}
    for operation in _BY_NAME.values():
        owner, _, name = operation.name.rpartition(".")
        if name not in vars(classes[owner]):
            setattr(classes[owner], name, _method(operation))


_add_methods()
