"""Warm recall on vaults from `large_vaults`: latency, throughput and size.

    python -m benchmarks.recall_speed HAYSTACKS.jsonl.xz VAULT... [--threads 2]

The prompts are the haystacks' questions. Where a vault has many users, each prompt goes to another.
Times are wall-clock, and include embedding the prompt and writing the audit entry.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aforesaid
from benchmarks.large_vaults import PROJECT, questions


def percentiles(act: Callable[[str], object], prompts: Sequence[str]) -> tuple[float, float]:
    """The p50 and p95 of a call, in milliseconds."""
    timings = []
    for prompt in prompts:
        started = time.perf_counter()
        act(prompt)
        timings.append((time.perf_counter() - started) * 1000)
    cuts = statistics.quantiles(timings, n=20, method="inclusive")
    return cuts[9], cuts[18]


def measure(location: str, prompts: list[str], threads: int) -> None:
    with aforesaid.open(location, settings=aforesaid.Settings()) as vault:
        users = [tally.name for tally in vault.admin.users()]
        asker = {prompt: random.Random(prompt).choice(users) for prompt in prompts}

        def recall(prompt: str) -> aforesaid.Recall:
            return vault.recall(prompt, user=asker[prompt], project=PROJECT)

        degraded = sum(bool(recall(prompt).degraded) for prompt in prompts)
        p50, p95 = percentiles(recall, prompts)
        started = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            rate = len(list(pool.map(recall, prompts))) / (time.perf_counter() - started)
        status = vault.admin.status()
        with vault._core.database.read() as tx:
            text = tx.value("SELECT sum(octet_length(text)) FROM memories WHERE vault = :vault")
    print(
        f"{status.location}: {status.memories:,} messages, {len(users):,} users\n"
        f"  recall p50 {p50:.1f} ms, p95 {p95:.1f} ms; {rate:.0f} a second on {threads} threads; "
        f"{degraded} of {len(prompts)} prompts by keywords alone\n"
        f"  {status.size_bytes / status.memories:,.0f} bytes a message, "
        f"{status.size_bytes / int(text):.1f} times the text",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("haystacks", type=Path)
    parser.add_argument("vaults", nargs="+")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    prompts = questions(args.haystacks)
    for location in args.vaults:
        measure(location, prompts, args.threads)


if __name__ == "__main__":
    main()
