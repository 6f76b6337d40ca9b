"""What a product's process is told. Peers import this, so it needs the standard library alone."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol, TypeAlias

Message: TypeAlias = dict[str, str]
Blend: TypeAlias = Callable[[int], list[list[float]]]
"""Gives that many unit vectors, which stand in for embeddings."""

HITS = 10
OWNER = "benchmark"
"""Our project, as in `large_vaults`, mem0's user and MemPalace's wing."""


class Store(Protocol):
    """An open store of one product."""

    searches: dict[str, Callable[[str], Sequence[object]]]
    """Its ways to search, the default first. Each raises if it ran with a part missing."""

    def write(self, messages: list[Message], session: str) -> None:
        """Store messages as a user would. They are embedded and searchable on return."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Folder:
    """Where `prepare` leaves everything."""

    root: Path

    @property
    def model(self) -> Path:
        return self.root / "model"

    @property
    def seeds(self) -> Path:
        return self.root / "seeds.npy"

    @property
    def corpus(self) -> Path:
        return self.root / "messages.jsonl"

    @property
    def questions(self) -> Path:
        return self.root / "questions.json"

    def environment(self, peer: str) -> Path:
        return self.root / peer / "env"

    def store(self, setup: str, size: int) -> Path:
        return self.root / "stores" / f"{setup}-{size}"

    def messages(self, count: int) -> Iterator[Message]:
        with self.corpus.open(encoding="utf-8") as lines:
            yield from map(json.loads, islice(lines, count))


def batches(messages: Iterator[Message], size: int) -> Iterator[list[Message]]:
    while batch := list(islice(messages, size)):
        yield batch
