"""Server-sent events, read from chunks that may end anywhere."""

from codecs import BOM_UTF8


class EventParser:
    """Gives the data of each event once it is complete, in time linear in the input."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._data: list[bytes] = []
        self._after_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """The events that this chunk completes."""
        if not chunk:
            return []
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        events = []
        for piece in chunk.splitlines(keepends=True):
            self._line += piece
            if piece.endswith((b"\n", b"\r")):
                events += self._end_line()
        return events

    def finish(self) -> list[bytes]:
        """The last event, where a server left out the blank line after it."""
        return self._end_line() + self._end_line()

    def _end_line(self) -> list[bytes]:
        line = bytes(self._line).removeprefix(BOM_UTF8).rstrip(b"\r\n")
        self._line.clear()
        if not line:
            data, self._data = self._data, []
            return [b"\n".join(data)] if data else []
        name, _, value = line.partition(b":")
        if name == b"data":
            self._data.append(value.removeprefix(b" "))
        return []
