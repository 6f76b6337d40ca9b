"""Claude Desktop: our MCP server, in `claude_desktop_config.json`."""

from pathlib import Path

import platformdirs

from aforesaid.agents.hosts.base import Host


class ClaudeDesktop(Host):
    name = "claude-desktop"
    title = "Claude Desktop"
    program = "claude-desktop"
    has_hooks = False
    has_project_settings = False
    has_skills = False

    def folder(self) -> Path:
        return platformdirs.user_config_path("Claude", appauthor=False, roaming=True)

    def servers_file(self, project: Path | None) -> Path:
        return self.folder() / "claude_desktop_config.json"


HOST = ClaudeDesktop()
