"""Changes to settings files, worked out in full before any file is touched."""

import codecs
import contextlib
import difflib
import glob
import itertools
import json
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from aforesaid.agents.hosts.editing import json_text, yaml_text
from aforesaid.agents.hosts.payload import Json
from aforesaid.home import staging
from aforesaid.values.errors import InvalidInputError, TooLargeError, UnavailableError

MAX_FILE_BYTES = 64 * 1024 * 1024  # Generous, as some hosts keep history in their settings.


@dataclass(slots=True)
class Change:
    """One file, before and after. None stands for a file that does not exist."""

    path: Path
    before: bytes | None
    after: bytes | None
    is_ours: bool = False

    def diff(self) -> str:
        """The change as a unified diff."""
        old, new = (_decode(content).splitlines() for content in (self.before, self.after))
        source = os.devnull if self.before is None else str(self.path)
        target = os.devnull if self.after is None else str(self.path)
        return "\n".join(difflib.unified_diff(old, new, source, target, n=1, lineterm=""))


class Draft:
    """Edits that exist only in memory until `apply`. A file that cannot be read stops them all."""

    def __init__(self, assumed: dict[Path, bytes] | None = None) -> None:
        """`assumed` stands in for what some files hold."""
        self._files = {path: Change(path, old, old) for path, old in (assumed or {}).items()}

    @property
    def changes(self) -> list[Change]:
        """The files that would differ."""
        return [file for file in self._files.values() if file.before != file.after]

    @property
    def paths(self) -> list[Path]:
        """The files that were looked at, whether they would differ or not."""
        return list(self._files)

    def content(self, path: Path) -> bytes | None:
        """What a file would hold."""
        return self._file(path).after

    def own(self, path: Path, text: str | None) -> None:
        """Write a file that is ours alone, or remove it."""
        file = self._file(path)
        file.after, file.is_ours = None if text is None else text.encode(), True

    @contextlib.contextmanager
    def json(self, path: Path, *, lenient: bool = False) -> Iterator[Json]:
        """Edit a JSON object in place. `lenient` admits comments and the rest of JSON5."""
        with self._reporting(path):
            text = self._text(path) if self._text(path).strip() else "{}\n"
            if not lenient:
                json.loads(text)
            value = json_text.loads(text)
            if not isinstance(value, dict):
                raise ValueError("it should hold a JSON object")
            yield value
            if (edited := json_text.update(text, value)) != text:
                self._set_text(path, edited)

    @contextlib.contextmanager
    def toml(self, path: Path) -> Iterator[Json]:
        """Edit a TOML document in place."""
        with self._reporting(path):
            text = self._text(path)
            document = tomlkit.parse(text)
            before = document.unwrap()
            yield document
            if (after := document.unwrap()) != before:
                edited = tomlkit.dumps(document).rstrip("\n")
                if not _means(edited, after):  # Among dotted keys, a new table must come last.
                    edited = f"{text}\n{tomlkit.dumps(_additions(before, after))}".rstrip("\n")
                if not _means(edited, after):
                    raise ValueError("its layout cannot take our entry")
                self._set_text(path, edited and f"{edited}\n")

    def yaml_item(self, path: Path, is_ours: Callable[[object], bool], item: object | None) -> None:
        """Put an item into a YAML list in place of those that `is_ours` picks, or remove them."""
        with self._reporting(path):
            if (edited := yaml_text.set_item(self._text(path), is_ours, item)) != self._text(path):
                self._set_text(path, edited)

    def apply(self, *, backup_folder: Path | None = None) -> list[Path]:
        """Write each file atomically, and put back the earlier ones if one fails.

        Returns the backups of other people's files, made beside them or in `backup_folder`.
        """
        changes = self.changes
        for change in changes:
            if _read(change.path) != change.before:
                raise UnavailableError(f"{change.path} changed meanwhile. Run the command again.")
        backups = [
            _back_up(change.before, (backup_folder or change.path.parent) / change.path.name)
            for change in changes
            if change.before is not None and not change.is_ours
        ]
        with contextlib.ExitStack() as undo:
            for change in changes:
                write_atomically(change.path, change.after)
                undo.callback(write_atomically, change.path, change.before)
            undo.pop_all()
        return backups

    def _file(self, path: Path) -> Change:
        if path not in self._files:
            content = _read(path)
            self._files[path] = Change(path, content, content)
        return self._files[path]

    def _text(self, path: Path) -> str:
        return _decode(self._file(path).after)

    def _set_text(self, path: Path, text: str) -> None:
        file = self._file(path)
        before = file.before or b""
        content = text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()
        file.after = codecs.BOM_UTF8 + content if before.startswith(codecs.BOM_UTF8) else content

    @contextlib.contextmanager
    def _reporting(self, path: Path) -> Iterator[None]:
        try:
            yield
        except _UnusableFileError:
            raise  # From a second file, which is being edited within this one's block.
        except (ValueError, RecursionError, tomlkit.exceptions.TOMLKitError) as error:
            cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
            raise _UnusableFileError(
                f"Cannot use {path}: {cause}. Nothing was changed. Repair the file and try again."
            ) from error


class _UnusableFileError(InvalidInputError):
    pass


def _means(toml: str, value: Json) -> bool:
    with contextlib.suppress(tomlkit.exceptions.TOMLKitError):
        return tomlkit.parse(toml).unwrap() == value
    return False


def _additions(before: Json, after: Json) -> Json:
    """The entries that are new, in the tables that hold them."""
    return {
        key: _additions(before[key], value) if isinstance(before.get(key), dict) else value
        for key, value in after.items()
        if value != before.get(key)
    }


def write_atomically(path: Path, content: bytes | None) -> None:
    """Replace or remove a file. Its permissions stay, and so does a symbolic link to it."""
    if content is None:
        path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            path.parent.rmdir()  # Only succeeds if nothing else is in it.
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o600
    staging.write(path, content, mode=mode)


def backups_of(path: Path) -> list[Path]:
    """The copies that are named after a path, newest first."""
    copies = path.parent.glob(f"{glob.escape(path.name)}.aforesaid-*.bak")
    return sorted(copies, key=os.path.getmtime, reverse=True)


def _back_up(content: bytes, path: Path) -> Path:
    """Keep a copy under a name derived from `path`, without overwriting a different one."""
    names = (f"{path.name}.aforesaid-{number}.bak" for number in itertools.count(1))
    backup = next(one for one in map(path.with_name, names) if _read(one) in (None, content))
    write_atomically(backup, content)
    return backup


def _read(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        return None
    if len(content) > MAX_FILE_BYTES:
        raise TooLargeError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, too large for settings.")
    return content


def _decode(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig").replace("\r\n", "\n")
