"""Fitted weights. `benchmarks/recall_fit.py` says on what, and prints these tables."""

from typing import Literal, TypeAlias, get_args

Mode: TypeAlias = Literal["tokens", "vectors", "keywords"]
"""The finest evidence at hand: token vectors, one vector a passage, or terms alone."""


def _by_mode(table: dict[str, tuple[float, float, float]]) -> dict[Mode, dict[str, float]]:
    return {
        mode: {name: row[column] for name, row in table.items()}
        for column, mode in enumerate(get_args(Mode))
    }


RANKING = _by_mode(
    {
        "words": (-0.05, 1.61, 0.8),
        "words_dense": (1.06, 1.12, 3.74),
        "words_around": (1.25, 3.1, 4.1),
        "words_session": (0.04, 0.69, 1.86),
        "cosine": (1.8, 4.8, 0.0),
        "cosine_session": (3.09, 4.87, 0.0),
        "commonness": (-3.66, -3.92, 0.0),
        "late": (3.07, 0.0, 0.0),
        "late_even": (2.03, 0.0, 0.0),
        "late_squared": (-2.18, 0.0, 0.0),
        "late_peak": (0.87, 0.0, 0.0),
        "late_phrasing": (1.4, 0.0, 0.0),
        "late_before": (4.34, 0.0, 0.0),
        "late_around": (2.49, 0.0, 0.0),
        "late_new": (0.7, 0.0, 0.0),
        "answers": (2.08, 2.71, 2.65),
        "replies": (3.22, 3.51, 2.34),
        "reply": (-0.42, -0.23, 0.56),
        "reply_reports": (1.02, 1.09, 1.11),
        "asks": (-0.39, -0.42, -0.35),
        "personal": (1.13, 1.21, 1.28),
        "recounts": (0.23, 0.33, 0.19),
        "prefers": (0.36, 0.4, 0.54),
        "changes": (0.11, 0.18, 0.03),
        "says_when": (1.22, 1.41, 1.43),
        "novelty": (2.23, 2.52, 2.48),
        "opens": (0.47, 0.27, 0.32),
        "deep": (-1.03, -0.92, -0.98),
        "speaker": (2.13, 2.28, 2.99),
        "said_then": (0.32, 0.24, 0.31),
        "said_near": (2.43, 2.52, 2.53),
        "speaks_of_then": (1.16, 1.41, 1.25),
        "says_amount": (0.98, 1.07, 0.84),
        "advice_cosine": (3.22, 3.35, 0.0),
        "says_taste": (1.31, 0.98, 2.39),
        "taste_cosine": (2.18, 2.55, 0.0),
        "reply_for_why": (2.33, 2.3, 1.93),
        "says_why": (0.8, 0.97, 0.83),
        "said_that_week": (2.61, 2.36, 1.58),
        "reply_for_self": (-2.53, -2.77, -2.82),
        "reply_for_reply": (0.79, 0.73, 0.73),
        "identifier": (2.0, 2.0, 2.0),
    }
)
"""A memory's score is the sum of its signals times these."""

GATE = _by_mode(
    {
        "base": (-0.38, -0.38, -6.58),
        "cosine": (1.0, 1.0, 0.0),
        "size": (0.0, 0.0, -2.88),
        "words": (0.0, 0.0, 2.33),
        "words_session": (0.0, 0.0, 1.2),
        "words_known": (0.0, 0.0, 3.0),
        "words_count": (0.0, 0.0, 3.36),
        "prompt_length": (0.0, 0.0, 3.22),
        "speaker": (0.0, 0.0, 4.21),
        "taste": (0.0, 0.0, 3.41),
        "dated": (0.0, 0.0, 4.4),
        "asks_past": (0.0, 0.0, 3.23),
        "asks_advice": (0.0, 0.0, 3.46),
        "asks_reply": (0.0, 0.0, 1.69),
        "asks_self": (0.0, 0.0, 1.23),
    }
)
"""The gate opens when the sum of the evidence times these is not negative."""
