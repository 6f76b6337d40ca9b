"""The records of a JSON file of any size and layout, one at a time.

Parsing is left to `json`; this module only finds where records start. A streaming parser would
do that too, but gives up on the whole file at the first torn line or half of an emoji, and real
histories hold both.
"""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from aforesaid.importers.items import Broken
from aforesaid.importers.record import Record
from aforesaid.importers.times import Times
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.skips import Skip

MAX_RECORD_CHARS = 32 << 20  # Above one long conversation, and bounds memory.
MAX_BROKEN_RECORDS = 1000  # By then it is not a damaged file but another kind of file.

_CHUNK_CHARS = 1 << 16
_LONGEST_TOKEN = 16  # A number, literal or escape that the end of the buffer may have cut.
_WRAPPER_KEYS = ("conversations", "results", "memories")
_RECORD_KEYS = ("id", "role", "type", "messages")

# Between records: commas, and what joining files, a crash or copying from a page leaves behind.
_GAP = re.compile(r"(?:[\s,\ufeff\0\x1a\x1e]+|```\w*|//.*\n)*+")
_KEY = re.compile(r'[\s,]*"(\w+)"\s*:\s*')
_STRUCTURE = re.compile(r'\\.?|["\[\]{}]', re.DOTALL)
_decode = json.JSONDecoder(strict=False).raw_decode


class _UnreadableError(Exception):
    """The value at the scanner's position is not JSON that we can hold."""


class _CutShortError(_UnreadableError):
    """The file ends within that value."""


class _Scanner:
    """A position in a stream of text, of which only a window is in memory."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._window = ""
        self._at = 0
        self.line = 1

    def _read_more(self, chars: int = _CHUNK_CHARS) -> bool:
        if more := self._stream.read(chars):
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)

    def _move_to(self, index: int) -> None:
        self.line += self._window.count("\n", self._at, index)
        self._at = index

    def peek(self) -> str:
        """Pass white space and commas, and return the next character; "" at the end."""
        while True:
            gap = _GAP.match(self._window, self._at)
            self._move_to(gap.end() if gap else self._at)
            if self._at < len(self._window) or not self._read_more():
                return self._window[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        """Pass this character if it is the next one."""
        found = self.peek() == character
        self._at += found
        return found

    def value(self) -> object:
        """Parse the next value. On failure the position stays at its start."""
        while True:
            held = len(self._window) - self._at
            try:
                value, end = _decode(self._window, self._at)
            except json.JSONDecodeError as error:
                near_end = error.pos >= len(self._window) - _LONGEST_TOKEN
                if not near_end and not error.msg.startswith("Unterminated"):
                    raise _UnreadableError(f"not valid JSON ({error.msg})") from None
                if held >= MAX_RECORD_CHARS:
                    raise _UnreadableError(
                        f"a record is over the limit of {MAX_RECORD_CHARS >> 20} MiB"
                    ) from None
                # Doubling keeps the time linear although each attempt starts over.
                if not self._read_more(min(max(held, _CHUNK_CHARS), MAX_RECORD_CHARS - held)):
                    if (
                        error.msg.startswith("Unterminated")
                        or self._window.find("}", error.pos) < 0
                    ):
                        raise _CutShortError("not valid JSON (it is cut short)") from None
                    raise _UnreadableError(f"not valid JSON ({error.msg})") from None
            except (RecursionError, ValueError):
                raise _UnreadableError("nested too deeply, or holds too long a number") from None
            else:
                self._move_to(end)
                return value

    def enter_wrapper(self) -> bool:
        """Move into the array of an object such as `{"count": 2, "results": [`, if one is next."""
        if self.peek() != "{":
            return False
        if len(self._window) - self._at < _CHUNK_CHARS:
            self._read_more()
        at = self._at + 1
        while (key := _KEY.match(self._window, at)) and key[1] not in _RECORD_KEYS:
            if key[1] in _WRAPPER_KEYS and self._window.startswith("[", key.end()):
                self._move_to(key.end() + 1)
                return True
            try:
                _, at = _decode(self._window, key.end())
            except (RecursionError, ValueError):
                break
        return False

    def skip_to_next_line_record(self) -> bool:
        """Move to the next line that starts an object, and say whether there is one."""
        while (found := self._window.find("\n{", self._at)) < 0:
            self._move_to(max(self._at, len(self._window) - 1))
            if not self._read_more():
                self._move_to(len(self._window))
                return False
        self._move_to(found + 1)
        return True

    def skip_brackets(self, depth: int) -> None:
        """Move on until `depth` open brackets, or else the next pair, have been closed."""
        quoted = False
        while True:
            resume = len(self._window)
            for token in _STRUCTURE.finditer(self._window, self._at):
                if token[0] == "\\":
                    resume = token.start()
                elif token[0] == '"':
                    quoted = not quoted
                elif not quoted and token[0] in "[]{}":
                    depth += 1 if token[0] in "[{" else -1
                    if depth <= 0:
                        self._move_to(token.end())
                        return
            self._move_to(resume)
            if not self._read_more():
                self._move_to(len(self._window))
                return


def read_records(stream: TextIO, times: Times | None = None) -> Iterator[Record | Broken | Skip]:
    """The objects of JSON Lines, of an array, or of an array under a key such as "results".

    A damaged record is reported in its place. An array that never closes is an error.
    """
    broken = 0
    for line, value in _values(_Scanner(stream)):
        if isinstance(value, dict):
            yield Record(value, line, times or Times())
        elif isinstance(value, Skip):
            yield value
        else:
            reason = value if isinstance(value, _UnreadableError) else "not a JSON object"
            yield Broken(f"line {line}: {reason}")
            if (broken := broken + 1) >= MAX_BROKEN_RECORDS:
                raise InvalidInputError(f"gave up after {broken:,} damaged records.")


def _values(scanner: _Scanner) -> Iterator[tuple[int, object]]:
    may_be_wrapper = True
    while scanner.peek():
        if scanner.take("["):
            yield from _elements(scanner)
        elif may_be_wrapper and scanner.enter_wrapper():
            yield from _elements(scanner)
            scanner.skip_brackets(depth=1)
        else:
            may_be_wrapper = False
            line = scanner.line
            try:
                yield line, scanner.value()
            except _UnreadableError as error:
                is_last = not scanner.skip_to_next_line_record()
                is_torn = is_last and isinstance(error, _CutShortError) and line > 1
                yield line, Skip.HALF_WRITTEN if is_torn else error


def _elements(scanner: _Scanner) -> Iterator[tuple[int, object]]:
    while not scanner.take("]"):
        line = scanner.line
        try:
            yield line, scanner.value()
        except _CutShortError:
            raise InvalidInputError(
                f"the file is cut short at line {line}. Download or copy it again."
            ) from None
        except _UnreadableError as error:
            yield line, error
            scanner.skip_brackets(depth=0)
