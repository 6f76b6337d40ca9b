"""Time Aforesaid beside the peers that `prepare` has set up, and print Markdown tables.

    python -m benchmarks.peers.measure FOLDER VAULT...

Each vault is compared with the peers' stores of its size. Products run one after another. A search
includes embedding its question, and all get the same questions in the same order, but a slow one
gets through fewer: raise `--seconds` before quoting its p95. "Cold" runs from the start of a
process to its first answer, with the files in the page cache. Ingest goes into an empty store, and
a turn is two messages.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import aforesaid
from benchmarks.large_vaults import SESSION_LENGTH
from benchmarks.peers.job import Folder
from benchmarks.peers.setups import OURS, PEERS, Setup

_MEGABYTE = 1_000_000
_TURN = 2


def compare_search(folder: Folder, peers: list[Setup], vault: Path, seconds: float) -> None:
    with aforesaid.open(vault, settings=aforesaid.Settings(embedding="off")) as opened:
        size = opened.count()
    text_bytes = sum(len(message["content"].encode()) for message in folder.messages(size))
    print(f"\n{size:,} messages, {text_bytes / _MEGABYTE:.1f} MB of text\n")
    _head("", "Searches", "p50 ms", "p95 ms", "CPU ms", "Cold s", "Peak RSS MB", "Disk MB")
    stores = [(OURS, vault), *((peer, folder.store(peer.name, size)) for peer in peers)]
    for setup, store in stores:
        if not store.exists():
            _row(f"{setup.name}: not prepared at this size")
            continue
        disk_bytes = sum(_read_through(file) for file in _files(store))
        figures = setup.run(folder, "search", store, seconds=seconds)
        cold = f"{figures['answered_at'] - figures['started_at']:.2f}"
        for name, way in figures["ways"].items():
            cuts = statistics.quantiles(way["timings_ms"], n=20, method="inclusive")
            _row(
                f"{setup.name}, {name}",
                len(way["timings_ms"]),
                *(f"{ms:,.1f}" for ms in (cuts[9], cuts[18], way["cpu_ms"])),
                cold,
                *(f"{count / _MEGABYTE:,.0f}" for count in (way["peak_bytes"], disk_bytes)),
            )
            cold = ""  # Only the default way was asked first.


def compare_ingest(folder: Folder, peers: list[Setup], count: int) -> None:
    def timed(label: str, setup: Setup, task: str, at_once: int) -> float:
        with tempfile.TemporaryDirectory(dir=folder.root) as scratch:
            figures = setup.run(folder, task, Path(scratch, "new"), messages=count, at_once=at_once)
        _row(label, f"{figures['wall_ms']:.1f}", f"{figures['cpu_ms']:.1f}")
        return figures["wall_ms"]

    print(f"\nIngest of {count} messages\n")
    _head("", "ms a message", "CPU ms")
    for setup in (*peers, OURS):
        timed(f"{setup.name}, turn by turn", setup, "ingest", _TURN)
    bulk_ms = timed(f"aforesaid, {SESSION_LENGTH} at a time", OURS, "ingest", SESSION_LENGTH)
    bare_ms = timed("the embedder alone", OURS, "embed", SESSION_LENGTH)
    print(f"\nIn bulk, Aforesaid has {bare_ms / bulk_ms:.0%} of the embedder's throughput.")


def _files(store: Path) -> Iterator[Path]:
    paths = store.rglob("*") if store.is_dir() else (store, Path(f"{store}-wal"))
    return filter(Path.is_file, paths)


def _read_through(path: Path) -> int:
    """Bring a file into the page cache, and give its size."""
    with path.open("rb") as file:
        return sum(map(len, iter(lambda: file.read(_MEGABYTE), b"")))


def _head(*names: str) -> None:
    _row(*names)
    _row("---", *["--:"] * (len(names) - 1))


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("vaults", type=Path, nargs="*")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--seconds", type=float, default=4, help="of searching, in each way")
    parser.add_argument("--ingest", type=int, default=200, help="messages to write; 0 for none")
    args = parser.parse_args()
    folder, peers = Folder(args.folder.resolve()), [PEERS[name] for name in args.peers]
    for path in (folder.corpus, *args.vaults):
        if not path.is_file():
            sys.exit(f"{path} is missing. Run benchmarks.peers.prepare and large_vaults first.")
    if sum(1 for _ in folder.messages(args.ingest + _TURN)) < args.ingest + _TURN:
        sys.exit(f"Too few messages were prepared to ingest {args.ingest}.")
    for vault in args.vaults:
        compare_search(folder, peers, vault.resolve(), args.seconds)
    if args.ingest:
        compare_ingest(folder, peers, args.ingest)


if __name__ == "__main__":
    main()
