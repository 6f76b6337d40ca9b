"""Every command, in the order and the sections of `aforesaid --help-all`."""

from typing import NamedTuple


class Entry(NamedTuple):
    """A command, described well enough to be listed without being imported."""

    name: str
    target: str
    """Its Click command, as "module:attribute" within this package."""
    summary: str


EVERYDAY = {
    "Get started": ("setup", "import", "status", "ui"),
    "Find": ("search", "recall", "show", "log"),
    "Change": ("remember", "edit", "forget", "pause"),
}
"""The commands that `aforesaid --help` shows."""

SECTIONS: dict[str, list[Entry]] = {
    "Get started": [
        Entry("setup", "setup:setup", "Fetch the model, connect your agents and check."),
        Entry("check", "check:check", "Test that a new session remembers the last one."),
        Entry("status", "status:status", "Show the vault, the agents and recent failures."),
    ],
    "Memories": [
        Entry("remember", "edit:remember", "Store a note."),
        Entry("recall", "search:recall", "Print the block that an agent would be given."),
        Entry("profile", "profile:profile", "Show what every conversation is told about you."),
        Entry("search", "search:search", "Find memories by meaning and by keyword."),
        Entry("list", "search:list_", "List memories, newest first."),
        Entry("show", "search:show", "Show one memory in full."),
        Entry("history", "search:history", "Show a memory's versions."),
        Entry("why", "work:why", "Show the turns that shaped a file."),
        Entry("recap", "work:recap", "Say what was worked on, by project and day."),
        Entry("sessions", "work:sessions", "List sessions, and how to resume each."),
        Entry("log", "log:log", "Show what recent prompts were given, and why."),
    ],
    "Correct": [
        Entry("edit", "edit:edit", "Change a memory, keeping the earlier version."),
        Entry("outcome", "edit:outcome", "Say what came of a decision."),
        Entry("pin", "edit:pin", "Give a memory to every session."),
        Entry("unpin", "edit:unpin", "Take a pin off."),
        Entry("supersede", "edit:supersede", "Retire a memory in favour of another."),
        Entry("retire", "edit:retire", "Take a memory out of recall, reversibly."),
        Entry("reinstate", "edit:reinstate", "Bring back what was retired or superseded."),
        Entry("dismiss", "edit:dismiss", "Mark a memory that was given as not relevant."),
        Entry("share", "edit:share", "Share a memory with every user, or take it back."),
        Entry("forget", "forget:forget", "Erase memories for good."),
    ],
    "Choose what is kept": [
        Entry("pause", "rules:pause", "Capture nothing for a while."),
        Entry("resume", "rules:resume", "Capture again."),
        Entry("exclude", "rules:exclude", "Never capture a folder or project."),
        Entry("retention", "rules:retention", "Erase old memories by rule."),
        Entry("policy", "rules:policy_", "Show or change the vault's rules."),
    ],
    "Notes by a language model": [
        Entry("distill", "reflect:distill", "Draw notes from new messages."),
        Entry("reflect", "reflect:reflect", "Draw lessons and reflections from notes."),
        Entry("review", "edit:review", "Accept or reject the notes that models and rules made."),
        Entry("meter", "reflect:meter", "Show the model's use against its daily cap."),
    ],
    "Move and maintain": [
        Entry("import", "import_:import_", "Import past conversations and notes."),
        Entry("export", "upkeep:export", "Write memories as JSON Lines or Markdown."),
        Entry("sync", "sync:sync", "Keep this vault and another in step."),
        Entry("backup", "upkeep:backup", "Copy the vault while it is in use."),
        Entry("restore", "upkeep:restore", "Go back to a backup."),
        Entry("copy", "copy:copy", "Copy a vault between SQLite and PostgreSQL."),
        Entry("reindex", "upkeep:reindex", "Rebuild the indexes from the text."),
        Entry("model", "model:model", "Show or switch the embedding model."),
        Entry("scrub", "upkeep:scrub", "Mask secrets that were stored earlier."),
        Entry("tidy", "tidy:tidy", "Remove agents' text that was stored as yours."),
        Entry("project", "upkeep:project", "List and merge projects."),
    ],
    "Coding agents": [
        Entry("connect", "connect:connect", "Give a coding agent its memory."),
        Entry("disconnect", "connect:disconnect", "Take our entries out of an agent's settings."),
        Entry("uninstall", "uninstall:uninstall", "Remove everything of ours but the vault."),
        Entry("hook", "connect:hook", "Handle one event of an agent (agents run this)."),
        Entry("spool", "spool:spool_", "Show, store or discard turns that wait for a vault."),
        Entry("stop", "stop:stop", "Stop the local server that agents share."),
    ],
    "Serve": [
        Entry("serve", "serve:serve", "Run the server: the API, the proxy, MCP and the web page."),
        Entry("key", "key:key", "Create, list and revoke the server's keys."),
        Entry("ui", "ui:ui", "Open the web page."),
        Entry("mcp", "mcp:mcp", "Serve memory tools to an MCP client (clients run this)."),
    ],
}
