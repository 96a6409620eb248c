"""Drawing cells from their chances, and the evenly spread points that likelihood weighting draws them by."""

from functools import lru_cache

import numpy as np

from howsure.core.arrays import Codes, Floats, Singles
from howsure.core.jit import vector_kernel

# The generator of a rank-1 lattice rule (Sloan and Joe 1994), chosen component by component to suit every power of two
# from 2**8 to 2**15 points. Later variables take these again, under other shifts and multipliers.
GENERATOR = np.array([
    1, 27789, 27175, 2145, 8313, 26749, 18487, 19645, 7615, 28585, 14063, 24043, 27933, 24863, 1061, 30365, 17357,
    23191, 22421, 17565, 2227, 16851, 23205, 5563, 3991, 28069, 5733, 27221, 3763, 25525, 25215, 11417, 10469,
    31813, 339, 31047, 5977, 15951, 20885, 27445, 20087, 16011, 18033, 21073, 3577, 9987, 27535, 1207,
])  # fmt: skip
_GOLDEN = np.uint32(0x9E3779B9)  # 2**32 over the golden ratio, whose multiples spread evenly


def lattice(count: int, dimension: int, worlds: range, seed: int) -> Singles:
    """(worlds, count): one coordinate of the lattice, shifted at random in each world and folded (Hickernell 2002).

    It is a plain function of its arguments, so the report's script makes the same points.
    """
    turn, place = divmod(dimension, len(GENERATOR))
    step = int(GENERATOR[place]) * pow(int(GENERATOR[-1]) + 2, turn, 2**15)
    found = np.empty((len(worlds), count), np.float32)
    _fill_lattice(step % count, _shifts(dimension, worlds, seed), found)
    return found


@lru_cache(maxsize=2**12)
def _shifts(dimension: int, worlds: range, seed: int) -> Singles:
    keys = np.arange(worlds.start, worlds.stop, dtype=np.uint32) * _GOLDEN
    keys += np.uint32((seed * 65537 + dimension) % 2**32)
    return (_mixed(_mixed(keys)) >> np.uint32(8)).astype(np.float32) / np.float32(2**24)


def _mixed(states: np.ndarray) -> np.ndarray:
    """MurmurHash3's finalizer."""
    states = (states ^ (states >> np.uint32(16))) * np.uint32(0x85EBCA6B)
    states = (states ^ (states >> np.uint32(13))) * np.uint32(0xC2B2AE35)
    return states ^ (states >> np.uint32(16))


@vector_kernel
def _fill_lattice(step: int, shifts: Singles, found: Singles) -> None:
    count = found.shape[1]
    for world in range(len(shifts)):
        points, shift, unit = found[world], shifts[world], np.float32(1 / count)
        for i in range(count):
            place = np.float32(np.int32((np.int32(i) * np.int32(step)) & np.int32(count - 1))) * unit + shift
            points[i] = np.float32(1) - abs(np.float32(2) * (place - np.floor(place)) - np.float32(1))


def drawn(chances: Singles | Floats, uniforms: Singles | Floats) -> Codes:
    """(lanes, rows), from chances of (lanes, cells, rows) that need not add up to 1."""
    if chances.dtype != np.float32:
        chances = chances / np.maximum(chances.max(axis=1, keepdims=True), 1e-300)
    cells, work = np.empty(uniforms.shape, np.int16), np.empty((2, uniforms.shape[1]), np.float32)
    _draw(np.require(chances, np.float32, ["C", "W"]), np.ascontiguousarray(uniforms, np.float32), work, cells)
    return cells


@vector_kernel
def _draw(chances: Singles, uniforms: Singles, work: Singles, found: Codes) -> None:
    marks, sums, rows = work[0], work[1], found.shape[1]
    for lane in range(len(found)):
        cells, uniform = found[lane], uniforms[lane]
        for i in range(rows):
            marks[i], sums[i], cells[i] = 0, 0, 0
        for cell in range(chances.shape[1]):
            chance = chances[lane, cell]
            for i in range(rows):
                marks[i] += chance[i]
        for i in range(rows):
            marks[i] *= min(uniform[i], np.float32(0.999999))
        for cell in range(chances.shape[1] - 1):
            chance = chances[lane, cell]
            for i in range(rows):
                sums[i] += chance[i]
                cells[i] += np.int16(sums[i] <= marks[i])
