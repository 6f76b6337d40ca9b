"""OpenCode: a plugin, which loads from its folder without a change to any setting."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aforesaid.agents.hosts import plugins
from aforesaid.agents.hosts.base import OUR_NAME, Event, Host, folder_from
from aforesaid.agents.hosts.editing import entries
from aforesaid.agents.hosts.payload import Json, list_at, non_empty, object_at, text_at, text_of

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_MCP_KEYS = ("mcp", OUR_NAME)


def request_text(parts: list[Any]) -> str:
    """What a person typed, from the parts of their message."""
    text = _text(parts)
    inner = text[1:-1]
    # `opencode run` puts quotes around an argument that has a space, and escapes those inside.
    if text == f'"{inner}"' and " " in inner and '"' not in inner.replace('\\"', ""):
        return inner.replace('\\"', '"').strip()
    return text


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    program = "opencode"
    history_pattern = "opencode.db"

    def folder(self) -> Path:
        return folder_from("XDG_CONFIG_HOME", "~/.config") / "opencode"

    def history_folder(self) -> Path:
        return folder_from("XDG_DATA_HOME", "~/.local/share") / "opencode"

    def read(self, payload: Json) -> Event | None:
        session = object_at(payload, "session")
        if session.get("parentID"):
            return None
        event = Event(session=text_at(session, "id"), folder=text_at(session, "directory"))
        match payload.get("hook"):
            case "chat.message":
                requests = non_empty([request_text(list_at(payload, "parts"))])
                turn = text_at(payload, "message", "id") or None
                return replace(event, turn=turn, requests=requests, wants_memory=True)
            case "session.idle":
                info = object_at(payload, "message")
                if info.get("finish") != "stop" or info.get("summary") or info.get("error"):
                    return None
                answer = _text(list_at(payload, "parts"))
                return replace(event, turn=text_at(info, "parentID") or None, answer=answer)
            case "session.compacted":
                return replace(event, compacted=True)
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


def _text(parts: list[Any]) -> str:
    written = (part for part in parts if text_at(part, "type") == "text")
    return text_of(
        [part for part in written if not part.get("synthetic") and not part.get("ignored")]
    )


HOST = OpenCode()
