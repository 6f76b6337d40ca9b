"""Knowing a message of a transcript again: in other words, or in a fork of its session."""

import re
from collections.abc import Sequence
from dataclasses import replace

from aforesaid.engine.capture.drafts import Draft
from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes
from aforesaid.store import memories, threads
from aforesaid.store.database import Transaction
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.values.identity import hint_of, turn_id
from aforesaid.values.moments import SECOND, to_micros

_NEAR = 5 * SECOND  # How far a hook's time for a message may be from the transcript's.
_UNIQUE_ID_CHARS = 26  # As a ULID or a UUID. Shorter turn ids are often only counted up.


def as_held(
    core: Core,
    tx: Transaction,
    scope: Scope,
    thread: int,
    drafts: Sequence[Draft],
    author: str | None,
) -> tuple[list[Draft], list[Stored]]:
    """The drafts under the marks that the session knows them by, and the rows that they mended.

    What is masked, or taken for the host's text, changes between releases. So a message may be
    held in other words. The longer reading becomes its new version, unless someone has edited it.
    """
    known, mended = list(drafts), []
    times = {at: to_micros(d.said_at) for at, d in enumerate(drafts) if d.reread and d.said_at}
    if not times:
        return known, []
    slots = threads.slots_between(
        tx, thread, min(times.values()) - _NEAR, max(times.values()) + _NEAR
    )
    sent, held = {draft.mark for draft in drafts}, {slot.mark for slot in slots}
    strays = [slot for slot in slots if slot.mark not in sent]
    stones = {stone.said_at: stone.hint for stone in threads.tombstones(tx, thread=thread)}
    hints = set(map(hint_of, sent))
    for at, said_at in times.items():
        draft = drafts[at]
        if draft.mark in held or (draft.turn and draft.role == "assistant"):
            continue
        near = {
            slot.seq: slot
            for slot in strays
            if (slot.turn, slot.role) == (draft.turn, draft.role)
            and abs(slot.said_at - said_at) <= _NEAR
        }
        rows = memories.by_seq(tx, scope, near) if near else []
        if row := next((row for row in rows if _are_alike(row.memory.text, draft.text)), None):
            strays.remove(near[row.seq])
            is_own = row.memory.author == author
            if is_own and row.memory.version == 1 and len(draft.text) > len(row.memory.text):
                row = replace(row, mark=draft.mark)
                mended.append(changes.revise(core, tx, row, "edited", text=draft.text))
            known[at] = replace(draft, mark=row.mark)
        elif not draft.turn and said_at in stones and stones[said_at] not in hints:
            known[at] = replace(draft, mark=stones[said_at])
    return known, mended


def copies(
    core: Core, tx: Transaction, scope: Scope, thread: int, source: str | None, drafts: list[Draft]
) -> dict[int, str]:
    """By position, why to leave out what a fork took from another session, even an erased one.

    A fork keeps a message's words, and with them its instant or the unique id of its turn.
    """
    suspects = {at: draft for at, draft in enumerate(drafts) if draft.may_be_copy}
    if not suspects:
        return {}
    marks = {draft.mark for draft in suspects.values()}
    slots = threads.slots_elsewhere(tx, scope, thread, marks, source)
    held = {(slot.mark, sign) for slot in slots for sign in (slot.said_at, slot.turn)}
    hints = set(map(hint_of, marks))
    stones = threads.tombstones(tx, user_tag=core.user_tag(scope.user), hints=hints)
    found = {}
    for at, draft in suspects.items():
        turn = draft.turn if len(draft.turn or "") >= _UNIQUE_ID_CHARS else None
        said_at = to_micros(draft.said_at)
        if any(sign and (draft.mark, sign) in held for sign in (said_at, turn)):
            found[at] = "a fork's copy"
        elif any(
            (said_at and abs(stone.said_at - said_at) <= _NEAR)
            or (turn and stone.id == turn_id(stone.thread, turn, draft.role, draft.ordinal))
            for stone in stones
            if stone.hint == hint_of(draft.mark) and stone.thread != thread
        ):
            found[at] = "erased"
    return found


def _are_alike(one: str, other: str) -> bool:
    """Whether half the words of the shorter text are in the longer."""
    fewer, more = sorted((set(re.findall(r"\w+", text)) for text in (one, other)), key=len)
    return 2 * len(fewer & more) >= len(fewer)
