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
        "words": (-0.32, 1.62, 0.43),
        "words_dense": (1.76, 1.17, 4.41),
        "words_around": (0.76, 2.99, 3.75),
        "words_session": (-0.06, 0.81, 1.96),
        "identifier": (2.0, 2.0, 2.0),
        "cosine": (3.13, 5.85, 0.0),
        "cosine_alone": (2.94, 0.0, 0.0),
        "focus_before": (0.32, 1.16, 0.0),
        "focus_session": (3.87, 4.75, 0.0),
        "commonness": (-3.86, -5.4, 0.0),
        "late": (3.86, 0.0, 0.0),
        "late_squared": (-2.72, 0.0, 0.0),
        "late_peak": (0.57, 0.0, 0.0),
        "late_phrasing": (2.19, 0.0, 0.0),
        "late_before": (3.38, 0.0, 0.0),
        "late_before_even": (0.35, 0.0, 0.0),
        "late_around": (2.36, 0.0, 0.0),
        "late_new": (1.38, 0.0, 0.0),
        "late_speaker": (1.7, 0.0, 0.0),
        "speaker": (1.27, 2.32, 3.02),
        "answers": (1.77, 4.07, 2.83),
        "leads_in": (0.37, 0.41, 0.83),
        "replies": (3.02, 4.64, 2.22),
        "reply": (-0.59, -0.44, 0.21),
        "reply_reports": (0.97, 1.26, 1.2),
        "reply_wanted": (1.33, 1.43, 1.26),
        "reply_for_why": (2.9, 3.68, 2.91),
        "advice_for_self": (-1.39, -1.42, -1.3),
        "advice_cosine": (4.08, 4.73, 0.0),
        "taste_cosine": (1.94, 3.52, 0.0),
        "asks": (-0.31, -0.3, -0.35),
        "personal": (1.13, 1.29, 1.28),
        "recounts": (0.11, 0.2, -0.01),
        "prefers": (0.34, 0.26, 0.32),
        "changes": (0.9, 1.1, 0.44),
        "says_when": (1.24, 1.47, 1.33),
        "says_amount": (1.23, 1.23, 1.0),
        "says_why": (1.17, 1.39, 1.21),
        "says_name": (0.97, 1.0, 0.87),
        "says_liking": (0.65, 0.65, 0.51),
        "says_deed": (0.32, 0.3, 0.42),
        "says_taste": (1.6, 1.01, 2.83),
        "novelty": (1.88, 2.39, 2.26),
        "opens": (0.55, 0.64, 0.4),
        "deep": (-0.88, -0.76, -0.91),
        "said_then": (0.3, 0.3, 0.3),
        "said_near": (3.01, 2.93, 3.04),
        "said_that_week": (2.63, 2.39, 2.14),
        "speaks_of_then": (1.8, 1.52, 1.39),
    }
)
"""A memory's score is the sum of its signals times these."""

GATE = _by_mode(
    {
        "base": (-7.84, -3.14, -3.43),
        "size": (-4.5, -4.26, -3.34),
        "score": (1.2, 1.04, 0.92),
        "words": (-4.41, -3.87, -5.35),
        "words_known": (1.45, 2.65, 2.7),
        "words_familiar": (8.54, 7.36, 7.31),
        "words_count": (0.25, 0.38, 4.43),
        "prompt_length": (1.9, 1.47, 0.54),
        "speaker": (3.87, 3.1, 5.57),
        "taste": (-0.41, -0.45, 0.17),
        "dated": (-4.72, -3.31, -3.16),
        "foreign": (3.5, 3.5, 0.0),
        "asks_advice": (-0.38, -0.6, -0.17),
        "asks_recollects": (2.26, 2.16, 1.89),
        "cosine": (2.67, 6.39, 0.0),
        "cosine_prefers": (1.6, 1.43, 0.0),
        "cosine_personal": (1.59, 2.74, 0.0),
        "late_before": (6.82, 0.0, 0.0),
    }
)
"""The gate opens when the sum of the evidence times these is not negative."""
