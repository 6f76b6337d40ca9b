"""A program in a terminal of its own, for what it only does for a person."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import termios
import time

from tests.support.machine import wait_until

_ESCAPE = re.compile(r"\x1b\[[0-9;?<>=]*[ -/]*[@-~]|\s")


class Terminal:
    """Use it as a context manager, which ends the program."""

    def __init__(self, command, folder, variables):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (50, 160))
        os.set_blocking(self._ours, False)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        environment = variables | {"TERM": "xterm-256color"}
        self._program = subprocess.Popen(
            command, cwd=folder, env=environment, start_new_session=True, **streams
        )
        os.close(theirs)
        self._shown = b""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        print(self.read()[-3000:])  # Shown if the test fails.
        os.killpg(self._program.pid, signal.SIGKILL)
        self._program.wait()
        os.close(self._ours)

    def read(self):
        """All that it has shown, without escapes and white space."""
        with contextlib.suppress(OSError):
            while data := os.read(self._ours, 65536):
                self._shown += data
        return _ESCAPE.sub("", self._shown.decode(errors="replace"))

    def wait_for(self, text):
        wait_until(lambda: text.replace(" ", "") in self.read())

    def type(self, *keys):
        """Send each key or text once the screen has settled, or it would pass for a paste."""
        for key in keys:
            time.sleep(1)
            before = self.read()
            os.write(self._ours, key.encode())
            wait_until(lambda before=before: self.read() != before)
