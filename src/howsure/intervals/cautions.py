"""What a user should know before relying on an interval."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from howsure.core.errors import listing
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.graph import Graph
from howsure.core.grid import Grid
from howsure.core.labels import label
from howsure.core.ranges import Between
from howsure.graphs.separation import arc_matters
from howsure.intervals.by_row import by_row_cautions
from howsure.intervals.directions import direction_cautions
from howsure.intervals.drivers import Drivers
from howsure.intervals.methods import METHODS
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import Spread
from howsure.intervals.undecided import undecided_cautions

FEW_CASES = 20
_DECIDING_SHARE = 0.5
_PRIOR_SHARE = 0.25
_PRIORS_APART = 0.3  # of the interval's width
_NOTICEABLE = 0.01
_MANY_LOST = 0.01


def cautions(fit: Fit, found: Spread, settings: IntervalSettings, drivers: Drivers | None = None) -> tuple[str, ...]:
    thin = () if drivers is None else _few_cases(drivers)
    return (*fit.warnings, *thin, *_prior_deciding(fit, found, drivers), *_method_limits(fit, found, settings, drivers))


def _few_cases(drivers: Drivers) -> Iterator[str]:
    tally = drivers.tally
    thin_shares = drivers.shares * (drivers.backing <= FEW_CASES)
    if thin_shares.sum() > _DECIDING_SHARE:
        row = int(thin_shares.argmax())
        cases, worth = round(float(tally.support[row]), 1), round(float(tally.support[row] / drivers.effects[row]), 1)
        design = f", which the design makes worth {worth:g}" if worth != cases else ""
        yield (
            f"Few rows decide this answer: {tally.layout.row_name(row)} rests on "
            f"{cases or 'no':{'g' if cases else ''}} case{'' if cases == 1 else 's'}{design}."
        )


def _prior_deciding(fit: Fit, found: Spread, drivers: Drivers | None) -> Iterator[str]:
    if len(found.lows) > 1:
        apart = np.maximum(np.ptp(found.lows, axis=0), np.ptp(found.highs, axis=0))
        widths = found.highs.max(axis=0) - found.lows.min(axis=0)
        if (apart > np.maximum(_PRIORS_APART * widths, _NOTICEABLE)).any():
            yield "The prior decides much of this answer: reasonable priors disagree, and the interval spans them."
    elif drivers is not None and fit.prior.name != "mle" and drivers.shares @ drivers.prior_shares > _PRIOR_SHARE:
        yield "The prior decides much of this answer: the data does little to outweigh it."


def _method_limits(fit: Fit, found: Spread, settings: IntervalSettings, drivers: Drivers | None) -> Iterator[str]:
    if found.lost > _MANY_LOST:
        yield f"The evidence was impossible in {found.lost:.0%} of the draws, which the interval leaves out."
    if (
        found.draws is not None
        and not settings.few_worlds
        and (found.draws.shape[1] / len(found.lows) + 1) * settings.tails[0] < 1
    ):
        yield (
            f"These draws are too few to find the ends of a {100 * settings.level:.10g}% interval, so it is too "
            "narrow. Raise draws= (--draws)."
        )
    yield from METHODS[settings.method].limits(fit, found, settings, drivers)


def one_state_cautions(fit: Fit, targets: Iterable[int]) -> tuple[str, ...]:
    """With no events yet, the data doesn't even name the event."""
    variables = (fit.schema.variables[target] for target in targets)
    if not (names := [own.name for own in variables if len(own.states) == 1 and not own.declared]):
        return ()
    return (
        f"The data shows only one state of {listing(names)}, so the model takes it as certain. If there are others, "
        "declare them with states= (--states) to get an interval.",
    )


def target_cautions(fit: Fit, targets: Sequence[int], evidence: Evidence) -> tuple[str, ...]:
    """What holds of a question however it is answered."""
    return (
        one_state_cautions(fit, targets)
        + by_row_cautions(fit, targets)
        + direction_cautions(fit, targets, evidence)
        + graph_cautions(fit, targets, evidence)
        + range_cautions(fit, evidence)
        + undecided_cautions(fit, targets, evidence)
    )


def graph_cautions(fit: Fit, targets: Sequence[int], evidence: Evidence) -> tuple[str, ...]:
    """The strongest contradiction that the answer rests on. With no targets, it is the evidence's probability."""
    if not fit.contradictions:
        return ()
    names = fit.schema.names
    do = {names[own] for own in (*dict(evidence.do), *evidence.forced)}
    exact = {*dict(evidence.hard), *(own for own, number in evidence.numbers if isinstance(number, float))}
    given = {names[own] for own in exact if targets} - do
    # Evidence that leaves a variable open screens nothing off, and counts as asked about.
    asked = {names[own] for own in (*targets, *exact, *dict(evidence.soft), *dict(evidence.numbers))} - given - do
    graph = fit.graph  # the arcs go in one by one, as two may together join what neither does alone
    for arc, caution in mending_arcs(fit):
        if arc_matters(graph, arc, asked, given, do):
            return (caution,)
        graph = Graph([*graph.arcs, arc], graph.variables)
    return ()


def mending_arcs(fit: Fit) -> Iterator[tuple[tuple[str, str], str]]:
    """Strongest first, each with the caution for an answer that it would change."""
    strongest = {own.arc: own for own in reversed(fit.contradictions)}
    for arc, found in sorted(strongest.items(), key=lambda pair: pair[1].p_value):
        yield (
            arc,
            f"This answer rests on the graph's claim that {found}, which the data contradicts, so it may be wrong "
            f"beyond its interval. Add the arc {arc[0]!r} -> {arc[1]!r}.",
        )


def range_cautions(fit: Fit, evidence: Evidence) -> tuple[str, ...]:
    """A range counts as its number nearest to the data."""
    cautions = []
    for variable, finding in evidence.numbers:
        grid = fit.schema.variables[variable].grid
        assert grid is not None
        nearest = float(np.clip(grid.mean, finding.low, finding.high)) if isinstance(finding, Between) else finding
        if not grid.low <= nearest <= grid.high:
            cautions.append(
                f"{Evidence(numbers=((variable, finding),)).describe(fit.schema)} is {outside_the_data(grid)}"
            )
    return tuple(cautions)


def outside_the_data(grid: Grid) -> str:
    low, high = (label(float(f"{end:.8g}")) for end in (grid.low, grid.high))
    return (
        f"outside the range of the data, about {low} to {high}. No row shows whether the trend goes on, so the "
        "interval allows for levelling off or going on, though never for an outcome beyond those in the data."
    )
