"""What an agent did in a turn: its branch, the files it read and edited, the commands it ran."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from aforesaid.values.identity import hash63

StepAction: TypeAlias = Literal["read", "edit", "run"]

_ACTIONS: tuple[StepAction, ...] = ("run", "edit", "read")
_LONGEST_INPUT = 32_000
"""More than a private key, so that a secret in the part that is kept is still whole when masked."""


class Step(NamedTuple):
    """One tool call."""

    action: StepAction
    target: str
    """A path relative to the project, or a command."""
    error: str | None = None
    """The output of a command that failed."""

    def to_json(self) -> dict[str, str]:
        """The form in which `capture` takes it."""
        fields: dict[str, str] = {self.action: self.target}
        return fields if self.error is None else fields | {"error": self.error}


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


def step_of(given: object) -> Step | None:
    """A step in the form that `capture` takes, less any other field; None if it is malformed."""
    if not isinstance(given, Mapping):
        return None
    for action in _ACTIONS:
        if isinstance(target := given.get(action), str) and target.strip():
            error = given.get("error") if action == "run" else None
            if not isinstance(error, str | None):
                return None
            return Step(action, target[:_LONGEST_INPUT], error and ends(error, _LONGEST_INPUT))
    return None


def ends(text: str, chars: int) -> str:
    """At most `chars` characters: both ends of a longer text, with the cut marked."""
    cut = "\n[...]\n"
    half = (chars - len(cut)) // 2
    return text if len(text) <= chars else text[:half] + cut + text[-half:]


def normal_path(path: str) -> str:
    """One spelling of a path: forward slashes, and no `./`."""
    return posixpath.normpath(path.strip().replace("\\", "/"))


def file_key(path: str) -> int:
    """What the turns that touched a path, or a file of this name, share."""
    return hash63("file", normal_path(path))
