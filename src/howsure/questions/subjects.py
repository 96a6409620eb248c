"""What advice on data can be about."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from howsure.core.arrays import Floats
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.network import Layout
from howsure.core.schema import Schema
from howsure.inference import exact
from howsure.intervals.settings import IntervalSettings
from howsure.questions.asking import distributions
from howsure.questions.solvers import Request


class Subject(Protocol):
    """Numbers that come from the distribution of the `targets` under each of the `sides`."""

    @property
    def targets(self) -> tuple[int, ...]: ...

    @property
    def sides(self) -> Sequence[Evidence]: ...

    def results(self, schema: Schema) -> int: ...

    def text(self, schema: Schema) -> str: ...

    def question(self, layout: Layout) -> exact.Question: ...

    def values(self, sides: Sequence[Floats]) -> Floats:
        """The results, from the targets' distribution on each side."""

    def drawn(self, fit: Fit, settings: IntervalSettings) -> tuple[list[Floats], Floats]:
        """Each prior's draws, and the probabilities behind the results as (sides, results)."""


class Query(NamedTuple):
    """The probability of each state of the targets."""

    targets: tuple[int, ...]
    evidence: Evidence

    @property
    def sides(self) -> tuple[Evidence]:
        return (self.evidence,)

    def results(self, schema: Schema) -> int:
        return math.prod(schema.sizes[target] for target in self.targets)

    def text(self, schema: Schema) -> str:
        return self.evidence.question(schema, ", ".join(schema.names[target] for target in self.targets))

    def question(self, layout: Layout) -> exact.Question:
        return exact.joint(layout, self.targets, self.evidence)

    def values(self, sides: Sequence[Floats]) -> Floats:
        return sides[0]

    def drawn(self, fit: Fit, settings: IntervalSettings) -> tuple[list[Floats], Floats]:
        (found,) = distributions(fit, [Request(self.targets, self.evidence)], settings)
        return found.groups, found.values[None]
