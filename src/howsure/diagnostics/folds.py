"""Folds of a table for predicting one event, as tables that `fit` and `predict` take."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.dataset import MISSING, Dataset, Design
from howsure.core.errors import HowsureError
from howsure.core.parallel import generator
from howsure.core.streams import Stream
from howsure.learning.resampling import Resampler


def sorted_lines(data: Dataset) -> Dataset:
    """So that the order of the rows has no say in the folds."""
    names = sorted(data.variables)
    keys = [
        data.line_weights,
        *(data.numbers[name] for name in names if name in data.numbers),
        *data.select(names).codes,
    ]
    order = np.lexsort([*keys, *([data.design.clusters] if data.design else [])])
    return data.take(order[data.line_weights[order] > 0])


def held_weights(lines: Dataset, outcomes: Ints, folds: int, seed: int) -> Iterator[Floats]:
    """What each fold holds out of each line: an even share of each outcome, in whole clusters if there are any.

    Uneven shares would bias the AUC down, as a fold with many events is predicted from rows with few.
    """
    design = lines.design
    units = len(np.unique(design.clusters)) if design else int(lines.line_cases.sum())
    if units < folds:
        kind = "clusters" if design else "rows"
        raise HowsureError(f"{folds:,} folds need as many {kind}, and there are {units:,}. Use fewer folds.")
    if design is not None:
        # Clusters with a like excess of events are dealt out together, one to each fold.
        known = lines.line_weights * (outcomes != MISSING)
        excess = np.bincount(design.clusters, known * (outcomes - known @ outcomes / known.sum()), len(design.strata))
        ties = generator(seed, Stream.FOLDS, 1).random(len(excess))
        dealt = replace(design, strata=np.argsort(np.lexsort((ties, design.strata, excess))) // folds)
        yield from Resampler(replace(lines, design=dealt), seed).folds(folds)
        return
    groups = [np.flatnonzero(outcomes == outcome) for outcome in np.unique(outcomes)]
    dealers = (Resampler(lines.take(group), seed + turn).folds(folds) for turn, group in enumerate(groups))
    for parts in zip(*dealers, strict=True):
        held = np.empty(len(lines))
        held[np.concatenate(groups)] = np.concatenate(parts)
        yield held


def without(lines: Dataset, held: Floats) -> Dataset:
    """The rest of the lines. They have one stratum, since one of the table's may be left with a single cluster."""
    left = lines.line_weights - held
    rest = replace(lines, weights=left).take(np.flatnonzero(left > 1e-12 * lines.line_weights))
    if rest.design is None:
        return replace(rest, weights=None) if (rest.line_weights == 1).all() else rest
    used, clusters = np.unique(rest.design.clusters, return_inverse=True)
    total = rest.design.weight_total and rest.design.weight_total * rest.rows / lines.rows
    weights = rest.line_weights / (rest.line_weights.mean() if total else 1)
    return replace(rest, weights=weights, design=Design(clusters, np.zeros(len(used), np.int64), total))
