"""Hosts without hooks, where the model decides when to call our MCP server."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from aforesaid.agents.hosts.base import OUR_NAME, Host
from aforesaid.agents.hosts.editing import entries

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_MCP_KEYS = ("mcpServers", OUR_NAME)


class McpOnlyHost(Host):
    """A host that lists its MCP servers under `mcpServers` in a JSON file."""

    has_hooks = False
    allows_comments = False

    @abstractmethod
    def servers_file(self, project: Path | None) -> Path:
        """That file."""

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        """There are none to add."""

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        """There are none to remove."""

    def add_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self.servers_file(project), lenient=self.allows_comments) as config:
            entries.merge(config, _MCP_KEYS, self.mcp_server())

    def remove_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self.servers_file(project), lenient=self.allows_comments) as config:
            entries.discard(config, _MCP_KEYS)
