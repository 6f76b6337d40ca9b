"""A linear classifier on the default model's embeddings: what sort of thing a sentence says.

`benchmarks/profile_fit.py` fits it to the sentences in `benchmarks/profile_examples.txt`.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from aforesaid.embed import Embedder, catalogue

CLASSES = ("rule", "manner", "name", "home", "job", "health", "life", "likes", "asks")
WEIGHTS_FILE = Path(__file__).with_suffix(".npy")

Scores: TypeAlias = Mapping[str, float]
"""A sentence's score for each class: about 0 for no and 1 for yes."""


def classify(embedder: Embedder, texts: Sequence[str]) -> dict[str, Scores]:
    """Each text's scores; nothing from another model, for which there are no weights."""
    import numpy as np

    if not texts or embedder.identity != catalogue.DEFAULT_IDENTITY:
        return {}
    scores = np.array([[*one.vector, 1] for one in embedder.embed(texts)]) @ np.load(WEIGHTS_FILE)
    rows = zip(texts, scores.tolist(), strict=True)
    return {text: dict(zip(CLASSES, row, strict=True)) for text, row in rows}
