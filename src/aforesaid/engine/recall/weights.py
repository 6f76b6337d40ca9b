"""The fitted weights. `python -m benchmarks.quality.fit` writes them to `weights.json`."""

import json
import math
from collections.abc import Mapping
from itertools import repeat
from operator import mul
from pathlib import Path
from typing import Literal, TypeAlias

Mode: TypeAlias = Literal["tokens", "vectors", "keywords"]
"""The finest evidence at hand: token vectors, one vector a passage, or terms alone."""

PATH = Path(__file__).with_name("weights.json")
MODELS: dict[str, dict[Mode, dict[str, float]]] = json.loads(PATH.read_bytes())

RANKING = MODELS["ranking"]
"""Orders the memories that may answer a question."""
GATE = MODELS["gate"]
"""Whether any of them does."""
RELATED = MODELS["related"]
"""Whether an earlier turn is about the same feature, bug or decision as a task."""
NEEDED = MODELS["needed"]
"""Whether the agent needs to be told of such a turn now."""


def log_odds(weights: Mapping[str, float], signals: Mapping[str, float]) -> float:
    """A linear model's answer. The weight "base" is its constant."""
    return weights["base"] + sum(map(mul, map(weights.get, signals, repeat(0.0)), signals.values()))


def probability(weights: Mapping[str, float], signals: Mapping[str, float]) -> float:
    """The same, from 0 to 1."""
    return (1 + math.tanh(log_odds(weights, signals) / 2)) / 2
