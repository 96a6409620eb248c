"""The kernels of the additive fit. Most fits are so small that numpy's calls would take longer than their sums.

Coefficients are an intercept for each of the child's cells, and then (the design's columns, the `child`'s shapes).
Inner loops add one row to another, which the compiler turns into vector instructions.
"""

import math

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.jit import inlined, inner, keep_small, kernel

_MOST_STEPS, _SETTLED_GAIN, _SETTLED_SCALE = 40, 0.02, 0.15
_SCALE_WEIGHT = 1.0  # the coefficients that the expected scales are worth
_LARGEST_SCALE = 30.0
_RIDGE = 1e-11  # with very many cases, rounding would swamp the prior, which alone pins down what data can't


def newton(
    design: Floats, child: Floats, counts: Floats, intercept_variance: float, places: Ints, expected: Floats,
    mean: Floats, variances: Floats, cases: float,
) -> tuple[Floats, Floats, Floats]:  # fmt: skip
    """From a starting `mean` and `variances`: the last of each, and the counts' information.

    Each slope's prior variance is at its place in `places`.
    """
    size, (rows, cells), shapes = len(mean), counts.shape, child.shape[1]
    mean, variances, information = mean.copy(), variances.copy(), np.empty((size, size))
    design, child, counts = map(np.ascontiguousarray, (design, child, counts))
    _newton(
        design, child, counts, intercept_variance, places, expected, float(cases), mean, variances, information,
        np.empty((2, size, size)), np.empty((2, rows, cells)), np.empty((5, size + len(expected))),
        np.empty((shapes + 2, size + 2 * shapes)),
    )  # fmt: skip
    return mean, variances, information


def inverse_root(precision: Floats) -> Floats:
    """Times its own transpose, the inverse."""
    inverse = np.empty(precision.shape)
    _invert_root(precision.copy(), inverse)
    return inverse.T


@inner
def _add(target: Floats, source: Floats, times: float, length: int) -> None:
    for place in range(length):
        target[place] += times * source[place]


@inlined
def _dot(left: Floats, right: Floats, length: int) -> float:
    total = 0.0
    for place in range(length):
        total += left[place] * right[place]
    return total


@kernel
def _invert_root(matrix: Floats, inverse: Floats) -> None:
    """The inverse of Cholesky's lower factor, by elimination, which uses the matrix up."""
    keep_small()
    size, largest = len(matrix), 0.0
    for row in range(size):
        largest = max(largest, matrix[row, row])
        for column in range(size):
            inverse[row, column] = row == column
    for row in range(size):
        matrix[row, row] += _RIDGE * largest
        for above in range(row):
            times = -matrix[above, row]
            _add(matrix[row, row:], matrix[above, row:], times, size - row)
            _add(inverse[row], inverse[above], times, above + 1)
        scale = 1 / math.sqrt(matrix[row, row])
        for column in range(size):
            matrix[row, column] *= scale
            inverse[row, column] *= scale


@inner
def _log_shares(design: Floats, child: Floats, coefficients: Floats, logs: Floats, tilts: Floats) -> None:
    keep_small()
    cells, shapes = child.shape
    for row in range(len(design)):
        for shape in range(shapes):
            tilts[shape] = 0.0
            for column in range(design.shape[1]):
                tilts[shape] += design[row, column] * coefficients[cells + column * shapes + shape]
        largest, total = -np.inf, 0.0
        for cell in range(cells):
            logs[row, cell] = coefficients[cell] + _dot(child[cell], tilts, shapes)
            largest = max(largest, logs[row, cell])
        for cell in range(cells):
            total += math.exp(logs[row, cell] - largest)
        total = largest + math.log(total)
        for cell in range(cells):
            logs[row, cell] -= total


