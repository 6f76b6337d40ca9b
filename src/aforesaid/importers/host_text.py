"""Finding what earlier releases stored as a person's words, though a host wrote it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from aforesaid.agents import hosts
from aforesaid.agents.hosts.transcripts import claude_code
from aforesaid.api.vault import Vault
from aforesaid.values import checks
from aforesaid.values.memory import Memory

_PAGE = 1000  # Bounds memory, as a message may be large.
_CODEX_CONTEXT = ("<environment_context>", "<user_instructions>")


@dataclass(frozen=True, slots=True)
class Finding:
    """A memory that holds a host's text."""

    memory: Memory
    kept: str = ""
    """What the person wrote of it. If nothing, it is to be erased."""


def find(vault: Vault, user: str | None) -> list[Finding]:
    """A user's memories that hold hosts' text, by the rules that capture follows today."""
    found: dict[str, Finding] = {}
    for source in (*hosts.AGENTS, "import"):
        for message in _requests(vault, user, source):
            if message.id in found:
                continue
            if message.session and claude_code.is_observer(message.project or ""):
                session = vault.list(user=user, session=message.session, limit=checks.MAX_PAGE)
                found |= {one.id: Finding(one) for one in session}
            elif (kept := _persons_words(message)).split() != message.text.split():
                found[message.id] = Finding(message, kept)
                found |= {note.id: Finding(note) for note in _notes_from(vault, message, kept)}
    return list(found.values())


def remove(vault: Vault, user: str | None, findings: list[Finding]) -> None:
    """Cut each message down to the person's words, and erase what has none."""
    for finding in findings:
        if finding.kept:
            vault.edit(finding.memory.id, text=finding.kept, user=user)
    if doomed := [finding.memory.id for finding in findings if not finding.kept]:
        vault.forget(doomed, user=user)


def _requests(vault: Vault, user: str | None, source: str) -> Iterator[Memory]:
    for offset in count(0, _PAGE):
        page = vault.list(
            user=user, source=source, kind="message", origin="person", limit=_PAGE, offset=offset
        )
        yield from (one for one in page if one.version == 1 and "mid_turn" not in one.metadata)
        if len(page) < _PAGE:
            return


def _persons_words(message: Memory) -> str:
    if message.source not in hosts.AGENTS:  # An early Codex rollout passed for a chat log.
        return "" if message.text.startswith(_CODEX_CONTEXT) else message.text
    # Commands are defined in a project's folder, which only a project without a remote names.
    folder = message.project if message.project and os.path.isabs(message.project) else os.getcwd()
    return "\n\n".join(
        said.text for said in hosts.get(message.source).said_in(message.text, folder)
    )


def _notes_from(vault: Vault, message: Memory, kept: str) -> list[Memory]:
    """The standing notes that were drawn from the host's part of a message."""
    notes = vault.list(user=message.user, cites=message.id, state="any")
    drawn = (note for note in notes if note.said_at == message.said_at)
    return [note for note in drawn if note.cites == (message.id,) and note.text not in kept]
