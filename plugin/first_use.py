"""What the plugin does while it has no runtime: install one in the background, and lose no turn.

This runs on the machine's own Python, with nothing but the standard library and our source.
"""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "scripts"), str(ROOT / "src")]

import install  # noqa: E402

_FAILED = install.FOLDER / "failed"
"""Why the last installation failed."""
_SAID = install.FOLDER / "said"
"""The failure that the person was last told of."""
_INSTALLING = "Aforesaid: installing in the background. What is said meanwhile will be remembered."
# The server fetches the model and stores what was spooled, and the imports leave their bytecode.
_WARM_UP = "from aforesaid.agents.hook import fallback; fallback.control.ensure()"


def hook(host: str) -> None:
    """Spool an event as the hook would, and tell the person how things stand."""
    from aforesaid.agents.hook import DEFAULT_DEADLINE_S, pack_call
    from aforesaid.agents.hook.call import Call, Envelope
    from aforesaid.engine.cleaning.text import clean
    from aforesaid.home.spool import Spool

    event = sys.stdin.buffer.read()
    name = json.loads(event).get("hook_event_name")
    failure = _read(_FAILED)
    if name == "SessionStart" or not failure:
        _start_installing()
    call = Call.of(Envelope.unpack(pack_call(host, DEFAULT_DEADLINE_S, event)))
    if call and (entry := call.entry()):
        Spool(call.settings).add(entry, clean)
    if name in ("SessionStart", "UserPromptSubmit") and failure and failure != _read(_SAID):
        _SAID.write_text(failure, "utf-8")
        line = f"Aforesaid is not installed yet. {failure} A new session tries again."
        print(json.dumps({"systemMessage": line}))
    elif name == "SessionStart" and not failure:
        print(json.dumps({"systemMessage": _INSTALLING}))


def mcp(host: str) -> None:
    """Be an MCP server with no tools. Hosts would wait for a slow one, and shun one that fails."""
    _start_installing()
    for line in sys.stdin.buffer:
        request = json.loads(line)
        answer = {"error": {"code": -32601, "message": "Method not found"}}
        if request.get("method") == "initialize":
            about = {"name": "aforesaid", "version": install.VERSION}
            version = request["params"]["protocolVersion"]
            answer = {
                "result": {"protocolVersion": version, "capabilities": {}, "serverInfo": about}
            }
        elif request.get("method") == "tools/list":
            answer = {"result": {"tools": []}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


def background(_: str) -> None:
    """Install this version, unless the environment has it or a later one."""
    served = [mark.name.removeprefix("serves-") for mark in install.ENVIRONMENT.glob("serves-*")]
    is_current = any(_order(version) >= _order(install.VERSION) for version in served)
    try:
        if not (is_current and install.has_module("aforesaid")):
            install.install()
            subprocess.run([install.PYTHON, "-I", "-c", _WARM_UP], stdin=subprocess.DEVNULL)
        install.mark_ready()
    except (install.InstallError, OSError) as error:
        _FAILED.write_text(str(error), "utf-8")
    else:
        _FAILED.unlink(missing_ok=True)
        _SAID.unlink(missing_ok=True)


def _start_installing() -> None:
    if lock := install.lock(wait=False):
        with lock:
            subprocess.Popen(
                [sys.executable, "-I", "-S", "-B", __file__, "background", ""],
                stdin=lock,  # Which it thereby holds until it ends.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )


def _order(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]


def _read(path: Path) -> str:
    return path.read_text("utf-8") if path.exists() else ""


if __name__ == "__main__":
    {"hook": hook, "mcp": mcp, "background": background}[sys.argv[1]](sys.argv[2])
