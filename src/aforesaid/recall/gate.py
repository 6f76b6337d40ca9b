"""Decide whether a prompt needs memory at all."""

from collections.abc import Sequence
from typing import NamedTuple

from aforesaid.recall.candidates import Pool
from aforesaid.recall.rank import Ranked


class Verdict(NamedTuple):
    """Whether the gate is open, and why, as a sentence."""

    is_open: bool
    reason: str


CHATTER = Verdict(False, "Shut: the prompt names nothing to look for.")
NOTHING = Verdict(False, "Shut: no memory matches.")


def judge(pool: Pool, ranked: Sequence[Ranked]) -> Verdict:
    """Weigh the best evidence on an absolute scale: being the best of a bad lot is not enough."""
    if not ranked:
        return NOTHING
    cosine = max(r.signals.get("cosine", 0) for r in ranked[:10])
    words = max(r.signals["words"] for r in ranked[:10])
    is_open = cosine >= 0.38 or words >= (0.7 if cosine else 0.45)
    evidence = f"cosine {cosine:.2f}, {words:.0%} of the prompt's words"
    return Verdict(is_open, f"{'Open' if is_open else 'Shut'}: the best match has {evidence}.")
