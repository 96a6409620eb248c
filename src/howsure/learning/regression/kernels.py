"""The compiled parts of a softmax regression. Rows lie in blocks, as (blocks, anything, BLOCK), for vector work.

Coefficients are an intercept for each of the child's cells, and then one for each (feature, shape) in `terms`. A row's
outcome is the stretch of cells from `lows` to `highs`: one whole cell, or if it is censored, several and parts of some.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from howsure.core.arrays import Codes, Floats, Ints, Singles
from howsure.core.jit import inlined, vector_kernel

BLOCK = 128
_ZERO, _ONE = np.float32(0), np.float32(1)
_LOG2_E, _LN_2, _LEAST_POWER = np.float32(1 / np.log(2)), np.float32(np.log(2)), np.float32(-100)
_P1, _P2, _P3, _P4, _P5, _P6 = (np.float32(np.log(2) ** k / np.prod(np.arange(1, k + 1))) for k in range(1, 7))
_HALF, _THIRD, _FIFTH, _SEVENTH, _NINTH, _TWO = map(np.float32, (1 / 2, 1 / 3, 1 / 5, 1 / 7, 1 / 9, 2))
_ROOT_HALF_BITS = np.float32(np.sqrt(0.5)).view(np.int32)


def _reinterpreted(result: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return generate


@intrinsic
def _from_bits(typing_context: Any, bits: Any) -> Any:
    return numba.float32(numba.int32), _reinterpreted(numba.float32)


@intrinsic
def _to_bits(typing_context: Any, number: Any) -> Any:
    return numba.int32(numba.float32), _reinterpreted(numba.int32)


@inlined
def _exp(number: Any) -> Any:
    """For numbers up to 0, to seven digits. A call to the C library's would keep the loop from being vectorised."""
    power = max(number * _LOG2_E, _LEAST_POWER)
    whole = np.floor(power + _HALF)
    x = power - whole
    series = _ONE + x * (_P1 + x * (_P2 + x * (_P3 + x * (_P4 + x * (_P5 + x * _P6)))))
    return series * _from_bits(np.int32((np.int32(whole) + 127) << 23))


@inlined
def _log(number: Any) -> Any:
    power = np.int32((_to_bits(number) - _ROOT_HALF_BITS) >> 23)
    rest = _from_bits(np.int32(_to_bits(number) - (power << 23)))
    x = (rest - _ONE) / (rest + _ONE)
    square = x * x
    series = _ONE + square * (_THIRD + square * (_FIFTH + square * (_SEVENTH + square * _NINTH)))
    return np.float32(power) * _LN_2 + _TWO * x * series


@inlined
def _overlap(low: Any, high: Any, cell: int) -> Any:
    return max(min(high, np.float32(cell + 1)) - max(low, np.float32(cell)), _ZERO)


@vector_kernel
def fill_design(cells: Codes, table: Singles, gathers: Ints, products: Ints, first: int, design: Singles) -> None:
    """The features of the rows from `first` on: 1, then a column of one parent each, then products of two earlier."""
    for block in range(design.shape[0]):
        start = first + block * BLOCK
        features, count = design[block], min(BLOCK, cells.shape[1] - start)
        for i in range(BLOCK):
            features[0, i] = _ONE
        for place in range(len(gathers)):
            codes, column, feature = cells[gathers[place, 0], start:], table[gathers[place, 1] :], features[1 + place]
            for i in range(count):
                feature[i] = column[np.uint16(codes[i])]
            for i in range(count, BLOCK):
                feature[i] = _ZERO
        for place in range(len(products)):
            left, right = features[products[place, 0]], features[products[place, 1]]
            feature = features[1 + len(gathers) + place]
            for i in range(BLOCK):
                feature[i] = left[i] * right[i]


@vector_kernel
def _logits(features: Singles, terms: Ints, shapes: Singles, values: Singles, sums: Singles, logits: Singles) -> None:
    """Less each row's largest. `sums` has a line for each shape, and one to spare."""
    cells = shapes.shape[1]
    for shape in range(len(shapes)):
        total = sums[shape]
        for i in range(BLOCK):
            total[i] = _ZERO
    for term in range(len(terms)):
        feature, total, value = features[terms[term, 0]], sums[terms[term, 1]], values[cells + term]
        for i in range(BLOCK):
            total[i] += value * feature[i]
    largest = sums[len(shapes)]
    for i in range(BLOCK):
        largest[i] = np.float32(-1e30)
    for cell in range(cells):
        logit, intercept = logits[cell], values[cell]
        for i in range(BLOCK):
            logit[i] = intercept
        for shape in range(len(shapes)):
            height = shapes[shape, cell]
            if height != 0:
                total = sums[shape]
                for i in range(BLOCK):
                    logit[i] += height * total[i]
        for i in range(BLOCK):
            largest[i] = max(largest[i], logit[i])
    for cell in range(cells):
        logit = logits[cell]
        for i in range(BLOCK):
            logit[i] -= largest[i]


