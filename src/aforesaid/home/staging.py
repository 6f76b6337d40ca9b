"""Atomic, durable writes: a file is made beside its place, put on disk, and then renamed.

What is in the making is locked for as long as its process needs it, so whoever comes later can
tell what a killed process left. Windows has no such lock, and there it stays.
"""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from aforesaid.values.errors import StorageError

_PREFIX = ".aforesaid-staging-"


def write(target: Path, content: bytes, *, mode: int = 0o600) -> None:
    """Give a file this content, whole or not at all."""
    staged = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    staged.touch(mode=0o600, exist_ok=False)
    with ExitStack() as cleanup:
        cleanup.callback(staged.unlink, missing_ok=True)
        with suppress(OSError):  # Where it cannot be locked, nobody can take it for abandoned.
            cleanup.enter_context(locked(staged))
        staged.write_bytes(content)
        if mode != 0o600:
            staged.chmod(mode)
        replace(staged, target)


@contextmanager
def new_file(target: Path) -> Iterator[Path]:
    """As `write`, for a large file: an empty, private one to fill within the block."""
    with folder_in(target.absolute().parent) as folder:
        staged = folder / "staged"
        staged.touch(mode=0o600)
        yield staged
        replace(staged, target)


def replace(staged: Path, target: Path) -> None:
    """Rename a finished file, such that its content and its name both survive a power cut."""
    _sync(staged)
    staged.replace(target)
    try:
        _sync(target.parent)
    except OSError as error:  # Windows cannot sync a folder, nor can some network file systems.
        if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP):
            raise


@contextmanager
def folder_in(parent: Path) -> Iterator[Path]:
    """A new, private folder, which is removed with its content on leaving the block."""
    remove_abandoned(parent)
    folder = parent.absolute() / f"{_PREFIX}{os.urandom(8).hex()}"
    try:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700)
    except OSError as error:
        raise StorageError(
            f"Cannot write in {parent}: {error.strerror}. Choose a folder that is not read-only."
        ) from error
    with ExitStack() as cleanup:
        with suppress(OSError):
            cleanup.enter_context(locked(folder))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def remove_abandoned(parent: Path, pattern: str = f"{_PREFIX}*") -> None:
    """Remove what killed processes have left in a place: by default, their folders."""
    with suppress(OSError):
        for path in parent.glob(pattern):
            with suppress(OSError):  # It is in use, or another user's.
                # An empty one may be about to be locked.
                if any(path.iterdir()) if path.is_dir() else path.stat().st_size:
                    with locked(path):
                        (shutil.rmtree if path.is_dir() else os.unlink)(path)


@contextmanager
def locked(path: Path, *, wait: bool = False) -> Iterator[None]:
    """Hold a file or folder against other processes, or raise `OSError`."""
    if sys.platform == "win32":
        raise OSError(errno.ENOTSUP, "Windows cannot lock it")
    import fcntl

    with _opened(path) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def _sync(path: Path) -> None:
    with _opened(path) as descriptor:
        if sys.platform == "darwin":  # There `fsync` stops at the drive's cache.
            import fcntl

            with suppress(OSError):  # Not every file system has it.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return
        os.fsync(descriptor)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    # Windows syncs only what is open for writing.
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
