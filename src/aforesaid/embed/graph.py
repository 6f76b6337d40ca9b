"""Build an ONNX graph with 8-bit weights from a model that is published as safetensors only."""

import json
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from aforesaid.embed.embedder import Floats
from aforesaid.home import staging


def build(weights: Path, target: Path, max_tokens: int) -> None:
    """Write the graph of one unpadded sequence, from `input_ids` to the last hidden state."""
    config = json.loads(weights.with_name("config.json").read_bytes())
    if config["model_type"] not in _ARCHITECTURES:
        known = " and ".join(_ARCHITECTURES)
        raise ValueError(f"only {known} models can be read from safetensors; export it to ONNX")
    graph = _Graph(weights, config, max_tokens)
    model = graph.model(_ARCHITECTURES[config["model_type"]](graph, config))
    staging.write(target, model.SerializeToString(), mode=0o644)


class _Graph:
    """The layers that encoders share. Values are passed around by name."""

    def __init__(self, weights: Path, config: dict[str, Any], max_tokens: int) -> None:
        self._stored = dict(safetensors.deserialize(weights.read_bytes()))  # type: ignore[no-untyped-call]
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = (f"v{number}" for number in count())
        self._epsilon = config["layer_norm_eps"]
        self.heads = config["num_attention_heads"]
        self.head_size = config["hidden_size"] // self.heads
        self.max_tokens = max_tokens
        self.ids = self.op("Reshape", "input_ids", np.array([-1]))
        length = self.op("Size", self.ids)
        self.positions = self.op("Range", np.array(0), length, np.array(1))

    def weight(self, name: str) -> Floats:
        tensor = self._stored[name]
        if tensor["dtype"] == "BF16":
            values = (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4")
        else:
            values = np.frombuffer(tensor["data"], {"F32": "<f4", "F16": "<f2"}[tensor["dtype"]])
        return np.asarray(values, np.float32).reshape(tensor["shape"])

    def bias(self, name: str) -> list[Floats]:
        return [self.weight(f"{name}.bias")] if f"{name}.bias" in self._stored else []

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(kind, names, [next(self._names)], **attributes))
        return str(self._nodes[-1].output[0])

    def lookup(self, name: str) -> str:
        rows, scales = _quantised(self.weight(f"{name}.weight"))
        found = self.op("Cast", self.op("Gather", rows, self.ids), to=TensorProto.FLOAT)
        return self.op("Mul", found, self.op("Gather", scales, self.ids))

    def linear(self, x: str, name: str, rows: slice = slice(None)) -> str:
        # Quantised in blocks, inputs too: one scale for a whole matrix is ruined by outliers.
        matrix = self.weight(f"{name}.weight")[rows]
        outputs, inputs = matrix.shape
        blocks, scales = _quantised(matrix.reshape(outputs, -1, _BLOCK))
        unsigned = blocks.view(np.uint8) ^ np.uint8(128)
        sizes = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        x = self.op("MatMulNBits", x, unsigned, scales.ravel(), domain="com.microsoft", **sizes)
        for bias in self.bias(name):
            x = self.op("Add", x, bias[rows])
        return x

    def norm(self, x: str, name: str) -> str:
        scale = self.weight(f"{name}.weight")
        return self.op("LayerNormalization", x, scale, *self.bias(name), epsilon=self._epsilon)

    def by_head(self, x: str) -> str:
        shaped = self.op("Reshape", x, np.array([-1, self.heads, self.head_size]))
        return self.op("Transpose", shaped, perm=[1, 0, 2])

    def attend(self, query: str, key: str, value: str, mask: str | None = None) -> str:
        scores = self.op("MatMul", query, self.op("Transpose", key, perm=[0, 2, 1]))
        scores = self.op("Mul", scores, np.array(self.head_size**-0.5, np.float32))
        shares = self.op("Softmax", self.op("Add", scores, mask) if mask else scores)
        mixed = self.op("Transpose", self.op("MatMul", shares, value), perm=[1, 0, 2])
        return self.op("Reshape", mixed, np.array([-1, self.heads * self.head_size]))

    def activate(self, x: str, function: str) -> str:
        if function == "silu":
            return self.op("Mul", x, self.op("Sigmoid", x))
        return self.op({"gelu": "Gelu", "relu": "Relu"}[function], x)

    def model(self, output: str) -> onnx.ModelProto:
        given = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None])
        states = helper.make_tensor_value_info(output, TensorProto.FLOAT, [None, None])
        graph = helper.make_graph(self._nodes, "encoder", [given], [states], self._constants)
        operators = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=9)

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, next(self._names)))
        return str(self._constants[-1].name)


