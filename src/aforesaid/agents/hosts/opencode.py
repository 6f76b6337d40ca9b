"""OpenCode: a plugin, which loads from its folder without a change to any setting."""

from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from aforesaid.agents.hosts import plugins
from aforesaid.agents.hosts.base import OUR_NAME, Event, Host, folder_from
from aforesaid.agents.hosts.editing import entries
from aforesaid.agents.hosts.transcripts import opencode as transcript
from aforesaid.agents.hosts.transcripts import tools
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn, last_turn

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_MCP_KEYS = ("mcp", OUR_NAME)


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    program = "opencode"
    notice_key = "notice"
    history_patterns = ("opencode*.db",)

    def folder(self) -> Path:
        return folder_from("XDG_CONFIG_HOME", "~/.config") / "opencode"

    def history_folder(self) -> Path:
        return folder_from("XDG_DATA_HOME", "~/.local/share") / "opencode"

    def recognises(self, record: Fields, path: PurePath) -> bool:
        return "directory" in record.child("info") and "messages" in record

    def turns(self, records: Iterator[Fields], path: Path) -> Reading:
        for one in records:
            yield from transcript.read(one.children("messages"), one.child("info"), self.folder())

    def said_in(self, prompt: str, folder: str) -> list[Said]:
        return transcript.said_in(prompt, folder, self.folder())

    def read(self, payload: Fields) -> Event | None:
        session, message = payload.child("session"), payload.child("message")
        if session.get("parentID"):
            return None
        turn = Turn(session=session.text("id"), folder=session.text("directory"))
        match payload.get("hook"):
            case "chat.message":
                turn.id = message.text("id") or None
                turn.said = self.said_in(transcript.text_in(payload), turn.folder)
                return Event("prompt", turn, at=message.child("time").get("created"))
            case "tool.execute.after":
                return Event("tool", tools.hear(turn, transcript.tool_call(payload.child("part"))))
            case "session.idle":
                last = Fields({"info": message.fields, "parts": payload.get("parts")})
                messages = [*payload.children("work"), last]
                return Event("end", last_turn(transcript.read(messages, session, self.folder())))
            case "session.compacted":
                return Event("compaction", turn)
        return None

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        draft.own(self._plugin(project), plugins.source(self))

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        draft.own(self._plugin(project), None)

    def add_mcp(self, draft: "Draft", project: Path | None) -> None:
        server = self.mcp_server()
        entry = {"type": "local", "command": [server["command"], *server["args"]]}
        if "env" in server:
            entry["environment"] = server["env"]
        plain, commented = self._configs(project)
        path = commented if commented.exists() and not plain.exists() else plain
        with draft.json(path, lenient=True) as config:
            entries.merge(config, _MCP_KEYS, entry)

    def remove_mcp(self, draft: "Draft", project: Path | None) -> None:
        for path in self._configs(project):
            with draft.json(path, lenient=True) as config:
                entries.discard(config, _MCP_KEYS)

    def _scope(self, project: Path | None) -> Path:
        return project / ".opencode" if project else self.folder()

    def _plugin(self, project: Path | None) -> Path:
        return self._scope(project) / "plugins" / f"{OUR_NAME}.js"

    def _configs(self, project: Path | None) -> tuple[Path, Path]:
        return self._scope(project) / "opencode.json", self._scope(project) / "opencode.jsonc"


HOST = OpenCode()
