"""What a model is shown, and the notes that it may propose in return.

Memories are shown under short labels instead of their ids, which small models copy badly.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from aforesaid.engine.cleaning.secrets import mask
from aforesaid.engine.index.analyser import terms
from aforesaid.values.errors import UnavailableError
from aforesaid.values.memory import Memory, NoteKind

MOST_NOTES = 8  # Makes the model choose, and bounds what one bad reply can add.
_MOST_NOTE_CHARACTERS = 600  # About one passage, so that recall can quote a note whole.
_MOST_SHOWN_CHARACTERS = 2000  # About 500 tokens, so that one pasted log cannot fill a call.
# Low enough for a paraphrase or a lesson's advice, so it stops only what is unrelated.
_LEAST_SHARED = 0.2


class UnreadableReplyError(UnavailableError):
    """The model answered, but not with notes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal:
    """A note that a model wrote, with its labels resolved."""

    kind: NoteKind
    text: str
    because: str | None
    sources: tuple[Memory, ...]
    replaces: Memory | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """One call's instructions and material."""

    instructions: str
    kinds: tuple[NoteKind, ...]
    sources: Sequence[Memory]
    """What a new note may cite."""
    known: Sequence[Memory]
    """The notes that a new one must not repeat, and may replace."""

    def text(self) -> str:
        """The material as JSON Lines, in which no stored text can pass for a heading."""
        sections = (("KNOWN NOTES", self._labelled("K")), ("SOURCES", self._labelled("S")))
        return "\n\n".join(
            "\n".join([title, *([_line(*pair) for pair in memories.items()] or ["(none)"])])
            for title, memories in sections
        )

    def schema(self) -> dict[str, Any]:
        """The shape of a reply. It is the same for each call, as providers cache schemas."""
        note = _object(
            kind={"type": "string", "enum": list(self.kinds)},
            text={"type": "string"},
            because={"type": "string"},
            sources={"type": "array", "items": {"type": "string"}, "minItems": 1},
            replaces={"type": "string"},
        )
        return _object(notes={"type": "array", "items": note})

    def read(self, reply: str) -> tuple[list[Proposal], int]:
        """Return the sound proposals in a reply, and how many others it held."""
        entries = _entries(reply)
        sound = [proposal for entry in entries if (proposal := self._proposal(entry))]
        return sound[:MOST_NOTES], len(entries) - len(sound[:MOST_NOTES])

    def _labelled(self, letter: str) -> dict[str, Memory]:
        memories = self.known if letter == "K" else self.sources
        return {f"{letter}{number}": memory for number, memory in enumerate(memories, 1)}

    def _proposal(self, entry: Any) -> Proposal | None:
        match entry:
            case {"kind": kind, "text": str(text), "sources": [_, *_] as labels} if (
                kind in self.kinds
            ):
                because, replaces = entry.get("because") or "", entry.get("replaces") or ""
            case _:
                return None
        if not isinstance(because, str) or not text.strip():
            return None
        if max(len(text), len(because)) > _MOST_NOTE_CHARACTERS:
            return None
        sources = self._labelled("S")
        cited = dict.fromkeys(str(label).strip().upper() for label in labels)
        if not cited.keys() <= sources.keys():
            return None
        if not _rests_on(kind, text, [sources[label] for label in cited]):
            return None
        return Proposal(
            kind=kind,
            text=text.strip(),
            because=because.strip() or None,
            sources=tuple(sources[label] for label in cited),
            replaces=self._labelled("K").get(str(replaces).strip().upper()),
        )


def shown_length(memory: Memory) -> int:
    """About how many characters of a question a memory takes."""
    return len(_line("S1", memory))


def _rests_on(kind: NoteKind, text: str, sources: Sequence[Memory]) -> bool:
    """Whether a note cites what its kind calls for, and shares words with it."""
    if kind == "reflection" and len(sources) < 2:
        return False
    if kind == "lesson" and not any(source.outcome for source in sources):
        return False
    own = set(terms(text))
    theirs = {
        term
        for one in sources
        for part in (one.text, one.because, one.outcome)
        for term in terms(part or "")
    }
    return bool(own) and len(own & theirs) >= _LEAST_SHARED * len(own)


def _line(label: str, memory: Memory) -> str:
    texts = {"text": memory.text, "because": memory.because, "outcome": memory.outcome}
    fields = {
        "id": label,
        "date": memory.said_at.date().isoformat(),
        "from" if memory.role else "kind": memory.role or memory.kind,
        "name": memory.speaker or memory.author,
    } | {name: _shortened(mask(text)) for name, text in texts.items() if text}
    return json.dumps({name: value for name, value in fields.items() if value}, ensure_ascii=False)


def _shortened(text: str) -> str:
    """A long text's start and end, where requests and conclusions tend to be."""
    half = _MOST_SHOWN_CHARACTERS // 2
    return text if len(text) <= _MOST_SHOWN_CHARACTERS else f"{text[:half]} […] {text[-half:]}"


def _object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _entries(reply: str) -> list[object]:
    """The list of notes, also when the model thought aloud or put it in a code fence."""
    answer = reply.rpartition("</think>")[2]
    if start := re.search(r'\{\s*"notes"\s*:\s*(?=\[)', answer):
        try:
            return list(json.JSONDecoder(strict=False).raw_decode(answer, start.end())[0])
        except (ValueError, RecursionError) as error:
            raise UnreadableReplyError("The model's reply is not valid JSON.") from error
    raise UnreadableReplyError('The model\'s reply holds no {"notes": [...]}.')
