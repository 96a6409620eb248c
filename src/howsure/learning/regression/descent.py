"""Minimising a regression's penalised loss: limited-memory BFGS, which starts from the inverse of a nearby Hessian."""

import numpy as np

from howsure.core.arrays import Floats, Ints, Singles
from howsure.core.jit import vector_kernel
from howsure.learning.regression.kernels import loss_and_gradient

MEMORY = 12
VECTORS = 2 * MEMORY + 7
_MOST_HALVINGS, _SUFFICIENT = 12, 1e-3
_ROUNDING = 2e-6  # of the loss, as rows are summed in single precision


@vector_kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@vector_kernel
def _add(total: Floats, times: float, vector: Floats) -> None:
    for i in range(len(total)):
        total[i] += times * vector[i]


@vector_kernel
def descend(
    design: Singles, lows: Singles, highs: Singles, weights: Singles, imagined: Singles, censored: bool, terms: Ints,
    shapes: Singles, precisions: Floats, centre: Floats, covariance: Floats, most_steps: int, tolerance: float,
    values: Floats, singles: Singles, work: Singles, vectors: Floats,
) -> float:  # fmt: skip
    """Move `values` toward the minimum under a Gaussian prior. Returns the gain that the first step expected."""
    size, moves, changes = len(values), vectors[:MEMORY], vectors[MEMORY : 2 * MEMORY]
    gradient, trial, direction, rest, fresh = vectors[-1], vectors[-2], vectors[-3], vectors[-4], vectors[-5]
    alphas, curvatures = vectors[-6], vectors[-7]
    loss, slope, length, first_gain, kept, steps, halvings = 0.0, 0.0, 0.0, 0.0, 0, -1, 0
    for i in range(size):
        direction[i] = 0
    while True:
        for i in range(size):
            trial[i] = values[i] - length * direction[i]
            singles[i] = trial[i]
        new = loss_and_gradient(
            design, lows, highs, weights, imagined, censored, terms, shapes, singles, work, fresh[:size]
        )
        for i in range(size):
            new += precisions[i] * (trial[i] - centre[i]) ** 2 / 2
            fresh[i] += precisions[i] * (trial[i] - centre[i])
        if steps >= 0:
            if not new <= loss - _SUFFICIENT * length * slope + _ROUNDING * abs(loss):
                halvings += 1
                if halvings > _MOST_HALVINGS:
                    return first_gain
                length *= min(max(slope * length / (2 * (new - loss + slope * length)), 0.1), 0.5)
                continue
            slot, curvature = kept % MEMORY, 0.0
            for i in range(size):
                curvature += (trial[i] - values[i]) * (fresh[i] - gradient[i])
            if curvature > 1e-12:
                for i in range(size):
                    moves[slot, i], changes[slot, i] = trial[i] - values[i], fresh[i] - gradient[i]
                curvatures[slot], kept = curvature, kept + 1
        for i in range(size):
            values[i], gradient[i], rest[i] = trial[i], fresh[i], fresh[i]
        loss, steps, length, halvings = new, steps + 1, 1.0, 0
        if steps == most_steps:
            return first_gain
        for back in range(kept - 1, max(kept - MEMORY, 0) - 1, -1):
            slot = back % MEMORY
            alphas[slot] = _dot(moves[slot, :size], rest) / curvatures[slot]
            _add(rest[:size], -alphas[slot], changes[slot])
        for i in range(size):
            direction[i] = _dot(covariance[i], rest)
        for on in range(max(kept - MEMORY, 0), kept):
            slot = on % MEMORY
            _add(direction[:size], alphas[slot] - _dot(changes[slot, :size], direction) / curvatures[slot], moves[slot])
        slope = _dot(direction[:size], gradient)
        if steps == 0:
            first_gain = slope / 2
        elif not slope / 2 > tolerance:
            return first_gain


def workspace(size: int) -> tuple[Singles, Floats]:
    return np.empty(size, np.float32), np.empty((VECTORS, max(size, MEMORY)))
