"""Fetch a published model's files into the Hugging Face cache, once."""

import hashlib
import io
from pathlib import Path
from typing import Any

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils.tqdm import tqdm

from aforesaid.embed.catalogue import MODELS, Published
from aforesaid.embed.embedder import Progress
from aforesaid.values.errors import UnavailableError


def fetch(model: Published, progress: Progress | None = None) -> Path:
    """The folder that holds the model. Files that are already there cost no request.

    Without `progress`, a download shows a bar if standard error is a terminal.
    """
    for name in _files(model):
        cached = try_to_load_from_cache(model.repository, name, revision=model.revision)
        path = cached if isinstance(cached, str) else _download(model, name, progress)
    return Path(path).parent


def discard_damaged(model: Published, folder: Path) -> bool:
    """Delete those of a fetched model's files that have changed, and say whether any had."""
    damaged = [link for name in _files(model) if _is_damaged(link := folder / name)]
    for link in damaged:
        link.resolve().unlink()
        link.unlink()
    return bool(damaged)


def own_folders() -> list[Path]:
    """The folders in the cache that hold our models, unless others seem to use them too.

    They do if a folder has files that we never fetch, or lies outside the user's home folder.
    """
    cache, found = Path(constants.HF_HUB_CACHE), []
    for model in MODELS.values() if cache.resolve().is_relative_to(Path.home().resolve()) else ():
        name = f"models--{model.repository.replace('/', '--')}"
        ours = {cache / name / "snapshots" / model.revision / file for file in _files(model)}
        if all(path in ours or path.is_dir() for path in cache.glob(f"{name}/snapshots/**/*")):
            found += [*cache.glob(name), *cache.glob(f".locks/{name}")]
    return found


def _files(model: Published) -> tuple[str, ...]:
    return model.weights, "config.json", "tokenizer.json"


def _is_damaged(link: Path) -> bool:
    """The cache links to each file under its SHA-256, or under the hash that Git gives it."""
    if not link.is_symlink():
        return False
    content = link.read_bytes()
    in_git = hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False)
    return link.resolve().name not in (hashlib.sha256(content).hexdigest(), in_git.hexdigest())


def _download(model: Published, name: str, progress: Progress | None) -> str:
    try:
        return hf_hub_download(
            model.repository,
            name,
            revision=model.revision,
            token=False,
            tqdm_class=_reporting_bar(name, progress) if progress else None,
        )
    except Exception as error:  # The hub's client raises those of whichever HTTP library it uses.
        raise UnavailableError(
            f"{model.repository} could not be downloaded ({type(error).__name__}). Check the "
            "network, or give a folder that holds it to `aforesaid model use`."
        ) from error


def _reporting_bar(name: str, progress: Progress) -> type[tqdm]:
    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            progress(name, int(self.n), self.total)

    return Bar
