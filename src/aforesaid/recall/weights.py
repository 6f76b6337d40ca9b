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
        "words": (-0.27, 1.64, 0.47),
        "words_dense": (1.75, 1.17, 4.37),
        "words_around": (0.7, 2.94, 3.74),
        "words_session": (-0.07, 0.82, 1.93),
        "identifier": (2.0, 2.0, 2.0),
        "cosine": (3.14, 5.88, 0.0),
        "cosine_alone": (3.04, 0.0, 0.0),
        "focus_before": (0.3, 1.17, 0.0),
        "focus_session": (3.92, 4.81, 0.0),
        "commonness": (-3.94, -5.45, 0.0),
        "late": (3.87, 0.0, 0.0),
        "late_squared": (-2.8, 0.0, 0.0),
        "late_peak": (0.59, 0.0, 0.0),
        "late_phrasing": (2.32, 0.0, 0.0),
        "late_before": (3.37, 0.0, 0.0),
        "late_before_even": (0.51, 0.0, 0.0),
        "late_around": (2.36, 0.0, 0.0),
        "late_new": (1.34, 0.0, 0.0),
        "late_speaker": (1.68, 0.0, 0.0),
        "speaker": (1.28, 2.32, 3.02),
        "answers": (1.72, 3.95, 2.8),
        "leads_in": (0.39, 0.43, 0.88),
        "replies": (2.97, 4.55, 2.26),
        "reply": (-0.59, -0.44, 0.21),
        "reply_reports": (0.96, 1.27, 1.2),
        "reply_wanted": (1.34, 1.44, 1.27),
        "reply_for_why": (2.93, 3.72, 2.94),
        "advice_for_self": (-1.41, -1.41, -1.32),
        "advice_cosine": (4.14, 4.68, 0.0),
        "taste_cosine": (2.09, 3.47, 0.0),
        "asks": (-0.32, -0.31, -0.35),
        "personal": (1.13, 1.29, 1.28),
        "recounts": (0.12, 0.21, -0.05),
        "prefers": (0.33, 0.26, 0.35),
        "changes": (0.9, 1.1, 0.46),
        "says_when": (1.25, 1.48, 1.33),
        "says_amount": (1.24, 1.22, 1.0),
        "says_why": (1.16, 1.39, 1.21),
        "says_name": (0.98, 1.01, 0.81),
        "says_liking": (0.67, 0.64, 0.51),
        "says_deed": (0.31, 0.3, 0.45),
        "says_taste": (1.6, 1.05, 2.89),
        "novelty": (1.87, 2.36, 2.28),
        "opens": (0.54, 0.64, 0.42),
        "deep": (-0.87, -0.77, -0.87),
        "said_then": (0.3, 0.3, 0.3),
        "said_near": (3.03, 2.94, 3.04),
        "said_that_week": (2.62, 2.38, 2.15),
        "speaks_of_then": (1.8, 1.52, 1.39),
    }
)
"""A memory's score is the sum of its signals times these."""

GATE = _by_mode(
    {
        "base": (-7.85, -2.87, -3.26),
        "size": (-4.56, -4.31, -3.41),
        "score": (1.17, 1.04, 0.93),
        "words": (-4.44, -3.94, -5.31),
        "words_known": (1.32, 2.75, 2.74),
        "words_familiar": (8.55, 7.01, 7.46),
        "words_count": (0.33, 0.62, 4.36),
        "prompt_length": (1.93, 1.38, 0.55),
        "speaker": (3.85, 3.11, 5.6),
        "taste": (0.05, 0.09, 0.13),
        "dated": (-4.53, -3.25, -3.16),
        "asks_advice": (-0.79, -1.03, -0.25),
        "asks_recollects": (2.23, 2.16, 1.9),
        "cosine": (2.35, 6.11, 0.0),
        "cosine_prefers": (1.5, 1.26, 0.0),
        "cosine_personal": (1.76, 2.94, 0.0),
        "late_before": (7.59, 0.0, 0.0),
    }
)
"""The gate opens when the sum of the evidence times these is not negative."""
