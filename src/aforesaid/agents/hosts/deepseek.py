"""DeepSeek Harness: a plugin, named by a row of `cordis.patch.yml`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aforesaid.agents.hosts import plugins
from aforesaid.agents.hosts.base import OUR_NAME, Event, Host, folder_from
from aforesaid.agents.hosts.payload import Json, list_at, non_empty, object_at, text_at, text_of

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_MCP_ID = f"{OUR_NAME}-mcp"


class DeepSeek(Host):
    name = "deepseek"
    title = "DeepSeek Harness"
    program = "dsh"
    has_project_settings = False
    reports_compaction = False
    history_pattern = "sessions/*/*/session.*"

    def folder(self) -> Path:
        return folder_from("DSH_HOME", "~/.dsh")

    def read(self, payload: Json) -> Event | None:
        header, turn = object_at(payload, "header"), payload.get("turn")
        if header.get("origin") == "subagent":
            return None
        event = Event(
            session=text_at(header, "id"),
            folder=text_at(header, "cwd"),
            turn=str(turn) if isinstance(turn, int) else None,
        )
        match payload.get("hook"):
            case "agent/pre-step":
                messages = list_at(payload, "messages")
                typed = (one for one in messages if text_at(one, "source", "kind") == "user")
                requests = non_empty(text_of(one.get("content")) for one in typed)
                return replace(event, requests=requests, wants_memory=True)
            case "turn/end" if text_at(payload, "reason", "kind") == "completed":
                return replace(event, answer=text_of(list_at(payload, "message", "content")))
        return None

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        draft.own(self._plugin(), plugins.source(self))
        self._set_row(draft, OUR_NAME, {"name": str(self._plugin())})

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        self._set_row(draft, OUR_NAME, None)
        draft.own(self._plugin(), None)

    def add_mcp(self, draft: "Draft", project: Path | None) -> None:
        config = {"serverName": OUR_NAME, "transport": "stdio", **self.mcp_server()}
        self._set_row(draft, _MCP_ID, {"name": "@deepseek-ai/dsh-mcp-client", "config": config})

    def remove_mcp(self, draft: "Draft", project: Path | None) -> None:
        self._set_row(draft, _MCP_ID, None)

    def _plugin(self) -> Path:
        return self.folder() / f"{OUR_NAME}.mjs"

    def _set_row(self, draft: "Draft", row_id: str, row: Json | None) -> None:
        def is_ours(item: object) -> bool:
            return [text_at(one, "id") for one in list_at(item, "insert")] == [row_id]

        item = {"insert": [{"id": row_id, **row}]} if row else None
        draft.yaml_item(self.folder() / "cordis.patch.yml", is_ours, item)


HOST = DeepSeek()
