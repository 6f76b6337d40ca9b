"""The two-session test: say a fact through the real hook command, and ask for it afresh."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from aforesaid.agents import hosts
from aforesaid.agents.hosts.payload import text_at
from aforesaid.agents.link import control
from aforesaid.api import opening
from aforesaid.home import failures
from aforesaid.home.settings import Settings
from aforesaid.home.spool import Spool
from aforesaid.values.errors import AforesaidError, UnavailableError

_FACT = "Store this: the demo exporter uses a 40-second flush window because CI throttles bursts."
_ANSWER = "Noted."
_QUESTION = "What flush window does the demo exporter use, and why?"
_EVIDENCE = ("40-second", "CI throttles bursts")
_UNRELATED = "Write a haiku about rain"
_PATIENCE_S = 60  # The test is of what works, and must pass on a busy machine too.
_REINSTALL = "Install Aforesaid again; if that does not help, please report this."


@dataclass(frozen=True, slots=True)
class Finding:
    """How one step of a check went."""

    step: str
    outcome: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    """What was seen and, unless all is well, what to do."""


def run(settings: Settings) -> list[Finding]:
    """Test capture, store, recall and inject in a scratch home folder, up to the first failure.

    This changes the process's environment while it runs.
    """
    findings: list[Finding] = []
    with _scratch_home(settings) as folder:
        trial = _Trial(folder)
        steps: list[Callable[[], str]] = [trial.capture, trial.store, trial.recall, trial.inject]
        for step in steps:
            if findings and findings[-1].outcome != "ok":
                findings.append(Finding(step.__name__, "skipped", "An earlier step failed."))
                continue
            try:
                findings.append(Finding(step.__name__, "ok", step()))
            except (AforesaidError, OSError, subprocess.TimeoutExpired) as error:
                cause = "".join(f" Cause: {one.cause}" for one in failures.recent(1))
                findings.append(Finding(step.__name__, "failed", f"{error}{cause} {_REINSTALL}"))
    return findings


class _Trial:
    """The steps. Each says what it saw, or raises with what went wrong."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._settings = replace(Settings.load(), embedding="off")

    def capture(self) -> str:
        self._hook("first", "UserPromptSubmit", prompt=_FACT)
        self._hook("first", "Stop", last_assistant_message=_ANSWER)
        if not Spool(self._settings).waiting() and not self._stored():
            raise UnavailableError("The hook ran, but kept nothing.")
        return "The hook took a request and its answer."

    def store(self) -> str:
        control.ensure()
        deadline = time.monotonic() + _PATIENCE_S
        while Spool(self._settings).waiting() and time.monotonic() < deadline:
            time.sleep(0.05)
        control.stop()
        if self._stored() != [_FACT, _ANSWER]:
            raise UnavailableError("The vault does not hold the turn exactly once.")
        return "Both are in the vault after everything was stopped."

    def recall(self) -> str:
        with opening.open(settings=self._settings) as vault:
            found, unrelated = vault.recall(_QUESTION), vault.recall(_UNRELATED)
        if not _has_evidence(found.text):
            raise UnavailableError(f"The question did not find the fact. {found.gate}")
        if unrelated.text:
            raise UnavailableError(f"An unrelated prompt got memory. {unrelated.gate}")
        return "A question finds the fact, and an unrelated prompt finds nothing."

    def inject(self) -> str:
        if not _has_evidence(self._hook("second", "UserPromptSubmit", prompt=_QUESTION)):
            raise UnavailableError("With no server running, the hook gave no memory.")
        control.ensure()
        if not _has_evidence(self._hook("third", "UserPromptSubmit", prompt=_QUESTION)):
            raise UnavailableError("Through the local server, the hook gave no memory.")
        return "A new session gets the fact and its reason, with and without the local server."

    def _hook(self, session: str, name: str, **fields: str) -> str:
        """Run the hook as Claude Code does, and return the block in its reply."""
        ids = {"session_id": session, "prompt_id": "1", "cwd": self._folder}
        done = subprocess.run(
            hosts.get("claude-code").hook_command(),
            shell=True,
            input=json.dumps({"hook_event_name": name, **ids, **fields}),
            capture_output=True,
            text=True,
            timeout=2 * _PATIENCE_S,
        )
        if done.stderr.strip():
            raise UnavailableError(
                f"The hook command said: {done.stderr.strip().splitlines()[-1]}."
            )
        try:
            reply = json.loads(done.stdout or "{}")
        except ValueError:
            raise UnavailableError(f"The hook printed {done.stdout[:80]!r}, not JSON.") from None
        return text_at(reply, "hookSpecificOutput", "additionalContext")

    def _stored(self) -> list[str]:
        with opening.open(settings=self._settings) as vault:
            return [one.text for one in vault.list(kind="message", oldest_first=True)]


def _has_evidence(block: str) -> bool:
    return all(words in block for words in _EVIDENCE)


@contextlib.contextmanager
def _scratch_home(settings: Settings) -> Iterator[str]:
    before = {
        name: os.environ.pop(name) for name in list(os.environ) if name.startswith("AFORESAID_")
    }
    with tempfile.TemporaryDirectory(prefix="aforesaid-check-") as folder:
        scratch = {
            "AFORESAID_BRIEF": "off",  # It would quote the last session whatever recall found.
            "AFORESAID_HOME": folder,
            "AFORESAID_HOOK_DEADLINE_S": str(_PATIENCE_S),
            "AFORESAID_EMBEDDING": settings.embedding,
            "AFORESAID_MODEL": settings.model,
        }
        os.environ.update(scratch)
        try:
            yield folder
        finally:
            try:
                control.stop()
            finally:
                for name in scratch:
                    del os.environ[name]
                os.environ.update(before)
