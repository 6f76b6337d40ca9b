"""Which project a folder belongs to, also after its repository was renamed or moved.

Each repository is noted when it is first seen in a folder under a name. Earlier notes are the
evidence: the same clone under a new name is the same project. A shared first commit alone proves
nothing while both exist, since forks and templates share one too.
"""

import json
import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from itertools import permutations
from pathlib import Path

from aforesaid.home import paths, repositories, staging
from aforesaid.home.repositories import Repository, resolved

_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "GEMINI.md")
_MAX_INSTRUCTION_BYTES = 1 << 16  # Well above real files, and bounds what a prompt carries along.
_Folder = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Project:
    """The project of a folder."""

    id: str
    former_ids: tuple[str, ...] = ()
    """The ids that it is known to have had. Merge them into `id`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class _Seen:
    """A repository, as it was seen in one folder under one name."""

    folder: str
    name: str
    created_ns: int
    first_commit: str | None
    id: str
    former_ids: list[str]

    def is_same_clone(self, other: "_Seen") -> bool:
        return self.created_ns == other.created_ns != 0

    def shares_history(self, other: "_Seen") -> bool:
        return bool(self.first_commit) and self.first_commit == other.first_commit

    def still_holds(self) -> bool:
        found = repositories.at(Path(self.folder))
        return bool(found and (found.name(), found.created_ns()) == (self.name, self.created_ns))


def instructions(folder: _Folder) -> str:
    """What agents are told by the files in a folder, and above it within its repository."""
    here, texts = resolved(folder), []
    chain = [here, *here.parents]
    top = next((n for n, one in enumerate(chain) if os.path.exists(one / ".git")), 0)
    for path in (one / name for one in chain[: top + 1] for name in _INSTRUCTION_FILES):
        if os.path.isfile(path):
            with suppress(OSError), path.open("rb") as file:
                texts.append(file.read(_MAX_INSTRUCTION_BYTES).decode(errors="replace"))
    return "\n".join(texts)


def identify(
    folder: _Folder,
    *,
    override: str | None = None,
    start: _Folder | None = None,
    remote: str | None = None,
) -> Project:
    """The project of a folder, which need not exist any more.

    The id is the first of: `override`; `git config aforesaid.project`; the normalised remote
    (`github.com/north/api`); the repository's main folder; the folder itself. So subfolders,
    worktrees and clones are one project, and two folders that only share a name are two.

    Args:
        folder: Where the work is done.
        override: A name that the user chose.
        start: Where the session began. Outside git, its subfolders belong to it.
        remote: The repository's URL as a host recorded it, for a folder that is gone.
    """
    if override:
        return Project(override)
    path = resolved(folder)
    if repository := repositories.around(path):
        seen = _note(repository)
        return Project(seen.id, tuple(seen.former_ids))
    if not os.path.exists(path):
        held = [one for one in _all_seen() if _lies_in(path, Path(one.folder))]
        if name := repositories.normalise_remote(remote or ""):
            named = {one.id for one in held if one.name == name} or {name}
            return Project(min(named), (str(path),))
        if len({one.created_ns for one in held}) == 1:
            return Project(held[-1].id, (str(path),))
    if start and _lies_in(path, resolved(start)):
        return Project(str(resolved(start)))
    return Project(str(path))


def is_within(folder: _Folder, roots: Iterable[_Folder]) -> bool:
    """Whether a folder, or the repository of which it is a worktree, lies in one of `roots`."""
    resolved_roots = [resolved(root) for root in roots]
    if not resolved_roots:
        return False
    path = resolved(folder)
    repository = repositories.around(path)
    places = (path, repository.common if repository else path)
    return any(_lies_in(place, root) for place in places for root in resolved_roots)


def possible_pairs() -> Iterator[tuple[str, str, str]]:
    """An older id and a newer one that may be one project, and why. Some are merged already."""
    for (earlier, old), (later, new) in permutations(enumerate(_all_seen()), 2):
        if earlier < later and old.id != new.id:
            if old.shares_history(new) or old.is_same_clone(new):
                yield old.id, new.id, "share their history"
            elif old.folder == new.folder:
                yield old.id, new.id, "were in the same folder"


def _lies_in(path: Path, root: Path) -> bool:
    if sys.platform == "darwin":  # Its disks ignore case and composition, and `Path` does not.
        path, root = (Path(unicodedata.normalize("NFD", str(p)).casefold()) for p in (path, root))
    return path.is_relative_to(root)


def _note(repository: Repository) -> _Seen:
    """What is noted of a repository, which costs one small read from the second time on."""
    folder, name, created_ns = str(repository.root), repository.name(), repository.created_ns()
    key = sha256(json.dumps([folder, name, created_ns]).encode()).hexdigest()[:32]
    file = Path(paths.home(), "projects", f"{key}.json")
    noted = _load(file)
    if noted and noted.first_commit is not None:
        return noted
    seen = _Seen(
        folder=folder,
        name=name,
        created_ns=created_ns,
        first_commit=repository.first_commit(),
        id=name,
        former_ids=[],
    )
    seen = replace(noted, first_commit=seen.first_commit) if noted else _place(seen, repository)
    if seen != noted:
        with suppress(OSError):  # A full disk is reported by the capture that it stops.
            for parent in (file.parent.parent, file.parent):
                parent.mkdir(mode=0o700, exist_ok=True)
            staging.write(file, json.dumps(asdict(seen)).encode())
    return seen


def _place(new: _Seen, repository: Repository) -> _Seen:
    """Give a repository that is seen for the first time its id, and the ids that it had."""
    earlier = _all_seen()
    by_folder = _folder_id(new, str(repository.main_folder), earlier)
    id = _folder_id(new, new.name, earlier) if os.path.isabs(new.name) else new.name
    if repository.chosen_name():  # Naming a repository is how a person keeps it apart.
        return replace(new, id=id)
    related = [old for old in earlier if old.is_same_clone(new) or old.shares_history(new)]
    ids = {old.id for old in related}
    in_use = {old.id for old in earlier if old.id in ids and old.still_holds()}
    former = {old.id for old in related if old.is_same_clone(new)}
    # A repository that had no remote, is gone and has no other relative was moved by copying.
    if len(ids) == 1 and os.path.isabs(related[0].name):
        former |= ids
    return replace(new, id=id, former_ids=sorted((former - in_use | {by_folder}) - {id}))


def _folder_id(new: _Seen, folder: str, earlier: list[_Seen]) -> str:
    """A folder's path as an id, marked if another repository had that folder first."""
    before = [old for old in earlier if old.folder == folder]
    own = [old for old in before if old.is_same_clone(new) or old.shares_history(new)]
    if not before or before[0] in own:
        return folder
    return next((old.id for old in own if old.name == folder), f"{folder}#{new.created_ns:x}")


def _all_seen() -> list[_Seen]:
    """Every note, the oldest first."""
    try:
        files = sorted(Path(paths.home(), "projects").glob("*.json"), key=os.path.getmtime)
    except OSError:
        return []
    return list(filter(None, map(_load, files)))


def _load(file: Path) -> _Seen | None:
    try:
        return _Seen(**json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):  # It is written anew when its repository is seen.
        return None
