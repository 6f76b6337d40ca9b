"""Kill the local server at random while hooks capture turns, then count what is lost or doubled.

    python benchmarks/hook_faults.py --kills 1000

Half of the writers act as Claude Code, which names its turns, and half as Gemini CLI, which does
not. A turn is acknowledged once its hook has exited. Exits with status 1 if the vault differs from
what was acknowledged.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import aforesaid
from aforesaid import hosts, spool
from aforesaid.local import control


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--writers", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("AFORESAID_VAULT", None)
        os.environ.update(AFORESAID_HOME=home, AFORESAID_EMBEDDING="off")
        try:
            said = write_while_killing(options, home)
            control.ensure()
            while spool.counts():
                time.sleep(0.1)
        finally:
            control.stop()
        with aforesaid.open() as vault:
            pages = (vault.list(limit=500, offset=at) for at in range(0, vault.count(), 500))
            stored = Counter(memory.text for page in pages for memory in page)
            damage = vault.admin.verify()

    lost, doubled = (said - stored).total(), (stored - said).total()
    print(f"{options.kills} kills, {said.total()} messages: {lost} lost, {doubled} doubled")
    print(f"integrity: {'; '.join(damage) or 'sound'}")
    sys.exit(bool(lost or doubled or damage))


def write_while_killing(options: argparse.Namespace, folder: str) -> Counter[str]:
    chance, done = random.Random(options.seed), threading.Event()
    with ThreadPoolExecutor(options.writers) as pool:
        writers = [pool.submit(write, number, folder, done) for number in range(options.writers)]
        try:
            for _ in range(options.kills):
                while (pid := control.running_pid()) is None:
                    time.sleep(0.02)
                if chance.random() < 0.8:  # Otherwise it dies while starting.
                    pid = control.ensure().pid
                time.sleep(chance.uniform(0, 0.5))
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                while control.running_pid() == pid:
                    time.sleep(0.01)
        finally:
            done.set()
    return Counter(text for writer in writers for text in writer.result())


def write(writer: int, folder: str, done: threading.Event) -> list[str]:
    host, *names = [
        ("claude-code", "UserPromptSubmit", "Stop"),
        ("gemini", "BeforeAgent", "AfterAgent"),
    ][writer % 2]
    said = []
    for turn in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
        request, answer = f"Request {turn} of writer {writer}", f"Answer {turn} to writer {writer}"
        event = {
            "session_id": f"writer-{writer}",
            "prompt_id": str(turn),
            "cwd": folder,
            "prompt": request,
            "prompt_response": answer,
            "last_assistant_message": answer,
        }
        for name in names:
            given = json.dumps(event | {"hook_event_name": name}).encode()
            subprocess.run(
                hosts.get(host).hook_arguments(), input=given, capture_output=True, check=True
            )
        said += [request, answer]
    return said


if __name__ == "__main__":
    main()
