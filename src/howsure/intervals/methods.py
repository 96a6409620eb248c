"""The methods of making an interval. Nothing else tells them apart by name."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.conditional import Refit
from howsure.core.errors import HowsureError
from howsure.core.fit import Fit, Member
from howsure.fitting.worlds.assembly import replicated
from howsure.intervals import formulas
from howsure.intervals.draws import KEPT_CELLS, Batch, bootstrap_batches, lane_cells, posterior_batches
from howsure.intervals.drivers import Drivers
from howsure.intervals.formulas import Asker, Bounder
from howsure.intervals.moments import beta_interval
from howsure.intervals.settings import USUAL_DRAWS, IntervalSettings
from howsure.intervals.spread import Bounds, Spread, summarize

_FEWER_DRAWS = 1200  # where each is dear; an end is then still known to a tenth of a standard deviation
_REPLICATES, _REFITTED_REPLICATES = 1000, 200  # with blanks or regressions, each is a whole fit
_KEPT_SETTINGS = 3
_DECIDING_SHARE = 0.5

Made = TypeVar("Made")


class Method(NamedTuple):
    """For tables it has either `lanes` or a `formula`. Where a fit has worlds, `worlds` may give those that serve."""

    usual_draws: Callable[[Fit], int]
    limits: Callable[[Fit, Spread, IntervalSettings, Drivers | None], Iterator[str]]
    lanes: Callable[[Fit, Sequence[Member], IntervalSettings], Iterator[Batch]] | None = None
    formula: Callable[[Fit, Asker, IntervalSettings, Bounder], Spread] | None = None
    worlds: Callable[[Fit, IntervalSettings], tuple[Refit, ...]] | None = None


def _posterior_draws(fit: Fit) -> int:
    members = fit.members()
    affordable = int(KEPT_CELLS / lane_cells(members)) if fit.pool else USUAL_DRAWS
    return min(max(affordable, _FEWER_DRAWS), USUAL_DRAWS)


def _no_limits(fit: Fit, found: Spread, settings: IntervalSettings, drivers: Drivers | None) -> Iterator[str]:
    return iter(())


def _bootstrap_limits(fit: Fit, found: Spread, settings: IntervalSettings, drivers: Drivers | None) -> Iterator[str]:
    if (found.highs == found.lows).all():
        yield "Every bootstrap replicate gave the same answer. That is no certainty: use the posterior method."
    elif drivers is not None:
        tally = drivers.tally
        if drivers.shares @ (np.minimum.reduceat(tally.counts, tally.layout.row_starts) == 0) > _DECIDING_SHARE:
            yield (
                "This answer rests on outcomes that no row has, which resampling can never bring in, so the bootstrap "
                "interval is too narrow. Use the posterior method."
            )


def _stored_worlds(fit: Fit, settings: IntervalSettings) -> tuple[Refit, ...]:
    return fit.refits(settings.fixed_graph)


def _replicates(fit: Fit) -> int:
    return _REPLICATES if fit.em is None and not fit.worlds else _REFITTED_REPLICATES


def _replicated_worlds(fit: Fit, settings: IntervalSettings) -> tuple[Refit, ...]:
    pooled = fit.is_pooled and not settings.fixed_graph
    return _remembered(fit, settings, lambda: replicated(fit, settings.rows(), pooled, settings.draws, settings.seed))


def _three_network_limits(
    fit: Fit, found: Spread, settings: IntervalSettings, drivers: Drivers | None
) -> Iterator[str]:
    yield "The three networks are not bounds, so this interval holds the truth less often than its level says."
    if fit.is_pooled and not settings.fixed_graph:
        yield "The three-network method takes the learned graph as known."


METHODS = {
    "posterior": Method(_posterior_draws, _no_limits, posterior_batches, worlds=_stored_worlds),
    "bootstrap": Method(_replicates, _bootstrap_limits, bootstrap_batches, worlds=_replicated_worlds),
    # Stored worlds give the mean and the variance that the gradient would, and the same Beta follows.
    "delta": Method(_posterior_draws, _no_limits, formula=formulas.delta, worlds=_stored_worlds),
    "three-network": Method(_posterior_draws, _three_network_limits, formula=formulas.three_networks),
}
DRAWING = tuple(name for name, method in METHODS.items() if method.lanes)


def default_draws(fit: Fit, method: str, level: float = 0.95) -> int:
    """Past a level of 99%, more are needed to find the ends."""
    usual = METHODS.get(method, METHODS["posterior"]).usual_draws(fit)
    return round(usual * min(max(1, 0.01 / (1 - level)), 25))


_recent: WeakKeyDictionary[Fit, dict[object, Any]] = WeakKeyDictionary()


def _remembered(fit: Fit, settings: IntervalSettings, make: Callable[[], Made], kind: str = "worlds") -> Made:
    """A fit keeps its latest draws, so that further questions are quick."""
    key = kind, settings.method, settings.draws, settings.seed, settings.fixed_graph and fit.is_pooled
    if key not in (recent := _recent.get(fit, {})):
        _recent[fit] = recent = dict([*recent.items(), (key, make())][-_KEPT_SETTINGS:])
    return recent[key]


def batches(fit: Fit, settings: IntervalSettings) -> list[Batch]:
    """The method's lanes of tables, if it has any."""
    if (lanes := METHODS[settings.method].lanes) is None or not fit.is_uncertain:
        return []
    return _remembered(fit, settings, lambda: list(lanes(fit, fit.members(settings.fixed_graph), settings)), "tables")


def worlds_for(fit: Fit, settings: IntervalSettings) -> tuple[Refit, ...]:
    """The method's settled worlds, or none where its intervals come from tables."""
    worlds = METHODS[settings.method].worlds
    return worlds(fit, settings) if worlds and fit.refits(settings.fixed_graph) else ()


def spread(
    fit: Fit, values: Floats, groups: Sequence[Floats], ask: Asker, settings: IntervalSettings,
    bound: Bounder = beta_interval, bounds: Bounds = (0.0, 1.0),
) -> Spread | None:  # fmt: skip
    """From the results' draws in `groups`, or for a formula by `ask`. None for a network without counts."""
    if not fit.is_uncertain:
        return None
    if groups or (formula := METHODS[settings.method].formula) is None:
        return summarize(groups, settings, bounds)
    found = formula(fit, cache(ask), settings, bound)
    return found.moved_to(values) if fit.worlds else found


def require_draws(fit: Fit, settings: IntervalSettings) -> None:
    if fit.is_uncertain and settings.method not in DRAWING:
        raise HowsureError(
            f"The {settings.method} method works on the probabilities of states, not on means, cuts or curves. "
            "Use the posterior or bootstrap method."
        )
