"""Simulations with a known truth. A trial takes a seed, and gives an `Outcome` for each of its questions by name."""

from typing import NamedTuple

import numpy as np

from benchmarks.counting import MISS_PENALTY
from benchmarks.harness import over_seeds, processes

Z = 1.959964


class Outcome(NamedTuple):
    truth: float
    value: float
    low: float
    high: float
    rival_low: float = np.nan
    rival_high: float = np.nan

    @classmethod
    def of(cls, truth, estimate, rival=(np.nan, np.nan)):
        return cls(truth, estimate.value, estimate.low, estimate.high, *rival)


class Record(NamedTuple):
    """`width` and `score` are multiples of the rival's, and `bias` is in standard errors."""

    coverage: float
    bias: float
    width: float
    score: float

    @classmethod
    def of(cls, outcomes):
        truth, value, low, high, *rival = np.array(outcomes, float).T

        def score(low, high):
            return np.mean(high - low + MISS_PENALTY * (np.maximum(low - truth, 0) + np.maximum(truth - high, 0)))

        width = np.mean(high - low)
        coverage, bias = np.mean((low <= truth) & (truth <= high)), np.mean(value - truth) * 2 * Z / width
        return cls(coverage, bias, width / np.mean(rival[1] - rival[0]), score(low, high) / score(*rival))


def by_name(trials):
    return {name: [trial[name] for trial in trials] for name in trials[0]}


def outcomes(count, trial, *arguments):
    with processes():
        return by_name(over_seeds(count, trial, *arguments))


def records(count, trial, *arguments):
    return {name: Record.of(found) for name, found in outcomes(count, trial, *arguments).items()}


def normal_ends(value, error):
    return value - Z * error, value + Z * error


def least_squares(design, outcome, contrast):
    """The interval of a contrast of coefficients. The design's columns include any constant."""
    design = np.column_stack(design).astype(float)
    inverse = np.linalg.inv(design.T @ design)
    coefficients = inverse @ design.T @ outcome
    variance = np.sum((outcome - design @ coefficients) ** 2) / (len(design) - design.shape[1])
    contrast = np.pad(contrast, (0, design.shape[1] - len(contrast)))
    return normal_ends(contrast @ coefficients, np.sqrt(variance * contrast @ inverse @ contrast))
