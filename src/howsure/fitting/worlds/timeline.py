"""A panel as the worlds see it: a line for each subject and step, in which one cell stands in several places."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Flags, Ints
from howsure.core.steps import Steps, at_step, split_step
from howsure.fitting.worlds.sample import Sample, cluster_factors, point_ranges
from howsure.io.tables.panel import Panel


class Places(NamedTuple):
    """The cells that are drawn on the lines `homes` stand as this `variable` on these `lines`. Both rise."""

    variable: int
    homes: Ints
    lines: Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Timeline(Sample):
    """A cell's home is the line on which its own family is fitted."""

    steps: Steps
    line_steps: Ints

    @property
    def firsts(self) -> Ints:
        """For each line, its subject's first."""
        return np.arange(len(self.line_steps)) - self.line_steps

    def is_lagged(self, variable: int) -> bool:
        return (self.steps.step_of(self.schema.names[variable]) or 0) < 0

    def repeats(self, variable: int) -> bool:
        return self.schema.names[variable] in self.steps.names or self.is_lagged(variable)

    def places(self, variable: int) -> list[Places]:
        """Of a variable that is no lagged copy."""
        steps, lines = self.steps, np.arange(len(self.line_steps))
        base, step = split_step(self.schema.names[variable], steps.names)
        if base not in steps.names:
            return [Places(variable, self.firsts, lines)]
        found = [Places(variable, *[np.flatnonzero(self.fitted_on[variable])] * 2)]
        for lag in range(1, steps.lags + 1):
            then = self.line_steps - lag
            later = lines[then >= steps.lags if step is None else (then == step) & (self.line_steps >= steps.lags)]
            found.append(Places(self.schema.index(at_step(base, -lag)), later - lag - (step or 0), later))
        return found

    def turns(self, variable: int) -> list[Flags]:
        """Its homes, in sets whose cells share no line and so can be drawn at once."""
        period = self.steps.lags + 1 if self.repeats(variable) else 1
        return [self.fitted_on[variable] & (self.line_steps % period == turn) for turn in range(period)]


def timeline_of(panel: Panel, worlds: int, random: np.random.Generator) -> Timeline:
    data, design = panel.data, panel.data.design
    assert design is not None
    fitted_on = {at: np.isin(np.arange(len(data)), panel.lines_of(name)) for at, name in enumerate(data.variables)}
    world_weights = (cluster_factors(design, worlds, random)[:, design.clusters] * data.line_weights).astype(np.float32)
    ranges = {variable: ends[None] for variable, ends in point_ranges(data).items()}
    return Timeline(
        data.schema, data.fine.codes[None], ranges, data.line_weights, data.line_cases, world_weights,
        fitted_on=fitted_on, steps=panel.steps, line_steps=panel.line_steps,
    )  # fmt: skip
