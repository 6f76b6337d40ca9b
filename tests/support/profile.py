"""A scratch user: a home folder, a project, and our command run as that user would run it."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import aforesaid
from tests.support.machine import wait_until

_PASSED_ON = ("HF_", "SSL_", "REQUESTS_CA_", "CURL_CA_", "COVERAGE_")
_MODEL_CACHE = Path(os.environ.get("HF_HOME") or Path.home() / ".cache/huggingface")


class Profile:
    """Use it as a context manager, which stops the local server at the end."""

    def __init__(self, folder):
        self.home = folder / "Test User (é) & Co's"
        self.project = self.home / "project"
        self.data = self.home / ".aforesaid"
        for needed in (self.project, self.home / ".cache", folder / "tmp", _MODEL_CACHE):
            needed.mkdir(parents=True, exist_ok=True)
        (self.home / ".cache/huggingface").symlink_to(_MODEL_CACHE)
        self.environment = {
            **{name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)},
            "AFORESAID_BRIEF": "off",  # It would quote the last session whatever recall found.
            "AFORESAID_HOME": str(self.data),
            "AFORESAID_HOOK_DEADLINE_S": "60",  # Tests share their machine with other tests.
            "HOME": str(self.home),
            "PATH": os.defpath,
            "TMPDIR": str(folder / "tmp"),
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.wait_for_hooks()  # A late one would start the server again.
        if (self.data / "run").is_dir():
            self.run("stop")

    def enter(self, monkeypatch):
        """Become this user in the test's own process."""
        for name in os.environ.keys() - self.environment.keys() - {"PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(self.project)

    def run(self, *arguments, input=b"", status=0, **variables):
        """Run `aforesaid` in a new process, check its exit status, and return its output."""
        done = subprocess.run(
            [sys.executable, "-P", "-m", "aforesaid", *arguments],
            cwd=self.project,
            env=self.environment | variables,
            input=input,
            capture_output=True,
            timeout=240,
        )
        assert done.returncode == status, (done.stdout + done.stderr).decode()
        return done.stdout.decode()

    def hook(self, host, payload, **variables):
        """Run a host's hook on an event, and return its parsed reply, or None."""
        event = json.dumps(payload, ensure_ascii=False).encode()
        reply = self.run("hook", host, input=event, **variables)
        return json.loads(reply) if reply else None

    def submit(self, prompt, *, session="s1", turn="t1", **variables):
        """Send a prompt as Claude Code does, and return the block that it gets, or ""."""
        event = self.event("UserPromptSubmit", session, turn, prompt=prompt)
        reply = self.hook("claude-code", event, **variables)
        return (reply or {}).get("hookSpecificOutput", {}).get("additionalContext", "")

    def finish(self, answer, *, session="s1", turn="t1", **variables):
        """End a turn as Claude Code does."""
        event = self.event("Stop", session, turn, last_assistant_message=answer)
        assert self.hook("claude-code", event, **variables) is None

    def event(self, name, session="s1", turn="t1", **fields):
        """An event of Claude Code in this user's project."""
        ids = {"session_id": session, "prompt_id": turn}
        return {"hook_event_name": name, "cwd": str(self.project), **ids, **fields}

    def open_vault(self):
        """The user's vault, without the embedding model."""
        return aforesaid.open(settings=aforesaid.Settings(home=self.data, embedding="off"))

    def status(self):
        """What `aforesaid status --json` says."""
        return json.loads(self.run("status", "--json"))

    def wait_for_hooks(self):
        """Wait for the hooks that an agent has started and not waited for itself."""
        folder = os.fsencode(f"{self.home.parent}/")  # `connect` puts it in the command, as --home.

        def is_our_hook(process):
            with contextlib.suppress(OSError):
                command = (process / "cmdline").read_bytes().replace(b"\0", b" ")
                return b"aforesaid hook " in command and folder in command

        wait_until(lambda: not any(map(is_our_hook, Path("/proc").glob("[0-9]*"))))

    def wait_for_the_model(self):
        """Wait until the local server has embedded all that the vault holds."""
        with self.open_vault() as vault:
            wait_until(lambda: (index := vault.admin.status().index).embedded == index.passages)

    def texts(self, **filters):
        """The text of every message in the vault, sorted."""
        with self.open_vault() as vault:
            return sorted(one.text for one in vault.list(kind="message", limit=1000, **filters))
