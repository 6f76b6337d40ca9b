"""Why recall chose a memory, in words."""

from collections.abc import Mapping

_REASONS = (
    ("standing", 0, "given to every session"),
    ("brief", 0, "where the work left off"),
    ("request", 0, "an earlier request"),
    ("same_error", 0, "the same error"),
    ("about_file", 0, "about this file"),
    ("same_branch", 0.4, "on this branch"),
    ("same_files", 0, "the same files"),
    ("session_cosine", 0.2, "from a session on the same subject"),
    ("identifier", 0, "names the same identifier"),
    ("words", 0.15, "shares words with the prompt"),
    ("words_dense", 0, "shares words with the prompt"),
    ("cosine", 0.4, "close in meaning"),
    ("replies", 0.1, "answers a similar request"),
    ("reports_on", 0.1, "answers a similar request"),
    ("said_near", 0.99, "from the time asked about"),
    ("preference", 0, "a preference"),
)
"""A signal, the value above which it is worth a mention, and what it then says."""
_LATEST_TURNS = 2.0
"""`turns_since` is a logarithm: this is the last six turns."""


def reasons(signals: Mapping[str, float]) -> list[str]:
    """A few words for each signal that speaks for a memory."""
    found = [words for name, least, words in _REASONS if signals.get(name, 0) > least]
    is_recent = "related" in signals and signals.get("turns_since", 0) < _LATEST_TURNS
    return found + ["among the latest work"] * is_recent or ["a weak match"]
