"""What every host provides: how to read its events, and how to enter its settings."""

import os
import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Literal

from aforesaid.agents.hosts.editing import entries
from aforesaid.agents.hosts.payload import Json
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn, typed
from aforesaid.home import paths
from aforesaid.values.errors import InvalidInputError

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

OUR_NAME = "aforesaid"
"""What our entries are called in a host's settings."""
HOST_TIMEOUT_S = 10
"""When a host should give up on a hook that has failed to keep its own deadline."""


@dataclass(frozen=True, slots=True)
class Event:
    """What one event of a host means for memory."""

    kind: Literal["prompt", "tool", "end", "compaction"]
    """A prompt on its way to the model, a finished tool call, a turn's end, or a lost context."""
    turn: Turn
    """As much of the turn as the event tells. It has an id if the host's history has the same."""
    name: str = ""
    """What the host calls the event, if a reply must repeat that."""
    at: object = None
    """The host's own time for it, which helps to recognise a turn without an id in its history."""
    is_kept: bool = True
    """False in a session that the person has asked the host not to keep."""
    interrupted: Turn | None = None
    """The turn before, if that had no event at its end."""


class Host(ABC):
    """A program that we can connect to. The four editing methods are safe to repeat."""

    name: str
    title: str
    program: str
    has_hooks = True
    has_project_settings = True
    keeps_injected_text = True
    reports_compaction = True
    adds_to_prompts = True
    has_skills = True
    """Whether it offers those in its folder's `skills` as commands."""
    notice_key: str | None = None
    """The key of a reply under which it takes a line to show the person, if it has one."""
    allows_comments = False
    """Whether its JSON settings may have any."""
    permission: str | None = None
    """What `add_hooks` grants in place of the host's own security prompt."""
    history_patterns: tuple[str, ...] = ()
    """The files of past sessions, within `history_folder`."""
    history_shows_use = True
    """Whether those change only in turns that run our hook."""

    @abstractmethod
    def folder(self) -> Path:
        """The folder of the user's settings."""

    def history_folder(self) -> Path:
        """The folder under which the host keeps its sessions."""
        return self.folder()

    def is_installed(self) -> bool:
        """Whether the host seems to be on this machine."""
        return self.folder().is_dir() or shutil.which(self.program) is not None

    def history(self) -> Iterator[Path]:
        """The files of past sessions."""
        for pattern in self.history_patterns:
            yield from self.history_folder().glob(pattern)

    def recognises(self, record: Fields, path: PurePath) -> bool:
        """Whether a record from near the start of a file shows it to be one of those."""
        return False

    def turns(self, records: Iterator[Fields], path: Path) -> Reading:
        """The turns in a file that was recognised. It need not be on disk."""
        return iter(())

    def said_in(self, prompt: str, folder: str) -> list[Said]:
        """What a prompt holds beside the host's own text."""
        return typed(prompt)

    def read(self, payload: Fields) -> Event | None:
        """Interpret what the hook was sent. None if it does not concern memory.

        The few variables that the hook passes on are under `environment`.
        """
        raise InvalidInputError(f"{self.title} has no hooks.")

    def reply(self, event: Event, block: str) -> Json | None:
        """What the hook prints to put a block, which may be empty, in front of the model."""
        return {"context": block} if block else None

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        """Make the host run our hook, if it has hooks: in one project, or else everywhere."""
        return

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        """Undo `add_hooks`, and nothing else."""
        return

    def servers_file(self, project: Path | None) -> Path:
        """The JSON file that lists MCP servers under `mcpServers`."""
        return self.folder() / "mcp.json"

    def add_mcp(self, draft: "Draft", project: Path | None) -> None:
        """Register our MCP server."""
        with draft.json(self.servers_file(project), lenient=self.allows_comments) as config:
            entries.merge(config, ("mcpServers", OUR_NAME), self.mcp_server())

    def remove_mcp(self, draft: "Draft", project: Path | None) -> None:
        """Undo `add_mcp`, and nothing else."""
        with draft.json(self.servers_file(project), lenient=self.allows_comments) as config:
            entries.discard(config, ("mcpServers", OUR_NAME))

    def obstacle(self, draft: "Draft", project: Path | None) -> str | None:
        """A setting of the user's own that keeps our hooks from running, if there is one."""
        return None

    def hook_arguments(self) -> list[str]:
        """The command that runs our hook."""
        home = ["--home", paths.home()] if _chosen_home() else []
        return [*our_command(), "hook", self.name, *home]

    def hook_command(self) -> str:
        """That command for a shell. It succeeds even after an uninstall, or hosts drop prompts."""
        return f"{shlex.join(self.hook_arguments())} || true"

    def mcp_server(self) -> Json:
        """Our MCP server, in the shape that most hosts' settings give one."""
        command, *arguments = our_command()
        environment = {"env": {"AFORESAID_HOME": paths.home()}} if _chosen_home() else {}
        return {"command": command, "args": [*arguments, "mcp", "--host", self.name], **environment}


def folder_from(variable: str, default: str | Path) -> Path:
    """The folder that an environment variable names, or else the default."""
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)))


def our_command() -> list[str]:
    """What runs this installation, whatever is on PATH."""
    # -E and -P keep the project's own PYTHONPATH and folder from shadowing our imports.
    return [sys.executable, "-E", "-P", "-m", "aforesaid"]


def _chosen_home() -> bool:
    return bool(os.environ.get("AFORESAID_HOME"))
