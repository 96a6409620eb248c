"""The action to take for each of a user's rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from howsure.core.arrays import Floats, Ints
from howsure.core.errors import HowsureError
from howsure.core.schema import Schema
from howsure.inference.induction import times_best
from howsure.intervals.settings import IntervalSettings
from howsure.questions.decisions.blending import BLENDS, blended, shares_of_blends
from howsure.questions.decisions.payoffs import Actions, Payoffs
from howsure.rows.members import in_blocks

_BLOCK_CELLS = 2**18


def checked_actions(schema: Schema, target: int, payoffs: Payoffs, cuts: Sequence[float] | None) -> Actions:
    actions = Actions.checked(schema, target, payoffs, cuts)
    for name, setting in zip(actions.names, actions.interventions, strict=True):
        if setting.intervened:
            raise HowsureError(
                f"The action {name!r} sets a variable, and predict takes a row's cells as they are. Ask decide about "
                "each kind of row."
            )
    return actions


def chance_best(actions: Actions, values: Floats, groups: Sequence[Floats], settings: IntervalSettings) -> Floats:
    """In each line, that of the action which its `values` choose. The `groups` are (states, lines, draws)."""
    if not groups:
        return np.full(values.shape[1], np.nan)
    draws, lines = np.concatenate(groups, axis=2), np.arange(values.shape[1])

    def in_blends(block: Ints) -> Floats:
        payoffs = np.tensordot(actions.payoffs, blended(draws[:, block], settings), 1)
        return shares_of_blends(times_best(payoffs, actions.tie))

    if settings.few_worlds:
        each = np.hstack(list(map(in_blends, in_blocks(lines, max(1, _BLOCK_CELLS // (len(draws) * BLENDS))))))
    else:
        each = actions.chances_of_best(np.tensordot(actions.payoffs, draws, 1))
    return np.where(np.isnan(values[0]), np.nan, each[actions.best(actions.payoffs @ values), lines])


def action_columns(actions: Actions, values: Floats, chances: Floats | None) -> list[pl.Series]:
    """The best action, any `chances` that it really is, and each action's expected payoff."""
    expected = actions.payoffs @ values
    best = np.where(np.isnan(values[0]), len(expected), actions.best(expected))
    numbers = {f"payoff of {name}": own for name, own in zip(actions.names, expected, strict=True)}
    numbers = numbers if chances is None else {"chance best": chances} | numbers
    names = pl.Series("action", [*actions.names, None], dtype=pl.String)
    return [names.gather(best), *(pl.Series(name, own, nan_to_null=True) for name, own in numbers.items())]
