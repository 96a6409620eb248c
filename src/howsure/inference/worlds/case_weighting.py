"""Likelihood weighting for cases that each know other variables."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Codes, Flags, Floats, Singles
from howsure.core.conditional import Refit, Values
from howsure.core.dataset import MISSING
from howsure.inference.worlds.cases import BLANK, KNOWN, Cases, membership
from howsure.inference.worlds.drawing import drawn
from howsure.inference.worlds.findings import likelihoods
from howsure.inference.worlds.weighting import as_points

Uniforms = Callable[[int], Singles | Floats]  # from a variable to (lanes, 1 or lines, particles)


class Weighed(NamedTuple):
    """`cells` is (variables, lanes, lines, particles), and `weights` add up to 1 over the particles, or are NaN."""

    cells: Codes
    weights: Floats
    log_totals: Floats  # (lanes, lines)
    shares: Floats  # (the target's cells, lanes, lines)


def weighed(refit: Refit, cases: Cases, needed: Flags, count: int, uniforms: Uniforms, target: int | None) -> Weighed:
    """With so many particles in each line and world, through its `needed` families."""
    layout, lanes = refit.layout, refit.lanes
    cells, logs = np.zeros((len(needed), lanes, cases.lines, count), np.int16), np.zeros((lanes, cases.lines, count))
    is_known = cases.roles == KNOWN
    of_target: np.ndarray = np.ones((lanes, 1, cases.lines, count), np.float32)
    for variable, values in cases.known.items():
        cells[variable] = values.cells[..., None]
    for child in (variable for variable in layout.order if needed[variable].any()):
        lines = np.flatnonzero(needed[child])
        lines = lines[np.argsort(~is_known[child, lines], kind="stable")]
        seen, free = np.split(lines, [is_known[child, lines].sum()])
        parents = [
            Values(
                cells[at][:, lines].reshape(lanes, -1), cases.known[at].numbers if is_known[at, lines].any() else None
            )
            for at in layout.parents[child]
        ]
        found = refit.locals[child].probabilities(parents, len(lines) * count)
        chances: np.ndarray = np.broadcast_to(found, (lanes, *found.shape[1:])).reshape(lanes, -1, len(lines), count)
        with np.errstate(divide="ignore"):
            if len(seen):
                values = cases.known[child]._replace(cells=cases.known[child].cells[:, seen])
                each = likelihoods(layout.schema.variables[child], chances[:, :, : len(seen)].swapaxes(2, 3), values)
                logs[:, seen] += np.log(each).swapaxes(1, 2)
            if not len(free):
                continue
            chances = chances[:, :, len(seen) :]
            if child in cases.weights:
                chances = chances * cases.likelihoods(child, free)[..., None].astype(chances.dtype)
                logs[:, free] += np.log(chances.sum(axis=1))
        points: np.ndarray = np.broadcast_to(uniforms(child), logs.shape)[:, free].reshape(lanes, -1)
        cells[child][:, free] = drawn(chances.reshape(*chances.shape[:2], -1), points).reshape(lanes, -1, count)
        of_target = chances if child == target else of_target
    largest = np.nan_to_num(logs.max(axis=2, keepdims=True), neginf=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        totals = (weights := np.exp(logs - largest)).sum(axis=2, keepdims=True)
        weights, log_totals = weights / totals, (largest + np.log(totals / count))[..., 0]
    if target is not None:  # with nothing known below it, it counts by its chances, which leaves less noise
        above = needed[list(layout.children[target])].sum(axis=0) > 0
        chosen = cells[target][:, None] == np.arange(of_target.shape[1])[:, None, None]
        of_target = np.where(
            above[:, None], chosen, of_target / np.maximum(of_target.sum(axis=1, keepdims=True), 1e-37)
        )
    return Weighed(cells, weights, log_totals, np.einsum("wklp,wlp->kwl", of_target, weights))


def drawn_fillings(refit: Refit, cases: Cases, count: int, random: np.random.Generator) -> Codes:
    """(variables, lines): the unknown cells drawn in a single world, with numbers as points. The rest is MISSING.

    What lies above the findings is picked among so many particles by their weights, and the rest drawn forward.
    """
    layout, lines, unknown = refit.layout, np.arange(cases.lines), cases.roles != KNOWN
    upstream = cases.needed(layout, None) & (refit.has_zeros | (membership(layout) @ unknown > 0))
    found = weighed(refit, cases, upstream, count, lambda _: random.random((1, cases.lines, count)), None)
    picks = drawn(np.nan_to_num(found.weights).swapaxes(1, 2), random.random((1, cases.lines)))[0]
    cells = found.cells[:, 0, lines, picks]
    known = {at: Values(row[None], cases.known.get(at, Values(row)).numbers) for at, row in enumerate(cells)}
    below = Cases(np.where(unknown & ~upstream, BLANK, KNOWN), known, {})
    cells = weighed(refit, below, unknown & ~upstream, 1, lambda _: random.random((1, cases.lines, 1)), None).cells
    points = [
        as_points(variable, Values(row[:, :, 0] * free), random)
        for variable, row, free in zip(layout.schema, cells, unknown, strict=True)
    ]
    return np.where(unknown & (found.log_totals > -np.inf), points, MISSING).astype(np.int16)
