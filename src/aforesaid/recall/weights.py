"""Weights fitted on the sets in docs/recall-quality.md. `benchmarks/quality/fit.py` fits them."""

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
        "words": (-0.16, 1.54, 0.81),
        "words_dense": (1.15, 1.19, 3.74),
        "words_around": (1.39, 3.35, 4.37),
        "words_session": (-0.05, 0.61, 1.87),
        "cosine": (1.92, 4.9, 0.0),
        "cosine_session": (3.12, 4.91, 0.0),
        "commonness": (-3.64, -3.96, 0.0),
        "late": (3.16, 0.0, 0.0),
        "late_even": (1.99, 0.0, 0.0),
        "late_squared": (-2.33, 0.0, 0.0),
        "late_peak": (0.93, 0.0, 0.0),
        "late_phrasing": (1.1, 0.0, 0.0),
        "late_before": (4.4, 0.0, 0.0),
        "late_around": (2.77, 0.0, 0.0),
        "late_new": (0.79, 0.0, 0.0),
        "answers": (2.04, 2.64, 2.58),
        "replies": (3.42, 3.61, 2.09),
        "reply": (-0.57, -0.37, 0.54),
        "reply_reports": (0.87, 0.96, 0.94),
        "asks": (-0.35, -0.38, -0.33),
        "personal": (1.3, 1.43, 1.53),
        "recounts": (0.25, 0.35, 0.18),
        "prefers": (0.27, 0.3, 0.42),
        "says_when": (1.24, 1.42, 1.42),
        "novelty": (2.32, 2.63, 2.64),
        "opens": (0.39, 0.18, 0.19),
        "deep": (-1.1, -0.98, -1.1),
        "speaker": (2.11, 2.25, 3.04),
        "changes": (0.89, 0.98, 0.52),
        "said_then": (0.31, 0.27, 0.27),
        "said_near": (2.43, 2.5, 2.57),
        "speaks_of_then": (1.17, 1.42, 1.29),
        "says_amount": (1.08, 1.19, 0.89),
        "advice_cosine": (3.45, 3.57, 0.0),
        "says_taste": (1.06, 0.69, 2.5),
        "taste_cosine": (2.68, 3.14, 0.0),
        "reply_for_why": (2.37, 2.38, 2.1),
        "says_why": (0.79, 0.95, 0.78),
        "said_that_week": (2.56, 2.31, 1.6),
        "advice_for_self": (-1.72, -1.83, -1.62),
        "reply_wanted": (1.02, 0.98, 0.93),
        "identifier": (2.0, 2.0, 2.0),
    }
)
"""A memory's score is the sum of its signals times these."""

GATE = _by_mode(
    {
        "base": (-1.66, 0.64, 4.65),
        "size": (-5.04, -4.68, -5.07),
        "words": (-1.43, 1.24, 0.6),
        "words_known": (4.26, 5.22, 7.69),
        "words_count": (0.29, 0.41, 4.02),
        "prompt_length": (2.8, 2.43, 1.53),
        "speaker": (2.72, 2.52, 6.16),
        "taste": (-2.97, -3.06, 4.46),
        "dated": (3.68, 4.11, 1.07),
        "asks_advice": (2.54, 2.55, -1.21),
        "asks_recollects": (0.14, 0.57, 1.57),
        "asks_self": (0.33, 0.18, -0.3),
        "cosine": (9.69, 14.73, 0.0),
        "cosine_prefers": (6.42, 5.43, 0.0),
        "cosine_personal": (3.77, 3.63, 0.0),
        "taste_cosine": (8.79, 7.6, 0.0),
        "late_before": (12.56, 0.0, 0.0),
    }
)
"""The gate opens when the sum of the evidence times these is not negative."""
