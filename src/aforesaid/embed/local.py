"""A transformer that runs in this process, on ONNX Runtime."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers

from aforesaid.embed.embedder import Embedding, Floats, Scale
from aforesaid.errors import UnavailableError

MAX_TOKENS = 256
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_LARGEST_ENGLISH_VOCABULARY = 60_000


class LocalEmbedder:
    """The model in a folder laid out as on the Hugging Face Hub: `tokenizer.json` and a graph."""

    def __init__(self, folder: Path, *, pooling: str | None = None, scale: Scale | None = None):
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        if weights is None:
            raise UnavailableError(f"{folder} holds no model: expected one of {_WEIGHTS}.")
        try:
            self._tokenizer = _load_tokenizer(folder)
            self._session = _load_session(weights)
            self._pooling = pooling or _read_pooling(folder)
        except Exception as error:  # Both libraries raise classes with no narrower common base.
            raise UnavailableError(
                f"The model in {folder} cannot be loaded ({error}). Delete it and fetch it again."
            ) from error
        self._inputs = {given.name for given in self._session.get_inputs()}
        with weights.open("rb") as file:
            self.identity = hashlib.file_digest(file, "sha256").hexdigest()[:12]
        self.english_only = self._tokenizer.get_vocab_size() < _LARGEST_ENGLISH_VOCABULARY
        self.scale = scale or Scale()

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        # One at a time: on a CPU that is as fast as a padded batch, and a quantised model would
        # otherwise give a text different vectors in different company.
        return [self._embed(text) for text in texts]

    def _embed(self, text: str) -> Embedding:
        ids = self._tokenizer.encode(text, encode_special_tokens=True).ids
        states = self._run(ids)
        pooled = states[0] if self._pooling == "cls" else states.mean(axis=0)
        return Embedding(_unit(pooled), _unit(states[1:-1]), self._words(ids[1:-1]))

    def _run(self, ids: Sequence[int]) -> Floats:
        row = np.array([ids], dtype=np.int64)
        inputs = {
            "input_ids": row,
            "attention_mask": np.ones_like(row),
            "token_type_ids": np.zeros_like(row),
        }
        states: Floats = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        return states.reshape(len(ids), -1)

    def _words(self, ids: Sequence[int]) -> list[str]:
        groups: list[list[str]] = []
        for piece in map(self._tokenizer.id_to_token, ids):
            if groups and piece and piece.startswith("##"):
                groups[-1].append(piece[2:])
            else:
                groups.append([piece or ""])
        return ["".join(group) for group in groups for _ in group]


def _load_tokenizer(folder: Path) -> tokenizers.CompiledTokenizer:
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.padding = None
    tokenizer.truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
    return tokenizer.compile()


def _load_session(weights: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # One thread a call, so that embedding an import leaves the other cores to recall.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    onnxruntime.disable_telemetry_events()
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


def _read_pooling(folder: Path) -> str:
    path = folder / "1_Pooling" / "config.json"
    is_cls = path.is_file() and json.loads(path.read_bytes()).get("pooling_mode_cls_token")
    return "cls" if is_cls else "mean"


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), dtype=np.float32)
