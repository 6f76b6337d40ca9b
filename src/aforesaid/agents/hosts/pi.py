"""pi: an extension, which loads from its folder without a change to any setting."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from aforesaid.agents.hosts import plugins
from aforesaid.agents.hosts.base import OUR_NAME, Event, Host, folder_from
from aforesaid.agents.hosts.transcripts import pi as transcript
from aforesaid.agents.hosts.transcripts import prompts, tools
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn, typed

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft


class Pi(Host):
    name = "pi"
    title = "pi"
    program = "pi"
    notice_key = "notice"
    has_project_settings = False
    history_patterns = ("sessions/*/*.jsonl",)

    def folder(self) -> Path:
        return folder_from("PI_CODING_AGENT_DIR", "~/.pi/agent")

    def recognises(self, record: Fields, path: PurePath) -> bool:
        # OpenClaw writes the same format, and straight into a folder named `sessions`.
        is_ours = path.match("--*--/*") or (path.match("*Z_*") and not path.match("sessions/*"))
        return is_ours and record.text("type") == "session" and "createdAt" not in record

    def turns(self, records: Iterator[Fields], path: Path) -> Reading:
        return transcript.read(records, Turn(), self.said_in)

    def said_in(self, prompt: str, folder: str) -> list[Said]:
        folders = [Path(folder, ".pi/prompts"), self.folder() / "prompts"]
        text = prompts.without_blocks(prompt, ("skill", "file"))
        if skill := re.match(r'<skill name="([\w-]+)"', prompt):  # Back to what was typed.
            return typed(f"/skill:{skill[1]} {text}")
        return typed(prompts.as_command(text, prompts.templates_in(folders, ".md")))

    def read(self, payload: Fields) -> Event | None:
        session = payload.child("session")
        turn = Turn(session=session.text("id"), folder=payload.text("cwd"))
        turn.said = self.said_in(payload.content("prompt"), turn.folder)
        match payload.get("hook"):
            case "before_agent_start":
                return Event("prompt", turn, is_kept="file" in session)
            case "tool_result":
                return Event("tool", tools.hear(turn, transcript.reported_call(payload)))
            case "agent_end":
                return Event("end", transcript.finish(turn, payload), is_kept="file" in session)
            case "session_compact":
                return Event("compaction", turn)
        return None

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        draft.own(self.folder() / "extensions" / f"{OUR_NAME}.js", plugins.source(self))

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        draft.own(self.folder() / "extensions" / f"{OUR_NAME}.js", None)


HOST = Pi()
