"""What the proxy needs to know of a provider's API, in terms that all of them share.

Nothing here trusts a shape. Whatever is unknown or malformed reads as absent, and is forwarded for
the provider to judge.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

from aforesaid.server.proxy.events import EventParser

Json: TypeAlias = dict[str, Any]
Provider: TypeAlias = Literal["openai", "anthropic"]
Ending: TypeAlias = Literal["answer", "tool step", "cut short"]

MAX_READ_BYTES = 256 << 20
"""A reply past this size is still forwarded, but no longer read."""

_TEXT_PARTS = ("text", "input_text", "output_text")


@dataclass(frozen=True, slots=True)
class Item:
    """One entry of a conversation. `other` covers tool results and all that we do not know."""

    speaker: Literal["human", "model", "system", "other"]
    text: str = ""
    calls: tuple[str, ...] = ()
    """The ids of the tool calls that the client has to run."""
    signatures: tuple[str, ...] = ()
    """The signatures of its thinking, which cover all that comes before."""


@dataclass(frozen=True, slots=True)
class Reply:
    """What a provider sent back. Without an `ending` it broke off, or has not ended yet."""

    items: tuple[Item, ...] = ()
    answer: str = ""
    ending: Ending | None = None
    id: str = ""


class Reader(ABC):
    """Reads a copy of one reply as its chunks pass by."""

    def __init__(self, *, streamed: bool) -> None:
        self._parser = EventParser() if streamed else None
        self._body = bytearray()
        self._size = 0
        self._id = ""
        self.ending: Ending | None = None

    def feed(self, chunk: bytes) -> None:
        """Take the next chunk."""
        self._size += len(chunk)
        if self._size > MAX_READ_BYTES:
            self._end("cut short")
        elif self._parser:
            self._take(self._parser.feed(chunk))
        else:
            self._body += chunk

    def finish(self) -> None:
        """Say that the response is complete."""
        if self._parser:
            self._take(self._parser.finish())
            self._stream_ended()
        elif not self.ending:
            self._whole(parse(self._body) or {})

    @abstractmethod
    def reply(self) -> Reply:
        """What has been read so far."""

    @abstractmethod
    def _whole(self, body: Json) -> None:
        """Read a reply that was not streamed."""

    @abstractmethod
    def _event(self, event: Json) -> None:
        """Read one event of a stream."""

    def _stream_ended(self) -> None:
        """Most dialects end on an event of their own, so a stream that merely stops broke off."""
        return

    def _end(self, ending: Ending) -> None:
        self.ending = self.ending or ending

    def _take(self, events: list[bytes]) -> None:
        for data in events:
            if self.ending or not data.strip():
                continue
            if data.strip() == b"[DONE]":
                self._stream_ended()
            elif (event := parse(data)) is None or event.get("error"):
                self._end("cut short")  # An event that we cannot read may have held text.
            else:
                self._event(event)


class Dialect(ABC):
    """One API's requests and replies."""

    provider: ClassVar[Provider]
    reader: ClassVar[type[Reader]]
    field: ClassVar[str] = "messages"
    """The request's field that holds the conversation."""
    text_part: ClassVar[str] = "text"

    def entries(self, body: Json) -> list[Any]:
        """The conversation as the client sent it."""
        entries = body.get(self.field)
        return entries if isinstance(entries, list) else []

    @abstractmethod
    def item(self, entry: Json) -> Item:
        """What one entry of the conversation is."""

    def with_block(self, entry: Json, block: str) -> Json:
        """A human's entry with a block as its last part."""
        content = entry.get("content")
        if not isinstance(content, list):
            content = [{"type": self.text_part, "text": content}] if content else []
        return entry | {"content": [*content, {"type": self.text_part, "text": block}]}

    def without_thinking(self, entry: Json, signatures: Collection[str]) -> Json | None:
        """A model's entry less this thinking; None if nothing else is in it."""
        return entry

    def continues(self, body: Json) -> str:
        """The reply or conversation that a request carries on, if the provider holds it."""
        return ""

    def is_held(self, body: Json) -> bool:
        """Whether the next request may come without this one's messages."""
        return False

    def end_user(self, body: Json) -> object:
        """The application's end user, unchecked, where the request names one for the provider."""
        user = body.get("user")
        return body.get("safety_identifier") if user is None else user


def parse(data: bytes | bytearray) -> Json | None:
    """A JSON object, or None for anything else."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def mapping(value: object) -> Json:
    """An object, or an empty one."""
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    """The objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    """A string, or an empty one."""
    return value if isinstance(value, str) else ""


def index_of(part: Json) -> int:
    """Which choice or block a streamed piece belongs to."""
    index = part.get("index")
    return index if isinstance(index, int) else 0


def texts(content: object) -> list[str]:
    """The texts in a message's content, be it a string or a list of parts."""
    found = [part.get("text") for part in mappings(content) if part.get("type") in _TEXT_PARTS]
    return [text for text in (content, *found) if isinstance(text, str) and text]


def text_of(content: object) -> str:
    """All of a message's text."""
    return "\n\n".join(texts(content))
