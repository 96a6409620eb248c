"""Names for the array types that pass between layers, and arrays for vector instructions."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int16]
Flags: TypeAlias = NDArray[np.bool_]

_CACHE_LINE = 64


def aligned_empty(length: int, kind: type[np.generic] = np.float64) -> NDArray[Any]:
    """Not yet filled, and starting on a cache line: vectors that straddle two take twice as long to store."""
    padded = np.empty(length + _CACHE_LINE, kind)
    return padded[-padded.ctypes.data % _CACHE_LINE // padded.itemsize :][:length]
