"""One request, put to refitted worlds: exactly where that is quick, and else by likelihood weighting."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.conditional import Refit
from howsure.core.limits import MAX_INFERENCE_BYTES
from howsure.inference.plan import TooWideError
from howsure.inference.worlds.drawing import lattice
from howsure.inference.worlds.elimination import Elimination
from howsure.inference.worlds.findings import Findings
from howsure.inference.worlds.weighting import Particles

# In each world. With as many particles as rows, their noise is a small part of an interval.
_FEWEST_PARTICLES, _USUAL_PARTICLES, _MOST_PARTICLES = 2**9, 2**13, 2**15
_LEAST_EFFECTIVE = 100
_EXACT_PREFERENCE = 2.0  # how many times dearer than sampling an exact answer may be
_MOST_SEPARATE = 64  # variables, whose marginals are each exact where they can be, as a query's would
_BLOCK_ROWS = 2**15


class Effort(NamedTuple):
    """`first_world` numbers the lanes among all worlds, so that each has its own points."""

    particles: int
    seed: int = 0
    first_world: int = 0
    inference: str = "auto"

    @classmethod
    def of(
        cls, rows: float, seed: int, first_world: int = 0, inference: str = "auto", each: float | None = None
    ) -> "Effort":
        wanted = (
            np.clip(rows, _FEWEST_PARTICLES, _USUAL_PARTICLES) if each is None else np.clip(each, 64, _MOST_PARTICLES)
        )
        return cls(2 ** round(math.log2(wanted)), seed, first_world, inference)


class Found(NamedTuple):
    """`shares` is (results, lanes, lines), as are its `errors` if it was sampled. `log_totals` is (lanes, lines)."""

    shares: Floats
    log_totals: Floats
    errors: Floats | None = None
    samples: int = 0
    effective_size: float = math.inf


def solved(
    refit: Refit, findings: Findings, targets: Sequence[int] | None, effort: Effort, whole: bool = False
) -> Found:
    """Without `targets`, every variable's marginal in turn. The totals are the evidence's only if `whole`."""
    if (exactly := _exact(refit, findings, targets, effort, whole)) is not None:
        return exactly
    if effort.inference == "exact":
        raise TooWideError(MAX_INFERENCE_BYTES, at_least=True)
    step = max(1, _BLOCK_ROWS // effort.particles)
    parts = [
        _sampled(refit, findings.take(slice(first, first + step)), targets, effort, whole, findings.lines == 1)
        for first in range(0, findings.lines, step)
    ]
    if parts[0].errors is None:
        return parts[0]
    shares, totals, errors = (
        np.concatenate(arrays, axis=-1) for arrays in zip(*(part[:3] for part in parts), strict=True)
    )
    if targets is None and len(sizes := refit.layout.schema.fine.sizes) <= _MOST_SEPARATE:
        for variable, first in enumerate(np.cumsum([0, *sizes[:-1]])):
            if variable not in findings.known and (alone := _exact(refit, findings, (variable,), effort, False)):
                shares[first : first + sizes[variable]], errors[first : first + sizes[variable]] = alone.shares, 0
    return Found(shares, totals, errors, parts[0].samples, min(part.effective_size for part in parts))


def _needed(refit: Refit, findings: Findings, targets: Sequence[int] | None, whole: bool) -> list[int]:
    asked = range(len(refit.locals)) if targets is None else targets
    return findings.needed(refit.layout, asked, whole or targets is None or refit.has_zeros)


def _exact(
    refit: Refit, findings: Findings, targets: Sequence[int] | None, effort: Effort, whole: bool
) -> Found | None:
    tables = _needed(refit, findings, targets, whole)
    sampling = _EXACT_PREFERENCE * effort.particles * sum(refit.locals[variable].cost for variable in tables) + 1
    elimination = Elimination(refit, findings, targets, tables)
    if not elimination.costs_at_most({"auto": sampling, "exact": math.inf}.get(effort.inference, not tables)):
        return None
    shares, totals = elimination.run()
    if targets is None:
        sizes = [1 if variable in findings.known else refit.layout.schema.fine.sizes[variable] for variable in tables]
        by_variable = dict(zip(tables, np.split(shares, np.cumsum(sizes)), strict=False))
        shares = _all_marginals(refit, findings, by_variable) + 0 * shares[0]
    return Found(shares, totals)


def _all_marginals(refit: Refit, findings: Findings, unknown: dict[int, Floats]) -> Floats:
    parts = []
    for position, variable in enumerate(refit.layout.schema):
        if (values := findings.known.get(position)) is None:
            parts.append(unknown[position])
            continue
        cells = np.arange(len(variable.cell_states))
        if variable.grid is not None and values.numbers is not None:
            cells = np.append(cells, np.searchsorted(variable.grid.edges, values.numbers))
        chosen = np.arange(len(variable.cell_states))[:, None, None] == cells[values.cells]
        parts.append(np.broadcast_to(chosen, (len(chosen), refit.lanes, findings.lines)))
    return np.concatenate(parts, dtype=np.float64)


def _sampled(
    refit: Refit, findings: Findings, targets: Sequence[int] | None, effort: Effort, whole: bool, is_alone: bool
) -> Found:
    dimensions = {variable: place for place, variable in enumerate(refit.layout.order)}
    worlds, count = range(effort.first_world, effort.first_world + refit.lanes), effort.particles
    # Evidence that can't move the answer is weighed too, so that every question has the same particles.
    tables = findings.needed(refit.layout, range(len(refit.locals)) if targets is None else targets, True)
    weighed = set(upstream := findings.needed(refit.layout, (), True))
    while True:

        def uniforms(variable: int, count: int = count) -> Floats:
            points = lattice(count, dimensions[variable], worlds, effort.seed)
            return np.repeat(points, findings.lines, axis=1) if findings.lines > 1 else points  # type: ignore[return-value]

        particles = Particles(refit, findings, count, uniforms, set(tables if targets is None else targets))
        particles.weigh(upstream)
        if particles.effective_size >= _LEAST_EFFECTIVE or count * findings.lines >= _MOST_PARTICLES:
            break
        # A long run of findings leaves few particles any weight, and exact sums may cost less than enough of them.
        enough = effort._replace(particles=round(count * _LEAST_EFFECTIVE / max(particles.effective_size, 1)))
        if is_alone and (exactly := _exact(refit, findings, targets, enough, whole)) is not None:
            return exactly
        count = min(4 * count, _MOST_PARTICLES)
    # The even points are a lattice too, and how far they alone would be off bounds the error.
    even = particles.weights * (np.arange(count) % 2 == 0)[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        both = particles.weights, even / even.sum(axis=1, keepdims=True)
    each: list[dict[int, Floats]] = [{}, {}]
    for variable in tables:
        particles.weigh([variable] * (variable not in weighed))
        if targets is None and variable not in findings.known:
            for unknown, weights in zip(each, both, strict=True):
                unknown[variable] = particles.shares((variable,), weights)
            particles.chances.pop(variable, None)  # those of a thousand steps would fill the memory
    found, by_even = (
        _all_marginals(refit, findings, unknown) if targets is None else particles.shares(targets, weights)
        for unknown, weights in zip(each, both, strict=True)
    )
    errors = np.nan_to_num(by_even - found)
    return Found(found, particles.log_totals, errors, count * refit.lanes, particles.effective_size * refit.lanes)
