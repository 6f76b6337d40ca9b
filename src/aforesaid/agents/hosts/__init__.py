"""The programs that we give a memory: one module each, loaded when it is asked for."""

import importlib
from typing import TYPE_CHECKING

from aforesaid.values.errors import InvalidInputError

if TYPE_CHECKING:
    from aforesaid.agents.hosts.base import Host

AGENTS = (
    "claude-code",
    "codex",
    "opencode",
    "openclaw",
    "deepseek",
    "gemini",
    "copilot",
    "qwen",
    "pi",
)
"""The hosts that have hooks and a history, and remember without being asked."""
NAMES = (*AGENTS, "claude-desktop", "cursor")


def get(name: str) -> "Host":
    """The host with a name."""
    if name not in NAMES:
        raise InvalidInputError(f"There is no host {name!r}. Choose from {', '.join(NAMES)}.")
    host: Host = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").HOST
    return host
