"""Keeping single cases out of a fit: their survey weights, and the small counts of graphs that are only pooled."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.core.conditional import Conditional, Refit
from howsure.core.dataset import Dataset
from howsure.core.fit import Member
from howsure.core.graph import Graph
from howsure.core.histogram import FEWEST_CASES, histogram
from howsure.core.local import Family, Local
from howsure.core.network import Layout
from howsure.core.parallel import generator
from howsure.core.streams import Stream
from howsure.fitting.members import CasesOf, Positions, families_of
from howsure.inference.sampling.ancestral import sample_dataset
from howsure.learning.local.cases import cases_of, combinations, tabled
from howsure.learning.local.plain import PlainTable
from howsure.learning.local.settled import SettledTable
from howsure.learning.local.summarised import OmittedTable

_IMAGINED_CASES = 2**14
_UNSEEN = 0.1  # of an imagined case, in a cell that has none


def with_shared_weights(data: Dataset, graph: Graph) -> Dataset:
    """A survey's case in a cell of fewer than five takes the mean of five or more like weights (microaggregation)."""
    if data.design is None or not data.design.weight_total:
        return data
    weights, schema, points = data.line_weights, data.schema, data.fine
    counted, exposed = weights > 0, np.zeros(len(data), bool)
    for position, name in enumerate(data.variables):
        family = [position, *(schema.index(parent) for parent in graph.parents(name) if parent in schema)]
        for table, columns in ((data, family), (points, [position])):
            cells = combinations(table.codes[columns] + 1, [table.schema.sizes[at] + 1 for at in columns])[1]
            exposed |= counted & (np.bincount(cells, counted)[cells] < FEWEST_CASES)
    if not exposed.any():
        return data
    values, lines = np.unique(weights[counted], return_counts=True)
    groups = histogram(values, cases := lines.astype(np.float64), cases, (), True)
    shared = np.where(exposed, groups.points[np.searchsorted(groups.edges, weights)], weights)
    return replace(data, weights=shared * (weights.sum() / shared.sum()))


def is_small(counts: Floats) -> Flags:
    return counts < FEWEST_CASES - 1e-9


def suppressed(counts: Floats, small: Flags, expected: Floats) -> Floats:
    """The `small` cells of a table share their cases as `expected`, also in each table along a third axis."""
    if not small.any():
        return counts
    found = counts.copy()
    found[small] = np.multiply.outer(expected[small] / expected[small].sum(), counts[small].sum(axis=0))
    return found


def is_listed(family: Positions, layout: Layout) -> bool:
    """Whether a table of this graph has the family's counts anyway."""
    return any({*family} <= {*layout.family(member)} for member in family)


def _expected_by(main: Member, seed: int) -> Callable[[Family, Positions], Floats]:
    imagined = cache(lambda: sample_dataset(main.network, _IMAGINED_CASES, seed))
    return lambda family, positions: tabled(family, cases_of([imagined()], positions))[0] + _UNSEEN


def suppressed_pool(pool: Sequence[Member], main: Member, seed: int) -> tuple[Member, ...]:
    """Pooled graphs have wide families, whose counts can amount to the rows. Small ones become what `main` expects."""
    expected_in, found = _expected_by(main, seed), dict[Local, Local]()

    def table(local: Local, positions: Positions) -> Local:
        if is_listed(positions, main.layout) or not isinstance(local, PlainTable) or local.counts is None:
            return local
        small, expected = is_small(local.counts), expected_in(local.family, positions)
        counts, *completions = (suppressed(part, small, expected) for part in (local.counts, *local.completions))
        return replace(local, counts=counts, completions=tuple(completions), given=None)

    for member in pool:
        for local, positions in zip(member.locals, families_of(member.layout), strict=True):
            if local not in found:
                found[local] = table(local, positions)
    return tuple(replace(member, locals=tuple(map(found.__getitem__, member.locals))) for member in pool)


def suppressed_worlds(refits: Sequence[Refit], main: Member, cases: CasesOf, seed: int) -> tuple[Refit, ...]:
    """As `suppressed_pool`, for worlds that are plain tables, whose mean would give the counts back."""
    expected_in, random = _expected_by(main, seed), generator(seed, Stream.SUPPRESSION)

    def table(local: Conditional, positions: Positions) -> Conditional:
        if is_listed(positions, main.layout) or not isinstance(local, SettledTable):
            return local
        counts = tabled(local.family, cases(positions))[0]
        small, (rows, states) = is_small(counts), counts.shape
        filled = suppressed(counts, small, expected_in(local.family, positions))
        drawn = random.standard_gamma(filled[..., None] + 1 / states, (rows, states, local.lanes)) + 1e-12
        weighted = np.where(small[..., None], drawn, local.tables.T * (counts.sum(axis=1)[:, None, None] + 1))
        return SettledTable.of(local.family, (weighted / weighted.sum(axis=1, keepdims=True)).astype(np.float32))

    return tuple(replace(refit, locals=tuple(map(table, refit.locals, families_of(refit.layout)))) for refit in refits)


def amounts_to_rows(local: Local, main: Member) -> bool:
    """Whether a table spans every column, and has most of its cases in cells of fewer than five."""
    if local.counts is None or not 1 < len(local.family) == len(main.locals):
        return False
    return bool(2 * local.counts[is_small(local.counts)].sum() > local.counts.sum())


def without_rows(main: Member) -> Member:
    """For a learned graph whose answers come from worlds, so that its tables are only for listing."""
    tables = (OmittedTable(local.family) if amounts_to_rows(local, main) else local for local in main.locals)
    return replace(main, locals=tuple(tables))
