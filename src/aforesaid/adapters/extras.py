"""The error for a framework that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Have a failed import name the command that mends it."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{error}. In Aforesaid's folder, run: pip install '.[{extra}]'"
        raise ModuleNotFoundError(message, name=error.name) from error
