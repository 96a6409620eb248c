"""Plausible values of the parameters, as lanes: drawn from the posterior, or estimated from bootstrap replicates."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.conditional import Refit
from howsure.core.fit import Fit, Member
from howsure.core.parallel import generator, on_threads
from howsure.core.sharing import sharing_of
from howsure.core.streams import Stream
from howsure.fitting.censoring import with_ranges_drawn
from howsure.fitting.sampled_blanks import tables_under
from howsure.intervals.em_bootstrap import em_replicates
from howsure.intervals.settings import IntervalSettings
from howsure.learning.local.settled import SettledTable, settled
from howsure.learning.replicate_kernels import BLOCK
from howsure.learning.resampling import ReplicateCounter, Resampler, in_order

KEPT_CELLS = 2**25
_BATCH_CELLS = 2**23
_WORTH_A_THREAD = 5_000  # draws in a table
_REPLICATES_PER_FILLING = 8


class Batch(ABC):
    """Lanes of one member under one prior, its `group`.

    A family is drawn when first needed, and alike every time, so threads that race write the same numbers.
    """

    def __init__(self, member: Member, group: int, lanes: range, keep: bool) -> None:
        self.member, self.layout, self.group, self.lanes = member, member.layout, group, len(lanes)
        self.numbers, self._keep = lanes, keep
        self._ready: set[int] = set()

    @cached_property
    def _kept(self) -> Floats:
        return np.zeros((self.layout.cells, self.lanes))

    def values(self, tables: Iterable[int]) -> Floats:
        """(cells, lanes), in which only these tables are sure to be set."""
        values = self._kept if self._keep else np.zeros((self.layout.cells, self.lanes))
        if wanted := [table for table in tables if table not in self._ready]:
            self._fill(values, wanted)
            if self._keep:
                self._ready.update(wanted)
        return values

    def tables(self, variables: Iterable[int] | None = None) -> Iterator[Floats]:
        """Each variable's draws, or each of these variables', as (rows, states, lanes), with numbers in their bins."""
        wanted = list(range(len(self.layout.sizes)) if variables is None else variables)
        return map(partial(self.layout.table, self.values(wanted)), wanted)

    def settled(self, variables: Sequence[int] | None = None) -> Refit:
        """Its lanes as worlds. With `variables`, only those are drawn, and the others stand in with their values."""
        tables, wanted = (
            list(settled(self.member).locals),
            range(len(self.layout.sizes)) if variables is None else variables,
        )
        for variable, table in zip(wanted, self.tables(wanted), strict=True):
            tables[variable] = SettledTable(self.layout.variables(variable), table.T)
        return Refit(self.layout, tuple(tables))

    @abstractmethod
    def _fill(self, values: Floats, tables: list[int]) -> None: ...


class _PosteriorBatch(Batch):
    def __init__(self, member: Member, group: int, lanes: range, keep: bool, seed: int) -> None:
        super().__init__(member, group, lanes, keep)
        self._key = seed, Stream.POSTERIOR, group, lanes.start
        self._numbers = sharing_of(member).numbers  # a local model has the same values in all its places

    def _fill(self, values: Floats, tables: list[int]) -> None:
        layout = self.layout

        def draw(table: int) -> None:
            random = generator(*self._key, self._numbers[table])
            layout.table(values, table)[:] = self.member.locals[table].draw(self.group, self.numbers, random)

        threads = None if self.lanes * layout.cells >= _WORTH_A_THREAD * len(layout.sizes) else 1
        homes = {self._numbers[table]: table for table in tables}
        for _ in on_threads(draw, list(homes.values()), threads):
            pass
        for table in {*tables} - {*homes.values()}:
            values[layout.span(table)] = values[layout.span(homes[self._numbers[table]])]


class _BootstrapBatch(Batch):
    def __init__(self, member: Member, lanes: range, keep: bool, resampler: Resampler) -> None:
        super().__init__(member, 0, lanes, keep)
        self._resampler, self._blocks = resampler, range(lanes.start // BLOCK, -(-lanes.stop // BLOCK))
        self._own = slice(lanes.start % BLOCK, lanes.start % BLOCK + len(lanes))

    def _fill(self, values: Floats, tables: list[int]) -> None:
        layout = self.layout
        counts = np.hstack(list(on_threads(ReplicateCounter(layout, self._resampler, tables).count, self._blocks)))
        for table in tables:
            own = layout.table(counts, table)[..., self._own].astype(np.float64)
            layout.table(values, table)[:] = self.member.locals[table].estimate(own)


class _WholeBatch(Batch):
    """For EM, which settles all tables together."""

    def __init__(self, member: Member, lanes: range, values: Floats) -> None:
        super().__init__(member, 0, lanes, True)
        self._values = values

    def _fill(self, values: Floats, tables: list[int]) -> None:
        values[:] = self._values


def posterior_batches(fit: Fit, members: Sequence[Member], settings: IntervalSettings) -> Iterator[Batch]:
    groups, keep = range(max(member.groups for member in members)), _affordable(members, settings)
    for turn, group in enumerate(groups):
        for member, lanes in _share_out(members, (settings.draws + turn) // len(groups)):
            yield _PosteriorBatch(member, group, lanes, keep, settings.seed)


def bootstrap_batches(fit: Fit, members: Sequence[Member], settings: IntervalSettings) -> Iterator[Batch]:
    """With blanks, each replicate is a run of EM; or where they are sampled, a few share each filling of them."""
    rows, keep = (
        with_ranges_drawn(replace(settings.rows(), schema=fit.main.layout.schema), settings.seed),
        _affordable(members, settings),
    )
    shares = list(_share_out(members, settings.draws))
    if not rows.missing:
        resampler = Resampler(in_order(rows), settings.seed)
        yield from (_BootstrapBatch(member, lanes, keep, resampler) for member, lanes in shares)
    elif fit.em is not None and not fit.em.sampled:
        yield from (
            _WholeBatch(own, lanes, em_replicates(fit, own, rows, lanes, settings.seed)) for own, lanes in shares
        )
    else:
        step = _REPLICATES_PER_FILLING
        runs = [
            (member, lanes[first : first + step]) for member, lanes in shares for first in range(0, len(lanes), step)
        ]
        for (member, lanes), table in zip(runs, tables_under(fit.main, rows, len(runs), settings.seed), strict=True):
            yield _BootstrapBatch(member, lanes, keep, Resampler(in_order(table), settings.seed))


def lane_cells(members: Sequence[Member]) -> float:
    """The numbers in one draw of a whole member, on average."""
    return sum(member.weight * member.lane_cells for member in members) / sum(member.weight for member in members)


def _affordable(members: Sequence[Member], settings: IntervalSettings) -> bool:
    return lane_cells(members) * settings.draws <= KEPT_CELLS


def _share_out(members: Sequence[Member], lanes: int) -> Iterator[tuple[Member, range]]:
    """Give each member lanes in proportion to its weight, in runs that bound memory."""
    weights = np.cumsum([0, *(member.weight for member in members)])
    bounds = np.round(lanes * weights / weights[-1]).astype(int).tolist()
    for member, first, last in zip(members, bounds, bounds[1:], strict=False):
        most = max(1, _BATCH_CELLS // member.lane_cells)
        most -= most % BLOCK if most > BLOCK else 0
        for start in range(first, last, most):
            yield member, range(start, min(start + most, last))
