"""Cursor: our MCP server, in `mcp.json`."""

from pathlib import Path

from aforesaid.agents.hosts.mcp_only import McpOnlyHost
from aforesaid.agents.hosts.payload import Json


class Cursor(McpOnlyHost):
    name = "cursor"
    title = "Cursor"
    program = "cursor"
    allows_comments = True

    def folder(self) -> Path:
        return Path.home() / ".cursor"

    def mcp_server(self) -> Json:
        server = super().mcp_server()
        server["args"] += ["--folder", "${workspaceFolder}"]  # Cursor starts servers elsewhere.
        return server

    def servers_file(self, project: Path | None) -> Path:
        return (project / ".cursor" if project else self.folder()) / "mcp.json"


HOST = Cursor()
