"""A ballast file: disk space that is set aside, so that turns can be spooled on a full disk."""

import contextlib
import errno
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

SIZE_BYTES = 4 << 20  # About a thousand turns of one disk block each.
_LEAST_FREE_BYTES = 8 * SIZE_BYTES  # With less, the ballast would itself help to fill the disk.
_BLOCK_BYTES = 4096  # Common file systems give out space in these.

_Result = TypeVar("_Result")


def refill(home: Path) -> None:
    """Bring the ballast to its full size, if the disk can spare that. This never raises."""
    with contextlib.suppress(OSError), open(_file(home), "ab") as file:
        missing = SIZE_BYTES - file.tell()
        if missing > 0 and shutil.disk_usage(home).free >= _LEAST_FREE_BYTES:
            file.write(os.urandom(missing))  # Zeros take no room where files are compressed.


def write_with_room(
    home: Path, write: Callable[[], _Result], size_bytes: int, *, leave_bytes: int = 0
) -> _Result:
    """Run a write of about some size, and again with room from the ballast while it finds none.

    Only what the write needs is given up, since whatever filled the disk would take the rest.
    """
    wanted = size_bytes + -size_bytes % _BLOCK_BYTES
    while True:
        try:
            return write()
        except OSError as error:
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            if not (is_full and _give_up(_file(home), wanted, leave_bytes)):
                raise


def _give_up(file: Path, size_bytes: int, leave_bytes: int) -> bool:
    try:
        left = file.stat().st_size - size_bytes
        if left >= leave_bytes:
            os.truncate(file, left)
    except OSError:
        return False
    return left >= leave_bytes


def _file(home: Path) -> Path:
    return home / "run" / "reserve"  # The name that the first release gave it.
