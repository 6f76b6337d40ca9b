"""A request, read as a conversation."""

import json
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any, TypeAlias

from aforesaid.server.proxy.dialect import Dialect, Item, Json, mapping

Thought: TypeAlias = tuple[int, str]
"""A thinking block: the place of its entry, and its signature."""


class Conversation:
    """The messages of one request. Places count its entries, as the client sent them."""

    def __init__(self, dialect: Dialect, body: Json) -> None:
        self.dialect, self.body = dialect, body
        self._entries = dialect.entries(body)
        self.items = [dialect.item(mapping(entry)) for entry in self._entries]
        self.humans = [at for at, item in enumerate(self.items) if item.speaker == "human"]
        """The places of the human messages."""
        self.thoughts: list[Thought] = [
            (at, signature) for at, item in enumerate(self.items) for signature in item.signatures
        ]
        self._ends = dict(pairwise([*self.humans, len(self.items)]))
        last = self.since(self.humans[-1]) if self.humans else []
        prefilled = len(last) == 1 and last[0] == Item("model", last[0].text)
        self.prefill = last[0].text if prefilled else ""
        """The start of the answer, where the client wrote it for the model."""
        self.opens_turn = bool(self.humans) and (prefilled or not last)
        """Whether a human has just spoken, as against a tool."""

    def since(self, human: int) -> list[Item]:
        """What the model and its tools added between one human message and the next."""
        following = self.items[human + 1 : self._ends[human]]
        return [item for item in following if item.speaker != "system"]

    def unanswered(self) -> list[int]:
        """The last human message, and those just before it that got no final answer."""
        places = self.humans[-1:]
        for human in reversed(self.humans[:-1]):
            said = [item for item in self.since(human) if item.speaker == "model"]
            if said and not said[-1].calls:
                break
            places.append(human)
        return places[::-1]

    def instructions(self) -> list[object]:
        """What the application told the model, wherever the dialect puts that."""
        inline = [item.text for item in self.items if item.speaker == "system"]
        return [self.body.get("system"), self.body.get("instructions"), *inline[:1]]

    def rewritten(self, blocks: Mapping[int, str], void: Collection[Thought]) -> Json:
        """The body with blocks at these places, and without this thinking."""
        if not blocks and not void:
            return self.body
        entries: list[Any] = []
        for at, (entry, item) in enumerate(zip(self._entries, self.items, strict=True)):
            if at in blocks:
                entries.append(self.dialect.with_block(entry, blocks[at]))
            elif not (dropped := {each for each in item.signatures if (at, each) in void}):
                entries.append(entry)
            elif rest := self.dialect.without_thinking(entry, dropped):
                entries.append(rest)
        return self.body | {self.dialect.field: entries}


def encode(body: Json) -> bytes:
    """A body as JSON, in its own order. Half a surrogate pair goes back to being an escape."""
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "backslashreplace")
