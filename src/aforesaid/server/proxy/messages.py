"""Anthropic Messages."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import groupby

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
    texts,
)

_ENDINGS: dict[str, Ending] = {
    "end_turn": "answer",
    "stop_sequence": "answer",
    "tool_use": "tool step",
    "pause_turn": "tool step",
    "compaction": "tool step",
}
_CLAUDE_CODE_USER = re.compile(r'\{.*"session_id"|user_[0-9a-f]+_account_[0-9a-f-]*_session_')
_DELTA_FIELDS = {"text_delta": "text", "signature_delta": "signature"}


class _MessagesReader(Reader):
    def __init__(self, *, streamed: bool) -> None:
        super().__init__(streamed=streamed)
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
        self._stop_reason = ""

    def reply(self) -> Reply:
        blocks = {index: dict(block) for index, block in sorted(self._blocks.items())}
        for (index, field), pieces in self._pieces.items():
            if block := blocks.get(index):
                block[field] = string(block.get(field)) + "".join(pieces)
        item = _said(list(blocks.values()))
        return Reply((item,), item.text, self.ending, self._id)

    def _whole(self, body: Json) -> None:
        self._start(body)
        self._stop()

    def _event(self, event: Json) -> None:
        kind, delta = event.get("type"), mapping(event.get("delta"))
        if kind == "message_start":
            self._start(mapping(event.get("message")))
        elif kind == "content_block_start":
            self._blocks[index_of(event)] = mapping(event.get("content_block"))
        elif kind == "content_block_delta":
            if field := _DELTA_FIELDS.get(string(delta.get("type"))):
                self._pieces[index_of(event), field].append(string(delta.get(field)))
        elif kind == "message_delta":
            self._stop_reason = string(delta.get("stop_reason")) or self._stop_reason
        elif kind == "message_stop":
            self._stop()

    def _start(self, message: Json) -> None:
        self._id = string(message.get("id"))
        self._blocks = dict(enumerate(mappings(message.get("content"))))
        self._stop_reason = string(message.get("stop_reason"))

    def _stop(self) -> None:
        self._end(_ENDINGS.get(self._stop_reason, "cut short"))


class Messages(Dialect):
    """`POST /v1/messages`."""

    provider = "anthropic"
    reader = _MessagesReader

    def item(self, entry: Json) -> Item:
        role, content = entry.get("role"), entry.get("content")
        if role == "assistant":
            return Item("model", content) if isinstance(content, str) else _said(mappings(content))
        # Claude Code puts notes of its own beside requests and tool results.
        said = [text for text in texts(content) if not _is_reminder(text)]
        has_results = any(block.get("type") == "tool_result" for block in mappings(content))
        if role == "user" and (said or not has_results):
            return Item("human", "\n\n".join(said))
        return Item("system", "\n\n".join(said)) if role == "system" else Item("other")

    def without_thinking(self, entry: Json, signatures: Collection[str]) -> Json | None:
        kept = [block for block in entry["content"] if _signature(mapping(block)) not in signatures]
        return entry | {"content": kept} if kept else None

    def continues(self, body: Json) -> str:
        return string(mapping(body.get("thread")).get("previous_message_id"))

    def is_held(self, body: Json) -> bool:
        return bool(body.get("thread"))

    def end_user(self, body: Json) -> object:
        user = mapping(body.get("metadata")).get("user_id")
        # Claude Code puts its session's id here, which would give each session its own partition.
        return None if _CLAUDE_CODE_USER.match(string(user)) else user


def _said(blocks: list[Json]) -> Item:
    """Citations split one sentence over several blocks, so neighbours are joined as they are."""
    runs = groupby(blocks, lambda block: block.get("type") == "text")
    paragraphs = ["".join(texts(list(run))) for is_text, run in runs if is_text]
    return Item(
        "model",
        "\n\n".join(filter(None, paragraphs)),
        tuple(string(block.get("id")) for block in blocks if block.get("type") == "tool_use"),
        tuple(filter(None, map(_signature, blocks))),
    )


def _signature(block: Json) -> str:
    if block.get("type") == "redacted_thinking":
        return string(block.get("data"))
    return string(block.get("signature")) if block.get("type") == "thinking" else ""


def _is_reminder(text: str) -> bool:
    text = text.strip()
    return text.startswith("<system-reminder>") and text.endswith("</system-reminder>")
