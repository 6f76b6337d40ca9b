"""The process that `control.start` launches, holding the start lock as its standard input.

It loads the server only once it knows that it is to be the server.
"""

import os
from pathlib import Path
from typing import BinaryIO

from aforesaid.agents.link import address, control, wire
from aforesaid.agents.link.address import UNRESPONSIVE_MARK
from aforesaid.home import failures

_PATIENCE_S = 6.0  # A server that is merely busy answers within this.


def main() -> None:
    """Serve until idle or told to stop, unless a better server is there already."""
    os.umask(0o077)
    # Ranking multiplies small matrices, and BLAS threads would only spin on the agent's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        if server_lock := _take_over():
            from aforesaid.server.local.process import serve

            serve(on_ready=_release_start_lock)
            server_lock.close()
    except Exception as error:  # noqa: BLE001 - Nobody is watching this process.
        failures.record("local server", error)
    finally:
        os._exit(0)  # A thread may still be waiting for a vault or a download that is out of reach.


def _release_start_lock() -> None:
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)


def _take_over() -> BinaryIO | None:
    """The server's lock, unless its holder is to keep it."""
    mark = Path(address.run_path(UNRESPONSIVE_MARK))
    running = address.read() if control.is_held(control.SERVER_LOCK) else None
    if running and not running.is_outdated:
        if wire.answers(running, timeout_s=_PATIENCE_S):
            mark.unlink(missing_ok=True)
            return None
        if running.is_published:  # Or else it was only leaving.
            if running.release != address.release() and control.is_held(control.SERVER_LOCK):
                failures.record("local server", "A newer server is mute. Run `aforesaid stop`.")
                return None
            failures.record("local server", "The server had stopped answering, and was replaced.")
    control.end_running_server(grace_s=_PATIENCE_S / 2)
    if lock := control.claim_server_lock():
        Path(address.run_path("address")).unlink(missing_ok=True)
        os.truncate(address.run_path("server.log"), 0)
        mark.unlink(missing_ok=True)
    return lock
