"""What every host provides: how to read its events, and how to enter its settings."""

import os
import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from aforesaid.agents.hosts.payload import Json
from aforesaid.home import paths
from aforesaid.values.errors import InvalidInputError

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

OUR_NAME = "aforesaid"
"""What our entries are called in a host's settings."""
HOST_TIMEOUT_S = 10
"""When a host should give up on a hook that has failed to keep its own deadline."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """What one event of a host means for memory."""

    session: str
    folder: str
    turn: str | None = None
    """The host's id for the turn, if its history has the same one."""
    said_at: datetime | None = None
    """The host's own time for it, which helps to recognise a turn without an id in its history."""
    requests: tuple[str, ...] = ()
    answer: str = ""
    earlier_answers: tuple[str, ...] = ()
    """Those that the turn has had already, if `answer` adds to them and is no new version."""
    wants_memory: bool = False
    """Whether the requests are about to reach the model."""
    compacted: bool = False
    """Whether the model has just lost the earlier part of the session."""
    user: str | None = None
    """The partition of whoever is speaking, unless that is the owner."""


class Host(ABC):
    """A program that we can connect to. The four editing methods are safe to repeat."""

    name: str
    title: str
    program: str
    has_hooks = True
    has_project_settings = True
    keeps_injected_text = True
    reports_compaction = True
    permission: str | None = None
    """What `add_hooks` grants in place of the host's own security prompt."""
    history_pattern: str | None = None
    """The files that change with every turn, within `history_folder`."""

    @abstractmethod
    def folder(self) -> Path:
        """The folder of the user's settings."""

    def history_folder(self) -> Path:
        """The folder under which the host keeps its sessions."""
        return self.folder()

    def is_installed(self) -> bool:
        """Whether the host seems to be on this machine."""
        return self.folder().is_dir() or shutil.which(self.program) is not None

    def read(self, payload: Json) -> Event | None:
        """Interpret what the hook was sent. None if it does not concern memory."""
        raise InvalidInputError(f"{self.title} has no hooks.")

    def reply(self, event: Event, block: str) -> Json | None:
        """What the hook prints to put a block, which may be empty, in front of the model."""
        return {"context": block} if block else None

    @abstractmethod
    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        """Make the host run our hook: in one project, or else everywhere."""

    @abstractmethod
    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        """Undo `add_hooks`, and nothing else."""

    @abstractmethod
    def add_mcp(self, draft: "Draft", project: Path | None) -> None:
        """Register our MCP server."""

    @abstractmethod
    def remove_mcp(self, draft: "Draft", project: Path | None) -> None:
        """Undo `add_mcp`, and nothing else."""

    def obstacle(self, draft: "Draft", project: Path | None) -> str | None:
        """A setting of the user's own that keeps our hooks from running, if there is one."""
        return None

    def hook_arguments(self) -> list[str]:
        """The command that runs our hook."""
        home = ["--home", paths.home()] if _chosen_home() else []
        return [*_our_command(), "hook", self.name, *home]

    def hook_command(self) -> str:
        """That command for a shell. It succeeds even after an uninstall, or hosts drop prompts."""
        return f"{shlex.join(self.hook_arguments())} || true"

    def mcp_server(self) -> Json:
        """Our MCP server, in the shape that most hosts' settings give one."""
        command, *arguments = _our_command()
        environment = {"env": {"AFORESAID_HOME": paths.home()}} if _chosen_home() else {}
        return {"command": command, "args": [*arguments, "mcp", "--host", self.name], **environment}


def folder_from(variable: str, default: str | Path) -> Path:
    """The folder that an environment variable names, or else the default."""
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)))


def _our_command() -> list[str]:
    # -E and -P keep the project's own PYTHONPATH and folder from shadowing our imports.
    return [sys.executable, "-E", "-P", "-m", "aforesaid"]


def _chosen_home() -> bool:
    return bool(os.environ.get("AFORESAID_HOME"))
