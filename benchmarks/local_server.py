"""The local server on a large vault: its memory, and recall while it embeds an import.

    python -m benchmarks.local_server HAYSTACKS.jsonl.xz VAULT

The vault, from `large_vaults`, is copied to a scratch home folder. Recall goes over the server's
socket, a prompt at a time with pauses between. The same prompts are timed idle and then while the
server embeds an import, which went into the same project. `aforesaid --help` is timed first.
It needs Linux.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import aforesaid
from aforesaid.agents.link import client, control
from aforesaid.home import failures
from benchmarks.large_vaults import PROJECT, SESSION_LENGTH, messages, questions

PAUSE_S = 0.02


def time_help(runs: int) -> None:
    commands = (
        [sys.executable, "-c", "pass"],
        [Path(sys.executable).with_name("aforesaid"), "--help"],
    )
    rounds = [[_milliseconds(command) for command in commands] for _ in range(runs)]
    python_ms, help_ms = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"aforesaid --help: p50 {help_ms:.0f} ms, "
        f"{help_ms / python_ms:.1f} times python -c pass ({python_ms:.1f} ms)"
    )


def _milliseconds(command: list) -> float:
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - started) * 1000


def time_recall(vault: aforesaid.Vault, label: str, prompts: list[str], user: str | None) -> float:
    """Print the latency and the server's memory, and return the p95."""
    timings, degraded = [], 0
    for prompt in prompts:
        time.sleep(PAUSE_S)
        started = time.perf_counter()
        degraded += bool(vault.recall(prompt, user=user, project=PROJECT).degraded)
        timings.append((time.perf_counter() - started) * 1000)
    cuts = statistics.quantiles(timings, n=20, method="inclusive")
    print(
        f"{label}: recall p50 {cuts[9]:.1f} ms, p95 {cuts[18]:.1f} ms; "
        f"{degraded} of {len(prompts)} prompts by keywords alone\n  {server_memory()}",
        flush=True,
    )
    return cuts[18]


def server_memory() -> str:
    lines = Path(f"/proc/{control.running_pid()}/status").read_text().splitlines()
    fields = dict(line.split(":", 1) for line in lines)
    rss, files, peak = (
        int(fields[name].split()[0]) * 1024 / 1e6 for name in ("VmRSS", "RssFile", "VmHWM")
    )
    return f"RSS {rss:.0f} MB, of which mapped files {files:.0f} MB; peak {peak:.0f} MB"


def write_import(path: Path, haystacks: Path, count: int, user: str | None) -> None:
    """Store messages as `aforesaid import` does: from outside, for the server to embed."""
    source = messages(haystacks)
    with aforesaid.open(path, settings=aforesaid.Settings(embedding="off")) as vault:
        for number in range(count // SESSION_LENGTH):
            # The vault has these texts already, and a repeat might be cheaper than a new one.
            batch = [
                m | {"content": f"Again: {m['content']}"} for m in islice(source, SESSION_LENGTH)
            ]
            vault.capture(batch, user=user, project=PROJECT, session=f"import-{number}")


def await_embedding(vault: aforesaid.Vault, *, beyond: int) -> int:
    deadline = time.monotonic() + 60
    while (embedded := vault.admin.status().index.embedded) <= beyond:
        if time.monotonic() > deadline:
            sys.exit("The server did not start to embed.")
        time.sleep(0.25)
    return embedded


def measure(vault: aforesaid.Vault, path: Path, args: argparse.Namespace) -> None:
    prompts = list(islice(cycle(questions(args.haystacks)), args.prompts))
    user = vault.admin.users()[0].name
    before = vault.admin.status()
    if before.index.embedded < before.index.passages:
        sys.exit("The vault is not all embedded, so the server would never be idle.")
    print(f"{before.memories:,} messages")
    for prompt in dict.fromkeys(prompts):  # So that both timings meet the same caches.
        vault.recall(prompt, user=user, project=PROJECT)
    idle_ms = time_recall(vault, "Idle", prompts, user)

    write_import(path, args.haystacks, args.imported, user)
    # A write wakes the server's worker, which otherwise looks for work only now and then.
    vault.capture([{"role": "user", "content": "Done."}], user=user, project=PROJECT)
    first = await_embedding(vault, beyond=before.index.embedded)
    started = time.perf_counter()
    busy_ms = time_recall(vault, "Embedding", prompts, user)
    index = vault.admin.status().index
    rate = (index.embedded - first) / (time.perf_counter() - started)
    if index.embedded == index.passages:
        sys.exit("The embedding ended before the prompts did. Raise --imported.")
    print(f"p95 is {busy_ms / idle_ms:.2f} times idle, with {rate:.0f} passages embedded a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("haystacks", type=Path)
    parser.add_argument("vault", type=Path)
    parser.add_argument("--prompts", type=int, default=200)
    parser.add_argument("--imported", type=int, default=5000, help="messages in the import")
    parser.add_argument("--help-runs", type=int, default=20)
    args = parser.parse_args()
    if not args.vault.is_file():
        parser.error(f"there is no vault at {args.vault}")
    with tempfile.TemporaryDirectory() as home:
        for name in [name for name in os.environ if name.startswith("AFORESAID_")]:
            del os.environ[name]
        os.environ["AFORESAID_HOME"], path = home, Path(home, "vault.db")
        time_help(args.help_runs)
        with aforesaid.open(args.vault, settings=aforesaid.Settings(embedding="off")) as source:
            source.admin.backup(path)
        try:
            with client.open_vault(surface="benchmark") as vault:
                measure(vault, path, args)
        finally:
            control.stop()
            for failure in failures.recent(5):
                print(f"failure: {failure.part}: {failure.cause}")


if __name__ == "__main__":
    main()
