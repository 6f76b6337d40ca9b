"""OpenClaw: a plugin, which hears every sender in every chat and must tell them apart."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from aforesaid.agents.hosts import plugins
from aforesaid.agents.hosts.base import OUR_NAME, Event, Host, folder_from
from aforesaid.agents.hosts.editing import entries
from aforesaid.agents.hosts.payload import Json, list_at, object_at
from aforesaid.agents.hosts.transcripts import pi as transcript
from aforesaid.agents.hosts.transcripts import tools
from aforesaid.agents.hosts.transcripts.fields import Fields, decoded
from aforesaid.agents.hosts.transcripts.turns import Reading, Said, Turn, typed
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.skips import Skip

if TYPE_CHECKING:
    from aforesaid.agents.hosts.editing.draft import Draft

_BARE_COMMAND = re.compile(r"/[a-z][\w-]*")
_MACHINE_OPENINGS = (
    "[cron:",
    "[OpenClaw heartbeat",
    "Read HEARTBEAT.md if it exists",
    "A new session was started via /new or /reset",
    "Pre-compaction memory flush",
)
_ENTRY_KEYS = ("plugins", "entries", OUR_NAME)
_MCP_KEYS = ("mcp", "servers", OUR_NAME)
_MANIFESTS = {
    "package.json": (
        '{"name": "aforesaid", "version": "1.0.0", "type": "module",'
        ' "openclaw": {"extensions": ["./index.js"]}}\n'
    ),
    "openclaw.plugin.json": (
        '{"id": "aforesaid", "activation": {"onStartup": true},'
        ' "contracts": {"agentToolResultMiddleware": ["openclaw"]},'
        ' "configSchema": {"type": "object"}}\n'
    ),
}


class OpenClaw(Host):
    name = "openclaw"
    title = "OpenClaw"
    program = "openclaw"
    has_skills = False  # Whoever writes to it could use them.
    has_project_settings = False
    keeps_injected_text = False
    history_patterns = ("agents/*/agent/openclaw-agent.sqlite", "agents/*/sessions/*.jsonl")
    history_shows_use = False
    permission = "let our plugin, and no other, read conversations; without that it never runs"

    def folder(self) -> Path:
        return folder_from("OPENCLAW_STATE_DIR", folder_from("OPENCLAW_HOME", "~") / ".openclaw")

    def recognises(self, record: Fields, path: PurePath) -> bool:
        return record.text("type") == "session" and "id" in record

    def turns(self, records: Iterator[Fields], path: Path) -> Reading:
        return self.session(records, path.stem, _indexed_window(path))

    def session(self, events: Iterable[Fields], id: str, window: Fields) -> Reading:
        """The turns of a session. Its `window` says which chat it belongs to."""
        key = window.text("session_key")
        if {"subagent", "cron"} & {*key.split(":")[2:]} or _is_incognito(key):
            return iter([Skip.SUBAGENT])
        return transcript.read(events, Turn(session=id), self.said_in, partial(_sender, window))

    def said_in(self, prompt: str, folder: str) -> list[Said]:
        is_machines = prompt.startswith(_MACHINE_OPENINGS) or _BARE_COMMAND.fullmatch(prompt)
        return [] if is_machines else typed(prompt)

    def read(self, payload: Fields) -> Event | None:
        context = payload.child("context")
        user = _partition(context, payload.child("config"))
        if user == "" or "subagent" in _key_parts(context):
            return None
        session, folder = context.text("sessionId"), context.text("workspaceDir")
        turn = Turn(session=session, folder=folder, user=user)
        if payload.get("hook") == "after_compaction":
            return Event("compaction", turn)
        provenance = context.child("inputProvenance").text("kind")
        if context.get("trigger") != "user" or provenance not in ("external_user", ""):
            return None
        turn.said = self.said_in(payload.content("prompt"), folder)
        is_kept = not _is_incognito(context.text("sessionKey"))
        match payload.get("hook"):
            case "before_prompt_build":
                return Event("prompt", turn, is_kept=is_kept)
            case "tool_result":
                return Event("tool", tools.hear(turn, transcript.reported_call(payload)))
            case "agent_end":
                return Event("end", transcript.finish(turn, payload), is_kept=is_kept)
        return None

    def reply(self, event: Event, block: str) -> Json | None:
        return {"context": block, "owner": event.turn.user is None}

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


def _key_parts(context: Fields) -> list[str]:
    """The parts of a session key after `agent:<id>`."""
    return context.text("sessionKey").split(":")[2:]


def _is_incognito(key: str) -> bool:
    return any(part.startswith("incognito-") for part in key.lower().split(":")[2:])


def _partition(context: Fields, config: Fields) -> str | None:
    """Whose memory a run uses: None for the owner's, and "" when that cannot be told."""
    channel, sender = context.text("channel", "messageProvider"), context.text("senderId")
    parts = _key_parts(context)
    if "group" in parts or "channel" in parts:
        return "openclaw:" + ":".join(parts).partition(":thread:")[0]
    if channel == "webchat" or not (channel or sender):  # Signed in to the gateway, or local.
        return None
    if not sender:
        return ""
    chat = context.text("chatId")
    if "main" in config.elements("groupScopes") and "direct" not in parts and chat != sender:
        return f"openclaw:{channel}:group:{chat}" if chat else ""  # The key hides any group.
    owners = [str(owner) for owner in config.elements("owners")]
    return None if {sender, f"{channel}:{sender}"} & {*owners} else f"openclaw:{channel}:{sender}"


def _sender(window: Fields, message: Fields) -> str | Skip | None:
    """The user that the hook would give a request of the history. None is the owner."""
    key, sender = window.text("session_key"), message.child("__openclaw")
    context = {"sessionKey": key}
    # Older versions name a stranger only in the key of their own chat.
    peer = key.rpartition(":")[2] if {"direct", "dm"} & {*key.split(":")[2:]} else ""
    name = sender.text("senderId") or peer
    if name and not sender.flag("senderIsOwner"):
        channel = sender.child("transport").text("channel") or window.text("channel")
        context |= {"senderId": name, "channel": channel}
    user = _partition(Fields(context), Fields({}))
    is_group = window.text("chat_type") in ("group", "channel")
    is_not_owners = is_group or sender.get("senderIsOwner") is False
    return Skip.UNKNOWN_SENDER if user == "" or (is_not_owners and not user) else user


def _indexed_window(path: Path) -> Fields:
    """Which chat a transcript file belongs to, by the index that lies beside it."""
    if not (index := path.with_name("sessions.json")).is_file():
        return Fields({})
    text = index.read_text("utf-8-sig", "replace")
    if not (chats := decoded(text)) and "".join(text.split()) != "{}":
        raise InvalidInputError(f"{index} is damaged, and only it says whose chat this is.")
    for key in chats.fields:
        chat = chats.child(key)
        if chat.text("sessionId") == path.stem.partition("-topic-")[0]:
            return Fields({"session_key": key, "channel": chat.text("channel", "lastChannel")})
    return Fields({})


HOST = OpenClaw()
