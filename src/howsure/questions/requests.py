"""What is asked of every world, and how one member's cells make up the results."""

import math
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.cuts import bin_labels
from howsure.core.errors import HowsureError
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.parallel import generator
from howsure.core.ranges import Between
from howsure.core.schema import Schema, Variable
from howsure.core.streams import Stream
from howsure.intervals.measures import Measure, in_range, ranges_measure, require_cases


class Twin(NamedTuple):
    """What a second copy of the intervened variables does.

    With `among`, it keeps their natural values, on which those findings bear. With `mediators`, it is set as in
    `switched`, and acts along the paths through those.
    """

    among: Evidence = Evidence()
    mediators: tuple[int, ...] = ()
    switched: Evidence = Evidence()


class Request(NamedTuple):
    """The joint distribution of the `targets`; with None, of each variable; with none, whether the evidence holds.

    With `cells`, a number's results are its histogram's points and not its bins, or what a `measure` makes of those.
    """

    targets: tuple[int, ...] | None
    evidence: Evidence
    cells: bool = False
    measure: Measure | None = None
    twin: Twin | None = None

    @property
    def is_plain(self) -> bool:
        """Whether tables alone can take it in."""
        return self.evidence.is_plain and self.twin is None


def measured(
    schema: Schema, target: int, evidence: Evidence, measure: Callable[[Variable, Between | None], Measure]
) -> Request:
    """A range of the target itself goes to the measure, which knows the number more finely than a world's cells do."""
    variable, within = schema.variables[target], dict(evidence.numbers).get(target)
    if isinstance(within, float) or (within is not None and target in evidence.forced):
        raise HowsureError(f"{variable.name!r} is both asked about and fixed. Leave it out of the evidence.")
    return Request((target,), evidence.with_number(target, None), True, measure(variable, within))


def cut_request(
    schema: Schema, targets: tuple[int, ...], cuts: tuple[float, ...], evidence: Evidence, allow_empty: bool = False
) -> tuple[Request, list[Variable]]:
    """And the targets as its results have them. Of several, the cuts are for the one that is a number."""
    shown = [schema.variables[target] for target in targets]
    numbers = [place for place, variable in enumerate(shown) if variable.cuts is not None or len(shown) == 1]
    if len(numbers) != 1:
        raise HowsureError("Cuts are for one number among the targets. Ask about each in turn.")
    axis, sizes = numbers[0], [len(variable.cell_states) for variable in shown]
    request = measured(schema, targets[axis], evidence, lambda variable, within: ranges_measure(variable, cuts, within))
    if not allow_empty:
        require_cases(shown[axis], cuts)
    within = dict(evidence.numbers).get(targets[axis])
    blank = None if within else shown[axis].blank_state
    inside = np.ones(sizes[axis]) if not isinstance(within, Between) else in_range(shown[axis], within)
    assert request.measure is not None
    ranges = np.nan_to_num(request.measure.of(np.eye(sizes[axis]))) * inside

    def jointly(shares: Floats) -> Floats:
        joint = np.tensordot(ranges, shares.reshape(*sizes, *shares.shape[1:]), (1, axis))
        joint = np.moveaxis(joint, 0, axis).reshape(-1, *shares.shape[1:])
        with np.errstate(invalid="ignore"):
            return joint / joint.sum(axis=0)

    shown[axis] = Variable(shown[axis].name, (*bin_labels(cuts), *filter(None, [blank])), cuts, True, blank)
    return request._replace(targets=targets, measure=Measure(jointly)), shown


class Shape(NamedTuple):
    """A request's results, in which each run of `sizes` adds up to 1."""

    request: Request
    variables: Sequence[Variable]
    sizes: list[int]

    @classmethod
    def of(cls, schema: Schema, request: Request) -> "Shape":
        variables = schema.variables if request.targets is None else [schema.variables[at] for at in request.targets]
        sizes = [len(variable.cell_states if request.cells else variable.states) for variable in variables]
        return cls(request, variables, sizes if request.targets is None else [math.prod(sizes) if sizes else 2])

    @property
    def results(self) -> int:
        return sum(self.sizes)

    def folded(self, schema: Schema, results: Floats) -> Floats:
        """From results in the cells of a member with this schema, along the first axis."""
        if not self.variables or not schema.has_grids:
            return results[: self.results]
        variables = [schema[variable.name] for variable in self.variables]
        sizes = [len(variable.cell_states) for variable in variables]
        if self.request.targets is None:
            parts = np.split(results, np.cumsum(sizes))
            return np.concatenate(
                [spread_out(own, part, self.request.cells) for own, part in zip(variables, parts, strict=False)]
            )
        joint = results.reshape(*sizes, *results.shape[1:])
        for axis, variable in enumerate(variables):
            joint = spread_out(variable, joint.swapaxes(0, axis), self.request.cells).swapaxes(0, axis)
        return joint.reshape(-1, *results.shape[1:])

    def in_worlds(self, fit: Fit, schema: Schema, results: Floats) -> Floats:
        """As `folded`, for (results, lanes) of worlds, each of which also has its own shares within cells."""
        found = self.folded(schema, results)
        if self.request.measure is None or not self.request.measure.splits_cells:
            return found
        factors = np.ones((1, found.shape[1]))
        for variable in self.variables:
            more = within_cells(fit, schema[variable.name], found.shape[1])
            factors = (factors[:, None] * more).reshape(-1, found.shape[1])
        return found * factors


def within_cells(fit: Fit, variable: Variable, lanes: int) -> Floats:
    """(points, lanes): each world's share of a cell at each point, over the data's.

    It is the Dirichlet that reweighted rows would give, and follows from the fit's seed so that it need not be kept.
    """
    if (grid := variable.grid) is None:
        return np.ones((len(variable.states), lanes))
    random = generator(fit.seed, Stream.WITHIN_CELLS, zlib.crc32(variable.name.encode()), round(grid.trend * 2**16))
    cases = np.maximum(np.array(grid.masses) * fit.rows, 0.5)[:, None]
    factors = random.standard_gamma(cases, (len(cases), lanes)) / cases
    factors /= (grid.within_cells.T @ factors)[grid.point_cells]
    return np.vstack((factors, np.ones((int(variable.blank_state is not None), lanes))))


def spread_out(variable: Variable, cells: Floats, points: bool) -> Floats:
    """Along the first axis, from a world's cells to the histogram's points, or else to the bins."""
    if (grid := variable.grid) is None:
        return cells
    if not points:
        return np.tensordot(np.arange(len(variable.states))[:, None] == variable.cell_states, cells, 1)
    return np.concatenate((np.tensordot(grid.within_cells, cells[: len(grid.shares)], 1), cells[len(grid.shares) :]))
