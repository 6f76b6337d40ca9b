"""What two cases of one error have in common."""

from aforesaid.engine.index.analyser import codes


def keys(error: str) -> set[int]:
    """The terms by which an error is found."""
    return set(codes(error))
