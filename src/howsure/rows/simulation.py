"""Rows drawn from a model."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from howsure.core import checks
from howsure.core.arrays import Codes, Floats, Ints
from howsure.core.conditional import Refit
from howsure.core.dataset import MISSING, Dataset
from howsure.core.errors import TooLargeError, warn
from howsure.core.evidence import Evidence, Given
from howsure.core.files import PathLike
from howsure.core.fit import Fit, Member
from howsure.core.grid import Grid
from howsure.core.labels import label
from howsure.core.limits import MAX_RESULT_CELLS
from howsure.core.network import Network
from howsure.core.parallel import generator
from howsure.core.progress import track
from howsure.core.ranges import Between
from howsure.core.schema import Schema
from howsure.inference.exact import impossible
from howsure.inference.plan import TooWideError
from howsure.inference.sampling.cases import exact_chunks, gibbs_chunks
from howsure.inference.worlds.findings import Findings
from howsure.inference.worlds.weighting import drawn_cases
from howsure.io.frames import Frame
from howsure.io.tables import decode, to_library, write_table
from howsure.io.tables.forking import stacked
from howsure.learning.local.settled import settled
from howsure.questions.asking import member_weights
from howsure.questions.identification import require_cases_identified

SAMPLERS = ("auto", "forward", "gibbs")
_CHUNK_CELLS, _PARTICLES = 2**21, 2**16


def sample(
    fit: Fit, rows: int, *, given: Given | None = None, do: Given | None = None, sampler: str = "auto",
    numbers: bool = False, seed: int | None = None, output: PathLike | None = None,
) -> Frame:  # fmt: skip
    """A frame of `rows` cases, which has `numbers` or else the names of their bins; with `output`, None."""
    schema, rows = fit.schema, checks.whole_number("rows", rows, 1)
    evidence, seed = (
        Evidence.checked(schema, given, do),
        checks.whole_number("seed", fit.seed if seed is None else seed),
    )
    require_cases_identified(fit, evidence)
    checks.choice("sampler", sampler, SAMPLERS)
    if output is None and rows * len(schema) > MAX_RESULT_CELLS:
        raise TooLargeError(
            f"{rows:,} rows are {rows * len(schema):,} cells, and the limit in memory is {MAX_RESULT_CELLS:,}. "
            "Pass output= to write them to a file."
        )
    chunks = track(_mixed_chunks(fit, rows, seed, evidence, sampler), "Sampling, chunk")
    frames = (_frame(schema, cells, evidence, numbers) for cells in chunks)
    if output is not None:
        write_table(output, frames)
        return None
    return to_library(stacked(frames), fit.origin.library)


def _frame(schema: Schema, cells: Codes, evidence: Evidence, numbers: bool) -> pl.DataFrame:
    """A known number is shared between the nearest cells, so its bin comes from the number itself."""
    codes, findings, drawn = Dataset(schema.fine, cells).in_bins(schema).codes, dict(evidence.numbers), {}
    for position, variable in enumerate(schema):
        if variable.grid is not None:
            own = _numbers(variable.grid, cells[position], findings.get(position))
            if position in findings:
                codes[position] = np.searchsorted(variable.cuts or (), own)
            if numbers:
                drawn[variable.name] = _column(variable.grid, own, isinstance(findings.get(position), float))
    return pl.DataFrame([drawn.get(column.name, column).alias(column.name) for column in decode(schema, codes)])


def _column(grid: Grid, numbers: Floats, is_given: bool) -> pl.Series:
    """Beyond a follow-up or a detection limit no number is known, so such a column is text, with ">840" or "<5"."""
    column = pl.Series(numbers, nan_to_null=True)
    column = column.cast(pl.Int64) if grid.decimals == 0 and _are_whole(numbers) else column
    if is_given or not any(grid.open):
        return column
    below, above = grid.open[0] & (numbers < grid.low), grid.open[1] & (numbers > grid.high)
    texts = column.cast(pl.String).scatter(np.flatnonzero(below), f"<{label(grid.low)}")
    return texts.scatter(np.flatnonzero(above), f">{label(grid.high)}")


def _are_whole(numbers: Floats) -> bool:
    return not (np.nan_to_num(numbers) % 1).any() and np.nanmax(np.abs(numbers), initial=0) < 2**53


def _numbers(grid: Grid, cells: Codes, finding: float | Between | None) -> Floats:
    if finding is None:
        return grid.numbers(cells)
    if not isinstance(finding, Between):
        return np.full(len(cells), finding)
    if finding.holds(grid.numbers(np.arange(len(grid.points)))).any():
        return grid.numbers(cells)
    return np.full(len(cells), finding.nearest(grid.low, grid.high))


def _within(grid: Grid, points: Codes, wanted: Between, random: np.random.Generator) -> Ints | Codes:
    """A world's cell may reach beyond the range, so each point is drawn again from the part of its cell inside."""
    allowed = wanted.holds(grid.numbers(np.arange(len(grid.points))))
    return grid.drawn(grid.point_cells[points], random, allowed) if allowed.any() else points


def _mixed_chunks(fit: Fit, rows: int, seed: int, evidence: Evidence, sampler: str) -> Iterator[Codes]:
    """Lines with numbers as points. Each comes from one member, chosen by its weight given the evidence."""
    members, weights = member_weights(fit, evidence)
    if len(members) == 1 and isinstance(members[0], Member) and evidence.is_plain:
        chunks = _chunks(members[0].network, rows, seed, evidence, sampler)
        return (codes[: len(fit.schema)] for codes in chunks)
    random, step = generator(seed), max(1, _CHUNK_CELLS // len(fit.schema))

    def from_member(member: Member | Refit, lines: int) -> Codes:
        if isinstance(member, Member) and evidence.is_plain:
            return np.hstack(list(_chunks(member.network, lines, int(random.integers(2**62)), evidence, sampler)))
        refit = settled(member) if isinstance(member, Member) else member
        findings, each = (
            Findings.of(refit.layout.schema, evidence),
            random.multinomial(lines, [1 / refit.lanes] * refit.lanes),
        )
        particles = max(_PARTICLES // refit.lanes, 4 * int(each.max())) if evidence.observed else 1
        worlds = [(refit.take(slice(lane, lane + 1)), count) for lane, count in enumerate(each.tolist()) if count]
        cases = np.hstack([drawn_cases(world, findings, particles, count, random)[..., 0] for world, count in worlds])
        if (cases == MISSING).any():
            raise impossible(fit.schema, evidence)
        for position, finding in evidence.numbers:
            if isinstance(finding, Between) and (grid := refit.layout.schema.variables[position].grid):
                cases[position] = _within(grid, cases[position], finding, random)
        return cases

    def chunk(lines: int) -> Codes:
        shares = zip(members, random.multinomial(lines, weights).tolist(), strict=True)
        cells = np.hstack([from_member(member, own)[: len(fit.schema)] for member, own in shares if own])
        return cells[:, random.permutation(lines)]

    return (chunk(min(step, rows - first)) for first in range(0, rows, step))


def _chunks(network: Network, rows: int, seed: int, evidence: Evidence, sampler: str) -> Iterator[Codes]:
    if sampler != "gibbs":
        try:
            return exact_chunks(network, rows, seed, evidence)
        except TooWideError as error:
            if sampler == "forward":
                raise
            warn(f"{error.shortfall}. These rows come from Gibbs sampling instead.")
    return gibbs_chunks(network, rows, seed, evidence)
