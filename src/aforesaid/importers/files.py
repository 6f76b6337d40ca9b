"""The files behind a path: itself, a folder's or a zip's. Nothing is unpacked to disk."""

import gzip
import io
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any

import zstandard

from aforesaid.values.errors import InvalidInputError, TooLargeError

MAX_ZIP_DEPTH = 3  # Exports nest zips, but a zip that holds itself must end.
MAX_ZIP_ENTRIES = 200_000  # With the next, above years of history, and a stop to zip bombs.
MAX_UNPACKED_BYTES = 20 << 30
HEAD_BYTES = 1 << 18  # Enough to tell a file's encoding and layout by.

TEXT_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".org")
DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz", ".zst", ".zstd", ".zip")
_NOT_WALKED = ("node_modules", "__MACOSX", "__pycache__")

DAMAGE = (OSError, EOFError, UnicodeError, zipfile.BadZipFile, zlib.error, zstandard.ZstdError)
"""What reading a damaged or forbidden file raises."""


@dataclass(frozen=True, slots=True, kw_only=True)
class File:
    """Bytes to import, from disk, a zip or standard input."""

    name: str
    size: int
    opener: Callable[[], IO[bytes]]
    modified_at: datetime | None = None
    path: Path | None = None
    """Where it is on disk, unless it is in a zip or a pipe."""

    @property
    def suffix(self) -> str:
        """The end of its name, in lower case."""
        return PurePath(self.name).suffix.lower()

    @contextmanager
    def open(self, advance: Callable[[int], None]) -> "Iterator[io.BufferedReader[_Metered]]":
        """Its bytes, decompressed if need be. `advance` hears of each part of `size` read."""
        with self.opener() as stored:
            stream = io.BufferedReader(_Metered(stored, advance), HEAD_BYTES)
            magic = stream.peek()
            unpacked: Any
            if magic.startswith(b"\x1f\x8b"):
                unpacked = gzip.GzipFile(fileobj=stream)
            elif magic.startswith(zstandard.FRAME_HEADER):
                unpacked = zstandard.ZstdDecompressor().stream_reader(
                    stream, read_across_frames=True
                )
            else:
                yield stream
                return
            yield io.BufferedReader(_Metered(unpacked, _Allowance().spend_bytes), HEAD_BYTES)


class _Metered(io.RawIOBase):
    def __init__(self, stream: IO[bytes], count: Callable[[int], None]) -> None:
        self._stream = stream
        self._count = count
        self._position = 0

    def tell(self) -> int:
        return self._position

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._count(len(data))
        self._position += len(data)
        buffer[: len(data)] = data
        return len(data)


class _Allowance:
    """What one archive, with all those inside it, may still unpack to."""

    def __init__(self) -> None:
        self._bytes = MAX_UNPACKED_BYTES
        self._entries = MAX_ZIP_ENTRIES

    def spend_bytes(self, count: int) -> None:
        self._bytes -= count
        if self._bytes < 0:
            raise TooLargeError(
                f"unpacks to over the limit of {MAX_UNPACKED_BYTES >> 30} GiB. "
                "Unpack it and import the folder."
            )

    def spend_entries(self, count: int) -> None:
        self._entries -= count
        if self._entries < 0:
            raise TooLargeError(
                f"holds over the limit of {MAX_ZIP_ENTRIES:,} files. "
                "Unpack it and import the folder."
            )


def walk(path: Path, unreadable: Callable[[OSError], None]) -> list[Path]:
    """The files under a folder that we might read, by name, leaving out what is hidden."""
    found: list[Path] = []
    for folder, folders, names in os.walk(path, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
        found += (Path(folder, name) for name in sorted(names) if _is_candidate(name))
    return [file for file in found if file.is_file()]


def is_zip(path: Path) -> bool:
    """Whether this file starts as a zip does, even if it is cut short."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def plain_file(path: Path) -> File:
    """The file at this path, or standard input for "-"."""
    if str(path) == "-":
        return File(name="standard input", size=0, opener=lambda: sys.stdin.buffer)
    status = path.stat()
    return File(
        name=str(path),
        size=status.st_size,
        opener=lambda: path.open("rb"),
        modified_at=datetime.fromtimestamp(status.st_mtime).astimezone(),
        path=path,
    )


def zipped_files(path: Path, stack: ExitStack) -> list[File]:
    """The files that we might read in a zip and the zips within it, which `stack` keeps open."""
    return list(_members(stack.enter_context(path.open("rb")), str(path), stack, _Allowance(), 1))


def _members(
    stream: IO[bytes], name: str, stack: ExitStack, allowance: _Allowance, depth: int
) -> Iterator[File]:
    if depth > MAX_ZIP_DEPTH:
        raise TooLargeError(f"has zips nested more than {MAX_ZIP_DEPTH} deep. Unpack it first.")
    try:
        archive = stack.enter_context(zipfile.ZipFile(stream))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InvalidInputError("the zip is damaged or cut short. Download it again.") from None
    allowance.spend_entries(len(archive.infolist()))
    # In stored order, since going back within a nested zip unpacks it again from its start.
    for member in sorted(archive.infolist(), key=lambda member: member.header_offset):
        inner = PurePosixPath(member.filename)
        if any(map(_is_hidden, inner.parent.parts)) or not _is_candidate(inner.name):
            continue
        if member.filename.endswith("/"):
            continue
        allowance.spend_bytes(member.file_size)
        file = File(
            name=f"{name}/{member.filename}",
            size=member.file_size,
            opener=partial(_open_member, archive, member),
            modified_at=_modified_at(member),
        )
        if file.suffix == ".zip":
            nested = stack.enter_context(file.opener())
            yield from _members(nested, file.name, stack, allowance, depth + 1)
        else:
            yield file


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    # The other methods unpack without a bound on memory, and no exporter uses them.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInputError("uses a rare kind of compression. Unpack it first.")
    try:
        return archive.open(member)
    except (RuntimeError, ValueError):
        raise InvalidInputError("is encrypted or damaged. Unpack it first.") from None


def _modified_at(member: zipfile.ZipInfo) -> datetime | None:
    try:
        return datetime(*member.date_time).astimezone()
    except ValueError:
        return None


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _NOT_WALKED


def _is_candidate(name: str) -> bool:
    suffixes = (*_SUFFIXES, *TEXT_SUFFIXES, *DATABASE_SUFFIXES)
    return not _is_hidden(name) and name.lower().endswith(suffixes)
