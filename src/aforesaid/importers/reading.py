"""Telling a file's format by its shape, and reading it."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import chain
from typing import TextIO, TypeAlias

import chardet

from aforesaid.importers import database
from aforesaid.importers.files import TEXT_SUFFIXES, File
from aforesaid.importers.formats import (
    DATABASE_FORMATS,
    claude_ai,
    json_formats,
    memory_files,
    notes,
)
from aforesaid.importers.items import Broken, Item
from aforesaid.importers.jsonstream import read_records
from aforesaid.importers.options import Options
from aforesaid.importers.record import Record
from aforesaid.importers.times import Times
from aforesaid.values.checks import MAX_TEXT_BYTES
from aforesaid.values.errors import InvalidInputError, TooLargeError
from aforesaid.values.skips import Skip

_MAX_RECORDS_TRIED = 1000  # Gets past a history's preamble, without reading a foreign file whole.
_MAX_BYTES_TRIED = 16 << 20
_STARTS_AS_JSON = re.compile(r'[\s\ufeff]*(\[\s*)?\{\s*"')
_STARTS_AS_OUR_MARKDOWN = re.compile(r"# Memories\n\n## .+\n\n\*\*.+ · `\w{16}`")
_KNOWN = (
    "Known: ChatGPT and Claude.ai exports, the histories of coding agents, mem0's get_all, "
    'JSON Lines of {"role", "content"}, our own export, and .md or .txt notes.'
)

_REPLACE_ALOUD = "aforesaid.replace"
_WARN: ContextVar[Callable[[str], None]] = ContextVar("warn")

Reading: TypeAlias = tuple[str, Iterable[Item]]
"""A format's title, and the items that are read as they are asked for."""


def _replace_aloud(error: UnicodeError) -> tuple[str | bytes, int]:
    """As "replace", with a warning. A file that is still being written may end in half a letter."""
    if "end of data" not in str(error):
        _WARN.get()("some characters read as \ufffd. If it is not Unicode, pass --encoding.")
    return codecs.replace_errors(error)


codecs.register_error(_REPLACE_ALOUD, _replace_aloud)


class UnknownFormatError(InvalidInputError):
    """The file is readable, but not a kind that we import."""


class Reader:
    """Reads one file. What it passes over before a format sees it goes to `aside`."""

    def __init__(
        self,
        file: File,
        options: Options,
        *,
        aside: Callable[[Skip | Broken], None],
        warn: Callable[[str], None],
    ) -> None:
        self._file = file
        self._options = options
        self._aside = aside
        self._warn = cache(warn)  # Each thing is said once.
        self._times = Times(options.date_order, self._warn)

    @contextmanager
    def open(self, advance: Callable[[int], None]) -> Iterator[Reading]:
        """Start reading, or raise `UnknownFormatError`."""
        with self._file.open(advance) as stream:
            head = stream.peek()
            if head.startswith(database.MAGIC):
                with self._database() as reading:
                    yield reading
                return
            if head.startswith(b"PK\x03\x04"):
                raise InvalidInputError("a zip cannot be read as a stream. Give its path.")
            encoding = self._options.encoding or _unicode_encoding(head) or self._guess(head)
            text = io.TextIOWrapper(stream, encoding, errors=_REPLACE_ALOUD)
            _WARN.set(self._warn)
            start = head.decode(encoding, "replace")
            if _STARTS_AS_JSON.match(start) or self._file.suffix not in TEXT_SUFFIXES:
                yield self._json(text)
            else:
                yield self._notes(text)

    def _guess(self, head: bytes) -> str:
        encoding = chardet.detect(head, prefer_superset=True, compat_names=False)["encoding"]
        if b"\0" in head or encoding is None:
            raise UnknownFormatError(f"this is not text. {_KNOWN}")
        self._warn(f"not UTF-8, so it was read as {encoding}. --encoding names another.")
        return encoding

    @contextmanager
    def _database(self) -> Iterator[Reading]:
        if self._file.path is None:
            raise InvalidInputError("a database must be a file on disk. Unpack it first.")
        with database.open_database(self._file.path) as connection:
            tables = database.tables(connection)
            for format in DATABASE_FORMATS:
                if tables >= format.TABLES:
                    yield format.TITLE, format.read_database(connection, self._file)
                    return
        raise UnknownFormatError(
            "this SQLite file is neither OpenCode's nor OpenClaw's history, nor claude-mem's. "
            "For a backup, use `aforesaid restore`. To add another vault, export it first."
        )

    def _notes(self, stream: TextIO) -> Reading:
        text = stream.read(MAX_TEXT_BYTES + 1)
        if len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
            raise TooLargeError(
                f"over the limit of {MAX_TEXT_BYTES >> 20} MiB for notes. Split it."
            )
        text = text.removeprefix("\ufeff").removesuffix("\x1a")
        if text.count("\0") > len(text) / 10:
            raise UnknownFormatError(f"this is not text. {_KNOWN}")
        if _STARTS_AS_OUR_MARKDOWN.match(text):
            raise UnknownFormatError(
                "our Markdown export is only for reading. Export as JSON Lines, and import that."
            )
        if memory_files.recognises(self._file):
            return memory_files.TITLE, memory_files.read_text(text, self._file)
        return notes.TITLE, notes.read_text(text, self._file, self._times)

    def _json(self, stream: TextIO) -> Reading:
        entries = read_records(stream, self._times)
        formats = json_formats(self._file)
        tried: list[Record | Skip | Broken] = []
        for entry in entries:
            tried.append(entry)
            if isinstance(entry, Record):
                for format in formats:
                    if format.recognises(entry):
                        records = self._records(chain(tried, entries))
                        return format.TITLE, format.read(records, self._file)
            if len(tried) >= _MAX_RECORDS_TRIED or stream.buffer.tell() >= _MAX_BYTES_TRIED:
                break
        raise UnknownFormatError(_why_unknown(tried))

    def _records(self, entries: Iterable[Record | Skip | Broken]) -> Iterator[Record]:
        for entry in entries:
            if isinstance(entry, Record):
                yield entry
            else:
                self._aside(entry)


def _unicode_encoding(head: bytes) -> str | None:
    encoding = json.detect_encoding(head)
    text = head.decode(encoding, "replace")
    damaged = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
    # A torn line damages a character or two of a UTF-8 file; a code page damages nearly all.
    return encoding if encoding != "utf-8" or damaged <= sound + text.endswith("\ufffd") else None


def _why_unknown(tried: list[Record | Skip | Broken]) -> str:
    if record := next((entry for entry in tried if isinstance(entry, Record)), None):
        keys = ", ".join(list(record.fields)[:6])
        return claude_ai.manifest_advice(record) or (
            f"JSON of no known shape: its first record has the keys {keys:.200}. {_KNOWN}"
        )
    if broken := next((entry for entry in tried if isinstance(entry, Broken)), None):
        return f"{broken.reason}. {_KNOWN}"
    return "it holds nothing to import."
