"""One task on one product's store. `setups` starts this process, in that product's environment."""

import importlib
import json
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks.peers.job import Folder, Message, Store, batches

_WARM_UP = 2
_FEWEST_TIMINGS = 5


def load(store: Store, folder: Folder, *, messages: int) -> dict:
    """Fill a peer's store in bulk, with vectors blended as in `large_vaults`."""
    import numpy as np

    seeds, chance = np.load(folder.seeds), np.random.default_rng(0)

    def blend(count: int) -> list[list[float]]:
        first, second = seeds[chance.integers(len(seeds), size=(2, count))]
        blends = 0.65 * first + 0.35 * second
        return (blends / np.linalg.norm(blends, axis=1, keepdims=True)).tolist()

    store.load(folder.messages(messages), blend)
    return {"cpu_s": time.process_time()}


def search(store: Store, folder: Folder, *, seconds: float) -> dict:
    """Ask the questions in order, each once, for so long in each of the product's ways."""
    first, *questions = json.loads(folder.questions.read_text())
    if not next(iter(store.searches.values()))(first):
        raise RuntimeError("The first search found nothing.")
    answered_at, ways = time.time(), {}
    for name, way in store.searches.items():
        for question in questions[-_WARM_UP:]:
            way(question)
        timings, deadline, cpu_s = [], time.monotonic() + seconds, time.process_time()
        for question in questions[:-_WARM_UP]:
            started = time.perf_counter()
            way(question)
            timings.append((time.perf_counter() - started) * 1000)
            if len(timings) >= _FEWEST_TIMINGS and time.monotonic() > deadline:
                break
        cpu_ms = (time.process_time() - cpu_s) * 1000 / len(timings)
        ways[name] = {"timings_ms": timings, "cpu_ms": cpu_ms, "peak_bytes": _peak_bytes()}
    return {"answered_at": answered_at, "ways": ways}


def ingest(store: Store, folder: Folder, *, messages: int, at_once: int) -> dict:
    """Write to an empty store, once a first turn has loaded everything."""
    return _per_message(store.write, folder, messages, at_once)


def embed(store: Store, folder: Folder, *, messages: int, at_once: int) -> dict:
    """Give our model what `ingest` would give it, and store nothing."""
    return _per_message(lambda batch, _session: store.embed(batch), folder, messages, at_once)


def _per_message(
    write: Callable[[list[Message], str], None], folder: Folder, count: int, at_once: int
) -> dict:
    source = folder.messages(count + _WARM_UP)
    write(next(batches(source, _WARM_UP)), "warm-up")
    calls = list(batches(source, at_once))
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    for batch in calls:
        write(batch, "timed")
    return {
        "wall_ms": (time.perf_counter() - wall_s) * 1000 / count,
        "cpu_ms": (time.process_time() - cpu_s) * 1000 / count,
    }


def _peak_bytes() -> int:
    # Not getrusage: its peak starts from the size of the parent process.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def main() -> None:
    order = json.loads(sys.argv[1])
    task = {task.__name__: task for task in (load, search, ingest, embed)}[order["task"]]
    product = importlib.import_module(f"benchmarks.peers.with_{order['product']}")
    folder = Folder(Path(order["folder"]))
    with closing(product.Store(Path(order["store"]), folder)) as store:
        figures = task(store, folder, **order["options"])
    Path(order["report"]).write_text(json.dumps(figures | {"started_at": order["started_at"]}))


if __name__ == "__main__":
    main()
