"""What a reader finds in a host's records."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self, TypeAlias

from aforesaid.home import repositories
from aforesaid.values import checks
from aforesaid.values.memory import Origin, Role
from aforesaid.values.skips import Skip

MidTurn: TypeAlias = Literal["refusal", "question", "answer", "plan"]
Step: TypeAlias = dict[str, str]
"""A tool call, as `Vault.capture` takes it."""

# One of our skills by its name, or as its text where a host puts that in place of the name.
_OUR_COMMAND = re.compile(r"\A[/$](?:skill:)?aforesaid[:-]|If `aforesaid` is not on PATH, run `")


@dataclass(frozen=True, slots=True)
class Said:
    """One message of a turn."""

    role: Role
    text: str
    at: object = None
    """Its time, as the host spells it."""
    mid_turn: MidTurn | None = None
    """What it is, if it passed through a tool call and is neither request nor final answer."""
    about: str = ""
    """The file or command that was refused."""
    origin: Origin | None = None
    """Who wrote it, if its role suggests someone else."""

    @property
    def metadata(self) -> dict[str, str]:
        """What is stored beside its text."""
        labels = {"mid_turn": self.mid_turn, "about": self.about}
        return {name: value for name, value in labels.items() if value}


@dataclass(slots=True, kw_only=True)
class Turn:
    """A request, and all that followed from it."""

    session: str = ""
    id: str | None = None
    folder: str = ""
    start: str = ""
    """The folder in which the session began."""
    remote: str = ""
    branch: str = ""
    user: str | None = None
    said: list[Said] = field(default_factory=list)
    answer: Said | None = None
    """The latest final answer. A hook may make a turn answer twice."""
    steps: list[Step] = field(default_factory=list)
    plan: str = ""
    """The plan that was last written to a file, for a host that approves a plan by its path."""

    @property
    def is_our_command(self) -> bool:
        """Such a turn is not kept, as its words and its steps may quote what it is to erase."""
        return any(_OUR_COMMAND.search(said.text) for said in self.said[:1])

    @property
    def messages(self) -> list[Said]:
        """All that was said, in order."""
        return [] if self.is_our_command else self.so_far

    @property
    def so_far(self) -> list[Said]:
        """What a later answer in the same turn follows."""
        return [*self.said, self.answer] if self.answer else self.said

    def next(self, id: str | None = None) -> Self:
        """An empty turn in the same place."""
        return replace(self, id=id, said=[], answer=None, steps=[])

    def ask(self, said: Iterable[Said], at: object = None) -> list[Skip]:
        """Add what a prompt held of the person's. The result counts a prompt that held nothing."""
        dated = [replace(one, at=at) for one in said]
        self.said += dated
        return [] if dated else [Skip.MACHINE]

    def reply(self, text: str, at: object = None) -> list[Skip]:
        """Take a text as the answer, or none. The result counts the one that it displaces."""
        displaced = [Skip.UNFINISHED] if self.answer else []
        self.answer = Said("assistant", text, at) if text else None
        return displaced

    def relative(self, path: str) -> str | None:
        """A tool's path as the project knows it, or None if it lies outside."""
        full, root = os.path.join(self.folder, path), str(root_of(self.folder, self.start))
        if checks.storable(full) != full or path.startswith("~"):
            return None
        for spell in (os.path.normpath, os.path.realpath):
            if (spelled := Path(spell(full))).is_relative_to(spell(root)):
                return spelled.relative_to(spell(root)).as_posix()
        return None


Reading: TypeAlias = Iterator[Turn | Skip]
"""The turns in order, each once it is whole, among the reasons for what was left out."""


def typed(text: str) -> list[Said]:
    """A text as the person's words, unless it is empty."""
    return [Said("user", text.strip())] if text.strip() else []


def last_turn(reading: Reading) -> Turn:
    """The turn with which some records end."""
    return [Turn(), *(item for item in reading if isinstance(item, Turn))][-1]


def branch_of(folder: str) -> str:
    """The branch that is checked out in a folder, or ""."""
    repository = repositories.around(repositories.resolved(folder))
    return repository.branch() if repository else ""


def root_of(folder: str, start: str = "") -> Path:
    """The top of the checkout that a folder is in, or else where its session began."""
    path = Path(folder)
    if os.path.isdir(folder) and (repository := repositories.around(path)):
        return repository.root
    return Path(start) if start and path.is_relative_to(start) else path
