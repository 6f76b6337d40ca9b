"""Short forms of requests, answers and lists of files, in their own words."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from aforesaid.engine.cleaning.secrets import mask
from aforesaid.engine.index import passages
from aforesaid.store.scope import Scope
from aforesaid.values.memory import Hit, Memory

_READ_CHARS = 20_000
"""Beyond this a message is a pasted log."""
_NOT_PROSE = re.compile(r"(?ms)^[ \t]*```.*?(?:^[ \t]*```|\Z)|^[ \t]*[-=*_|: ]{3,}$")
_MARKUP = re.compile(r"^\s*(?:#{1,6}|[-*•>])\s+|\*\*")
_HEADING = re.compile(r"(?m)^#{1,2} +(?:(?i:plan): *)?(\S.{9,})")
_LEFT_OPEN = re.compile(
    r"\b(?:next steps?|(?:is|are|comes?) next|next(?=[:,])|remains?|still (?:to|needs?"
    r"|fails?|failing|open|missing|has|have)|not yet|(?:haven't|hasn't|didn't|couldn't|did not"
    r"|could not|have not) \w+|left (?:to|open|for)|to-?do(?=:)|follow-up|blocked|unresolved"
    r"|untested|you(?:'ll| will)? (?:still )?need to|open question"
    r"|remaining(?=:| (?:work|item|issue|task|step)))\b|\?$",
    re.IGNORECASE,
)


def sentences(text: str) -> list[str]:
    """A text's sentences, without code blocks and Markdown's marks. A label joins what follows."""
    prose = _NOT_PROSE.sub("", text[:_READ_CHARS])
    found: list[str] = []
    for start, stop in passages.sentences(prose, (0, len(prose))):
        sentence = " ".join(_MARKUP.sub("", prose[start:stop]).split())
        if found and found[-1].endswith(":"):
            found[-1] += f" {sentence}"
        elif sentence:
            # Once the lines are joined, this is all that sets headings and list items apart.
            ending = {"#": ":", "-": ";", "*": ";"}.get(prose[start:stop].lstrip()[0], "")
            found.append(sentence if sentence[-1] in ".!?:;," else sentence + ending)
    return found


def cut(text: str, size: int) -> str:
    """The start of a text on one line, in at most `size` bytes, with any cut marked."""
    line = " ".join(text[: 4 * size].split())
    if len(line.encode()) <= size and len(text) <= 4 * size:
        return line
    start = line.encode()[: size - len("…".encode())].decode(errors="ignore")
    words = start.rpartition(" ")[0]
    return (words if len(words) > len(start) // 2 else start) + "…"


def title(request: str, size: int) -> str:
    """What a request is about: the heading of a pasted plan, or else its opening."""
    heading = _HEADING.search(request, 0, 300)
    return cut(heading[1] if heading else " ".join(sentences(request)) or request, size)


def gist(text: str, size: int) -> str:
    """How an answer begins and, if that leaves it out, what it says is still open."""
    parts = sentences(text) or [text]
    whole = " ".join(parts)
    is_open = [part for part in parts if _LEFT_OPEN.search(part) and whole.find(part) > size // 2]
    if len(whole.encode()) <= size or not is_open:
        return cut(whole, size)
    statements = [part for part in is_open if not part.endswith("?")]
    ending = cut(" ".join((statements or is_open)[-2:]), size * 2 // 5)
    return f"{cut(whole, size - len(ending.encode()) - 1)} {ending}"


def listed(paths: Sequence[str], size: int) -> str:
    """As many of these paths as fit, and how many more there are."""
    shown = [cut(paths[0], size)]
    for path in paths[1:]:
        if len(", ".join([*shown, path]).encode()) > size:
            return f"{', '.join(shown)} and {len(paths) - len(shown)} more"
        shown.append(path)
    return ", ".join(shown)


def masked(scope: Scope, memory: Memory) -> Memory:
    """A memory that is fit to quote, even if it was stored while masking was off."""
    if not scope.policy.mask_secrets:
        return memory
    because, outcome = (part and mask(part) for part in (memory.because, memory.outcome))
    return replace(memory, text=mask(memory.text), because=because, outcome=outcome)


def hit(scope: Scope, memory: Memory, signal: str, lines: Iterable[str]) -> Hit:
    """A quotation that is given for a reason other than a search."""
    excerpt = "\n".join(filter(None, lines))
    excerpt = mask(excerpt) if scope.policy.mask_secrets else excerpt
    return Hit(memory=masked(scope, memory), score=0.0, excerpt=excerpt, signals={signal: 1.0})
