"""The action to take for each of a user's rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from howsure.core.arrays import Floats
from howsure.core.errors import HowsureError
from howsure.core.evidence import Evidence
from howsure.core.schema import Schema
from howsure.intervals.settings import IntervalSettings
from howsure.questions.decisions.payoffs import Actions, Payoffs
from howsure.rows.lines import Lines
from howsure.rows.predictor import Predictor


def checked_actions(schema: Schema, target: int, payoffs: Payoffs, cuts: Sequence[float] | None) -> Actions:
    actions = Actions.checked(schema, target, payoffs, cuts)
    for name, setting in zip(actions.names, actions.interventions, strict=True):
        if setting.intervened:
            raise HowsureError(
                f"The action {name!r} sets a variable, and predict takes a row's cells as they are. Ask decide about "
                "each kind of row."
            )
    return actions


def action_columns(
    actions: Actions, predictor: Predictor, lines: Lines, target: int, values: Floats, settings: IntervalSettings | None
) -> list[pl.Series]:
    """The best action, with `settings` the chance that it really is, and each action's expected payoff."""
    expected = actions.payoffs @ values
    best = np.where(np.isnan(values[0]), len(expected), actions.best(expected))
    numbers = {f"payoff of {name}": own for name, own in zip(actions.names, expected, strict=True)}
    if settings is not None:
        numbers = {"chance best": _chances(actions, predictor, lines, target, values, settings)} | numbers
    names = pl.Series("action", [*actions.names, None], dtype=pl.String)
    return [names.gather(best), *(pl.Series(name, own, nan_to_null=True) for name, own in numbers.items())]


def _chances(
    actions: Actions, predictor: Predictor, lines: Lines, target: int, values: Floats, settings: IntervalSettings
) -> Floats:
    chances, measure = np.full(lines.size, np.nan), actions.request(predictor.fit.schema, target, Evidence()).measure

    def of_block(own: Lines, values: Floats) -> Floats:
        if not (groups := predictor.draws(own, target, settings, measure)):
            return np.full(own.size, np.nan)
        each = actions.chances_of_best(np.tensordot(actions.payoffs, np.concatenate(groups, axis=2), 1))
        return each[actions.best(actions.payoffs @ values), np.arange(own.size)]

    return predictor.by_kind(lines, target, values, settings, of_block, chances)
