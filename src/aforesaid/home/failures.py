"""The recent failures of the parts that fail open, kept for `aforesaid status` to show."""

import contextlib
import json
import os
import sys
import traceback
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from aforesaid.home import ballast, paths
from aforesaid.values.errors import AforesaidError

_ROTATE_AT_BYTES = 64 * 1024  # Some hundreds of failures. Two files of it fit in the ballast.
_MAX_CAUSE_LENGTH = 500  # Holds a message of ours with a long path in it.


@dataclass(frozen=True, slots=True)
class Failure:
    """Something that went wrong without stopping the user's work."""

    at: datetime
    part: str
    cause: str


def record(part: str, cause: BaseException | str) -> None:
    """Note that `part` (such as "hook codex" or "proxy") failed. This never raises.

    Of an unexpected exception only the type and place are kept, since its message could quote a
    memory. Where the log cannot be written, the note goes to standard error.
    """
    text = _shortened(cause if isinstance(cause, str) else describe(cause))
    line = json.dumps({"at": datetime.now(UTC).isoformat(), "part": part, "cause": text})
    try:
        ballast.write_with_room(Path(paths.home()), lambda: _append(line), len(line))
    except OSError:
        with contextlib.suppress(OSError):
            print(f"aforesaid: {part}: {text}", file=sys.stderr, flush=True)


def recent(limit: int | None = 20) -> list[Failure]:
    """The latest failures, newest first."""
    found = []
    for file in _files():
        with contextlib.suppress(OSError):
            for line in file.read_bytes().splitlines():
                with contextlib.suppress(ValueError, LookupError, TypeError):
                    entry = json.loads(line)
                    at = datetime.fromisoformat(entry["at"])
                    found.append(Failure(at, entry["part"], entry["cause"]))
    return found[::-1][:limit]


def since(moment: datetime) -> list[Failure]:
    """The failures from a moment on, newest first. With none, no file is read."""
    with contextlib.suppress(OSError):
        if _files()[1].stat().st_mtime >= moment.timestamp():
            return [one for one in recent(None) if one.at >= moment]
    return []


def describe(error: BaseException) -> str:
    """An exception in words that are safe to log."""
    if isinstance(error, AforesaidError | OSError):
        return str(error) or type(error).__name__
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return f"Unexpected {type(error).__name__}{place}. Please report this."


def _shortened(text: str) -> str:
    """A cause within the limit. It keeps its end, which says what to do."""
    half = _MAX_CAUSE_LENGTH // 2
    return text if len(text) <= _MAX_CAUSE_LENGTH else f"{text[: half - 1]}…{text[-half:]}"


def _append(line: str) -> None:
    older, newer = _files()
    newer.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(newer, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
        log.write(f"\n{line}")  # The break comes first, in case the last line was torn.
        if log.tell() > _ROTATE_AT_BYTES:
            newer.replace(older)


def _files() -> tuple[Path, Path]:
    return Path(paths.home(), "failures.1.jsonl"), Path(paths.home(), "failures.jsonl")
