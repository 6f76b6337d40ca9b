"""The signals that come from vectors: for messages among their neighbours, and for turns."""

from collections.abc import Mapping, Sequence

import numpy as np

from aforesaid.embed.embedder import Floats
from aforesaid.embed.unit import unit
from aforesaid.engine.recall.meaning import Meaning, dots, shares_of

_PRIOR = 20
"""The mean of a few vectors is shrunk as if this many more were zero."""
_GOOD_MATCH = 0.6
"""What a token scores against the same word."""


def of_messages(
    meaning: Meaning,
    rows: list[int],
    neighbours: Mapping[int, Sequence[int]],
    sessions: Sequence[int],
) -> dict[str, list[float]]:
    """The signals of the messages whose passages are in these rows of `meaning`.

    `neighbours` gives, for each offset, the position of each message's neighbour, or -1.
    """
    units, (cosine, focus) = meaning.units[rows], meaning.cosines[rows].T
    average = units.sum(axis=0) / (len(units) + _PRIOR)
    in_session = np.zeros(len(focus), np.float32)
    np.maximum.at(in_session, sessions, focus)
    columns = {
        "cosine": cosine,
        "focus_session": in_session[sessions],
        "commonness": np.where(units.any(axis=1), dots(units, average), average @ average),
    }
    if meaning.has_tokens:
        matches, shares = meaning.tokens[rows], meaning.shares
        padded = np.concatenate([matches, np.zeros_like(matches[:1])])

        def with_neighbours(*offsets: int) -> Floats:
            near = padded[np.array([neighbours[offset] for offset in offsets])].max(axis=0)
            return dots(np.maximum(matches, near), shares)

        # A token that all the candidates match equally well tells them apart badly.
        late = dots(matches, shares_of(shares * (matches.std(axis=0) + 0.02)))
        columns |= {
            "late": late,
            "late_before": with_neighbours(-2, -1),
            "late_around": with_neighbours(*neighbours),
            # The less any wording fits, the more the sense of the whole must decide.
            "cosine_alone": cosine * (_GOOD_MATCH - late.max()) * 3,
        }
    return {name: column.tolist() for name, column in columns.items()}


def of_turns(
    meaning: Meaning,
    turns: Sequence[tuple[list[int], list[int]]],
    sessions: Sequence[int],
    context: list[int],
) -> dict[str, list[float]]:
    """The signals of turns, each given by the rows of its request and of its answer.

    All of a project's text is alike, so most cosines are taken after subtracting the pool's mean.
    """
    known = np.any(meaning.units, axis=1, keepdims=True)
    mean = meaning.units.sum(axis=0) / (known.sum() + _PRIOR)
    centred = unit(meaning.units - mean) * known
    prompt, so_far = unit(meaning.whole - mean), unit(centred[context].sum(axis=0))
    rows = [row for request, answer in turns for row in request + answer]
    starts = np.cumsum([0, *(len(request + answer) for request, answer in turns)])[:-1]
    session = np.unique(sessions, return_inverse=True)[1]

    def best(values: Floats) -> Floats:
        found: Floats = np.maximum.reduceat(values[rows], starts)
        return found

    to_prompt, to_both = dots(centred, prompt), best(dots(centred, unit(prompt + so_far)))
    columns = {
        "cosine": best(meaning.cosines[:, 0]),
        "answer_cosine": np.array([max(to_prompt[answer], default=0) for _, answer in turns]),
        "session_cosine": (np.bincount(session, to_both) / (np.bincount(session) + 0.5))[session],
    }
    if meaning.has_tokens:
        columns["late"] = dots(best(meaning.tokens), meaning.shares)
    return {name: column.tolist() for name, column in columns.items()}