def _quantised(values: Floats) -> tuple[NDArray[np.int8], Floats]:
    scales = np.maximum(np.abs(values).max(axis=-1, keepdims=True), 1e-12) / np.float32(127)
    return np.rint(values / scales).astype(np.int8), scales


def _bert(g: _Graph, config: dict[str, Any]) -> str:
    fixed = g.weight("embeddings.position_embeddings.weight")
    fixed = fixed + g.weight("embeddings.token_type_embeddings.weight")[0]
    x = g.op("Add", g.lookup("embeddings.word_embeddings"), g.op("Gather", fixed, g.positions))
    x = g.norm(x, "embeddings.LayerNorm")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        query, key, value = (
            g.by_head(g.linear(x, f"{layer}.attention.self.{part}"))
            for part in ("query", "key", "value")
        )
        attended = g.linear(g.attend(query, key, value), f"{layer}.attention.output.dense")
        x = g.norm(g.op("Add", x, attended), f"{layer}.attention.output.LayerNorm")
        inner = g.activate(g.linear(x, f"{layer}.intermediate.dense"), config["hidden_act"])
        x = g.op("Add", x, g.linear(inner, f"{layer}.output.dense"))
        x = g.norm(x, f"{layer}.output.LayerNorm")
    return x


def _modern_bert(g: _Graph, config: dict[str, Any]) -> str:
    width, inner = config["hidden_size"], config["intermediate_size"]
    places = np.arange(g.max_tokens)
    too_far = np.abs(places[:, None] - places) > config["local_attention"] // 2
    rows = g.op("Gather", too_far * np.float32(-1e9), g.positions)
    window = g.op("Gather", rows, g.positions, axis=1)
    rotations = {reach: _rotary(g, config[f"{reach}_rope_theta"]) for reach in ("global", "local")}
    x = g.norm(g.lookup("embeddings.tok_embeddings"), "embeddings.norm")
    for number in range(config["num_hidden_layers"]):
        layer, is_local = f"layers.{number}", number % config["global_attn_every_n_layers"]
        rotate = rotations["local" if is_local else "global"]
        y = g.norm(x, f"{layer}.attn_norm") if number else x
        query, key, value = (
            g.by_head(g.linear(y, f"{layer}.attn.Wqkv", slice(part * width, (part + 1) * width)))
            for part in range(3)
        )
        attended = g.attend(rotate(query), rotate(key), value, window if is_local else None)
        x = g.op("Add", x, g.linear(attended, f"{layer}.attn.Wo"))
        y = g.norm(x, f"{layer}.mlp_norm")
        up = g.activate(g.linear(y, f"{layer}.mlp.Wi", slice(inner)), config["hidden_activation"])
        gated = g.op("Mul", up, g.linear(y, f"{layer}.mlp.Wi", slice(inner, None)))
        x = g.op("Add", x, g.linear(gated, f"{layer}.mlp.Wo"))
    return g.norm(x, "final_norm")


def _rotary(g: _Graph, theta: float) -> Callable[[str], str]:
    """Rotary position embedding (Su et al. 2021), pairing each half of a head with the other."""
    half = g.head_size // 2
    angles = np.outer(np.arange(g.max_tokens), theta ** (-np.arange(half) / half))
    cos = g.op("Gather", np.tile(np.cos(angles), 2).astype(np.float32), g.positions)
    sin = np.hstack([-np.sin(angles), np.sin(angles)]).astype(np.float32)
    signed_sin = g.op("Gather", sin, g.positions)
    swap = np.roll(np.eye(g.head_size, dtype=np.float32), half, axis=0)
    return lambda x: g.op(
        "Add", g.op("Mul", x, cos), g.op("Mul", g.op("MatMul", x, swap), signed_sin)
    )


_BLOCK = 64  # Weights that share a scale: fewer are more exact, and make a larger file.
_ARCHITECTURES = {"bert": _bert, "modernbert": _modern_bert}
