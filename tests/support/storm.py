"""Processes that write, read and serve while some are killed. Run as a module, this is one."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path

import aforesaid
from tests.support.machine import wait_until

ROOT = Path(__file__).parents[2]


def turn_of(writer, number):
    return [
        {"role": "user", "content": f"Request {number} of {writer} concerns the exporter."},
        {"role": "assistant", "content": f"Answer {number} for {writer}."},
    ]


class Process:
    """One that can be killed and started again. It notes each success in a file."""

    def __init__(self, folder, name, command, **variables):
        self.name, self.tally, self.log = name, folder / f"{name}.tally", folder / f"{name}.log"
        self._command = [sys.executable, "-m", *command]
        self._environment = os.environ | {"AFORESAID_HOME": str(folder / "home")} | variables
        self.tally.touch()
        self.start()

    def start(self):
        self.done_at_start = self.done()
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, cwd=ROOT, env=self._environment, stdout=log, stderr=log
            )

    def done(self):
        return self.tally.stat().st_size

    def check_alive(self):
        assert self._process.poll() is None, f"{self.name} died: {self.log.read_text()[-2000:]}"

    def wait_for_progress(self):
        target, deadline = self.done() + 1, time.monotonic() + 200
        while self.done() < target:
            self.check_alive()
            assert time.monotonic() < deadline, f"{self.name} is stuck."
            time.sleep(0.01)

    def kill(self):
        self._process.kill()
        self._process.wait()


class Storm:
    """`places` are (location, key) pairs. A client that meets an outage goes on to its next one."""

    def __init__(self, folder):
        self.folder = folder
        self.writers, self.readers, self.servers = [], [], []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.writers + self.readers + self.servers:
            process.kill()

    def serve(self, location, port, embedding="background"):
        command = ["aforesaid", "serve", "--port", str(port), "--database", str(location)]
        command += ["--rate-limit", "1000000", "--log-level", "warning"]
        name = f"server{len(self.servers)}"
        self.servers.append(Process(self.folder, name, command, AFORESAID_EMBEDDING=embedding))
        return f"http://127.0.0.1:{port}"

    def write(self, *places, pause_s=0.02):
        self._client(self.writers, "write", places, pause_s)

    def read(self, *places, pause_s=0.05):
        self._client(self.readers, "read", places, pause_s)

    def sync(self, place):
        """Keep `twin.db` in step with a file."""
        self._client(self.readers, "sync", [place], 0.2)

    def _client(self, group, job, places, pause_s):
        name = f"{job}{len(group)}"
        plan = json.dumps([job, str(self.folder / f"{name}.tally"), places, pause_s], default=str)
        group.append(Process(self.folder, name, [__name__, plan], AFORESAID_EMBEDDING="off"))

    def wait_for_progress(self):
        for client in self.writers + self.readers:
            client.wait_for_progress()

    def kill_a_writer(self, chance):
        writer = chance.choice(self.writers)
        if writer.done() == writer.done_at_start:
            writer.wait_for_progress()
        time.sleep(chance.uniform(0, 0.03))
        writer.check_alive()
        writer.kill()
        writer.start()

    def verify(self, vault):
        """Stop the clients, check that each acknowledged turn is there once, and count them."""
        self.wait_for_progress()
        for client in self.writers + self.readers:
            client.kill()
        for writer in self.writers:
            held, offset = Counter(), 0
            while page := vault.list(session=writer.name, limit=5000, offset=offset):
                held.update(memory.text for memory in page)
                offset += len(page)
            # The turn in flight may have committed unacknowledged, but only as a whole.
            turns = len(held) // 2
            assert turns - writer.done() in (0, 1), f"{writer.name} lost turns."
            sent = (m["content"] for n in range(turns) for m in turn_of(writer.name, n))
            assert held == Counter(sent), f"{writer.name}'s turns are torn or doubled."
        assert vault.admin.verify() == []
        # A server may still be committing the last request of a killed writer.
        wait_until(lambda: (status := vault.admin.status()).index.passages == status.memories)
        return sum(writer.done() for writer in self.writers)


def _write(vault, name, number):
    # Half the writers name their turns; the others rely on alignment to make a retry harmless.
    turn = str(number) if int(name.removeprefix("write")) % 2 else None
    steps = [{"edit": f"src/{name}.py"}] if turn else None
    vault.capture(turn_of(name, number), session=name, turn=turn, steps=steps)
    if number % 10 == 0:
        vault.remember(f"Note {number} of {name}.", shared=True, identity=f"{name} {number}")


def _read(vault, name, number):
    vault.recall(f"What did request {number} say about the exporter?")


def _sync(vault, name, number):
    aforesaid.sync(vault, Path(os.environ["AFORESAID_HOME"]).with_name("twin.db"))


def _main(job, tally, places, pause_s):
    act, tally = {"write": _write, "read": _read, "sync": _sync}[job], Path(tally)
    vaults = [aforesaid.open(location, key=key) for location, key in places]
    # Only a server may be out of reach. On a file, any error is the end of this process.
    outage = aforesaid.UnavailableError if places[0][1] else ()
    with tally.open("ab", buffering=0) as acknowledged:
        for number in count(tally.stat().st_size):
            for attempt in count(number):
                try:
                    act(vaults[attempt % len(vaults)], tally.stem, number)
                    break
                except outage:
                    time.sleep(0.1)
            acknowledged.write(b".")
            time.sleep(pause_s)


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
