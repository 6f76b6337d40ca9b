"""Which messages of a run a session holds already, when no turn id says so.

A retry, a thread posted again and a transcript read twice must add nothing, while a real second
"yes" is kept. So a match counts only with evidence beyond the words: the same instant, the end of
the session, or a stretch too long to be chance. In doubt the message is stored.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from aforesaid.engine.capture.drafts import Draft
from aforesaid.values.identity import hash63, hint_of
from aforesaid.values.moments import SECOND, to_micros

_TELLING_LENGTH = 80  # Characters. Less, such as "ok" and "thanks", repeats by chance.
_TELLING_MESSAGES = 6  # So many in the same order are no chance, however short.
# A transcript and a hook date the same message a little differently.
_SAME_MOMENT = range(-600 * SECOND, 2 * SECOND)


@dataclass(frozen=True, slots=True)
class Held:
    """A message that the session holds, or held until it was erased."""

    place: int
    said_at: int
    mark: int
    """Of an erased message, only the hint."""
    speaker: str | None = None
    erased: bool = False


def align(run: Sequence[Draft], held: Sequence[Held]) -> dict[int, Held]:
    """Map positions in `run` to what they repeat.

    `held` is in order. It must have the session's last `len(run)` messages, and all with a mark
    that occurs in the run.
    """
    run, held = _comparable(run, held)
    same_instant = _at_same_instant(run, held)
    if len(same_instant) == len(run):
        return same_instant
    matches = max(_overlap(run, held), _stretches(run, held), key=len)
    if len(matches) == len(run) <= 2 and _said_again(run[-1], matches[len(run) - 1]):
        return {}
    return matches | {at: match for at, match in same_instant.items() if run[at].own_time}


def _comparable(run: Sequence[Draft], held: Sequence[Held]) -> tuple[list[Draft], list[Held]]:
    """Both sides with marks that say all that both know: a hint, the words, or who said them."""
    hints = {message.mark for message in held if message.erased}
    unnamed = {message.mark for side in (run, held) for message in side if not message.speaker}

    def mark(message: Draft | Held) -> int:
        if hint_of(message.mark) in hints:
            return hint_of(message.mark)
        return message.mark if message.mark in unnamed else hash63(message.mark, message.speaker)

    return [replace(d, mark=mark(d)) for d in run], [replace(m, mark=mark(m)) for m in held]


def _at_same_instant(run: Sequence[Draft], held: Sequence[Held]) -> dict[int, Held]:
    unused: dict[tuple[int, int | None], list[Held]] = defaultdict(list)
    for message in reversed(held):
        unused[message.mark, message.said_at].append(message)
    return {
        at: same.pop()
        for at, draft in enumerate(run)
        if (same := unused[draft.mark, to_micros(draft.said_at)])
    }


def _overlap(run: Sequence[Draft], held: Sequence[Held]) -> dict[int, Held]:
    """The longest start of the run that is the end of the session."""
    marks, tail = [draft.mark for draft in run], held[-len(run) :]
    for start in range(len(tail)):
        if all(tail[at].mark == marks[at - start] for at in range(start, len(tail))):
            return dict(enumerate(tail[start:]))
    return {}


def _stretches(run: Sequence[Draft], held: Sequence[Held]) -> dict[int, Held]:
    """Stretches that both have, as when a thread is branched or only partly captured."""
    spaced: list[Held | None] = []
    for index, message in enumerate(held):
        if index and message.place != held[index - 1].place + 1:
            spaced.append(None)
        spaced.append(message)
    matcher = SequenceMatcher(None, [d.mark for d in run], [m.mark if m else -1 for m in spaced])
    matches: dict[int, Held] = {}
    for at, start, size in matcher.get_matching_blocks()[:-1]:
        stretch = [message for message in spaced[start : start + size] if message]
        opens, closes = stretch[0].place == 0, start + size == len(spaced)
        length = sum(len(draft.text) for draft in run[at : at + size])
        telling = size >= _TELLING_MESSAGES or (length >= _TELLING_LENGTH and (size > 1 or closes))
        from_the_top = opens and at == 0 and size > 1 and len(run) > 2
        timely = all(
            draft.own_time and not _said_again(draft, message)
            for draft, message in zip(run[at : at + size], stretch, strict=True)
        )
        follows = at - 1 in matches and (size > 1 or closes)
        # A hook's call that comes again, late. Its request was stored earlier than its answer.
        retried = size == len(run) and to_micros(run[-1].said_at) == stretch[-1].said_at
        if telling or timely or from_the_top or follows or retried:
            matches |= dict(enumerate(stretch, at))
    return matches


def _said_again(draft: Draft, match: Held) -> bool:
    said_at = to_micros(draft.said_at)
    return said_at is not None and said_at - match.said_at not in _SAME_MOMENT
