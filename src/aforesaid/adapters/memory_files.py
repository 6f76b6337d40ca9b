"""The commands of Anthropic's memory tool, on documents. The replies are those the model knows."""

import threading
from collections.abc import Iterator
from itertools import islice
from typing import Any

from aforesaid.adapters.documents import ScopedDocuments
from aforesaid.values import checks
from aforesaid.values.errors import AccessDeniedError, InvalidInputError, NotFoundError
from aforesaid.values.memory import Memory

ROOT = "/memories"
_VIEW_CHARS = 16_000  # About 4,000 tokens. The model asks for a range to see more.
_FOLDER_SIZE = "4K"
_LINES_NAMED = 50  # Keeps the error short when the text is on every line.


class MemoryFiles:
    """A file is a document whose key is its path. A folder exists while a file is in it."""

    def __init__(self, documents: ScopedDocuments) -> None:
        self._documents = documents
        self._lock = threading.Lock()

    def run(self, command: dict[str, Any]) -> str:
        """Carry out a command as a model sent it, with any field missing or of the wrong type."""
        handlers = {
            "view": self._view,
            "create": self._create,
            "str_replace": self._str_replace,
            "insert": self._insert,
            "delete": self._delete,
            "rename": self._rename,
        }
        name = checks.choice(command.get("command"), "command", handlers)
        with self._lock:  # A model may make several edits to one file at once.
            return handlers[name](command)

    def erase_all(self) -> None:
        """Erase every file for good, the deleted ones too."""
        documents = self._documents
        found = documents.vault.list(
            limit=checks.MAX_PAGE,
            kind="document",
            state="any",
            source=documents.source,
            **documents.scope,
        )
        ids = {m.id for m in found if documents.project is not None or m.project is None}
        if ids := ids | {memory.id for memory in documents.under(f"{ROOT}/")}:
            documents.vault.forget(sorted(ids), **documents.scope)

    def _view(self, command: dict[str, Any]) -> str:
        path = _path(command, "path")
        if file := self._documents.get(path):
            lines = file.text.split("\n")
            first, last = _range(command.get("view_range"), len(lines))
            body = _numbered(lines, first, last)
            if len(body) > _VIEW_CHARS:
                body = f"{body[:_VIEW_CHARS]}\n[Cut here, of {len(lines)} lines. Use view_range.]"
            return f"Here's the content of {path} with line numbers:\n{body}"
        files = list(self._documents.under(f"{path}/"))
        if not files and path != ROOT:
            raise _missing(path)
        head = f"Here're the files and directories up to 2 levels deep in {path}"
        listing = dict(pair for file in files for pair in _listed(path, file))
        rows = [(path, _FOLDER_SIZE), *sorted(listing.items(), key=lambda row: row[0].split("/"))]
        return "\n".join([f"{head}, excluding hidden items:", *(f"{s}\t{n}" for n, s in rows)])

    def _create(self, command: dict[str, Any]) -> str:
        path, text = _path(command, "path"), _text(command, "file_text")
        if file := self._documents.get(path):
            _alterable(file)
        else:
            self._require_free(path)
        self._documents.put(path, text)
        return f"File created successfully at: {path}"

    def _str_replace(self, command: dict[str, Any]) -> str:
        path, old = _path(command, "path"), _text(command, "old_str")
        new = "" if command.get("new_str") is None else _text(command, "new_str")
        text = self._editable(path)
        if not old or old not in text:
            raise InvalidInputError(
                f"No replacement was performed, old_str `{old}` did not appear verbatim in {path}."
            )
        lines = list(islice(_lines_of(old, text), _LINES_NAMED))
        if len(lines) > 1:
            raise InvalidInputError(
                f"No replacement was performed. Multiple occurrences of old_str `{old}` in lines: "
                f"{', '.join(map(str, lines))}. Please ensure it is unique"
            )
        self._documents.put(path, edited := text.replace(old, new))
        snippet = _numbered(edited.split("\n"), max(lines[0] - 2, 1), lines[0] + 2)
        return (
            "The memory file has been edited. "
            f"Here is the snippet showing the change (with line numbers):\n{snippet}"
        )

    def _insert(self, command: dict[str, Any]) -> str:
        path, new = _path(command, "path"), _text(command, "insert_text")
        text, after = self._editable(path), command.get("insert_line")
        lines = text.removesuffix("\n").split("\n") if text else []
        if type(after) is not int or not 0 <= after <= len(lines):
            raise InvalidInputError(
                f"Invalid `insert_line` parameter: {after}. "
                f"It should be within the range [0, {len(lines)}]."
            )
        lines.insert(after, new.rstrip("\n"))
        self._documents.put(path, "\n".join(lines).removesuffix("\n") + "\n")
        return f"The file {path} has been edited."

    def _delete(self, command: dict[str, Any]) -> str:
        path = _path(command, "path")
        for file in self._whole(path):
            self._documents.vault.retire(file.id, **self._documents.scope)
        return f"Successfully deleted {path}"

    def _rename(self, command: dict[str, Any]) -> str:
        old, new = _path(command, "old_path"), _path(command, "new_path")
        keys = [file.key or "" for file in self._whole(old)]
        if new.startswith(f"{old}/"):
            raise InvalidInputError(f"Cannot move {old} into itself.")
        self._require_free(new)
        moves = {
            key: checks.required_label(new + key.removeprefix(old), "The path") for key in keys
        }
        for key, to in moves.items():
            self._documents.vault.documents.move(key, to, **self._documents.scope)
        return f"Successfully renamed {old} to {new}"

    def _editable(self, path: str) -> str:
        if (file := self._documents.get(path)) is None:
            raise _missing(path)
        return _alterable(file).text

    def _whole(self, path: str) -> list[Memory]:
        """A file, or all the files of a folder, to be deleted or moved."""
        if path == ROOT:
            raise InvalidInputError(f"The {ROOT} directory itself cannot be deleted or renamed.")
        file = self._documents.get(path)
        if not (files := [file] if file else list(self._documents.under(f"{path}/"))):
            raise NotFoundError(f"The path {path} does not exist")
        return [_alterable(file) for file in files]

    def _require_free(self, path: str) -> None:
        if (
            path == ROOT
            or self._documents.get(path)
            or any(self._documents.under(f"{path}/", page=1))
        ):
            raise InvalidInputError(f"The destination {path} already exists")
        while (path := path.rpartition("/")[0]) != ROOT:
            if self._documents.get(path):
                raise InvalidInputError(f"{path} is a file, not a directory.")


