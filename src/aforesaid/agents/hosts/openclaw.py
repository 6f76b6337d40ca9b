"""OpenClaw: a plugin, which hears every sender in every chat and must tell them apart."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aforesaid.agents.hosts import plugins
from aforesaid.agents.hosts.base import OUR_NAME, Event, Host, folder_from
from aforesaid.agents.hosts.editing import entries
from aforesaid.agents.hosts.payload import Json, list_at, non_empty, object_at, text_at, text_of

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_ENTRY_KEYS = ("plugins", "entries", OUR_NAME)
_MCP_KEYS = ("mcp", "servers", OUR_NAME)
_MANIFESTS = {
    "package.json": (
        '{"name": "aforesaid", "version": "1.0.0", "type": "module",'
        ' "openclaw": {"extensions": ["./index.js"]}}\n'
    ),
    "openclaw.plugin.json": (
        '{"id": "aforesaid", "activation": {"onStartup": true},'
        ' "configSchema": {"type": "object"}}\n'
    ),
}


class OpenClaw(Host):
    name = "openclaw"
    title = "OpenClaw"
    program = "openclaw"
    has_project_settings = False
    keeps_injected_text = False
    permission = "let our plugin, and no other, read conversations; without that it never runs"

    def folder(self) -> Path:
        return folder_from("OPENCLAW_STATE_DIR", folder_from("OPENCLAW_HOME", "~") / ".openclaw")

    def read(self, payload: Json) -> Event | None:
        context = object_at(payload, "context")
        if "subagent" in _key_parts(context):
            return None
        if (user := _partition(context, object_at(payload, "config"))) == "":
            return None
        event = Event(
            session=text_at(context, "sessionId"),
            folder=text_at(context, "workspaceDir"),
            user=user,
        )
        if payload.get("hook") == "after_compaction":
            return replace(event, compacted=True)
        provenance = text_at(context, "inputProvenance", "kind")
        if context.get("trigger") != "user" or provenance not in ("external_user", ""):
            return None
        event = replace(event, requests=non_empty([text_of(payload.get("prompt"))]))
        match payload.get("hook"):
            case "before_prompt_build":
                return replace(event, wants_memory=True)
            case "agent_end" if text_at(payload, "message", "stopReason") == "stop":
                return replace(event, answer=text_of(payload["message"].get("content")))
        return None

    def reply(self, event: Event, block: str) -> Json | None:
        return {"context": block, "owner": event.user is None}

    def add_hooks(self, draft: "Draft", project: Path | None) -> None:
        for name, text in {**_MANIFESTS, "index.js": plugins.source(self)}.items():
            draft.own(self._plugin() / name, text)
        with draft.json(self._config(), lenient=True) as config:
            entries.include(config, ("plugins", "load", "paths"), str(self._plugin()))
            entries.merge(config, _ENTRY_KEYS, {"enabled": True})
            entries.merge(config, (*_ENTRY_KEYS, "hooks"), {"allowConversationAccess": True})
            if list_at(config, "plugins", "allow"):  # An empty list allows every plugin.
                entries.include(config, ("plugins", "allow"), OUR_NAME)

    def remove_hooks(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self._config(), lenient=True) as config:
            if list_at(config, "plugins", "allow") != [OUR_NAME]:
                entries.exclude(config, ("plugins", "allow"), OUR_NAME)
            entries.exclude(config, ("plugins", "load", "paths"), str(self._plugin()))
            entries.discard(config, _ENTRY_KEYS)
        for name in (*_MANIFESTS, "index.js"):
            draft.own(self._plugin() / name, None)

    def add_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self._config(), lenient=True) as config:
            entries.merge(config, _MCP_KEYS, self.mcp_server())

    def remove_mcp(self, draft: "Draft", project: Path | None) -> None:
        with draft.json(self._config(), lenient=True) as config:
            entries.discard(config, _MCP_KEYS)

    def obstacle(self, draft: "Draft", project: Path | None) -> str | None:
        with draft.json(self._config(), lenient=True) as config:
            settings = object_at(config, "plugins")
            if settings.get("enabled") is False or OUR_NAME in list_at(settings, "deny"):
                return f"`plugins` in {self._config()} switches our plugin off."
            if object_at(config, *_ENTRY_KEYS, "hooks").get("allowPromptInjection") is False:
                return f"`allowPromptInjection` is off for our plugin in {self._config()}."
        return None

    def _plugin(self) -> Path:
        return self.folder() / f"{OUR_NAME}-plugin"

    def _config(self) -> Path:
        chosen = os.environ.get("OPENCLAW_CONFIG_PATH")
        return Path(chosen).expanduser() if chosen else self.folder() / "openclaw.json"


def _key_parts(context: Json) -> list[str]:
    """The parts of a session key after `agent:<id>`."""
    return text_at(context, "sessionKey").split(":")[2:]


def _partition(context: Json, config: Json) -> str | None:
    """Whose memory a run uses: None for the owner's, and "" when that cannot be told."""
    channel = text_at(context, "channel") or text_at(context, "messageProvider")
    sender = text_at(context, "senderId")
    parts = _key_parts(context)
    if "group" in parts or "channel" in parts:
        return "openclaw:" + ":".join(parts).partition(":thread:")[0]
    if channel == "webchat" or not (channel or sender):  # Signed in to the gateway, or local.
        return None
    if not sender:
        return ""
    chat = text_at(context, "chatId")
    if "main" in list_at(config, "groupScopes") and "direct" not in parts and chat != sender:
        return f"openclaw:{channel}:group:{chat}" if chat else ""  # The key hides any group.
    owners = [str(owner) for owner in list_at(config, "owners")]
    return None if {sender, f"{channel}:{sender}"} & {*owners} else f"openclaw:{channel}:{sender}"


HOST = OpenClaw()
