"""Private folders for copies of a vault in the making, which a killed process cannot strand.

Each is locked for as long as its process needs it, so whoever comes later can tell what is
abandoned. Windows has no such lock, and there an abandoned folder stays.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from aforesaid.values.errors import StorageError

_PREFIX = ".aforesaid-staging-"


@contextmanager
def folder_in(parent: Path) -> Iterator[Path]:
    """A new folder, which is removed with its content on leaving the block."""
    remove_abandoned(parent)
    try:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=parent, prefix=_PREFIX))
    except OSError as error:
        raise StorageError(
            f"Cannot write in {parent}: {error.strerror}. Choose a folder that is not read-only."
        ) from error
    with ExitStack() as cleanup:
        with suppress(OSError):  # Where it cannot be locked, nobody can take it for abandoned.
            cleanup.enter_context(_locked(folder))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def remove_abandoned(parent: Path) -> None:
    """Remove the folders that killed processes have left in a place."""
    with suppress(OSError):
        for folder in parent.glob(f"{_PREFIX}*"):
            with suppress(OSError):  # It is in use, or another user's.
                if any(folder.iterdir()):  # An empty one may be about to be locked.
                    with _locked(folder):
                        shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)  # Windows refuses this, before the import below.
    try:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
