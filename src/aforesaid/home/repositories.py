"""What git knows about a folder.

Git's files are read directly: this runs on every prompt, and git may not be installed.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

_SECTION = re.compile(r'\s*\[\s*([\w.-]+)(?:\s+"([^"]*)")?\s*\]')
_ENTRY = re.compile(r'\s*([\w-]+)\s*=\s*(?:"([^"]*)"|([^#;]*))')
_URL = re.compile(r"[a-z][\w+.-]*://(?:[^/]*@)?([^/@]+?)(?::\d*)?/(.+)", re.IGNORECASE)
_SCP_ADDRESS = re.compile(r"(?:[^/@]*@)?([^/:@]{2,}):(.+)")
_MAX_CLONE_DEPTH = 8
_GIT_TIMEOUT_S = 0.3  # A fifth of a hook's deadline, spent once for a repository.


@dataclass(frozen=True, slots=True)
class Repository:
    """A working tree, and the git folder that it shares with its other worktrees."""

    root: Path
    common: Path

    @property
    def main_folder(self) -> Path:
        """The folder of the main worktree."""
        return self.common.parent if self.common.name == ".git" else self.common

    def chosen_name(self) -> str | None:
        """What `git config aforesaid.project` says."""
        return _config(self.common).get(("aforesaid", "", "project"))

    def name(self, depth: int = 0) -> str:
        """The chosen name, else the remote, else the main folder of the repository it clones."""
        if chosen := self.chosen_name():
            return chosen
        urls = {
            name: url
            for (kind, name, key), url in _config(self.common).items()
            if (kind, key) == ("remote", "url")
        }
        url = urls.get("origin") or next(iter(urls.values()), "")
        if remote := normalise_remote(url):
            return remote
        if url and depth < _MAX_CLONE_DEPTH:
            source = resolved(self.main_folder / url.removeprefix("file://"))
            return (at(source) or Repository(source, source)).name(depth + 1)
        return str(self.main_folder)

    def branch(self) -> str:
        """The branch that is checked out in this working tree, or ""."""
        head = _read(_git_folder(self.root) / "HEAD").strip()
        name = head.removeprefix("ref: refs/heads/")
        return "" if name in (head, ".invalid") else name  # The latter stands in for a reftable.

    def created_ns(self) -> int:
        """When this clone was made, or 0. Git writes the file once, and a move keeps its time."""
        try:
            return (self.common / "description").stat().st_mtime_ns
        except OSError:
            return 0

    def first_commit(self) -> str | None:
        """The first commit's hash: None if there is none yet, "" if git is absent or too slow."""
        import subprocess

        command = ["git", f"--git-dir={self.common}", "rev-list", "--first-parent"]
        try:
            done = subprocess.run(
                [*command, "--max-parents=0", "HEAD", "--"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_GIT_TIMEOUT_S,
                env={**os.environ, "GIT_NO_LAZY_FETCH": "1"},
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return done.stdout.decode().strip() or None


def around(path: Path) -> Repository | None:
    """The repository in which a resolved path lies."""
    home = resolved("~")
    for folder in (path, *path.parents):
        if folder == home != path:
            return None  # Dotfiles under version control do not make all of home one project.
        if found := at(folder):
            return found
    return None


def at(folder: Path) -> Repository | None:
    """The repository whose working tree is rooted at a folder."""
    git = _git_folder(folder)
    if git == folder / ".git" and not os.path.isdir(git):
        return None
    return Repository(folder, resolved(git / _read(git / "commondir").strip()))


def normalise_remote(url: str) -> str | None:
    """A remote as `host/path`, whatever its protocol, credentials and case. None for a folder."""
    url = url.strip()
    match = _URL.fullmatch(url) if "://" in url else _SCP_ADDRESS.fullmatch(url)
    if match is None or url.startswith("file:"):
        return None
    path = match[2].partition("?")[0].strip("/").removesuffix(".git")
    return f"{match[1]}/{path}".lower()


def resolved(folder: str | os.PathLike[str]) -> Path:
    """A whole path without links, whether it exists or not."""
    return Path(os.path.realpath(os.path.expanduser(folder)))


def _git_folder(root: Path) -> Path:
    """A working tree's own git folder, to which `.git` may only point."""
    pointer = _read(root / ".git").strip()
    return root / (pointer[7:].strip() if pointer.startswith("gitdir:") else ".git")


def _config(common: Path) -> dict[tuple[str, str, str], str]:
    """The first value of each (section, subsection, key). Includes are not followed."""
    values: dict[tuple[str, str, str], str] = {}
    section = ("", "")
    for line in _read(common / "config").splitlines():
        if header := _SECTION.match(line):
            section = (header[1].lower(), header[2] or "")
        elif entry := _ENTRY.match(line):
            values.setdefault((*section, entry[1].lower()), (entry[2] or entry[3] or "").strip())
    return values


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
