"""A part of a memory, as the index holds it."""

import struct
from collections.abc import Sequence
from typing import NamedTuple


class Passage(NamedTuple):
    """A stored passage, with as much of its memory as ranking needs."""

    id: int
    seq: int
    start: int
    stop: int
    traits: int
    novelty: int
    first_day: int | None
    last_day: int | None
    packed_terms: bytes
    memory_id: str
    is_note: bool
    is_reply: bool
    """Whether an assistant said it, as against a person or a named party to a chat."""
    speaker: str | None
    thread: int
    place: int | None
    said_at: int
    mark: int

    @property
    def terms(self) -> tuple[int, ...]:
        return unpack(self.packed_terms)

    @property
    def session(self) -> int:
        """What the passages of one session share. A note stands alone."""
        return -self.seq if self.place is None else self.thread

    @property
    def turn(self) -> tuple[int, int]:
        """What the passages of a request and of the reply to it share."""
        return self.session, (self.place or 0) - self.is_reply


def pack(terms: Sequence[int]) -> bytes:
    """Term codes as a `terms` column holds them."""
    return struct.pack(f"<{len(terms)}i", *terms)


def unpack(packed: bytes) -> tuple[int, ...]:
    """The term codes in a `terms` column."""
    return struct.unpack(f"<{len(packed) // 4}i", packed)
