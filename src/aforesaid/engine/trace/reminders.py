"""Recall in the middle of a turn."""

from dataclasses import dataclass
from datetime import datetime

from aforesaid.engine.core import Core
from aforesaid.store.scope import Scope
from aforesaid.values.memory import Recall


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCall:
    """The checked arguments of `Vault.recall_step`."""

    step: object
    now: datetime
    session: str | None
    turn: str | None
    branch: str | None


def answer(core: Core, scope: Scope, call: ToolCall) -> Recall:
    """The block for a tool call."""
    return Recall(text="", hits=[], tokens=0, gate="Shut: nothing is known of this step.")
