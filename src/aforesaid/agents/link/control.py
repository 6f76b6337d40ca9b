"""Start, find and stop the local server of this home folder."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import BinaryIO

from aforesaid.agents.link import address, wire
from aforesaid.agents.link.address import Address
from aforesaid.home import paths
from aforesaid.home.settings import Settings
from aforesaid.values import locations
from aforesaid.values.errors import UnavailableError

SERVER_LOCK = "server.lock"
"""Held by the server for as long as it lives, with its process id inside."""
START_LOCK = "start.lock"
"""Held by a server that is starting, until it listens."""

_ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}  # With a heap for each thread, glibc keeps 15 MB more.

# The server outlives the session that starts it, and must not take that one's choices for all.
_PER_CALLER_VARIABLES = [
    f"AFORESAID_{name}"
    for name in (
        "VAULT",
        "KEY",
        "BRIEF",
        "BUDGET_TOKENS",
        "EXCLUDED_FOLDERS",
        "NOTICE",
        "SYNC",
        "TRACE",
    )
]
_GRACE_S = 15.0  # Lets a stopping server finish its captures before it is killed.
_ANSWER_S = 5.0  # A server that is merely busy answers within this.


def find() -> Address | None:
    """The server's address, if one is running and answers."""
    found = address.read()
    return found if found and wire.answers(found, timeout_s=_ANSWER_S) else None


def start() -> None:
    """Have a server started, without waiting for it.

    The new process leaves a healthy server of our release or a later one in place, and replaces
    any other. Nothing happens while another start is under way.
    """
    if os.name != "posix" or (lock := _try_lock(START_LOCK)) is None:
        return
    environment = {k: v for k, v in os.environ.items() if k not in _PER_CALLER_VARIABLES}
    with lock, open(address.run_path("server.log"), "ab") as log:
        child = subprocess.Popen(
            [sys.executable, "-E", "-P", "-m", "aforesaid.local"],
            cwd=paths.home(),
            env={**_ONE_HEAP, **environment, "AFORESAID_HOME": paths.home()},
            stdin=lock,  # Unlike a numbered descriptor, this cannot clash with the other two.
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    threading.Thread(target=child.wait, name="reap-local-server", daemon=True).start()


def start_embedding(settings: Settings) -> bool:
    """Have the server embed what waits in the default vault. False if that is not its job."""
    is_its_job = locations.is_file(settings.location) and settings.embedding != "off"
    if is_its_job:
        start()
    return is_its_job


def ensure(*, timeout_s: float = 90.0) -> Address:
    """The address of a server that is ready and up to date, started if need be."""
    if os.name != "posix":
        raise UnavailableError("The local server needs Linux or macOS. On Windows, use WSL.")
    deadline = time.monotonic() + timeout_s
    for starts_left in (3, 2, 1, 0):
        if (found := find()) and not found.is_outdated:
            return found
        if starts_left:
            start()
            _wait(lambda: not is_held(START_LOCK), deadline - time.monotonic())
    raise UnavailableError(
        "The local server did not start. `aforesaid status` shows why; "
        f"its output is in {address.run_path('server.log')}."
    )


def stop() -> bool:
    """Stop the server, a starting one too, and wait until it is gone. False if there was none."""
    if not os.path.isdir(address.run_path("")):
        return False
    _wait(lambda: not is_held(START_LOCK), 4 * _GRACE_S)
    return end_running_server()


def end_running_server(*, grace_s: float = _GRACE_S) -> bool:
    """End the process that holds the server's lock: by force, if asking does not do it."""
    if (pid := running_pid()) is None:
        return False
    for request, patience_s in ((signal.SIGTERM, grace_s), (signal.SIGKILL, _GRACE_S)):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, request)
        if _wait(lambda: running_pid() != pid, patience_s):
            return True
    raise UnavailableError(f"The local server (process {pid}) cannot be stopped.")


def running_pid() -> int | None:
    """The id of the server's process. Only a held lock vouches for it, as ids are reused."""
    if not is_held(SERVER_LOCK):
        return None
    with open(address.run_path(SERVER_LOCK), "rb") as file:
        pid, _, namespace = file.read().decode("ascii", "replace").partition(" ")
    return int(pid) if pid.isdigit() and namespace == _pid_namespace() else None


def claim_server_lock() -> BinaryIO | None:
    """Become the server of this home folder, if it has none."""
    if lock := _try_lock(SERVER_LOCK, patience_s=5):
        lock.truncate(0)
        lock.write(f"{os.getpid()} {_pid_namespace()}".encode())
    return lock


def is_held(name: str) -> bool:
    """Whether some process holds a lock."""
    try:
        with open(address.run_path(name), "rb") as file:
            return not _acquire(file, shared=True)
    except (FileNotFoundError, NotADirectoryError):
        return False


def _try_lock(name: str, *, patience_s: float = 0.01) -> BinaryIO | None:
    """Take a lock, which lasts until the file is closed. None if another process has it."""
    address.make_run_folder()
    file = open(address.run_path(name), "ab", buffering=0)  # noqa: SIM115
    # `is_held` borrows the lock for an instant, so one refusal proves nothing.
    if _wait(lambda: _acquire(file, shared=False), patience_s):
        return file
    file.close()
    return None


def _pid_namespace() -> str:
    """Tells containers that share a home folder apart, as an id means nothing in another."""
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return ""


def _acquire(file: BinaryIO, *, shared: bool) -> bool:
    import fcntl  # Not on Windows, where commands import this module and find no server.

    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _wait(condition: Callable[[], bool], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if (left_s := deadline - time.monotonic()) <= 0:
            return False
        time.sleep(min(left_s, 0.025))
    return True
