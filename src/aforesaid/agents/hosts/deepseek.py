"""DeepSeek Harness: a plugin, named by a row of `cordis.patch.yml`."""

from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from aforesaid.agents.hosts import plugins
from aforesaid.agents.hosts.base import OUR_NAME, Event, Host, folder_from
from aforesaid.agents.hosts.payload import Json, list_at, text_at
from aforesaid.agents.hosts.transcripts import deepseek as transcript
from aforesaid.agents.hosts.transcripts import tools
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import Reading, Turn, last_turn, typed

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_MCP_ID = f"{OUR_NAME}-mcp"


class DeepSeek(Host):
    name = "deepseek"
    title = "DeepSeek Harness"
    program = "dsh"
    has_project_settings = False
    reports_compaction = False
    history_patterns = ("sessions/*/*/session*.jsonl*",)

    def folder(self) -> Path:
        return folder_from("DSH_HOME", "~/.dsh")

    def recognises(self, record: Fields, path: PurePath) -> bool:
        return record.text("type") == "session" and "createdAt" in record

    def turns(self, records: Iterator[Fields], path: Path) -> Reading:
        header = next(record for record in records if self.recognises(record, path))
        return transcript.read(records, Fields({"id": path.parent.name} | header.fields))

    def read(self, payload: Fields) -> Event | None:
        header = payload.child("header")
        if header.get("origin") == "subagent":
            return None
        session, folder = header.text("id"), header.text("cwd")
        turn = Turn(session=session, id=payload.text("turn") or None, folder=folder)
        match payload.get("hook"):
            case "agent/pre-step":
                for message in payload.children("messages"):
                    if message.child("source").text("kind") == "user":
                        turn.ask(typed(message.content()))
                return Event("prompt", turn)
            case "tools/post-execute":
                call = transcript.tool_call(payload.child("call"), payload.child("result"))
                return Event("tool", tools.hear(turn, call))
            case "turn/end":
                work = last_turn(transcript.read(payload.children("work"), header))
                turn.said, turn.steps = work.said, work.steps
                if payload.child("reason").text("kind") == "completed":
                    turn.reply(payload.child("message").content())
                return Event("end", turn)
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
