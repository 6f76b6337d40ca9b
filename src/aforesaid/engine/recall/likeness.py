"""The signals that come from vectors, for messages and for the conversation around them."""

from collections.abc import Mapping, Sequence

import numpy as np

from aforesaid.embed.embedder import Floats
from aforesaid.engine.recall.meaning import Meaning, dots, shares_of

_PRIOR = 20
"""The mean of a few vectors is shrunk as if this many more were zero."""
_GOOD_MATCH, _CHANCE_MATCH = 0.6, 0.3
"""What a token scores against the same word, and against the best of some unrelated ones."""
_NO_SHARE = 1e-4


class Likeness:
    """The signals of the messages whose passages are in these rows of `meaning`.

    `neighbours` gives, for each offset, the position of each message's neighbour, or -1.
    """

    def __init__(
        self, meaning: Meaning, rows: Sequence[int], neighbours: Mapping[int, Sequence[int]]
    ) -> None:
        self._meaning, self._rows = meaning, np.array(rows)
        self._neighbours = {offset: np.array(at) for offset, at in neighbours.items()}

    def of_passages(self, sessions: Sequence[int]) -> dict[str, Floats]:
        """From whole passages, given the session of each message."""
        meaning = self._meaning
        units, (cosine, focus) = meaning.units[self._rows], meaning.cosines[self._rows].T
        average = units.sum(axis=0) / (len(units) + _PRIOR)
        in_session = np.zeros(len(focus), np.float32)
        np.maximum.at(in_session, sessions, focus)
        return {
            "cosine": cosine,
            "focus_before": self._window(focus, -1),
            "focus_session": in_session[sessions],
            "commonness": np.where(units.any(axis=1), dots(units, average), average @ average),
        }

    def of_tokens(self, by_named: Sequence[float] | None) -> dict[str, Floats]:
        """Late interaction. `by_named` marks the messages of the speaker whom the query names."""
        meaning = self._meaning
        matches, shares = meaning.tokens[self._rows], meaning.shares
        even = shares_of((shares > _NO_SHARE).astype(np.float32))
        # A token that all the candidates match equally well tells them apart badly.
        late = dots(matches, shares_of(shares * (matches.std(axis=0) + 0.02)))
        before = self._window(matches, -4, -3, -2, -1)
        near = np.maximum(matches, self._window(matches, -2, -1))
        around = np.maximum.reduce([matches, before, self._window(matches, 1, 2, 3, 4)])
        columns = {
            "late": late,
            "late_squared": dots(matches.clip(0) ** 2, shares),
            "late_peak": (matches * shares).max(axis=1) / shares.max(),
            "late_phrasing": dots(matches, meaning.fillers),
            "late_before": dots(near, shares),
            "late_before_even": dots(near, even),
            "late_around": dots(around, shares),
            "late_new": dots((matches - np.maximum(before, _CHANCE_MATCH)).clip(0), shares),
            # The less any wording fits, the more the sense of the whole must decide.
            "cosine_alone": meaning.cosines[self._rows, 0] * (_GOOD_MATCH - late.max()) * 3,
        }
        if by_named is not None:
            own = matches * np.array(by_named, np.float32)[:, None]
            told = np.maximum(own, self._window(own, -3, -2, -1, 1, 2))
            columns["late_speaker"] = dots(told, shares) * by_named
        return columns

    def _window(self, values: Floats, *offsets: int) -> Floats:
        """For each message, the best of its neighbours' values; 0 where there is no neighbour."""
        padded = np.concatenate([values, np.zeros_like(values[:1])])
        best: Floats = padded[np.array([self._neighbours[o] for o in offsets])].max(axis=0)
        return best
