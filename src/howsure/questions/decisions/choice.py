"""Which action pays best, and how sure that is."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.display import Displayed
from howsure.core.errors import unknown_name
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.intervals.settings import IntervalSettings
from howsure.io.frames import Frame, frame_of
from howsure.questions.decisions.blending import blended
from howsure.questions.decisions.more_rows import centred, checked_rows, gain_from_choosing, payoffs_after_rows
from howsure.questions.decisions.payoffs import Actions
from howsure.questions.decisions.problems import of_one_choice
from howsure.questions.decisions.solution import Solution
from howsure.questions.decisions.worlds import answer_cautions, asked_once, side_by_side

Value = TypeVar("Value")


class _ByAction(dict[str, Value]):
    def __missing__(self, name: object) -> Value:
        if str(name) not in self:
            raise unknown_name("listed action", name, self)
        return self[str(name)]


@dataclass(frozen=True, repr=False, eq=False)
class Decision(Displayed):
    """`best` is the action with the highest expected payoff, and `utilities` holds each action's.

    `chance_best` is the chance that each would be best if the tables were known; None for a network without counts.
    """

    best: str
    utilities: Mapping[str, Estimate]
    chance_best: Mapping[str, float | None]
    warnings: tuple[str, ...]
    _fit: Fit
    _target: int
    _evidence: Evidence
    _actions: Actions
    _settings: IntervalSettings
    _draws: Floats  # (actions, draws)

    @property
    def question(self) -> str:
        """The probability that the choice rests on, such as "P(Risk | Savings=low)"."""
        schema = self._fit.schema
        return self._evidence.question(schema, schema.names[self._target])

    def table(self) -> Frame:
        """A frame of action, value, sd, low, high and chance_best."""
        found = self.utilities.values()
        numbers = {name: [getattr(own, name) for own in found] for name in ("value", "sd", "low", "high")}
        columns = {"action": list(self.utilities), **numbers, "chance_best": list(self.chance_best.values())}
        return frame_of(columns, self._fit.origin.library)

    def value_of_rows(self, rows: float) -> float:
        """The payoff that this choice can expect to gain from seeing that many more rows first.

        It is the gain each time that the choice is made. `math.inf` gives the most that any data is worth.
        """
        rows = checked_rows(rows)
        self._fit.require_counts("the value of more rows")
        draws = centred(self._draws, np.array([own.value for own in self.utilities.values()]))
        limit = gain_from_choosing(draws[:, ~np.isnan(draws[0])], self._actions)
        if rows == math.inf or not rows or not limit:
            return limit if rows else 0.0
        situations = self._actions.situations(self._evidence)
        after = payoffs_after_rows(
            self._fit, self._target, situations, self._actions.payoffs, draws, int(rows), self._settings
        )
        return min(gain_from_choosing(after, self._actions), limit)


def decide(fit: Fit, target: int, actions: Actions, evidence: Evidence, settings: IntervalSettings) -> Decision:
    actions.require_known_before(fit.schema, fit.graph, evidence)
    situations = actions.situations(evidence)
    requests = {situation: actions.request(fit.schema, target, situation) for situation in situations}
    found = asked_once(fit, list(requests.values()), settings)
    worlds, chances = side_by_side([found[requests[situation]] for situation in situations], settings)
    expected, warnings = actions.expected(chances), answer_cautions(fit, found, settings)
    solution = Solution(of_one_choice(actions, chances, settings))
    draws = (
        actions.expected([blended(own[:, 1:], settings) for own in chances]) if settings.few_worlds else expected[:, 1:]
    )
    sureness = solution.chances_best[0][:, 0].tolist() if fit.is_uncertain else [None] * len(expected)
    return Decision(
        actions.names[solution.actions[0][0]],
        _ByAction(
            zip(
                actions.names,
                worlds.estimates(expected, warnings, (actions.payoffs.min(axis=1), actions.payoffs.max(axis=1))),
                strict=True,
            )
        ),
        _ByAction(zip(actions.names, sureness, strict=True)),
        warnings,
        fit,
        target,
        evidence,
        actions,
        settings,
        draws,
    )
