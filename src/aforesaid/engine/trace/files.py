"""What was decided, refused or learned about a file."""

import posixpath
import re
from collections.abc import Iterator

from aforesaid.engine.cleaning.sentences import own_sentences
from aforesaid.engine.index import analyser
from aforesaid.engine.index.passages import indexed_text
from aforesaid.engine.trace import turns, wording
from aforesaid.engine.trace.turns import Turn
from aforesaid.store import memories, traces
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.memory import NOTE_KINDS, Hit, Memory
from aforesaid.values.trace import file_key, paths_in

SIGNAL = "about_file"

_TURNS, _MENTIONS = 12, 20
"""How many of the latest turns that touched a file are read, and of the texts that name it."""
_QUOTATIONS, _QUOTATION_BYTES = 2, 380
_FEW_FILES = 2
"""What is said in a turn that edited no more files than this is taken to be about them."""
_LASTING = re.compile(
    r"\b(?:on purpose|intentional(?:ly)?|deliberate(?:ly)?|by design|decided|we chose"
    r"|turn(?:s|ed) out|workaround for|must (?:stay|remain|be kept)|(?:is|are) (?:auto-?)?generated"
    r"|must (?:not|never)|should (?:not|never) be|leave \S+\.\w+ (?:alone|as))\b"
    r"|(?:^|[,:;.—] |please |so )(?:never|do not|don't) (?:ever |hand-)?(?:edit|touch|change|modify"
    r"|remove|delete|reorder|rename|update|simplify)\b"
)
_REASON = re.compile(r"\b(?:because|otherwise|so that|or else|to avoid|since (?:the|it|they|we))\b")
_CHOICE = re.compile(
    r"\b(?:instead of|rather than|kept|keeps?(?! up)|stays?|has to|must|reverted"
    r"|rejected)\b|^(?:no\W+)?(?:don't|do not|never)\b"
)
_UNSURE = re.compile(r"\b(?:i think|i'd|likely|probably|maybe|might|if you|yet|for now)\b|\?$")
# A reply to a review's numbered items, one option of several, or what a comment in the file says.
_NOT_WORTH_TELLING = re.compile(r"#\d\b|\b(?:pros|cons):|\badded\b.*\bcomments?\b")


def lessons(tx: Transaction, scope: Scope, path: str) -> list[Hit]:
    """Notes that name a file, and then the latest sentences that say why it is as it is."""
    name = posixpath.basename(path)
    found: dict[str, tuple[Memory, str]] = {}
    for memory in _naming(tx, scope.narrowed(kind=NOTE_KINDS), name):
        if _names(text := indexed_text(wording.masked(scope, memory)), path):
            found[memory.id] = memory, text
    messages = [(memory, False) for memory in _naming(tx, scope.narrowed(kind=["message"]), name)]
    messages += [
        (row.memory, True) for row in memories.by_seq(tx, scope, traces.refusals(tx, path))
    ]
    for turn in _editing(tx, scope, path):
        messages += [(one, True) for one in (turn.request, turn.answer) if one]
    cited = {id for note, _ in found.values() for id in note.cites}
    for memory, is_focused in sorted(messages, key=lambda one: one[0].said_at, reverse=True):
        if memory.id not in cited and (lesson := _lesson(memory, path, is_focused)):
            found.setdefault(memory.id, (memory, lesson))
    return [
        wording.hit(
            scope,
            memory,
            SIGNAL,
            [wording.cut(text, _QUOTATION_BYTES), f"[about {name}]" * (name not in text)],
        )
        for memory, text in list(found.values())[:_QUOTATIONS]
    ]


def _naming(tx: Transaction, scope: Scope, name: str) -> list[Memory]:
    """The latest memories that hold a file's name."""
    whole = dict.fromkeys(analyser.codes(name)[:1], 1.0)
    found = tx.finder.by_terms(tx, scope, whole, _MENTIONS) if whole else []
    rows = memories.by_seq(tx, scope, {passage.seq for passage in found})
    return [row.memory for row in reversed(rows)]


def _editing(tx: Transaction, scope: Scope, path: str) -> Iterator[Turn]:
    for found in traces.with_keys(tx, scope, [file_key(path)], limit=_TURNS):
        if path in found.trace.edited and len(found.trace.edited) <= _FEW_FILES:
            yield from turns.starting_at(tx, scope, found)[:1]


def _lesson(memory: Memory, path: str, is_focused: bool) -> str:
    """A message's first sentence of lasting worth about a file. A short one brings the next."""
    if memory.metadata.get("mid_turn") == "refusal":
        return memory.text if memory.metadata.get("about") == path else ""
    name = posixpath.basename(path)
    lines = "\n".join(line for line in memory.text.splitlines() if is_focused or name in line)
    if memory.origin == "machine" or not _is_lasting(lines.replace("\n", ". "), is_sure=True):
        return ""
    is_own = memory.origin == "person"
    parts = list(own_sentences(memory.text)) if is_own else wording.sentences(memory.text)
    for at, part in enumerate(parts):
        is_named = _names(part, path)
        is_lasting = (is_named or is_focused) and _is_lasting(part, is_sure=is_named and is_focused)
        if is_lasting and not _UNSURE.search(part.lower()):
            is_short = len(part) < _QUOTATION_BYTES // 3
            lesson = " ".join(parts[at : at + 1 + is_short])
            if is_own or not _NOT_WORTH_TELLING.search(lesson.lower()):
                return lesson
    return ""


def _is_lasting(text: str, *, is_sure: bool) -> bool:
    """Whether it states a rule, or a choice with its reason. A reason will do, if `is_sure`."""
    plain = text.lower().replace("’", "'")
    has_reason = (is_sure and "because" in plain) or (
        _REASON.search(plain) and _CHOICE.search(plain)
    )
    return bool(has_reason or _LASTING.search(plain))


def _names(text: str, path: str) -> bool:
    """Whether a text names this file, and not another of the same name."""
    if "." not in (name := posixpath.basename(path))[1:]:  # Makefile, .env
        return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w/-]|\.\w)", text))
    return any(
        f"/{path}".endswith(f"/{word}") or word.endswith(f"/{path}") for word in paths_in(text)
    )
