"""What tests need of the machine: outside programs, free ports, small disks and patience."""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

TOOLS = Path(
    os.environ.get("AFORESAID_TEST_TOOLS") or Path(__file__).parents[2] / ".tools"
).absolute()

# Below the range from which the kernel gives ports to others, and apart for each xdist worker.
_FIRST_PORT = 20_000 + 1000 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
_ports = (_FIRST_PORT + number % 1000 for number in itertools.count(os.getpid() * 37))


def free_port():
    """A port that stays free until it is used, and between the restarts of a server."""
    for port in itertools.islice(_ports, 1000):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("No port is free.")


def on_a_small_volume(folder, megabytes):
    """What to put before a command so that it alone finds a volume at a folder, if that works."""
    mount = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && exec "$@"'
    start = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, str(folder)]
    return (
        start
        if shutil.which("unshare") and not subprocess.run([*start, "true"]).returncode
        else None
    )


def wait_until(condition, timeout_s=120):
    """Poll until a condition is true, and return its value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.03)
    return value
