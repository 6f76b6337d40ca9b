"""Which project a folder belongs to.

Git's files are read directly: this runs on every prompt, and git may not be installed.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_SECTION = re.compile(r'\s*\[\s*([\w.-]+)(?:\s+"([^"]*)")?\s*\]')
_ENTRY = re.compile(r'\s*([\w-]+)\s*=\s*(?:"([^"]*)"|([^#;]*))')
_URL = re.compile(r"[a-z][\w+.-]*://(?:[^/]*@)?([^/@]+?)(?::\d*)?/(.+)", re.IGNORECASE)
_SCP_ADDRESS = re.compile(r"(?:[^/@]*@)?([^/:@]{2,}):(.+)")
_MAX_CLONE_DEPTH = 8


@dataclass(frozen=True, slots=True)
class Project:
    """The project of a folder."""

    id: str
    former_id: str | None = None
    """The id that the repository had before it gained its remote. Merge it into `id`."""


def identify(folder: str | os.PathLike[str], *, override: str | None = None) -> Project:
    """The project of a folder, which need not exist any more.

    The id is the first of: `override`; `git config aforesaid.project`; the normalised remote
    (`github.com/north/api`); the repository's main folder; the folder itself. So subfolders,
    worktrees and clones are one project, and two folders that only share a name are two.
    """
    if override:
        return Project(override)
    path = _resolved(folder)
    common = _enclosing_git_folder(path)
    return Project(str(path)) if common is None else _repository_project(common)


def is_within(folder: str | os.PathLike[str], roots: Iterable[str | os.PathLike[str]]) -> bool:
    """Whether a folder, or the repository of which it is a worktree, lies in one of `roots`."""
    resolved_roots = [_resolved(root) for root in roots]
    if not resolved_roots:
        return False
    path = _resolved(folder)
    places = (path, _enclosing_git_folder(path) or path)
    return any(place.is_relative_to(root) for place in places for root in resolved_roots)


def normalise_remote(url: str) -> str | None:
    """A remote as `host/path`, whatever its protocol, credentials and case. None for a folder."""
    url = url.strip()
    match = _URL.fullmatch(url) if "://" in url else _SCP_ADDRESS.fullmatch(url)
    if match is None or url.startswith("file:"):
        return None
    path = match[2].partition("?")[0].strip("/").removesuffix(".git")
    return f"{match[1]}/{path}".lower()


def _resolved(folder: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(folder)))


def _repository_project(common: Path, depth: int = 0) -> Project:
    config = _git_config(common / "config")
    if chosen := config.get(("aforesaid", "", "project")):
        return Project(chosen)
    main_folder = common.parent if common.name == ".git" else common
    urls = {
        name: url for (kind, name, key), url in config.items() if (kind, key) == ("remote", "url")
    }
    url = urls.get("origin") or next(iter(urls.values()), "")
    if remote := normalise_remote(url):
        return Project(remote, former_id=str(main_folder))
    if url and depth < _MAX_CLONE_DEPTH:
        source = _resolved(main_folder / url.removeprefix("file://"))
        origin = _repository_project(_git_folder(source) or source, depth + 1)
        return Project(origin.id, former_id=str(main_folder))
    return Project(str(main_folder))


def _enclosing_git_folder(path: Path) -> Path | None:
    home = _resolved("~")
    for folder in (path, *path.parents):
        if folder == home != path:
            return None  # Dotfiles under version control do not make all of home one project.
        if found := _git_folder(folder):
            return found
    return None


def _git_folder(folder: Path) -> Path | None:
    """The git folder that all worktrees of the repository rooted at `folder` share."""
    git = folder / ".git"
    if not os.path.isdir(git):
        pointer = _read(git).strip()
        if not pointer.startswith("gitdir:"):
            return None
        git = folder / pointer.removeprefix("gitdir:").strip()
    return _resolved(git / _read(git / "commondir").strip())


def _git_config(path: Path) -> dict[tuple[str, str, str], str]:
    """The first value of each (section, subsection, key). Includes are not followed."""
    values: dict[tuple[str, str, str], str] = {}
    section = ("", "")
    for line in _read(path).splitlines():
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
