"""Ids and hashes. Vaults and exports hold these values, so how they are made never changes."""

import hmac
import json
import os
from hashlib import blake2b

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # Crockford's: no i, l, o or u to misread
ID_LENGTH = 16  # 80 bits, so ids do not collide. Stored ids depend on it.
SHORTEST_ID = 6  # 30 bits, so a typing slip seldom names another memory.


def _digest(parts: tuple[object, ...], size: int) -> int:
    data = json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()
    return int.from_bytes(blake2b(data, digest_size=size).digest())


def _spell(number: int) -> str:
    return "".join(_ALPHABET[number >> 5 * index & 31] for index in range(ID_LENGTH))


def random_id() -> str:
    """An id for something that has no identity of its own."""
    return _spell(int.from_bytes(os.urandom(10)))


def derived_id(*parts: object) -> str:
    """The same id for the same JSON values, in any vault."""
    return _spell(_digest(parts, 10))


def twin_id(id: str, user: str | None) -> str:
    """Another id, for one user's memory whose own is taken. The twin of the twin is the id."""
    pad = derived_id("twin", user)
    pairs = zip(map(_ALPHABET.index, id), map(_ALPHABET.index, pad), strict=True)
    return "".join(_ALPHABET[one ^ other] for one, other in pairs)


def is_id(text: str) -> bool:
    """Whether this is an id or the start of one."""
    return len(text) <= ID_LENGTH and not text.strip(_ALPHABET)


def hash63(*parts: object) -> int:
    """A hash of JSON values that fits a signed 64-bit column."""
    return _digest(parts, 8) >> 1


def thread_of(user: str | None, session: str | None) -> int:
    """What the messages of one session share."""
    return hash63("thread", user, session)


def tag_of(user: str | None, salt: str) -> str:
    """What stands for a user within one vault; empty for the owner."""
    return "" if user is None else hmac.digest(salt.encode(), user.encode(), "sha256")[:10].hex()


def vault_id(salt: str) -> str:
    """What a vault shares with its backups."""
    return derived_id("vault", salt)


def turn_id(thread: int, turn: str, role: str | None, ordinal: int) -> str:
    """The id of a message whose host names its turn."""
    return derived_id("turn", thread, turn, role, ordinal)


def mark_of(role: str | None, text: str) -> int:
    """What a repeat of a message shares with it, whatever its white space."""
    return hash63("mark", role, " ".join(text.split()))


def hint_of(mark: int) -> int:
    """The little of a mark that outlives erasure."""
    return mark & 0xFFFF


def label_of(name: str, value: object) -> int:
    """What memories with this metadata entry share."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return hash63("label", name, value)
