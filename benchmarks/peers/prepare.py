"""Install the peers, each in an environment of its own, and fill their stores.

    python -m benchmarks.peers.prepare HAYSTACKS.jsonl.xz FOLDER [--sizes 10000 100000]

The messages are those of `large_vaults`. The first few go through a peer's own write path, and the
rest are loaded in bulk, in a shape that is checked against those. What is already there is kept, so
an interrupted run can be started again.
"""

import argparse
import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import numpy as np

from aforesaid.embed import catalogue, download
from aforesaid.embed.local import MAX_TOKENS, LocalEmbedder
from benchmarks import large_vaults
from benchmarks.peers.job import Folder
from benchmarks.peers.setups import PEERS, Setup

REQUIREMENTS = {
    "mem0": ["mem0ai[nlp]==2.2.1", "fastembed==0.10.0", "qdrant-client==1.21.0", "spacy==3.8.*"],
    "mempalace": ["mempalace==3.11.0", "chromadb==1.5.9", "tokenizers<1"],
}
SPACY_MODEL = "spacy-model-en_core_web_sm=3.8.0"  # It is on conda-forge, and not on PyPI.


def install(folder: Folder, peer: str) -> None:
    """Peers get our release of ONNX Runtime, so that the model costs everyone the same."""
    environment, uv = folder.environment(peer), [sys.executable, "-m", "uv", "--quiet"]
    if not environment.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, environment], check=True)
    wanted = [*REQUIREMENTS[peer], f"onnxruntime=={version('onnxruntime')}"]
    subprocess.run([*uv, "pip", "install", "--python", environment, *wanted], check=True)
    if peer == "mem0":
        english = environment.with_name("english")
        if not (english / "en_core_web_sm").exists():
            create = ["micromamba", "create", "--yes", "--quiet", "--no-deps", "-c", "conda-forge"]
            subprocess.run([*create, "--prefix", english, SPACY_MODEL], check=True)
        packages = next(environment.glob("lib/python*/site-packages"))
        (packages / "english.pth").write_text(f"{english}\n")


def share_model(folder: Folder) -> None:
    """Copy our default model, under the file names that the peers look for."""
    limits = folder.model / "tokenizer_config.json"
    if limits.exists():
        return
    published = catalogue.MODELS[catalogue.DEFAULT]
    source = download.fetch(published)
    folder.model.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source / published.weights, folder.model / "model.onnx")
    shutil.copyfile(source / "tokenizer.json", folder.model / "tokenizer.json")
    limits.write_text(json.dumps({"model_max_length": MAX_TOKENS, "pad_token": "[PAD]"}))


def share_corpus(folder: Folder, haystacks: Path, count: int) -> None:
    if not folder.questions.exists() or sum(1 for _ in folder.messages(count)) < count:
        with folder.corpus.open("w", encoding="utf-8") as file:
            for message in islice(large_vaults.messages(haystacks), count):
                print(json.dumps(message), file=file)
        folder.questions.write_text(json.dumps(large_vaults.questions(haystacks)))
    texts = [message["content"] for message in folder.messages(min(count, large_vaults.EMBEDDED))]
    if not folder.seeds.exists() or len(np.load(folder.seeds)) < len(texts):
        embedder = LocalEmbedder(folder.model)
        np.save(folder.seeds, [embedder.embed([text])[0].vector for text in texts])


def fill(folder: Folder, setup: Setup, size: int) -> None:
    store = folder.store(setup.name, size)
    if store.exists():
        return
    staged = store.with_suffix(".partial")
    if staged.exists():
        shutil.rmtree(staged)
    staged.mkdir(parents=True)
    cpu_s = setup.run(folder, "load", staged, messages=size)["cpu_s"]
    staged.rename(store)
    print(f"{setup.name}: {size:,} messages in {cpu_s:.0f} s of processor time", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("haystacks", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    args = parser.parse_args()
    folder, setups = Folder(args.folder.resolve()), [PEERS[name] for name in args.peers]
    share_model(folder)
    share_corpus(folder, args.haystacks, max(args.sizes))
    for peer in {setup.product for setup in setups}:
        install(folder, peer)
    for size in args.sizes:
        for setup in setups:
            fill(folder, setup, size)


if __name__ == "__main__":
    main()
