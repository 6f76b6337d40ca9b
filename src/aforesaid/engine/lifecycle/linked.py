"""Keeps a note and its message in step, so that a correction of one holds for the other."""

import re

from aforesaid.engine.core import Core
from aforesaid.engine.index.analyser import terms
from aforesaid.engine.lifecycle import changes
from aforesaid.store import memories
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.memory import WITHDRAWN, Memory, without_withdrawn

_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)
_SAYS_THE_SAME = 0.6  # Of a note's words: "The user lives in Leeds" and "I live in Leeds".


def follow(core: Core, tx: Transaction, scope: Scope, old: Memory, new: Memory | None) -> None:
    """Carry a change over to a message's notes or a note's messages. None stands for erased."""
    scope = scope.unfiltered()
    if old.kind == "message" and new:
        _update_notes(core, tx, scope, old, new)
    elif old.cites and _current(old) != _current(new):
        _update_messages(core, tx, scope, old, new)


def _current(memory: Memory | None) -> str:
    return "" if memory is None or memory.retired_at else " ".join(memory.text.split())


def _update_notes(core: Core, tx: Transaction, scope: Scope, old: Memory, new: Memory) -> None:
    """Retire the notes that rest on words that are gone, and bring them back with the words."""
    before, after = _current(old), _current(new)
    lost = set(terms(before)).difference(terms(after))
    for row in memories.select(tx, scope.narrowed(cites=old.id)) if before != after else ():
        note = row.memory
        is_drawn = note.origin != "person" and not note.reviewed
        is_stale = note.text in before or (is_drawn and lost.intersection(terms(note.text)))
        if not note.retired_at or note.suggested:
            if is_stale and note.text not in after:
                changes.revise(core, tx, row, "retired", retired_at=new.retired_at or core.clock())
        elif not note.superseded_by and (
            note.retired_at == old.retired_at
            or (before and note.text not in before and note.text in after)
        ):
            changes.revise(core, tx, row, "reinstated", retired_at=None)


def _update_messages(
    core: Core, tx: Transaction, scope: Scope, old: Memory, new: Memory | None
) -> None:
    """Withdraw from its messages what a note said, and give back what it says now."""
    for row in memories.by_id(tx, scope.narrowed(kind=["message"]), old.cites):
        message = row.memory
        said, says = (set(_sources(message.text, _current(note))) for note in (old, new))
        if said and _current(new) not in " ".join(message.text.split()):
            says = set()  # An edit is bound to resemble the sentence that it corrects.
        gone = (said | set(message.withdrawn)) - says
        if says and old.retired_at and message.retired_at == old.retired_at:
            changes.revise(core, tx, row, "reinstated", retired_at=None)
        elif gone == {message.text.strip()}:
            since = message.retired_at or (new and new.retired_at) or core.clock()
            changes.revise(core, tx, row, "retired", retired_at=since)
        else:
            metadata = without_withdrawn(message).metadata | (
                {WITHDRAWN: sorted(gone)} if gone else {}
            )
            changes.revise(core, tx, row, "edited", metadata=metadata)


def _sources(message: str, note: str) -> list[str]:
    """The words of a message that a note quotes or, if it quotes none, restates."""
    if not (own := set(terms(note))):
        return []
    if quotation := re.search(r"\s+".join(map(re.escape, note.split())), message):
        return [quotation[0]]
    sentences = _SENTENCE.findall(message)
    return [one for one in sentences if len(own & set(terms(one))) >= _SAYS_THE_SAME * len(own)]
