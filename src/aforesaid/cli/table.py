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
        Entry("remember", "correcting:remember", "Store a note."),
        Entry("recall", "finding:recall", "Print the block that an agent would be given."),
        Entry("search", "finding:search", "Find memories by meaning and by keyword."),
        Entry("list", "finding:list_", "List memories, newest first."),
        Entry("show", "finding:show", "Show one memory in full."),
        Entry("history", "finding:history", "Show a memory's versions."),
        Entry("log", "auditing:log", "Show what recent prompts were given, and why."),
    ],
    "Correct": [
        Entry("edit", "correcting:edit", "Change a memory, keeping the earlier version."),
        Entry("outcome", "correcting:outcome", "Say what came of a decision."),
        Entry("pin", "correcting:pin", "Give a memory to every session."),
        Entry("unpin", "correcting:unpin", "Take a pin off."),
        Entry("supersede", "correcting:supersede", "Retire a memory in favour of another."),
        Entry("retire", "correcting:retire", "Take a memory out of recall, reversibly."),
        Entry("reinstate", "correcting:reinstate", "Bring back what was retired or superseded."),
        Entry("forget", "forgetting:forget", "Erase memories for good."),
    ],
    "Choose what is kept": [
        Entry("pause", "rules:pause", "Capture nothing for a while."),
        Entry("resume", "rules:resume", "Capture again."),
        Entry("exclude", "rules:exclude", "Never capture a folder or project."),
        Entry("retention", "rules:retention", "Erase old memories by rule."),
        Entry("policy", "rules:policy_", "Show or change the vault's rules."),
    ],
    "Notes by a language model": [
        Entry("distill", "reflecting:distill", "Draw notes from new messages."),
        Entry("reflect", "reflecting:reflect", "Draw lessons and reflections from notes."),
        Entry("review", "correcting:review", "Accept or reject what models wrote."),
        Entry("meter", "reflecting:meter", "Show the model's use against its daily cap."),
    ],
    "Move and maintain": [
        Entry("import", "importing:import_", "Import past conversations and notes."),
        Entry("export", "upkeep:export", "Write memories as JSON Lines or Markdown."),
        Entry("backup", "upkeep:backup", "Copy the vault while it is in use."),
        Entry("restore", "upkeep:restore", "Go back to a backup."),
        Entry("copy", "copying:copy", "Copy a vault between SQLite and PostgreSQL."),
        Entry("reindex", "upkeep:reindex", "Rebuild the indexes from the text."),
        Entry("model", "models:model", "Show or switch the embedding model."),
        Entry("scrub", "upkeep:scrub", "Mask secrets that were stored earlier."),
        Entry("project", "upkeep:project", "List and merge projects."),
    ],
    "Coding agents": [
        Entry("connect", "connecting:connect", "Give a coding agent its memory."),
        Entry(
            "disconnect", "connecting:disconnect", "Take our entries out of an agent's settings."
        ),
        Entry("hook", "connecting:hook", "Handle one event of an agent (agents run this)."),
        Entry("spool", "spooling:spool_", "Show, store or discard turns that wait for a vault."),
        Entry("stop", "stopping:stop", "Stop the local server that agents share."),
    ],
    "Serve": [
        Entry(
            "serve", "serving:serve", "Run the server: the API, the proxy, MCP and the web page."
        ),
        Entry("key", "keys:key", "Create, list and revoke the server's keys."),
        Entry("ui", "ui:ui", "Open the web page."),
        Entry("mcp", "mcp:mcp", "Serve memory tools to an MCP client (clients run this)."),
    ],
}
