"""What tests need of the machine: outside programs, free ports and patience."""

import os
import socket
import time
from pathlib import Path

TOOLS = Path(
    os.environ.get("AFORESAID_TEST_TOOLS") or Path(__file__).parents[2] / ".tools"
).absolute()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout_s=120):
    """Poll until a condition is true, and return its value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.03)
    return value
