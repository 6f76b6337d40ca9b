"""A transformer that runs in this process, on ONNX Runtime."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers

from aforesaid.embed.embedder import Embedding, Floats, Gain
from aforesaid.embed.unit import unit
from aforesaid.values import extras
from aforesaid.values.errors import UnavailableError

MAX_TOKENS = 256  # Holds a passage, and bounds the time of one long text.
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
    "model.safetensors",
)
_LARGEST_ENGLISH_VOCABULARY = 60_000  # English ones have 30-50,000 tokens, others 100,000 up.
_FIRST_UNSPACED_SCRIPT = "\u0e00"


class LocalEmbedder:
    """The model in a folder laid out as on the Hugging Face Hub: `tokenizer.json` and a graph."""

    is_remote = False
    gain = Gain()

    def __init__(self, folder: Path, *, pooling: str | None = None) -> None:
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        if weights is None:
            raise UnavailableError(f"{folder} holds no model: none of {', '.join(_WEIGHTS)}.")
        try:
            with weights.open("rb") as file:
                self.identity = hashlib.file_digest(file, "sha256").hexdigest()[:12]
            self._tokenizer = _load_tokenizer(folder)
            self._session = _load_session(_as_onnx(weights, self.identity))
            self._inputs = {given.name for given in self._session.get_inputs()}
            self._pooling = pooling or _read_pooling(folder)
            self._marks_continuations = self._tokenizer.token_to_id("##s") is not None
            self._embed("probe")
        except ModuleNotFoundError as error:
            raise UnavailableError(
                f"A model in safetensors needs an extra. {extras.advice('multilingual')}"
            ) from error
        except Exception as error:  # These libraries raise classes with no narrower common base.
            raise UnavailableError(
                f"The model in {folder} cannot be loaded: {error}. If its files are damaged, "
                "delete them and fetch it again."
            ) from error
        self.english_only = self._tokenizer.get_vocab_size() < _LARGEST_ENGLISH_VOCABULARY

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        # One at a time: on a CPU that is as fast as a padded batch, and a quantised model would
        # otherwise give a text different vectors in different company.
        return [self._embed(text) for text in texts]

    def _embed(self, text: str) -> Embedding:
        ids = self._tokenizer.encode(text, encode_special_tokens=True).ids
        states = self._run(ids)
        pooled = states[0] if self._pooling == "cls" else states.mean(axis=0)
        tokens = states[1:-1]
        emphasis = np.linalg.norm(tokens, axis=1).tolist()
        return Embedding(unit(pooled), unit(tokens), self._words(ids[1:-1]), emphasis)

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
        groups: list[list[int]] = []
        was_letter = False
        for id in ids:
            starts_word, is_letter = self._shape(id)
            if starts_word or not (was_letter and is_letter):
                groups.append([])
            groups[-1].append(id)
            was_letter = is_letter
        return [
            word
            for group in groups
            for word in [self._tokenizer.decode(group).strip()] * len(group)
        ]

    def _shape(self, id: int) -> tuple[bool, bool]:
        """Whether a token opens a word, and whether it is of a script that spaces its words."""
        piece = self._tokenizer.id_to_token(id) or ""
        if self._marks_continuations:
            return not piece.startswith("##"), True
        # U+FFFD is a fragment of a character, from a tokenizer that works on bytes.
        text = self._tokenizer.decode([id]).strip()
        is_letter = "\ufffd" in text or (text.isalnum() and text < _FIRST_UNSPACED_SCRIPT)
        return piece.startswith(("▁", "Ġ")), is_letter or not text


def _as_onnx(weights: Path, identity: str) -> Path:
    if weights.suffix == ".onnx":
        return weights
    from huggingface_hub import cached_assets_path

    built = cached_assets_path("aforesaid", "graphs") / f"{identity}.onnx"
    if not built.is_file():
        from aforesaid.embed.graph import build

        build(weights, built, MAX_TOKENS)
    return built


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
    path = os.fsencode(weights).decode()  # It takes UTF-8, whatever the locale.
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _read_pooling(folder: Path) -> str:
    path = folder / "1_Pooling" / "config.json"
    is_cls = path.is_file() and json.loads(path.read_bytes()).get("pooling_mode_cls_token")
    return "cls" if is_cls else "mean"
