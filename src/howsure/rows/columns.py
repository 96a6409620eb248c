"""The columns that `predict` adds."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from howsure.core.arrays import Floats
from howsure.core.cuts import checked_cuts
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.intervals.measures import Measure, mean_measure
from howsure.intervals.settings import IntervalSettings
from howsure.questions.decisions.payoffs import Actions
from howsure.questions.requests import cut_request
from howsure.questions.survival import kind_of_event
from howsure.rows.actions import action_columns, chance_best
from howsure.rows.lines import Lines
from howsure.rows.predictor import Answers, AnswersWith, Predictor


class Columns:
    """Without `settings`, there are no intervals."""

    def __init__(
        self, fit: Fit, target: int, cuts: Sequence[float] | None, actions: Actions | None,
        settings: IntervalSettings | None,
    ) -> None:  # fmt: skip
        self._fit, self._target, self._actions, self._settings = fit, target, actions, settings
        self._variable, self._ranges, self._status = (variable := fit.schema.variables[target]), None, None
        self._mean = mean_measure(variable) if variable.grid is not None and not any(variable.grid.open) else None
        if cuts is not None:
            request, (self._variable,) = cut_request(fit.schema, (target,), checked_cuts(cuts), Evidence())
            self._ranges, self._status = request.measure, kind_of_event(fit, target) if variable.grid else None

    def of(self, predictor: Predictor, lines: Lines) -> pl.DataFrame:
        """The first has the likeliest state, and is blank in a line that is impossible."""
        draws = self._settings.draws if self._settings and self._fit.is_uncertain else 0
        numbers = predictor.each(lines, self._target, self._numbers, draws)
        states, endings = self._variable.states, ("", " low", " high") if self._settings else ("",)
        names = [name + ending for name in self._names() for ending in endings]
        columns = [pl.Series(name, own, nan_to_null=True) for name, own in zip(names, numbers, strict=False)]
        values = numbers[:: len(endings)][: len(states)]
        if self._actions is not None:
            columns += action_columns(self._actions, values, numbers[-1] if self._settings else None)
        likeliest = np.where(np.isnan(values[0]), len(values), values.argmax(axis=0))
        predicted = pl.Series(f"predicted {self._variable.name}", [*states, None], dtype=pl.String)
        return pl.DataFrame([predicted.gather(likeliest), *columns])

    def _names(self) -> Iterator[str]:
        name, states = self._variable.name, self._variable.states
        yield from (f"P({name}={state})" for state in states)
        if self._mean is not None:
            yield f"mean {name}"
        if self._status is not None:
            status, reached = self._fit.schema.variables[self._status], states[: len(self._variable.cuts or ())]
            yield from (f"P({name}={state}, {status.name}={kind})" for kind in status.states for state in reached)

    def _numbers(self, answers: Answers) -> Floats:
        """Each of the names' value and ends, and last any chance of being best."""
        parts, settings, chances = [], self._settings, []
        for asked, measure in self._questions(answers):
            values = asked.values(measure)
            if settings is None:
                parts.append(values)
                continue
            groups = asked.draws(settings, measure)
            if self._actions is not None and not parts:
                chances.append(chance_best(self._actions, values, groups, settings))
            ends = asked.ends(values, groups, settings, measure)
            parts.append(np.stack((values, *ends), axis=1).reshape(3 * len(values), -1))
        return np.vstack((*parts, *chances))

    def _questions(self, answers: Answers) -> Iterator[tuple[Answers, Measure | None]]:
        yield answers, self._ranges
        if self._mean is not None:
            yield answers, self._mean
        if self._status is not None and self._ranges is not None:
            # Which event comes first beyond the last cut is left out, as the follow-up may not tell.
            within = self._ranges.of(np.eye(self._fit.schema.fine.sizes[self._target]))[
                : len(self._variable.cuts or ())
            ]
            kinds, by_then = (
                Answers(answers.predictor, answers.lines, self._status),
                partial(np.tensordot, within, axes=1),
            )
            for kind in range(self._fit.schema.sizes[self._status]):
                yield AnswersWith(answers, kinds, kind), Measure(by_then)
