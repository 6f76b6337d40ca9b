"""Turns that a hook has accepted and the vault has not got yet.

Each is one file, written durably with its secrets masked, and removed once the vault holds it.
"""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from aforesaid.home import ballast, failures, paths, staging
from aforesaid.home.settings import Settings
from aforesaid.values import locations
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.trace import step_of

_ENTRIES = f"{'[0-9]' * 12}-*.json"
_ROOM_FOR_FAILURES_BYTES = 192 * 1024  # Of the ballast, so that a loss can still be recorded.
_RECOVERY = "`aforesaid import` recovers it from the agent's history."


class Destination(Protocol):
    """The part of a vault that takes turns."""

    def capture(
        self,
        messages: list[dict[str, Any]],
        *,
        user: str | None,
        project: str | None,
        session: str | None,
        turn: str | None,
        said_at: datetime | None,
        source: str | None,
    ) -> object: ...

    def mark_compacted(self, session: str, *, user: str | None) -> None: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """What one event of a host adds to a vault."""

    source: str
    session: str
    turn: str | None
    user: str | None
    project: str
    said_at: str
    messages: list[dict[str, Any]]
    compacted: bool = False

    def store(self, vault: Destination) -> None:
        """Put it into a vault. This is safe to repeat."""
        if self.compacted:
            vault.mark_compacted(self.session, user=self.user)
        if self.messages:
            vault.capture(
                self.messages,
                user=self.user,
                project=self.project,
                session=self.session,
                turn=self.turn,
                said_at=datetime.fromisoformat(self.said_at),
                source=self.source,
            )


class Spool:
    """The entries that wait for the vault that some settings name. Any process may use it."""

    def __init__(self, settings: Settings, name: str | None = None) -> None:
        """`name` picks another vault's spool, as `counts` lists them."""
        self._home = settings.home
        self.folder = settings.home / "spool" / (name or _folder_name(settings))

    def add(self, entry: Entry, clean: Callable[[str], str]) -> Path | None:
        """Keep an entry durably, behind those that wait already, or else record why not.

        Every text goes through `clean` first, so that no secret reaches the disk.
        """
        part = f"hook {entry.source}"
        try:
            content = _encoded(entry, clean)
            return ballast.write_with_room(
                self._home,
                lambda: self._write(content),
                len(content),
                leave_bytes=_ROOM_FOR_FAILURES_BYTES,
            )
        except InvalidInputError as error:
            failures.record(part, f"A turn could not be kept: {error}")
        except OSError as error:
            failures.record(part, f"A turn may be lost ({error.strerror}). {_RECOVERY}")
        return None

    def _write(self, content: bytes) -> Path:
        for folder in (self._home, self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Entries are numbered and not dated, so that they stay in order when the clock jumps.
        number = max((int(file.name[:12]) for file in self.waiting()), default=0) + 1
        path = self.folder / f"{number:012}-{os.urandom(6).hex()}.json"
        staging.write(path, content)
        return path

    def waiting(self) -> list[Path]:
        """The entries' files, oldest first."""
        return sorted(self.folder.glob(_ENTRIES))

    def drain(self, vault: Destination, *, before: Path | None = None) -> int:
        """Store what waits, in order, or only what came before one entry. Says how many.

        An entry that can never be stored is dropped and reported as a failure. Any other error is
        raised, and leaves the rest waiting.
        """
        if not any(self.folder.glob("*")):
            return 0
        with staging.locked(self.folder, wait=True):
            staging.remove_abandoned(self.folder, "*.part")
            files = [file for file in self.waiting() if before is None or file < before]
            for file in files:
                _store(file, vault)
                file.unlink(missing_ok=True)
        return len(files)

    def discard(self) -> None:
        """Delete what waits, for good."""
        for file in self.folder.glob("*"):
            file.unlink(missing_ok=True)


def counts() -> Counter[str]:
    """How many entries wait in the home folder, by the name of their spool."""
    return Counter(file.parent.name for file in Path(paths.home()).glob(f"spool/*/{_ENTRIES}"))


def _folder_name(settings: Settings) -> str:
    """A name for the vault. One server holds many, so there it is the key that tells which."""
    location = settings.location
    if locations.is_file(location):
        path = os.path.realpath(os.path.expanduser(location))
        if path == os.path.realpath(settings.home / "vault.db"):
            return "default"
        location = path
    # Not `locations.is_server`, which ignores case: the name must stay as released.
    key = settings.key if location.startswith("http") else ""
    digest = hashlib.sha256(os.fsencode(f"{location.rstrip('/')}\0{key}")).hexdigest()[:16]
    # The host or the file's name, for people to know it by.
    url = re.match(r"\w+://(?:.*@)?([\w.-]*)", location.partition("?")[0])
    place = url[1] if url else os.path.basename(location)
    return f"{re.sub('[^0-9A-Za-z.]+', '-', place)[:60]}-{digest}".lstrip(".-")


def _encoded(entry: Entry, clean: Callable[[str], str]) -> bytes:
    messages = [_cleaned(one, clean) for one in entry.messages]
    content = json.dumps(asdict(replace(entry, messages=messages)), ensure_ascii=False)
    return content.encode("utf-8", "backslashreplace")


def _cleaned(message: dict[str, Any], clean: Callable[[str], str]) -> dict[str, Any]:
    cleaned = message | {"content": clean(message["content"])}
    if "metadata" in message:
        cleaned["metadata"] = {name: clean(text) for name, text in message["metadata"].items()}
    if "steps" in message:
        steps = (step.to_json() for step in map(step_of, message["steps"]) if step)
        cleaned["steps"] = [
            {name: clean(value) if isinstance(value, str) else value for name, value in one.items()}
            for one in steps
        ]
    return cleaned


def _decoded(content: bytes) -> Entry:
    """An entry, without the fields that only a later release knows."""
    given = json.loads(content)
    entry = Entry(**{one.name: given[one.name] for one in fields(Entry) if one.name in given})
    datetime.fromisoformat(entry.said_at)
    return entry


def _store(file: Path, vault: Destination) -> None:
    try:
        entry = _decoded(file.read_bytes())
    except FileNotFoundError:
        return  # The hook that wrote it has stored it meanwhile.
    except (ValueError, TypeError):
        failures.record("spool", f"{file.name} was damaged, so its turn was dropped. {_RECOVERY}")
        return
    try:
        entry.store(vault)
    except InvalidInputError as error:
        failures.record("spool", f"The vault refused a turn of {entry.source}: {error}")
