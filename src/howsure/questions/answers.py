"""Answers to queries."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import product
from typing import Any

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.display import Displayed
from howsure.core.errors import HowsureError
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.network import Layout
from howsure.core.ranges import Between
from howsure.core.schema import Variable
from howsure.fitting.listing import without_table
from howsure.inference import exact
from howsure.inference.plan import TooWideError
from howsure.intervals.cautions import cautions, graph_cautions, target_cautions
from howsure.intervals.drivers import driver_columns, find_drivers
from howsure.intervals.formulas import Asker
from howsure.intervals.measures import in_range, too_few_cases
from howsure.intervals.methods import spread
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import Spread, estimates
from howsure.io.frames import Frame, frame_of
from howsure.questions import account
from howsure.questions.asking import Distribution, distributions
from howsure.questions.overlap import WORTH_SAYING, lack_of_overlap
from howsure.questions.requests import Request

_WORTH_DRIVERS = 10**6  # products in all: finding each marginal's thin rows takes a query of its own


class Answer(Displayed, Mapping[Any, Estimate]):
    """An Estimate for each state of the target, or for each tuple of states of several targets.

    `draws` holds the answer in each draw as (draws, states), or None for a method that makes none.
    `sampling` tells the Monte Carlo error of an answer found by sampling, and is None for an exact one.
    """

    def __init__(
        self,
        fit: Fit,
        targets: tuple[int, ...],
        evidence: Evidence,
        found: Sequence[Estimate],
        spread: Spread | None = None,
        sampling: Any = None,
        request: Request | None = None,
        shown: Sequence[Variable] = (),
        settings: IntervalSettings | None = None,
    ) -> None:
        if general := target_cautions(fit, targets, evidence):
            found = [replace(own, warnings=own.warnings + general) for own in found]
        self._fit, self._targets, self._evidence, self._estimates = fit, targets, evidence, found
        self._variables = list(shown) or [fit.schema.variables[target] for target in targets]
        self._request, self._settings = (
            request or Request(targets, evidence),
            settings or IntervalSettings(seed=fit.seed),
        )
        self.draws = None if spread is None or spread.draws is None else spread.draws.T
        self.sampling = sampling

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self._variables)

    @cached_property
    def question(self) -> str:
        """Such as "P(Cancer | Smoker=yes)"."""
        return self._evidence.question(self._fit.schema, ", ".join(self.targets))

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._estimates[0].warnings

    def table(self) -> Frame:
        """A frame of state, value, sd, low and high."""
        numbers = {name: [getattr(own, name) for own in self._estimates] for name in ("value", "sd", "low", "high")}
        return frame_of({"state": self._labels()} | numbers, self._fit.origin.library)

    def drivers(self, state: Any = None) -> Frame:
        """The table rows behind the uncertainty of one state (the least sure, by default), largest share first.

        `derivatives` tells how fast that state's probability moves with the row's parameter for each of `states`.
        Where no tables lie behind the answer, as with numbers or a learned graph, the lines are the findings.
        """
        result = least_sure([own.sd or 0 for own in self._estimates]) if state is None else self._position(state)
        if self._fit.refits(self._settings.fixed_graph):
            columns = account.driver_columns(self._fit, self._request, result, self._settings)
        else:
            columns = driver_columns(self._fit, self._in_tables(), result)
        columns["target_state"] = [self._labels()[result]] * len(columns["share"])
        return frame_of(columns, self._fit.origin.library)

    def _in_tables(self) -> exact.Joint:
        if self._request.measure is not None:
            raise HowsureError("Drivers are rows of the tables of bins. Ask the question again without cuts.")
        return exact.joint(self._fit.network.layout, self._targets, self._evidence.in_bins(self._fit.schema))

    def _outcome(self, result: int) -> str:
        """Such as "Cancer=yes, Age > 60"."""
        states = np.unravel_index(result, [len(own.states) for own in self._variables])
        return ", ".join(own.setting(int(state)) for own, state in zip(self._variables, states, strict=True))

    def _labels(self) -> list[str]:
        return [state if isinstance(state, str) else ", ".join(state) for state in self]

    def _position(self, state: Any) -> int:
        states = state if isinstance(state, tuple) else (state,)
        if len(states) != len(self._variables):
            raise HowsureError(f"Give one state for each of {', '.join(self.targets)}, not {state!r}.")
        position = 0
        for variable, own in zip(self._variables, states, strict=True):
            position = position * len(variable.states) + variable.index(own)
        return position

    def __getitem__(self, state: Any) -> Estimate:
        return self._estimates[self._position(state)]

    def get(self, state: Any, default: Any = None) -> Any:
        try:
            return self[state]
        except HowsureError:
            return default

    def __contains__(self, state: object) -> bool:
        return self.get(state) is not None

    def __iter__(self) -> Iterator[Any]:
        states = [variable.states for variable in self._variables]
        return iter(states[0]) if len(states) == 1 else product(*states)

    def __len__(self) -> int:
        return len(self._estimates)


def answer(fit: Fit, targets: tuple[int, ...], evidence: Evidence, settings: IntervalSettings) -> Answer:
    def ask(layout: Layout) -> exact.Joint:
        return exact.joint(layout, targets, evidence.in_bins(fit.schema))

    (found,) = distributions(fit, [Request(targets, evidence)], settings)
    own = spread(fit, found.values, found.groups, ask, settings)
    return _answer(fit, targets, evidence, found, own, settings, ask)


def marginals(fit: Fit, evidence: Evidence, settings: IntervalSettings, draws: bool = True) -> dict[str, Answer]:
    @cache
    def ask(layout: Layout) -> exact.Marginals:
        return exact.Marginals(layout, evidence.in_bins(fit.schema), len(fit.schema))

    # Among the others, a known number is shared between the nearest cells, one of which may lie in the next bin.
    alone = [Request((variable,), evidence) for variable, _ in evidence.numbers]
    found, *known = distributions(fit, [Request(None, evidence), *alone], settings, draws=draws)
    for (variable, _), part in zip(evidence.numbers, known, strict=True):
        first = sum(fit.schema.sizes[:variable])
        for whole, right in zip((found.values, *found.groups), (part.values, *part.groups), strict=True):
            whole[first : first + len(right)] = right
    every = spread(fit, found.values, found.groups, ask, settings) if draws else None
    small = not settings.few_worlds and fit.main.is_tabular and found.monte_carlo is None and every is not None
    small = small and ask(fit.main.layout).plan.products * len(fit.schema) <= _WORTH_DRIVERS
    answers, starts, fixed = {}, np.cumsum([0, *fit.schema.sizes]), dict((*evidence.hard, *evidence.do))
    for variable, name in enumerate(fit.schema.names):
        states = slice(*starts[variable : variable + 2])
        own = partial(exact.joint, targets=(variable,), evidence=evidence.in_bins(fit.schema)) if small else None
        answers[name] = _answer(
            fit,
            (variable,),
            evidence,
            found.part(states),
            every and every.part(states),
            settings,
            own,
            variable in fixed,
        )
    return answers


def probability(fit: Fit, evidence: Evidence, settings: IntervalSettings) -> Estimate:
    """An exact number has probability 0, so a number stands for its bin."""
    for position, wanted in evidence.numbers:
        variable = fit.schema.variables[position]
        if isinstance(wanted, Between) and position not in evidence.forced and not in_range(variable, wanted).any():
            raise too_few_cases(variable, wanted)
    bins = [
        (own, fit.schema.variables[own].index(x))
        for own, x in evidence.numbers
        if isinstance(x, float) and own not in evidence.forced
    ]
    numbers = tuple(pair for pair in evidence.numbers if pair[0] not in dict(bins))
    evidence = replace(evidence, hard=tuple(sorted((*evidence.hard, *bins))), numbers=numbers)
    # Likelihoods may be above 1, and are scaled down for the reckoning.
    scales = {own: max(weights) for own, weights in evidence.soft if own not in evidence.forced}
    soft = tuple((own, tuple(weight / scales.get(own, 1) for weight in weights)) for own, weights in evidence.soft)
    evidence = replace(evidence, soft=soft)

    def ask(layout: Layout) -> exact.EvidenceProbability:
        return exact.probability(layout, evidence.in_bins(fit.schema))

    found = distributions(fit, [Request((), evidence)], settings)[0].part(slice(1))
    own = spread(fit, found.values, found.groups, ask, settings)
    (result,) = estimates(
        found.values,
        own,
        settings,
        (*question_cautions(fit, found, own, settings, ask), *graph_cautions(fit, (), evidence)),
    )
    return result.scaled(math.prod(scales.values()))


def _answer(
    fit: Fit, targets: tuple[int, ...], evidence: Evidence, found: Distribution, own: Spread | None,
    settings: IntervalSettings, ask: Asker | None, settled: bool = False,
) -> Answer:  # fmt: skip
    warnings = (
        () if settled else question_cautions(fit, found, own, settings, ask, request=ask and Request(targets, evidence))
    )
    sampling, error = None, found.monte_carlo
    if error is not None:
        states = product(*(fit.schema.variables[target].states for target in targets))
        sampling, own = error.summary([", ".join(state) for state in states]), own and error.allowed_for(own)
    return Answer(
        fit, targets, evidence, estimates(found.values, own, settings, warnings), own, sampling, settings=settings
    )


def question_cautions(
    fit: Fit, found: Distribution, own: Spread | None, settings: IntervalSettings, ask: Asker | None = None,
    result: int | None = None, request: Request | None = None,
) -> tuple[str, ...]:  # fmt: skip
    """Thin rows are looked for behind the `result`, or else the least sure one; or in worlds, behind the `request`."""
    of_sampling = () if found.monte_carlo is None else tuple(found.monte_carlo.cautions(own))
    if own is None:
        return of_sampling
    drivers = None
    if request is not None and found.unsupported > WORTH_SAYING:
        of_sampling += (lack_of_overlap(fit.schema, request.evidence, found.unsupported),)
    if fit.refits(settings.fixed_graph):
        of_sampling += account.few_rows_cautions(fit, request, found.values, own.sds[0], settings) if request else ()
    elif ask is not None and found.monte_carlo is None and not without_table(fit):
        result = least_sure(own.sds.max(axis=0)) if result is None else result
        with suppress(TooWideError):  # a regression's factors may be quick to ask where its table is not
            drivers = find_drivers(fit, ask(fit.main.layout), result)
    return (*cautions(fit, own, settings, drivers), *of_sampling)


def least_sure(sds: Sequence[float] | Floats) -> int:
    """Rounded, so that the first of two complementary states is always the one."""
    return int(np.argmax(np.asarray(sds, np.float32)))
