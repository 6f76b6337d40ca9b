"""What an agent did in a turn: its branch, the files it read and edited, the commands it ran."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from aforesaid.values.identity import hash63

StepAction: TypeAlias = Literal["read", "edit", "run"]

NO_WORDS = "[tool calls only]"
"""The text of the message that stands in for a turn that has steps and nothing else."""

_ACTIONS: tuple[StepAction, ...] = ("run", "edit", "read")
_LONGEST_INPUT = 32_000
"""More than a private key, so that a secret in the part that is kept is still whole when masked."""
_PATH = re.compile(r"(?<![\w./@-])[\w./@-]{1,200}\.[A-Za-z]\w{0,7}(?![\w/-])")


class Step(NamedTuple):
    """One tool call."""

    action: StepAction
    target: str
    """A path relative to the project, or a command."""
    error: str | None = None
    """The output of a command that failed."""
    size: int | None = None
    """A file's bytes when the turn ended, to tell later whether it has changed much."""

    def to_json(self) -> dict[str, str | int]:
        """The form in which `capture` takes it."""
        fields = {self.action: self.target, "error": self.error, "size": self.size}
        return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True, slots=True)
class Trace:
    """A turn's branch, and its steps in order."""

    branch: str | None = None
    steps: tuple[Step, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.branch or self.steps)

    @property
    def read(self) -> list[str]:
        """The paths that were read."""
        return [step.target for step in self.steps if step.action == "read"]

    @property
    def edited(self) -> list[str]:
        """The paths that were edited."""
        return [step.target for step in self.steps if step.action == "edit"]

    def touching(self, name: str) -> list[Step]:
        """The reads and edits of a path, or of any file whose path ends so."""
        ending = f"/{normal_path(name)}"
        return [s for s in self.steps if s.action != "run" and f"/{s.target}".endswith(ending)]


def step_of(given: object) -> Step | None:
    """A step in the form that `capture` takes, less any other field; None if it is malformed."""
    if not isinstance(given, Mapping):
        return None
    for action in _ACTIONS:
        if isinstance(target := given.get(action), str) and target.strip():
            error = given.get("error") if action == "run" else None
            if not isinstance(error, str | None):
                return None
            size = given.get("size") if action != "run" else None
            size = size if type(size) is int and 0 <= size < 2**63 else None
            return Step(
                action, target[:_LONGEST_INPUT], error and ends(error, _LONGEST_INPUT), size
            )
    return None


def ends(text: str, chars: int) -> str:
    """At most `chars` characters: both ends of a longer text, with the cut marked."""
    cut = "\n[...]\n"
    half = (chars - len(cut)) // 2
    return text if len(text) <= chars else text[:half] + cut + text[-half:]


def normal_path(path: str) -> str:
    """One spelling of a path: forward slashes, and no `./`."""
    return posixpath.normpath(path.strip().replace("\\", "/"))


def paths_in(text: str) -> list[str]:
    """The words of a text that may name a file, each once."""
    return list(dict.fromkeys(normal_path(word.lstrip("@")) for word in _PATH.findall(text)))


def file_key(path: str) -> int:
    """What the turns that touched a path, or a file of this name, share."""
    return hash63("file", normal_path(path))
