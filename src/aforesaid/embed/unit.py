"""Vectors of length one."""

import numpy as np

from aforesaid.embed.embedder import Floats


def unit(vectors: Floats) -> Floats:
    """A vector, or each row of a matrix, scaled to length one."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), dtype=np.float32)
