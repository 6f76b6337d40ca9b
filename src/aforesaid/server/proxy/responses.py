"""OpenAI Responses."""

from typing import Any

from aforesaid.server.proxy.dialect import (
    Dialect,
    Item,
    Json,
    Reader,
    Reply,
    mapping,
    mappings,
    string,
    text_of,
)

_CLIENT_CALLS = (
    "function_call",
    "custom_tool_call",
    "computer_call",
    "local_shell_call",
    "apply_patch_call",
    "mcp_approval_request",
)
# These run on either side. Where the provider ran one, its result is in the same reply.
_EITHER_CALLS = ("shell_call", "tool_search_call")
_THEIR_RESULTS = ("shell_call_output", "tool_search_output")


class _ResponsesReader(Reader):
    def __init__(self, *, streamed: bool) -> None:
        super().__init__(streamed=streamed)
        self._output: list[Json] = []
        self._deltas: list[str] = []

    def reply(self) -> Reply:
        items = [_item(entry) for entry in self._output]
        said = [
            item.text
            for entry, item in zip(self._output, items, strict=True)
            if item.text and entry.get("phase") != "commentary"
        ]
        if not self._output and self._deltas:
            said = ["".join(self._deltas)]
            items = [Item("model", said[0])]
        return Reply(tuple(items), "\n\n".join(said), self.ending, self._id)

    def _whole(self, body: Json) -> None:
        self._close(body, completed=body.get("status") == "completed")

    def _event(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            self._deltas.append(string(event.get("delta")))
        elif kind == "response.output_item.done":
            self._output.append(mapping(event.get("item")))
        elif kind in ("response.completed", "response.incomplete", "response.failed", "error"):
            self._close(mapping(event.get("response")), completed=kind == "response.completed")

    def _close(self, response: Json, *, completed: bool) -> None:
        self._id = string(response.get("id"))
        self._output = mappings(response.get("output")) or self._output
        parts = [part for entry in self._output for part in mappings(entry.get("content"))]
        if not completed or any(part.get("type") == "refusal" for part in parts):
            self._end("cut short")
        else:
            self._end("tool step" if _awaits_client(self._output) else "answer")


class Responses(Dialect):
    """`POST /v1/responses`."""

    provider = "openai"
    reader = _ResponsesReader
    field = "input"
    text_part = "input_text"

    def entries(self, body: Json) -> list[Any]:
        if text := string(body.get("input")):
            return [{"role": "user", "content": text}]
        return super().entries(body)

    def item(self, entry: Json) -> Item:
        return _item(entry)

    def continues(self, body: Json) -> str:
        conversation = body.get("conversation")
        named = string(conversation) or string(mapping(conversation).get("id"))
        return named or string(body.get("previous_response_id"))

    def is_held(self, body: Json) -> bool:
        return body.get("store") is not False or bool(self.continues(body))


def _item(entry: Json) -> Item:
    kind, role = entry.get("type") or "message", entry.get("role")
    if kind in _CLIENT_CALLS or kind in _EITHER_CALLS:
        return Item("model", calls=(_call_id(entry),))
    if kind == "message":
        text = text_of(entry.get("content"))
        if role in ("user", "assistant"):
            return Item("human" if role == "user" else "model", text)
        if role in ("system", "developer"):
            return Item("system", text)
    return Item("other")


def _awaits_client(output: list[Json]) -> bool:
    answered = {string(e.get("call_id")) for e in output if e.get("type") in _THEIR_RESULTS}
    return any(
        entry.get("type") in _CLIENT_CALLS
        or (entry.get("type") in _EITHER_CALLS and string(entry.get("call_id")) not in answered)
        for entry in output
    )


def _call_id(entry: Json) -> str:
    return string(entry.get("call_id")) or string(entry.get("id"))
