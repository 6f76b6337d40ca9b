"""One call of the hook, read and ready to be put to a vault, in the server or in the hook."""

import json
import os
from dataclasses import dataclass, fields
from datetime import datetime
from typing import TYPE_CHECKING, Self

from aforesaid.agents import activity, hosts, renames
from aforesaid.agents.hosts.base import Event, Host
from aforesaid.agents.hosts.payload import parse_payload
from aforesaid.home import projects
from aforesaid.home.settings import Settings
from aforesaid.home.spool import Entry
from aforesaid.values.errors import InvalidInputError

if TYPE_CHECKING:
    from aforesaid.api.vault import Vault

_MAX_BUDGET_TOKENS = 2400  # At 4 bytes each. Hosts cut or divert a block of over 10,000 bytes.
_ASSUMED_CONTEXT_TURNS = 30  # How long a model remembers, where compaction goes unreported.


@dataclass(frozen=True, slots=True)
class Envelope:
    """What `pack_call` packed: a host's event, with what only the hook's process knew."""

    host_name: str
    deadline_s: float
    sent_at: datetime
    """It dates a turn alike in the hook and in a slow server, so that both may store it."""
    variables: dict[str, str]
    payload: bytes

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        """Read a packed call. Hooks of earlier releases send these too, so the form is fixed."""
        head, _, payload = packed.partition(b"\0\0")
        host_name, deadline_s, sent_s, *assignments = os.fsdecode(head).split("\0")
        variables = {name: value for name, _, value in (one.partition("=") for one in assignments)}
        sent_at = datetime.fromtimestamp(float(sent_s)).astimezone()
        return cls(host_name, float(deadline_s), sent_at, variables, payload)

    def settings(self) -> Settings:
        """The settings as the hook's own environment has them."""
        chosen = {}
        for setting in fields(Settings):
            variable = f"AFORESAID_{setting.name.upper()}"
            if setting.name != "home" and (raw := self.variables.get(variable)):
                chosen[setting.name] = Settings.parse(setting.name, raw, variable)
        return Settings.load(**chosen)


@dataclass(frozen=True, slots=True)
class Call:
    """An event that concerns memory, with the project and settings that apply to it."""

    host: Host
    event: Event
    said_at: datetime
    project: projects.Project
    settings: Settings

    @classmethod
    def of(cls, envelope: Envelope) -> Self | None:
        """Interpret a call. None if there is nothing to do."""
        host = hosts.get(envelope.host_name)
        payload = parse_payload(envelope.payload)
        activity.note_fired(host)
        event = host.read(payload)
        if event is None or not (any(event.requests) or event.answer or event.compacted):
            return None
        if not event.session or not (event.folder or event.compacted):
            raise InvalidInputError(f"The event of {host.title} names no session or no folder.")
        if not _is_path(event.folder):
            raise InvalidInputError(f"The event of {host.title} names a folder that cannot exist.")
        if not event.compacted and not activity.covers(host, event.folder):
            return None
        override, start = map(envelope.variables.get, ("AFORESAID_PROJECT", "CLAUDE_PROJECT_DIR"))
        project = projects.identify(event.folder, override=override, start=start)
        return cls(host, event, event.said_at or envelope.sent_at, project, envelope.settings())

    @property
    def part(self) -> str:
        """The name under which failures of this call are recorded."""
        return f"hook {self.host.name}"

    def entry(self) -> Entry | None:
        """What the call adds to the vault, if anything."""
        event = self.event
        said = [("user", text) for text in event.requests]
        said += [("assistant", text) for text in (*event.earlier_answers, event.answer)]
        if projects.is_within(event.folder, self.settings.excluded_folders):
            said = []
        messages = [{"role": role, "content": text} for role, text in said if text]
        if not messages and not event.compacted:
            return None
        return Entry(
            source=self.host.name,
            session=event.session,
            turn=event.turn,
            user=event.user,
            project=self.project.id,
            said_at=self.said_at.isoformat(),
            messages=messages,
            compacted=event.compacted,
        )

    def adopt_former_project(self, vault: "Vault") -> None:
        """Bring along what was said in the project under the ids that it had before."""
        renames.follow(vault, self.project, self.event.user)

    def recall(self, vault: "Vault") -> str:
        """The block for the call's prompt."""
        horizon_turns = None if self.host.reports_compaction else _ASSUMED_CONTEXT_TURNS
        return vault.recall(
            "\n\n".join(self.event.requests),
            budget_tokens=min(self.settings.budget_tokens, _MAX_BUDGET_TOKENS),
            user=self.event.user,
            project=self.project.id,
            session=self.event.session,
            turn=self.event.turn,
            opening=self.settings.brief,
            horizon_turns=horizon_turns if self.host.keeps_injected_text else 0,
        ).text

    def reply(self, block: str) -> bytes:
        """What the hook prints. It is ASCII, which reads the same in every encoding."""
        reply = self.host.reply(self.event, block) if self.event.wants_memory else None
        return json.dumps(reply).encode() if reply else b""


def _is_path(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False
