"""Requests and answers that are files. None is held in memory whole; all run in a thread."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from anyio import from_thread
from starlette.requests import Request
from starlette.responses import StreamingResponse

from aforesaid.api.remote.codes import BadBackupError
from aforesaid.home import staging
from aforesaid.values.errors import InvalidInputError, StorageError, TooLargeError

_CHUNK_BYTES = 1 << 16
_MAX_LINE_BYTES = 64 << 20  # One line holds a memory with all its versions.


def lines_response(lines: Iterable[str], media_type: str, *, holding: object) -> StreamingResponse:
    """Send lines as they are made. `holding` is kept alive, and so open, until the last."""

    def chunks(held: object) -> Iterator[bytes]:
        batch = bytearray()
        for line in lines:
            batch += line.encode()
            if len(batch) >= _CHUNK_BYTES:
                yield bytes(batch)
                batch.clear()
        yield bytes(batch)

    return StreamingResponse(chunks(holding), media_type=media_type)


def request_lines(request: Request) -> Iterator[str]:
    """A body's lines as they arrive. They never touch the disk, since they may hold secrets."""
    line = bytearray()
    for chunk in _request_chunks(request):
        *ends, start = chunk.split(b"\n")
        for end in ends:
            yield _decoded(line + end + b"\n")
            line.clear()
        line += start
        if len(line) > _MAX_LINE_BYTES:
            raise TooLargeError(f"A line is over the limit of {_MAX_LINE_BYTES >> 20} MiB.")
    if line:
        yield _decoded(line)


def _decoded(line: bytearray) -> str:
    try:
        return line.removeprefix(codecs.BOM_UTF8).decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        raise InvalidInputError("The body is not UTF-8 text.") from None


def backup_response(backup: Callable[[Path], object], home: Path) -> StreamingResponse:
    """Make a backup and send it. It has left the folder before its first byte is sent."""
    with staging.folder_in(home) as folder:
        backup(path := folder / "backup.db")
        headers = {"Content-Length": str(path.stat().st_size)}
        headers["Content-Disposition"] = 'attachment; filename="backup.db"'
        chunks = _file_chunks(path.open("rb"))
    return StreamingResponse(chunks, headers=headers, media_type="application/octet-stream")


def restore_from(request: Request, restore: Callable[[Path], object], home: Path) -> None:
    """Take in a backup and restore it."""
    with staging.folder_in(home) as folder:
        path = folder / "backup.db"
        try:
            with path.open("wb") as file:
                file.writelines(_request_chunks(request))
        except OSError as error:
            raise StorageError(f"Cannot take in the backup: {error.strerror}.") from error
        try:
            restore(path)
        except StorageError as error:
            if str(path) not in str(error):
                raise
            raise BadBackupError(str(error).replace(str(path), "(the upload)")) from error


def _file_chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def _request_chunks(request: Request) -> Iterator[bytes]:
    stream = request.stream()

    async def following() -> bytes | None:
        return await anext(stream, None)

    while (chunk := from_thread.run(following)) is not None:
        yield chunk
