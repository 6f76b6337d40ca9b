"""What to say when an optional part is not installed."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def advice(extra: str) -> str:
    """How to install an extra. The `pip` on the PATH often belongs to another environment."""
    command = shlex.join([sys.executable, "-m", "pip", "install", f".[{extra}]"])
    return f"In a clone of Aforesaid, run: {command}"


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Have a failed import name the command that mends it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{error}. {advice(extra)}", name=error.name) from error
