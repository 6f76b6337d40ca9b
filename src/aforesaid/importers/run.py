"""One import: find the files, then read and store each in turn."""

import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeAlias

from aforesaid.agents import hosts
from aforesaid.api.vault import Vault
from aforesaid.importers.files import (
    DAMAGE,
    TEXT_SUFFIXES,
    File,
    is_zip,
    plain_file,
    walk,
    zipped_files,
)
from aforesaid.importers.formats import WITH_ATTACHMENTS, memory_files
from aforesaid.importers.options import Options
from aforesaid.importers.reading import Reader, UnknownFormatError
from aforesaid.importers.summary import Summary
from aforesaid.importers.writer import Writer
from aforesaid.values import moments
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.skips import Skip

OnProgress: TypeAlias = Callable[[int, int], None]
"""Called with the bytes that have been read, and the bytes in all."""


def find_history(host: str) -> list[Path]:
    """The files in which this coding agent keeps past sessions."""
    if host not in hosts.AGENTS:
        raise InvalidInputError(f"Unknown host {host!r}. Use one of: {', '.join(hosts.AGENTS)}.")
    return sorted(path for path in hosts.get(host).history() if path.is_file())


def _age(file: File) -> datetime:
    """Codex dates a fork's copies anew, so its sessions go by their start: a parent comes first."""
    if start := re.search(r"rollout-([\d-]{10})T(\d\d)-(\d\d)-(\d\d)", file.name):
        with suppress(InvalidInputError):
            return moments.aware("{}T{}:{}:{}".format(*start.groups()), "start")
    return file.modified_at or moments.now()


@dataclass(frozen=True, slots=True)
class _Input:
    """A path that was asked for, and the files behind it."""

    name: str
    files: list[File]
    may_hold_others: bool
    """Whether files of no known format are to be expected here."""


class Import:
    """Imports into one vault. Only a failure of the vault is raised; the rest is in `summary`.

    Nothing records how far it got: the vault knows each message again, so a repeat resumes.

    Args:
        vault: The open vault to fill.
        options: How to read the files and label what they hold.
        on_progress: Called as the files are read.
    """

    def __init__(
        self, vault: Vault, options: Options | None = None, on_progress: OnProgress | None = None
    ) -> None:
        self.summary = Summary()
        self._vault = vault
        self._options = options or Options()
        self._on_progress = on_progress
        self._done_bytes = self._total_bytes = 0

    def paths(self, paths: Iterable[Path]) -> Summary:
        """Import files, folders and zips. Each must hold something of a known format.

        Args:
            paths: The files, folders and zips.
        """
        with ExitStack() as stack:
            inputs = [self._input(path, stack) for path in paths]
            self._total_bytes += sum(file.size for one in inputs for file in one.files)
            for one in inputs:
                errors = len(self.summary.errors)
                titles = self._import(one)
                if one.files and not titles and len(self.summary.errors) == errors:
                    self.summary.fail(one.name, "none of its files is of a known format.")
        return self.summary

    def histories(self, hosts: Iterable[str]) -> Summary:
        """Import the past sessions of these coding agents.

        Args:
            hosts: Their names, such as "codex".
        """
        with ExitStack() as stack:
            paths = [path for host in hosts for path in find_history(host)]
            files = [file for path in paths for file in self._files(path, stack)]
            # Oldest first, so that the vault's order is the order in which things were said.
            files.sort(key=_age)
            self._total_bytes += sum(file.size for file in files)
            self._import(_Input("history", files, may_hold_others=True))
        return self.summary

    def _input(self, path: Path, stack: ExitStack) -> _Input:
        errors = len(self.summary.errors)
        is_folder = path.is_dir()
        found = walk(path, self._unreadable) if is_folder else [path]
        files = [file for one in found for file in self._files(one, stack)]
        if not files and len(self.summary.errors) == errors:
            self.summary.fail(str(path), "it holds no JSON, JSON Lines, Markdown or text files.")
        is_zipped = any(file.name.startswith(f"{path}/") for file in files)
        return _Input(str(path), files, may_hold_others=is_folder or is_zipped)

    def _unreadable(self, error: OSError) -> None:
        self.summary.fail(error.filename, error)

    def _files(self, path: Path, stack: ExitStack) -> list[File]:
        try:
            return zipped_files(path, stack) if is_zip(path) else [plain_file(path)]
        except (InvalidInputError, *DAMAGE) as error:
            self.summary.fail(str(path), error)
            return []

    def _import(self, given: _Input) -> set[str]:
        """Import one input, and return the titles of the formats in it."""
        titles: set[str] = set()
        # Text comes last, because what lies beside it tells whether it is a person's notes.
        for file in sorted(given.files, key=lambda file: file.suffix in TEXT_SUFFIXES):
            end = self._done_bytes + file.size
            try:
                is_attachment = file.suffix in TEXT_SUFFIXES and titles & WITH_ATTACHMENTS
                if is_attachment and not memory_files.recognises(file):
                    self.summary.skipped[Skip.ATTACHMENT.value] += 1
                else:
                    self._import_file(file, titles)
            except UnknownFormatError as error:
                if given.may_hold_others:
                    self.summary.skipped[Skip.UNKNOWN_FILE.value] += 1
                else:
                    self.summary.fail(file.name, error)
            except (InvalidInputError, *DAMAGE) as error:
                self.summary.fail(file.name, error)
            self._advance(end - self._done_bytes)
        return titles

    def _import_file(self, file: File, titles: set[str]) -> None:
        warn = partial(self.summary.warn, file.name)
        writer = Writer(self._vault, self._options, self.summary, warn)
        reader = Reader(file, self._options, aside=writer.put, warn=warn)
        with reader.open(self._advance) as (title, items):
            titles.add(title)
            self.summary.files[title] += 1
            writer.write(items)

    def _advance(self, count: int) -> None:
        self._done_bytes += count
        if self._on_progress:
            self._on_progress(self._done_bytes, self._total_bytes)
