"""Memories as a model reads them."""

from aforesaid.tools.tool import Reach, Reply
from aforesaid.values.memory import Memory

_TITLE_CHARS = 80  # One line.
_EXCERPT_CHARS = 800  # About 200 tokens a result. `fetch` gives the rest.
_REASON_CHARS = 2000  # Whole as a rule, yet one reason cannot fill the model's context.


def citation(reach: Reach, memory: Memory) -> Reply:
    """The three fields by which ChatGPT cites a result."""
    title = _shortened(" ".join(memory.text[: 4 * _TITLE_CHARS].split()), _TITLE_CHARS)
    return {"id": memory.id, "title": title, "url": reach.link.replace("{id}", memory.id)}


def entry(memory: Memory, excerpt: str | None = None) -> Reply:
    """A memory in brief. It is marked `partial` where there is more to fetch."""
    text = excerpt or _shortened(memory.text, _EXCERPT_CHARS)
    brief: Reply = {"id": memory.id, "text": text, **details(memory)}
    return brief | ({"partial": True} if len(text) < len(memory.text.strip()) else {})


def details(memory: Memory) -> dict[str, str]:
    """All that is worth knowing about a memory besides its text."""
    fields = {
        "kind": memory.kind,
        "said_at": memory.said_at.isoformat(timespec="minutes"),
        "origin": memory.origin,
        "speaker": memory.speaker,
        "author": memory.author,
        "shared": "with every user" * memory.shared,
        "source": memory.source,
        "project": memory.project,
        "key": memory.key,
        "because": _shortened(memory.because or "", _REASON_CHARS),
        "outcome": _shortened(memory.outcome or "", _REASON_CHARS),
        "state": "retired" if memory.retired_at else "pinned" if memory.pinned else None,
        "superseded_by": memory.superseded_by,
    }
    return {name: value for name, value in fields.items() if value}


def _shortened(text: str, most_chars: int) -> str:
    return text if len(text) <= most_chars else text[: most_chars - 1] + "…"
