"""Cursor: capture through `hooks.json`, and recall through MCP. Built from its documentation."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from aforesaid.agents.hosts import command_hooks
from aforesaid.agents.hosts.base import HOST_TIMEOUT_S, Event, Host
from aforesaid.agents.hosts.editing.entries import child
from aforesaid.agents.hosts.payload import Json
from aforesaid.agents.hosts.transcripts import tools
from aforesaid.agents.hosts.transcripts.fields import Fields, decoded
from aforesaid.agents.hosts.transcripts.turns import Turn, typed

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_TOOL_EVENTS = ("postToolUse", "postToolUseFailure", "afterFileEdit")
_EVENTS = ("beforeSubmitPrompt", "afterAgentResponse", *_TOOL_EVENTS)


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    program = "cursor"
    has_hooks = os.name == "posix"
    adds_to_prompts = False
    allows_comments = True

    def folder(self) -> Path:
        return Path.home() / ".cursor"

    def read(self, payload: Fields) -> Event | None:
        # The user's hooks run in Cursor's own folder, and a window may have no workspace.
        roots = [root.text("text") for root in payload.children("workspace_roots")]
        turn = Turn(
            session=payload.text("conversation_id"),
            id=payload.text("generation_id") or None,
            folder=next(iter(roots), str(self.folder())),
        )
        match name := payload.text("hook_event_name"):
            case "beforeSubmitPrompt":
                turn.said = typed(payload.content("prompt"))
                return Event("prompt", turn)
            case "afterAgentResponse":
                turn.reply(payload.content("text"))
            case "afterFileEdit":
                turn.steps = tools.files(turn, "edit", [payload.text("file_path")])
            case "postToolUse":
                return Event("tool", tools.hear(turn, _call(payload)), name)
            case "postToolUseFailure" if not payload.flag("is_interrupt"):
                tools.hear(turn, _call(payload))  # No reply to it reaches the model.
        return Event("end", turn)

    def reply(self, event: Event, block: str) -> Json | None:
        if event.kind == "prompt":
            return {"continue": True}
        return {"additional_context": block} if block else None

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        hook = {"command": self.hook_command(), "timeout": HOST_TIMEOUT_S}
        with draft.json(self._file("hooks.json", project), lenient=True) as settings:
            for event in _EVENTS if self.has_hooks else ():
                settings.setdefault("version", 1)
                hooks = child(child(settings, "hooks", dict), event, list)
                if hook not in hooks:
                    hooks[:] = [*(one for one in hooks if not command_hooks.is_ours(one)), hook]

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        path = self._file("hooks.json", project)
        with draft.json(path, lenient=True) as settings:
            had_hooks = "hooks" in settings
            command_hooks.remove(settings)
        if had_hooks and settings == {"version": 1}:  # Cursor may refuse a file without `hooks`.
            draft.own(path, None)

    def mcp_server(self) -> Json:
        server = super().mcp_server()
        server["args"] += ["--folder", "${workspaceFolder}"]  # Cursor starts servers elsewhere.
        return server

    def servers_file(self, project: Path | None) -> Path:
        return self._file("mcp.json", project)

    def _file(self, name: str, project: Path | None) -> Path:
        return (project / ".cursor" if project else self.folder()) / name


def _call(payload: Fields) -> tools.ToolCall:
    result = decoded(payload.get("tool_output"))
    printed = "\n".join(map(result.text, ("stdout", "stderr", "output"))).strip()
    return tools.ToolCall(
        name=payload.text("tool_name"),
        arguments=decoded(payload.get("tool_input")),
        output=payload.text("error_message") or printed,
        failed="error_message" in payload or result.text("exitCode") not in ("", "0"),
    )


HOST = Cursor()
