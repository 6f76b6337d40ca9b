"""Prepare vectors for numkong's integer dot products."""

import numkong
import numpy as np
from numpy.typing import NDArray

_TILE_ROWS = 16
"""The kernel for Apple's M4 writes past its result unless the rows are a multiple of this."""


def packed_rows(rows: NDArray[np.int8]) -> numkong.PackedMatrix:
    """The second operand of `dots_packed`. Its result has a column of zeros for each row added."""
    padded = np.zeros((len(rows) + -len(rows) % _TILE_ROWS, rows.shape[1]), np.int8)
    padded[: len(rows)] = rows
    return numkong.dots_pack(padded, dtype="int8")
