"""`aforesaid hook HOST`: what a coding agent runs before each prompt and after each turn.

A hook is a new process every time, and pays for each import. So it hands the host's event to the
local server unread, and only without a server does it load `fallback` and do the work itself.
Whatever happens, it prints the reply or nothing, and exits with status 0 by its deadline.
"""

import _thread
import os
import time

from aforesaid.agents import upgrade
from aforesaid.agents.link import address, wire
from aforesaid.values import locations

DEFAULT_DEADLINE_S = 1.5  # Time for a hook without a server, yet a short wait for a person.
MAX_EVENT_BYTES = 16 * 1024 * 1024  # Well above the largest message that a vault takes.

# Ours, and those by which hosts say who runs the hook, where, and whether to keep the session.
_PASSED_ON = (
    "AFORESAID_",
    "CLAUDE_CODE_SKIP_PROMPT_HISTORY",
    "CLAUDE_CODE_STARTER_SAVES_NOTHING",
    "CLAUDE_PROJECT_DIR",
    "COPILOT_CLI",
)
_SERVER_SHARE = 0.8  # Of the deadline. The rest is for spooling the turn if the server is mute.
_REST_S = 60.0  # How long hooks leave a mute server alone, unless it is replaced sooner.
_SPOOLING_GRACE_S = 5.0  # How far past the deadline a turn that is not yet safe may hold us.

_unanswered = _thread.allocate_lock()  # A host reads one reply.


def run(arguments: list[str]) -> None:
    """Handle the event on standard input, then end the process."""
    host = arguments[0] if arguments else ""
    try:
        if arguments[1:2] == ["--home"] and not os.environ.get("AFORESAID_HOME"):
            os.environ["AFORESAID_HOME"] = arguments[2]
        _handle(host)
    except BaseException as error:  # noqa: BLE001 - No fault of ours may cost the user a prompt.
        _record(host, error)
        _report(host)
    finally:
        os._exit(0)


def _handle(host: str) -> None:
    deadline_s = _deadline_s(host)
    at_risk = _thread.allocate_lock()
    at_risk.acquire()
    _thread.start_new_thread(_end_at_deadline, (host, deadline_s, at_risk))

    with open(0, "rb", closefd=False) as standard_input:
        event = standard_input.read(MAX_EVENT_BYTES + 1)
        while standard_input.read(1 << 20):
            pass  # A host whose write fails may report an error.
    if len(event) > MAX_EVENT_BYTES:
        _record(host, f"The event is over the limit of {MAX_EVENT_BYTES >> 20} MB; it was skipped.")
        return

    if upgrade.claim(host):
        upgrade.start(host)
    call = pack_call(host, deadline_s, event)
    has_time = True
    server = address.read()
    if server and not server.is_outdated and not _is_resting():
        try:
            with wire.Connection(server, timeout_s=deadline_s * _SERVER_SHARE) as connection:
                reply = connection.post(wire.HOOK_PATH, call)
        except TimeoutError:
            has_time = False
            _record(host, "The local server did not answer in time, so a prompt had no memory.")
        except OSError as error:
            if server.is_published:
                _record(host, f"The local server was out of reach, so another was started: {error}")
        else:
            _print(reply)
            return

    from aforesaid.agents.hook import fallback

    fallback.handle(call, on_safe=at_risk.release, on_reply=_print, server_is_mute=not has_time)


def pack_call(host: str, deadline_s: float, event: bytes) -> bytes:
    """An event with what only this process knows, as `call.Envelope` unpacks it."""
    variables = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
    if (location := variables.get("AFORESAID_VAULT")) and locations.is_file(location):
        variables["AFORESAID_VAULT"] = os.path.abspath(os.path.expanduser(location))
    assignments = (f"{name}={value}" for name, value in variables.items())
    head = [host, str(deadline_s), str(time.time()), *assignments]
    return os.fsencode("\0".join(head)) + b"\0\0" + event


def _deadline_s(host: str) -> float:
    chosen = os.environ.get("AFORESAID_HOOK_DEADLINE_S")
    if not chosen:
        return DEFAULT_DEADLINE_S
    if chosen.replace(".", "", 1).isdecimal() and 0 < float(chosen) <= 3600:
        return float(chosen)
    _record(host, f"AFORESAID_HOOK_DEADLINE_S must be a number of seconds, not {chosen!r}.")
    return DEFAULT_DEADLINE_S


def _end_at_deadline(host: str, deadline_s: float, at_risk: _thread.LockType) -> None:
    """A thread and not a signal, as a signal would wait for a blocked database or resolver."""
    try:
        time.sleep(deadline_s)
        is_safe = at_risk.acquire(timeout=_SPOOLING_GRACE_S)
        loss = "" if is_safe else " Its turn may be lost."
        _record(host, f"The hook gave up at its deadline of {deadline_s:g} s.{loss}")
    finally:
        os._exit(0)


def _is_resting() -> bool:
    try:
        marked_at = os.stat(address.run_path(address.UNRESPONSIVE_MARK)).st_mtime
    except OSError:
        return False
    return abs(time.time() - marked_at) < _REST_S  # Either way, as clocks can jump back.


def _print(reply: bytes) -> None:
    if reply and _unanswered.acquire(blocking=False):
        with open(1, "wb", closefd=False) as standard_output:
            standard_output.write(reply)


def _report(host: str) -> None:
    from aforesaid.agents.hook import notices

    if not _unanswered.locked():
        _print(notices.failure_reply(host))


def _record(host: str, cause: BaseException | str) -> None:
    from aforesaid.home import failures

    failures.record(f"hook {host}".strip(), cause)