@vector_kernel
def _softmax(logits: Singles, shares: Singles, totals: Singles) -> None:
    for i in range(BLOCK):
        totals[i] = _ZERO
    for cell in range(len(logits)):
        logit, share = logits[cell], shares[cell]
        for i in range(BLOCK):
            share[i] = _exp(logit[i])
            totals[i] += share[i]
    for cell in range(len(logits)):
        share = shares[cell]
        for i in range(BLOCK):
            share[i] /= totals[i]


@vector_kernel
def probabilities(
    cells: Codes, table: Singles, gathers: Ints, products: Ints, terms: Ints, shapes: Singles, values: Singles,
    design: Singles, work: Singles, found: Singles,
) -> None:  # fmt: skip
    """`cells` is (1 or lanes, parents, rows), `values` (lanes, coefficients) and `found` (lanes, cells, rows)."""
    size, rows = shapes.shape[1], found.shape[2]
    logits, shares, sums = work[:size], work[size : 2 * size], work[2 * size :]
    for first in range(0, rows, BLOCK):
        for lane in range(len(values)):
            if lane < len(cells):
                fill_design(cells[lane], table, gathers, products, first, design)
            _logits(design[0], terms, shapes, values[lane], sums, logits)
            _softmax(logits, shares, sums[0])
            for cell in range(size):
                share, result = shares[cell], found[lane, cell, first:]
                for i in range(min(BLOCK, rows - first)):
                    result[i] = share[i]


@vector_kernel
def _within_range(logits: Singles, lows: Singles, highs: Singles, shares: Singles, spare: Singles) -> None:
    """Each cell's share of the rows' ranges. `spare` gets the log of their totals in its first line."""
    largest, totals = spare[0], spare[1]
    for i in range(BLOCK):
        largest[i], totals[i] = np.float32(-1e30), _ZERO
    for cell in range(len(logits)):
        logit = logits[cell]
        for i in range(BLOCK):
            largest[i] = max(largest[i], logit[i] if _overlap(lows[i], highs[i], cell) > 0 else np.float32(-1e30))
    for cell in range(len(logits)):
        logit, share = logits[cell], shares[cell]
        for i in range(BLOCK):
            share[i] = _exp(min(logit[i] - largest[i], _ZERO)) * _overlap(lows[i], highs[i], cell)
            totals[i] += share[i]
    for cell in range(len(logits)):
        share = shares[cell]
        for i in range(BLOCK):
            share[i] /= totals[i]
    for i in range(BLOCK):
        largest[i] += _log(totals[i])


@vector_kernel
def loss_and_gradient(
    design: Singles, lows: Singles, highs: Singles, weights: Singles, imagined: Singles, censored: bool, terms: Ints,
    shapes: Singles, values: Singles, work: Singles, gradient: Floats,
) -> float:  # fmt: skip
    """Of the negative log-likelihood. Each case also counts as `imagined` cases of each cell."""
    size, loss, scale = shapes.shape[1], 0.0, _ONE
    logits, shares, seen, sums = work[:size], work[size : 2 * size], work[2 * size : 3 * size], work[3 * size :]
    for cell in range(size):
        scale += imagined[cell]
    for place in range(len(gradient)):
        gradient[place] = 0
    for block in range(len(design)):
        features, low, high, weight = design[block], lows[block], highs[block], weights[block]
        _logits(features, terms, shapes, values, sums, logits)
        totals, in_range, part = sums[2], sums[0], _ZERO
        _softmax(logits, shares, totals)
        if censored:
            _within_range(logits, low, high, seen, sums)
        else:
            for i in range(BLOCK):
                in_range[i] = _ZERO
            for cell in range(size):
                logit, observed = logits[cell], seen[cell]
                for i in range(BLOCK):
                    observed[i] = _ONE if low[i] == np.float32(cell) else _ZERO
                    in_range[i] += observed[i] * logit[i]
        for i in range(BLOCK):
            part += weight[i] * (scale * _log(totals[i]) - in_range[i])
        for cell in range(size):
            logit, residual, observed, extra, total = logits[cell], shares[cell], seen[cell], imagined[cell], _ZERO
            for i in range(BLOCK):
                residual[i] = weight[i] * (scale * residual[i] - observed[i] - extra)
                total += residual[i]
                part -= weight[i] * extra * logit[i]
            gradient[cell] += total
        loss += float(part)
        for shape in range(len(shapes)):
            along = sums[shape]
            for i in range(BLOCK):
                along[i] = _ZERO
            for cell in range(size):
                height = shapes[shape, cell]
                if height != 0:
                    residual = shares[cell]
                    for i in range(BLOCK):
                        along[i] += height * residual[i]
        for term in range(len(terms)):
            feature, along, total = features[terms[term, 0]], sums[terms[term, 1]], _ZERO
            for i in range(BLOCK):
                total += feature[i] * along[i]
            gradient[size + term] += total
    return loss


