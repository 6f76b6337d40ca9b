"""The end of a live transcript, for the facts that a host leaves out of its event."""

import contextlib
import os
from collections.abc import Callable, Iterator

from aforesaid.agents.hosts.transcripts.fields import Fields, decoded

_CHUNK_BYTES = 256 * 1024  # One read usually holds the last turn.
_MAX_BYTES = 16 * 1024 * 1024  # What a hook can read well within its deadline.


def newest_records(path: str) -> Iterator[Fields]:
    """The JSON lines, from the last backwards, within the last 16 MB.

    A missing or unreadable file yields nothing, and a half-written line is passed over.
    """
    if not os.path.isfile(path):
        return
    for line in _lines_backwards(path):
        if record := decoded(line.decode(errors="replace")):
            yield record


def records_since(path: str, is_first: Callable[[Fields], object]) -> list[Fields]:
    """Those records in order, from the last one that `is_first` picks."""
    records = []
    for record in newest_records(path):
        records.append(record)
        if is_first(record):
            break
    return records[::-1]


def _lines_backwards(path: str) -> Iterator[bytes]:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        end = file.seek(0, os.SEEK_END)
        floor = max(end - _MAX_BYTES, 0)
        pieces: list[bytes] = []  # Of the line that is being read, its last piece first.
        while end > floor:
            start = file.seek(max(end - _CHUNK_BYTES, floor))
            head, *lines = file.read(end - start).split(b"\n")
            for line in reversed(lines):
                yield b"".join([line, *reversed(pieces)])
                pieces = []
            pieces.append(head)
            end = start
        yield b"".join(reversed(pieces))
