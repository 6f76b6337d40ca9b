"""OpenAI Chat Completions."""

from collections import defaultdict
from dataclasses import dataclass, field

from aforesaid.server.proxy.dialect import (
    Dialect,
    Ending,
    Item,
    Json,
    Reader,
    Reply,
    index_of,
    mapping,
    mappings,
    string,
    text_of,
)


@dataclass(slots=True)
class _Choice:
    pieces: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    refused: bool = False
    finish_reason: str = ""

    def ending(self) -> Ending:
        if self.refused or self.finish_reason not in ("stop", "tool_calls", "function_call"):
            return "cut short"
        # Some servers say "stop" after a tool call.
        return "answer" if self.finish_reason == "stop" and not self.calls else "tool step"


class _ChatReader(Reader):
    def __init__(self, *, streamed: bool) -> None:
        super().__init__(streamed=streamed)
        self._choices: dict[int, _Choice] = defaultdict(_Choice)

    def reply(self) -> Reply:
        choices = [choice for _, choice in sorted(self._choices.items())]
        items = tuple(Item("model", "".join(c.pieces), tuple(c.calls)) for c in choices)
        return Reply(items, items[0].text if items else "", self.ending)

    def _whole(self, body: Json) -> None:
        self._add(body, "message")
        self._stream_ended()

    def _event(self, event: Json) -> None:
        self._add(event, "delta")

    def _stream_ended(self) -> None:
        if self._choices:
            self._end(self._choices[min(self._choices)].ending())

    def _add(self, body: Json, holder: str) -> None:
        for part in mappings(body.get("choices")):
            choice, message = self._choices[index_of(part)], mapping(part.get(holder))
            choice.pieces.append(text_of(message.get("content")))
            choice.calls += _calls(message)
            choice.refused |= bool(message.get("refusal"))
            choice.finish_reason = string(part.get("finish_reason")) or choice.finish_reason


class Chat(Dialect):
    """`POST /v1/chat/completions`."""

    provider = "openai"
    reader = _ChatReader

    def item(self, entry: Json) -> Item:
        role, text = entry.get("role"), text_of(entry.get("content"))
        if role == "user":
            return Item("human", text)
        if role == "assistant":
            return Item("model", text, _calls(entry))
        return Item("system", text) if role in ("system", "developer") else Item("other")


def _calls(message: Json) -> tuple[str, ...]:
    ids = tuple(string(call.get("id")) for call in mappings(message.get("tool_calls")))
    return (*ids, "") if message.get("function_call") else ids