@vector_kernel
def shares_and_outcomes(
    design: Singles, lows: Singles, highs: Singles, terms: Ints, shapes: Singles, values: Singles, work: Singles,
    shares: Singles, outcomes: Singles,
) -> None:  # fmt: skip
    """Each as (blocks, cells, BLOCK): the cells' probabilities, and those given the row's range."""
    logits, sums = work[: shapes.shape[1]], work[shapes.shape[1] :]
    for block in range(len(design)):
        _logits(design[block], terms, shapes, values, sums, logits)
        _softmax(logits, shares[block], sums[0])
        _within_range(logits, lows[block], highs[block], outcomes[block], sums)


@vector_kernel
def add_information(
    design: Singles, shares: Singles, weights: Singles, terms: Ints, shapes: Singles, work: Singles, matrix: Floats
) -> None:
    """Fisher's information, into the upper triangle. `terms` are in the order of their shapes."""
    size, count = shapes.shape[1], len(shapes)
    moves, covariances, mean, scaled = work[:size], work[size : size + count], work[-1], work[-2]
    for block in range(len(design)):
        features, share, weight = design[block], shares[block], weights[block]
        for cell in range(size):
            first = share[cell]
            for i in range(BLOCK):
                scaled[i] = weight[i] * first[i]
            for other in range(cell + 1, size):
                second, total = share[other], _ZERO
                for i in range(BLOCK):
                    total += scaled[i] * second[i]
                matrix[cell, other] -= total
                matrix[cell, cell] += total
                matrix[other, other] += total
        for term in range(len(terms)):
            shape = terms[term, 1]
            if term == 0 or shape != terms[term - 1, 1]:
                _covariances(share, weight, shapes, shape, mean, moves, covariances)
            feature, row = features[terms[term, 0]], matrix[size + term, size:]
            for cell in range(size):
                move, total = moves[cell], _ZERO
                for i in range(BLOCK):
                    total += feature[i] * move[i]
                matrix[cell, size + term] += total
            for other in range(term, len(terms)):
                if other == term or terms[other, 1] != terms[other - 1, 1]:
                    covariance = covariances[terms[other, 1]]
                    for i in range(BLOCK):
                        scaled[i] = feature[i] * covariance[i]
                second, total = features[terms[other, 0]], _ZERO
                for i in range(BLOCK):
                    total += scaled[i] * second[i]
                row[other] += total


@vector_kernel
def _covariances(
    shares: Singles, weights: Singles, shapes: Singles, shape: int, mean: Singles, moves: Singles, found: Singles
) -> None:
    """One shape's weighted covariance in each row: with each cell, and with itself and each later shape."""
    for i in range(BLOCK):
        mean[i] = _ZERO
    for cell in range(len(shares)):
        share, height = shares[cell], shapes[shape, cell]
        for i in range(BLOCK):
            mean[i] += height * share[i]
    for cell in range(len(shares)):
        share, move, height = shares[cell], moves[cell], shapes[shape, cell]
        for i in range(BLOCK):
            move[i] = weights[i] * share[i] * (height - mean[i])
    for other in range(shape, len(shapes)):
        total = found[other]
        for i in range(BLOCK):
            total[i] = _ZERO
        for cell in range(len(shares)):
            height = shapes[other, cell]
            if height != 0:
                move = moves[cell]
                for i in range(BLOCK):
                    total[i] += height * move[i]
