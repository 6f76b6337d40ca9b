"""Every command, in the order and the sections of `aforesaid --help`."""

from typing import NamedTuple


class Entry(NamedTuple):
    """A command, described well enough to be listed without being imported."""

    name: str
    target: str
    """Its Click command, as "module:attribute" within this package."""
    summary: str


SECTIONS: dict[str, list[Entry]] = {
    "Get started": [
        Entry("setup", "setup:setup", "Fetch the model, connect your agents and check."),
        Entry("check", "checking:check", "Test that a new session remembers the last one."),
        Entry("status", "status:status", "Show the vault, the agents and recent failures."),
    ],
    "Memories": [
        # remember, recall, search, list, show, edit, forget, history
    ],
    "Move and maintain": [
        Entry("import", "importing:import_", "Import past conversations and notes."),
    ],
    "Coding agents": [
        Entry("connect", "connecting:connect", "Give a coding agent its memory."),
        Entry(
            "disconnect", "connecting:disconnect", "Take our entries out of an agent's settings."
        ),
        Entry("hook", "connecting:hook", "Handle one event of an agent (agents run this)."),
        Entry("stop", "stopping:stop", "Stop the local server that agents share."),
    ],
    "Serve": [
        # serve, key, mcp, ui
    ],
}