@inner
def _add_row(
    design: Floats, child: Floats, counts: Floats, logs: Floats, gradient: Floats, information: Floats, scratch: Floats
) -> None:
    """One combination's part of the gradient, and of the information's lower triangle."""
    keep_small()
    cells, shapes = child.shape
    shares, means, residuals, spread = scratch[0], scratch[0, cells:], scratch[1], scratch[1, shapes:]
    cases = 0.0
    for cell in range(cells):
        cases += counts[cell]
    for cell in range(cells):
        shares[cell] = math.exp(logs[cell])
        gradient[cell] += counts[cell] - cases * shares[cell]
        information[cell, cell] += cases * shares[cell]
        _add(information[cell], shares, -cases * shares[cell], cell + 1)
    for shape in range(shapes):
        means[shape] = residuals[shape] = 0.0
        for cell in range(cells):
            means[shape] += shares[cell] * child[cell, shape]
            residuals[shape] += (counts[cell] - cases * shares[cell]) * child[cell, shape]
    for shape in range(shapes):
        products = scratch[2 + shape]  # the shape's covariance with what each coefficient multiplies
        for other in range(shapes):
            spread[other] = 0.0
        for cell in range(cells):
            products[cell] = cases * shares[cell] * (child[cell, shape] - means[shape])
            for other in range(shapes):
                spread[other] += products[cell] * child[cell, other]
        for other in range(shapes):
            for column in range(len(design)):
                products[cells + column * shapes + other] = design[column] * spread[other]
        for column in range(len(design)):
            if design[column] != 0:  # as most are, for states
                place = cells + column * shapes + shape
                gradient[place] += design[column] * residuals[shape]
                _add(information[place], products, design[column], place + 1)


@kernel
def _newton(
    design: Floats, child: Floats, counts: Floats, intercept_variance: float, places: Ints, expected: Floats,
    cases: float, mean: Floats, variances: Floats, information: Floats, matrices: Floats, logs: Floats, vectors: Floats,
    scratch: Floats,
) -> None:  # fmt: skip
    """The scales are set anew at each step."""
    keep_small()
    size, cells, precision, inverse = len(mean), len(child), matrices[0], matrices[1]
    gradient, step, moved, doubts, wanted = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    _log_shares(design, child, mean, logs[0], scratch[0])
    for turn in range(_MOST_STEPS):
        before, after = logs[turn % 2], logs[1 - turn % 2]
        for place in range(size):
            gradient[place] = step[place] = doubts[place] = 0.0
            for other in range(size):
                information[place, other] = 0.0
        for row in range(len(design)):
            _add_row(design[row], child, counts[row], before[row], gradient, information, scratch)
        for place in range(size):
            for other in range(place + 1):
                precision[other, place] = information[other, place] = information[place, other]
            variance = intercept_variance if place < cells else variances[places[place - cells]]
            precision[place, place] += 1 / variance
            wanted[place] = -mean[place] / variance  # for now, the prior's pull
            gradient[place] += wanted[place]
        _invert_root(precision, inverse)
        for place in range(size):
            _add(step, inverse[place], _dot(inverse[place], gradient, place + 1), place + 1)
            for other in range(place + 1):
                doubts[other] += inverse[place, other] * inverse[place, other]
        gain, slope, curvature, length = _dot(step, gradient, size), _dot(step, wanted, size), 0.0, 1.0
        for place in range(size):
            variance = intercept_variance if place < cells else variances[places[place - cells]]
            curvature += step[place] * step[place] / variance
        while True:
            for place in range(size):
                moved[place] = mean[place] + length * step[place]
            _log_shares(design, child, moved, after, scratch[0])
            rise = length * (slope - length * curvature / 2)
            for row in range(len(design)):
                for cell in range(cells):
                    rise += counts[row, cell] * (after[row, cell] - before[row, cell])
            if not rise < -1e-9 * (1 + cases):
                break
            length /= 2
        for place in range(size):
            mean[place] = moved[place]
        if _rescale(mean[cells:], doubts[cells:], places, expected, variances, wanted) and gain < _SETTLED_GAIN:
            break
        for scale in range(len(variances) * (turn < _MOST_STEPS - 5)):
            variances[scale] = wanted[scale]


@inner
def _rescale(slopes: Floats, doubts: Floats, places: Ints, expected: Floats, variances: Floats, wanted: Floats) -> bool:
    """MacKay's rule, from the slopes and their posterior variances. Returns whether the scales have settled."""
    keep_small()
    settled = True
    for scale in range(len(variances)):
        squares, set_by_data = _SCALE_WEIGHT * expected[scale], _SCALE_WEIGHT
        for place in range(len(places)):
            if places[place] == scale:
                squares += slopes[place] * slopes[place]
                set_by_data += 1 - doubts[place] / variances[scale]
        wanted[scale] = min(squares / set_by_data, _LARGEST_SCALE * _LARGEST_SCALE)
        settled &= abs(math.log(wanted[scale] / variances[scale])) < _SETTLED_SCALE
    return settled