def _path(command: dict[str, Any], name: str) -> str:
    given = _text(command, name)
    steps = [step for step in given.split("/") if step not in ("", ".")]
    path = "/" + "/".join(steps)
    if not given.startswith("/") or not f"{path}/".startswith(f"{ROOT}/"):
        raise InvalidInputError(f"Path must start with {ROOT}, got: {given:.200}")
    if ".." in steps or "\\" in path or not path.isprintable():
        raise InvalidInputError("A path may hold no `..`, backslash or control character.")
    return checks.required_label(path, "The path")


def _text(command: dict[str, Any], name: str) -> str:
    if not isinstance(value := command.get(name), str):
        raise InvalidInputError(f"The command {command['command']} needs `{name}` as a string.")
    return value


def _range(given: object, count: int) -> tuple[int, int]:
    match given:
        case None | []:
            return 1, count
        case [int(first), int(last)] if last >= -1:
            return max(first, 1), count if last == -1 else last
    raise InvalidInputError("view_range must be two line numbers, the second -1 for the end.")


def _missing(path: str) -> NotFoundError:
    return NotFoundError(f"The path {path} does not exist. Please provide a valid path.")


def _alterable(file: Memory) -> Memory:
    if file.pinned:
        raise AccessDeniedError(f"The user pinned {file.key}, so only they can change it.")
    return file


def _lines_of(part: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(part, at + 1)) >= 0:
        yield text.count("\n", 0, at) + 1


def _numbered(lines: list[str], first: int, last: int) -> str:
    return "\n".join(f"{n:6}\t{line}" for n, line in enumerate(lines[first - 1 : last], first))


def _listed(folder: str, file: Memory) -> Iterator[tuple[str, str]]:
    """The entries that one file gives a folder's listing: itself, or the folders that it is in."""
    steps = (file.key or "").removeprefix(f"{folder}/").split("/")
    for depth, step in enumerate(steps[:2], 1):
        if step.startswith("."):
            return
        path = "/".join([folder, *steps[:depth]])
        yield (path, _size(file.text)) if depth == len(steps) else (f"{path}/", _FOLDER_SIZE)


def _size(text: str) -> str:
    size = len(text.encode())
    unit, scale = ("M", 1 << 20) if size >> 20 else ("K", 1 << 10) if size >> 10 else ("B", 1)
    return f"{size / scale:.1f}{unit}" if size % scale else f"{size // scale}{unit}"
