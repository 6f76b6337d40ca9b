"""Someone who talks to several agents through their hooks, and knows what they have said."""

import contextlib
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

from aforesaid.agents.link import control
from aforesaid.home import spool
from tests.support.machine import wait_until

FACT = "The demo exporter uses a 40-second flush window because CI throttles bursts."
QUESTION = "What flush window does the demo exporter use?"
HOSTS = ("claude-code", "gemini", "openclaw")
"""One names its turns, one only dates them, and one does neither."""

# Runs a module under a clock that is off by as many seconds as a file says.
_JUMPED = """
import datetime, pathlib, runpy, sys, time
from aforesaid.values import moments
file, real_time, real_now = pathlib.Path(sys.argv.pop(1)), time.time, moments.now
time.time = lambda: real_time() + float(file.read_text())
moments.now = lambda: real_now() + datetime.timedelta(seconds=float(file.read_text()))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def events(host, folder, session, turn, request, answer, now):
    """What a host sends before a prompt and after its answer."""
    if host == "openclaw":
        context = {"sessionId": session, "sessionKey": "agent:main:main", "trigger": "user"}
        event = {"prompt": request, "context": context | {"workspaceDir": folder}}
        yield event | {"hook": "before_prompt_build"}
        yield event | {"hook": "agent_end", "message": {"content": answer, "stopReason": "stop"}}
        return
    event = {"session_id": session, "cwd": folder, "prompt": request}
    if host == "gemini":
        for name in ("BeforeAgent", "AfterAgent"):
            dated = event | {"timestamp": now().isoformat(), "prompt_response": answer}
            yield dated | {"hook_event_name": name}
    else:
        for name in ("UserPromptSubmit", "Stop"):
            named = event | {"prompt_id": turn, "last_assistant_message": answer}
            yield named | {"hook_event_name": name}


class Person:
    """The user of a profile, which this process must have entered."""

    def __init__(self, profile, seed):
        self.profile, self.chance = profile, random.Random(seed)
        self.said, self.waits_s, self._counting = Counter(), [], threading.Lock()
        self._turns, self._hosts = itertools.count(), itertools.cycle(HOSTS)
        self._clock_file, self._jump = profile.home / "jump", timedelta()
        profile.environment["AFORESAID_EMBEDDING"] = "off"

    def say(self, request=None, *, host=None, session=None, **variables):
        """Have one turn, with the hosts in rotation, and return what its prompt was given."""
        turn, host = next(self._turns), host or next(self._hosts)
        request, answer = request or f"Request {turn}", f"Answer {turn}"
        folder, replies = str(self.profile.project), []
        for event in events(host, folder, session or host, f"t{turn}", request, answer, self._now):
            started = time.monotonic()
            replies.append(self.run("hook", host, input=json.dumps(event), **variables))
            self.waits_s.append(time.monotonic() - started)
        with self._counting:
            self.said.update([request, answer])
        return replies[0]

    def talk(self, **variables):
        """Have a turn with each host."""
        for _ in HOSTS:
            self.say(**variables)

    def run(self, *arguments, input="", **variables):
        """Run `aforesaid`, which must succeed, and return its output."""
        done = subprocess.run(
            [*self._python("aforesaid", jumping=bool(self._jump)), *arguments],
            env=self.profile.environment | variables,
            input=input,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def sees(self, cause):
        """Wait until `status` names a cause."""
        deadline = time.monotonic() + 120
        while cause not in (shown := self.run("status")):
            assert time.monotonic() < deadline, f"No {cause!r} in:\n{shown}"
            time.sleep(0.5)

    def server(self):
        """The local server, started by a hook if need be."""

        def found():
            if not (control.find() or control.is_held(control.START_LOCK)):
                self.run("hook", "claude-code", input="{}")
            return not control.is_held(control.START_LOCK) and control.find()

        return wait_until(found)

    @contextlib.contextmanager
    def own_server(self, *, jumping=False, **variables):
        """Replace the server by one with other variables, or under the clock of `set_clock`."""
        control.stop()
        command = self._python("aforesaid.local", jumping=jumping)
        environment = self.profile.environment | variables
        with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL) as process:
            try:
                wait_until(lambda: process.poll() is not None or control.find())
                assert process.poll() is None
                yield process
            finally:
                process.terminate()

    def kill_server(self):
        """End the server as a crash would."""
        if pid := control.running_pid():
            os.kill(pid, signal.SIGKILL)
            wait_until(lambda: control.running_pid() != pid)

    def set_clock(self, jump):
        """Put the clock off by so much, for the commands and for a server that is `jumping`."""
        self._jump = jump
        (draft := self._clock_file.with_suffix(".new")).write_text(str(jump.total_seconds()))
        draft.replace(self._clock_file)

    def finds_all_once(self):
        """Wait for the spool, then check that the vault is sound and holds just what was said."""
        self.server()
        wait_until(lambda: not spool.counts())
        with self.profile.open_vault() as vault:
            starts = range(0, vault.count(), 500)
            pages = (vault.list(kind="message", limit=500, offset=at) for at in starts)
            stored = Counter(memory.text for page in pages for memory in page)
            assert vault.admin.verify() == []
        lost, doubled = list(self.said - stored), list(stored - self.said)
        assert not (lost or doubled), f"Lost: {lost}. Doubled: {doubled}."

    def _now(self):
        return datetime.now(UTC) + self._jump

    def _python(self, module, *, jumping):
        how = ("-c", _JUMPED, str(self._clock_file)) if jumping else ("-m",)
        return [sys.executable, "-P", *how, module]
