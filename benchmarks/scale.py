"""What size costs, on vaults from `large_vaults`. It changes only copies of them.

    python -m benchmarks.scale tenant HAYSTACKS.jsonl.xz VAULT
    python -m benchmarks.scale projects HAYSTACKS.jsonl.xz VAULT
    python -m benchmarks.scale loss VAULT SET...

`tenant` times one user of a vault of many, beside the same user alone in a vault. `projects` deals
one user's sessions out to projects of very different sizes, and times each. `loss` adds evaluation
sets to a vault of one user, and compares r@10 under our scan of sketches with r@10 under an exact
scan of the whole vectors.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numkong
import numpy as np

import aforesaid
from aforesaid.store.sqlite.nearest import VectorCache
from benchmarks import large_vaults
from benchmarks.large_vaults import PROJECT
from benchmarks.quality import data, score, sizes
from benchmarks.recall_speed import percentiles

ROUNDS = 3
PROJECT_SHARES = (10, 50, 500)


def tenant(haystacks: Path, crowded: Path, scratch: Path) -> None:
    prompts = large_vaults.questions(haystacks)
    with (
        aforesaid.open(shutil.copy(crowded, scratch)) as many,
        aforesaid.open(scratch / "1") as one,
    ):
        users = [tally.name for tally in many.admin.users()]
        user = users[len(users) // 2]
        for memory in reversed(many.list(user=user, limit=1000)):
            message = {"role": memory.role, "content": memory.text}
            labels = {"session": memory.session, "said_at": memory.said_at}
            one.capture([message], user=user, project=PROJECT, **labels)
        medians: dict[aforesaid.Vault, list[float]] = {many: [], one: []}
        for _ in range(ROUNDS):
            for vault, seen in medians.items():
                seen.append(
                    percentiles(partial(vault.recall, user=user, project=PROJECT), prompts)[0]
                )
        among, alone = map(statistics.median, medians.values())
        print(
            f"A user with {one.count(user=user):,} messages: recall p50 {among:.1f} ms among "
            f"{len(users):,} users, {alone:.1f} ms alone ({among / alone:.2f} times)."
        )


def projects(haystacks: Path, large: Path, scratch: Path) -> None:
    prompts = large_vaults.questions(haystacks)
    with aforesaid.open(shutil.copy(large, scratch)) as vault:
        with vault._core.database.write() as tx:
            for turn, one_in in enumerate(PROJECT_SHARES):
                tx.run(
                    "UPDATE memories SET project = :name WHERE (seq - 1) / :length % :n = :turn",
                    name=f"1/{one_in}",
                    length=large_vaults.SESSION_LENGTH,
                    n=one_in,
                    turn=turn,
                )
        vault.recall(prompts[0])
        for name in (PROJECT, *(f"1/{one_in}" for one_in in PROJECT_SHARES)):
            p50, p95 = percentiles(partial(vault.recall, project=name), prompts)
            count = vault.count(project=name)
            print(f"A project of {count:,} messages: recall p50 {p50:.1f} ms, p95 {p95:.1f} ms")


class ExactScan:
    """Stands in for `Scan`, with the cosines of whole vectors."""

    def __init__(self, ids: np.ndarray, vectors: np.ndarray, vector: bytes) -> None:
        asked = np.frombuffer(vector, np.int8)[None]
        self._ids, self._angles = (
            ids,
            np.asarray(numkong.cdist(asked, vectors, metric="angular"))[0],
        )

    def nearest(self, count: int, among: list[int] | None = None) -> list[int]:
        rows = np.flatnonzero(np.isin(self._ids, among)) if among is not None else slice(None)
        ids, angles = self._ids[rows], self._angles[rows]
        best = np.argpartition(angles, min(count, len(ids)) - 1)[:count] if len(ids) else []
        return ids[sorted(best, key=angles.__getitem__)].tolist()


def loss(large: Path, sources: list[str], scratch: Path) -> None:
    haystack = sizes.merged((one for name in sources for one in data.haystacks(name)), sys.maxsize)
    asked = list(data.questions(haystack))
    with aforesaid.open(shutil.copy(large, scratch)) as vault:
        data.store(vault, haystack)

        def found() -> float:
            return statistics.mean(score.found(vault, *one) for one in asked)

        ours = found()
        with vault._core.database.read() as tx:
            ids, blobs = zip(*tx.rows("SELECT passage, vector FROM vectors"), strict=True)
        vectors = np.frombuffer(b"".join(blobs), np.int8).reshape(len(ids), -1)
        scan = partial(ExactScan, np.array(ids), vectors)
        with mock.patch.object(VectorCache, "scan", lambda *given: scan(given[-1])):
            exact = found()
        print(
            f"{len(asked)} questions among {vault.count():,} memories: r@10 {ours:.1f}, "
            f"and {exact:.1f} with an exact scan."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    tasks = parser.add_subparsers(dest="task", required=True)
    timed = {task.__name__: task for task in (tenant, projects)}
    for task in map(tasks.add_parser, timed):
        task.add_argument("haystacks", type=Path)
        task.add_argument("vault", type=Path)
    of_loss = tasks.add_parser("loss")
    of_loss.add_argument("vault", type=Path)
    of_loss.add_argument("sets", nargs="+")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.vault.parent) as scratch:
        if args.task in timed:
            timed[args.task](args.haystacks, args.vault, Path(scratch))
        else:
            loss(args.vault, args.sets, Path(scratch))


if __name__ == "__main__":
    main()
