"""Time Aforesaid beside the peers that `prepare` has set up, and print Markdown tables.

    python -m benchmarks.peers.measure FOLDER VAULT...

Each vault is compared with the peers' stores of its size. Products take turns for some rounds, as
a machine's speed drifts, and each figure is the median of its rounds. A search includes embedding
its question, and all get the same questions in the same order, but a slow one gets through fewer:
raise `--seconds` before quoting its p95. "Cold" runs from the start of a process to its first
answer, with the files in the page cache. Ingest goes into an empty store; a turn is two messages.
"""

import argparse
import math
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import aforesaid
from benchmarks.large_vaults import SESSION_LENGTH
from benchmarks.peers.job import Folder
from benchmarks.peers.setups import OURS, PEERS, Setup

_MEGABYTE = 1_000_000
_TURN = 2


def compare_search(
    folder: Folder, peers: list[Setup], vault: Path, seconds: float, rounds: int
) -> None:
    with aforesaid.open(vault, settings=aforesaid.Settings(embedding="off")) as opened:
        size = opened.count()
    text_bytes = sum(len(message["content"].encode()) for message in folder.messages(size))
    print(f"\n{size:,} messages, {text_bytes / _MEGABYTE:.1f} MB of text\n")
    stores = [(OURS, vault), *((peer, folder.store(peer.name, size)) for peer in peers)]
    if missing := [setup.name for setup, store in stores if not store.exists()]:
        print(f"Not prepared at this size: {', '.join(missing)}\n")
    rows = defaultdict(list)
    for setup, store in [pair for pair in stores if pair[1].exists()] * rounds:
        disk_mb = sum(_read_through(file) for file in _files(store)) / _MEGABYTE
        figures = setup.run(folder, "search", store, seconds=seconds)
        cold_s = figures["answered_at"] - figures["started_at"]
        for name, way in figures["ways"].items():
            cuts = statistics.quantiles(way["timings_ms"], n=20, method="inclusive")
            times = len(way["timings_ms"]), cuts[9], cuts[18], way["cpu_ms"], cold_s
            rows[f"{setup.name}, {name}"].append((*times, way["peak_bytes"] / _MEGABYTE, disk_mb))
            cold_s = math.nan  # Only the default way was asked first.
    _table(["Searches", "p50 ms", "p95 ms", "CPU ms", "Cold s", "Peak RSS MB", "Disk MB"], rows)


def compare_ingest(folder: Folder, peers: list[Setup], count: int, rounds: int) -> None:
    bulk, bare = f"aforesaid, {SESSION_LENGTH} at a time", "the embedder alone"
    jobs = [(f"{setup.name}, turn by turn", setup, "ingest", _TURN) for setup in (*peers, OURS)]
    jobs += [(bulk, OURS, "ingest", SESSION_LENGTH), (bare, OURS, "embed", SESSION_LENGTH)]
    rows = defaultdict(list)
    for label, setup, task, at_once in jobs * rounds:
        with tempfile.TemporaryDirectory(dir=folder.root) as scratch:
            figures = setup.run(folder, task, Path(scratch, "new"), messages=count, at_once=at_once)
        rows[label].append((figures["wall_ms"], figures["cpu_ms"]))
    print(f"\nIngest of {count} messages\n")
    _table(["ms a message", "CPU ms"], rows)
    shares = (alone[0] / ours[0] for alone, ours in zip(rows[bare], rows[bulk], strict=True))
    print(f"\nIn bulk, Aforesaid has {statistics.median(shares):.0%} of the embedder's throughput.")


def _files(store: Path) -> Iterator[Path]:
    paths = store.rglob("*") if store.is_dir() else (store, Path(f"{store}-wal"))
    return filter(Path.is_file, paths)


def _read_through(path: Path) -> int:
    """Bring a file into the page cache, and give its size."""
    with path.open("rb") as file:
        return sum(map(len, iter(lambda: file.read(_MEGABYTE), b"")))


def _table(columns: list[str], rows: dict[str, list[tuple[float, ...]]]) -> None:
    _row("", *columns)
    _row("---", *["--:"] * len(columns))
    for label, rounds in rows.items():
        medians = map(statistics.median, zip(*rounds, strict=True))
        _row(label, *(_rounded(value) for value in medians))


def _rounded(value: float) -> str:
    return "" if math.isnan(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("vaults", type=Path, nargs="*")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--seconds", type=float, default=4, help="of searching, in each way")
    parser.add_argument("--ingest", type=int, default=200, help="messages to write; 0 for none")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    folder, peers = Folder(args.folder.resolve()), [PEERS[name] for name in args.peers]
    for path in (folder.corpus, *args.vaults):
        if not path.is_file():
            sys.exit(f"{path} is missing. Run benchmarks.peers.prepare and large_vaults first.")
    if sum(1 for _ in folder.messages(args.ingest + _TURN)) < args.ingest + _TURN:
        sys.exit(f"Too few messages were prepared to ingest {args.ingest}.")
    for vault in args.vaults:
        compare_search(folder, peers, vault.resolve(), args.seconds, args.rounds)
    if args.ingest:
        compare_ingest(folder, peers, args.ingest, args.rounds)


if __name__ == "__main__":
    main()
