"""Arrays in few bytes. `script/engine/conditionals.js` reads them back.

The page gets Python's own worlds, so its intervals are Python's. Where room is short, a table's draw is kept as its
departure from the mean, in whole steps of a small part of its standard deviation.
"""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howsure.core.arrays import Floats

_SMALLEST_LOG = -230.0  # so that what is only very unlikely stays possible
_BEND = 2.0  # draws far below the centre hardly count, and take coarser steps
_LONGEST_STEP = 0.5  # with more, rounding the logarithms would raise a cell's mean by over 1%
_LARGE = 500  # cells. Such a table's rows are rare and their errors average out, so its steps are twice as long
_STEADY = 1.0  # a cell whose logarithm varies less than this can be the unit of its row
_MOST_CODE = 2**15 - 1
_SMALLEST_FLOAT = float(np.finfo(np.float32).tiny)


class Packer:
    """Gathers one list of floats and one of whole numbers, its codes.

    There are `fineness` steps in a standard deviation of a table's draws. With None, they are kept as they are.
    """

    def __init__(self, fineness: float | None) -> None:
        self._fineness = fineness
        self._floats: dict[bytes, int] = {}
        self._codes = [np.zeros(0, "<u2")]
        self._float_count = self.code_count = 0

    def floats(self, numbers: NDArray[Any]) -> int:
        """Returns where they start. An array that comes again is kept once."""
        start = self._floats.setdefault(numbers.astype("<f4").tobytes(), self._float_count)
        self._float_count += numbers.size * (start == self._float_count)
        return start

    def codes(self, numbers: NDArray[Any]) -> int:
        """Returns where they start. 0, -1, 1, -2 and 2 are written as 0 to 4, so that the high byte is mostly 0."""
        start, signed = self.code_count, numbers.astype(np.int32).ravel()
        self._codes.append(((signed << 1) ^ (signed >> 31)).astype("<u2"))
        self.code_count += len(signed)
        return start

    def table(self, chances: Floats) -> dict[str, Any]:
        """From (rows, cells, lanes)."""
        if self._fineness is None or chances.shape[2] == 1:
            return {"chances": self.floats(np.maximum(chances, _SMALLEST_FLOAT * (chances > 0)))}
        never = ~chances.any(axis=2)
        logs = np.log(np.maximum(chances, np.exp(_SMALLEST_LOG), dtype=np.float64))
        steadiest = np.where(never, np.inf, logs.std(axis=2)).argmin(axis=1)
        units = logs[np.arange(len(logs)), steadiest][:, None]
        logs -= units * (units.std(axis=2, keepdims=True) < _STEADY)
        logs[never] = 0
        centres = np.log(np.exp(logs).mean(axis=2))
        rises = np.maximum(logs - centres[..., None], 0)
        spreads = np.sqrt((rises**2).sum(axis=2) / np.maximum(np.count_nonzero(rises, axis=2), 1))
        steps = np.minimum(spreads / self._fineness * (2 if never.size > _LARGE else 1), _LONGEST_STEP) / _BEND
        centres, steps, codes = _in_steps(logs, centres, steps)
        centres[never] = -np.inf
        return {"centres": self.floats(centres), "steps": self.floats(steps), "codes": self.codes(codes), "bend": _BEND}

    def packed(self) -> dict[str, str]:
        floats = np.frombuffer(b"".join(self._floats), "<f4")
        return {"floats": _text(floats), "codes": _text(np.concatenate(self._codes))}


def _in_steps(logs: Floats, centres: Floats, steps: Floats) -> tuple[Floats, Floats, Floats]:
    """Centres and steps with few digits, and the codes. An entry that never varies has a step of 0, and no codes."""
    spans = np.ptp(logs, axis=2)
    varies = spans > 1e-9
    steps = np.maximum(steps, 4 * np.arcsinh(spans / _BEND) / _MOST_CODE)
    steps = 2 ** np.log2(np.where(varies, steps, 1)).round()
    centres = np.where(varies, np.round(centres / steps) * steps + 0.0, centres).astype(np.float32).astype(np.float64)
    codes = np.round(np.arcsinh((logs[varies] - centres[varies, None]) / _BEND) / steps[varies, None])
    return centres, steps * varies, codes


def _text(numbers: NDArray[Any]) -> str:
    """Bytes of the same rank are alike, so they go together. Draws never repeat, so only runs are worth finding."""
    planes = numbers.view(np.uint8).reshape(-1, numbers.itemsize).T
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    return base64.b64encode(deflater.compress(planes.tobytes()) + deflater.flush()).decode()
