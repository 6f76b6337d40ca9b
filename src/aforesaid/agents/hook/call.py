"""One call of the hook, read and ready to be put to a vault, in the server or in the hook."""

import json
import os
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self

from aforesaid.agents import activity, hosts, renames
from aforesaid.agents.hook import notices
from aforesaid.agents.hosts.base import Event, Host
from aforesaid.agents.hosts.payload import parse_payload
from aforesaid.agents.hosts.transcripts.fields import Fields
from aforesaid.agents.hosts.transcripts.turns import Said, Step, Turn, branch_of, root_of
from aforesaid.home import failures, projects
from aforesaid.home.settings import Settings
from aforesaid.home.spool import Entry
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.memory import Recall

if TYPE_CHECKING:
    from aforesaid.api.vault import Vault

_MAX_BUDGET_TOKENS = 2400  # At 4 bytes each. Hosts cut or divert a block of over 10,000 bytes.
_ASSUMED_CONTEXT_TURNS = 30  # How long a model remembers, where compaction goes unreported.
_MOST_FILES = 20  # Of one patch, so that a sweeping one is answered in time.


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
        event = host.read(Fields(payload | {"environment": envelope.variables}))
        if event is None or not _has_news(host, event):
            return None
        turn, is_compaction = event.turn, event.kind == "compaction"
        if not turn.session or not (turn.folder or is_compaction):
            raise InvalidInputError(f"The event of {host.title} names no session or no folder.")
        if not _is_path(turn.folder + turn.start):
            raise InvalidInputError(f"The event of {host.title} names a folder that cannot exist.")
        if not is_compaction and not activity.covers(host, turn.folder):
            return None
        turn.branch = branch_of(turn.folder) or turn.branch
        override = envelope.variables.get("AFORESAID_PROJECT")
        project = projects.identify(turn.folder, override=override, start=turn.start or None)
        return cls(host, event, _time(event.at) or envelope.sent_at, project, envelope.settings())

    @property
    def wants_memory(self) -> bool:
        """Whether a reply can put a block in front of the model."""
        if self.event.kind == "tool":
            return self.settings.trace and bool(_notable_steps(self.event.turn))
        return self.event.kind == "prompt" and self.host.adds_to_prompts

    @property
    def part(self) -> str:
        """The name under which failures of this call are recorded."""
        return f"hook {self.host.name}"

    def entry(self) -> Entry | None:
        """What the call adds to the vault, if anything."""
        event, turn = self.event, self.event.turn
        # A turn's steps are taken from the history at its end, if the host has one.
        is_due = event.kind != "tool" or not self.host.history_patterns
        is_excluded = projects.is_within(turn.folder, self.settings.excluded_folders)
        turns = [event.interrupted, turn] if is_due and event.is_kept and not is_excluded else []
        messages = [message for one in turns if one for message in self._messages(one)]
        if not messages and event.kind != "compaction":
            return None
        return Entry(
            source=self.host.name,
            session=turn.session,
            turn=turn.id,
            user=turn.user,
            project=self.project.id,
            said_at=self.said_at.isoformat(),
            messages=messages,
            compacted=event.kind == "compaction",
        )

    def _messages(self, turn: Turn) -> list[dict[str, Any]]:
        messages = [_message(said, turn) for said in turn.messages if self._fits(said.text)]
        if self.settings.trace and (messages or turn.steps) and not turn.is_our_command:
            messages = messages or [_message(Said("assistant", ""), turn)]
            messages[0] |= {"branch": turn.branch, "steps": _with_sizes(turn)}
        return messages

    def _fits(self, text: str) -> bool:
        """Checked here, since the vault would refuse the rest of the turn along with it."""
        try:
            return bool(checks.text(text, "A message"))
        except InvalidInputError as error:
            failures.record(self.part, error)
            return False

    def adopt_former_project(self, vault: "Vault") -> None:
        """Bring along what was said in the project under the ids that it had before."""
        renames.follow(vault, self.project, self.event.turn.user)

    def recall(self, vault: "Vault") -> Recall | None:
        """The block for the call's prompt, or for its tool call."""
        from aforesaid.engine.trace import marks  # Not needed before a vault is open.

        turn = self.event.turn
        place: dict[str, Any] = {"user": turn.user, "project": self.project.id}
        place |= {"session": turn.session, "turn": turn.id, "branch": turn.branch or None}
        if self.event.kind == "tool":
            found = (vault.recall_step(step, **place) for step in _notable_steps(turn))
            return next((recall for recall in found if recall.text), None)
        budget = min(self.settings.budget_tokens, _MAX_BUDGET_TOKENS)
        horizon_turns = None if self.host.reports_compaction else _ASSUMED_CONTEXT_TURNS
        recall = vault.recall(
            self._prompt(),
            budget_tokens=max(budget - marks.ROOM_TOKENS, budget // 2),
            **place,
            opening=self.settings.brief,
            horizon_turns=horizon_turns if self.host.keeps_injected_text else 0,
        )
        return marks.with_changes(recall, root_of(turn.folder, turn.start), budget)

    def reply(self, recall: Recall | None) -> bytes:
        """What the hook prints. It is ASCII, which reads the same in every encoding."""
        if self.event.kind not in ("prompt", "tool"):
            return b""
        reply = self.host.reply(self.event, recall.text if recall else "") or {}
        if self.host.notice_key:
            given = recall and self.settings.notice and notices.of_recall(recall, self._prompt())
            if lines := [line for line in (given, notices.of_failure()) if line]:
                reply[self.host.notice_key] = "\n".join(lines)
        return json.dumps(reply).encode() if reply else b""

    def _prompt(self) -> str:
        return "\n\n".join(said.text for said in self.event.turn.said)


def _has_news(host: Host, event: Event) -> bool:
    if event.kind == "tool" and host.history_patterns:
        return bool(_notable_steps(event.turn))
    return event.kind == "compaction" or bool(event.turn.messages or event.turn.steps)


def _notable_steps(turn: Turn) -> list[Step]:
    """The steps that may call something to mind: all but commands that succeeded."""
    return [step for step in turn.steps if "run" not in step or "error" in step][:_MOST_FILES]


def _with_sizes(turn: Turn) -> list[dict[str, Any]]:
    """A turn's steps with the size that each file has now, by which a later change shows."""
    root, steps = root_of(turn.folder, turn.start), list[dict[str, Any]]()
    for step in turn.steps:
        file = root / step.get("read", step.get("edit", ""))
        steps.append({**step, "size": file.stat().st_size} if os.path.isfile(file) else step)
    return steps


def _message(said: Said, turn: Turn) -> dict[str, Any]:
    at = _time(said.at)
    labels = {"turn": turn.id, "origin": said.origin, "metadata": said.metadata}
    dated = {"said_at": at.isoformat(), "reread": True} if at else {}
    given = {name: value for name, value in labels.items() if value}
    return {"role": said.role, "content": said.text, **given, **dated}


def _time(at: object) -> datetime | None:
    """A time as hosts write it: in ISO 8601, or as Unix milliseconds."""
    try:
        if isinstance(at, int | float) and at:
            return moments.aware(datetime.fromtimestamp(at / 1000, UTC), "time").astimezone()
        return moments.aware(at, "time").astimezone() if at else None
    except (ValueError, OverflowError, OSError):
        return None


def _is_path(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False
