"""What advice on data can be about."""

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
from howsure.questions.requests import Request


class Subject(Protocol):
    """Numbers that come from the results of some `requests`, one for each side."""

    @property
    def targets(self) -> tuple[int, ...]: ...

    @property
    def requests(self) -> Sequence[Request]: ...

    def text(self, schema: Schema) -> str: ...

    def question(self, layout: Layout) -> exact.Question: ...

    def combined(self, sides: Sequence[Floats]) -> Floats:
        """Its numbers, from each request's results. Any further axis is kept."""


class Query(NamedTuple):
    """The probability of each state of the targets, or of each range that the request's measure has."""

    targets: tuple[int, ...]
    evidence: Evidence
    request: Request | None = None

    @property
    def requests(self) -> list[Request]:
        return [self.request or Request(self.targets, self.evidence)]

    def text(self, schema: Schema) -> str:
        return self.evidence.question(schema, ", ".join(schema.names[target] for target in self.targets))

    def question(self, layout: Layout) -> exact.Question:
        return exact.joint(layout, self.targets, self.evidence)

    def combined(self, sides: Sequence[Floats]) -> Floats:
        return sides[0]


def drawn(fit: Fit, subject: Subject, settings: IntervalSettings) -> list[Floats]:
    """For each prior, (the subject's numbers, draws)."""
    sides = distributions(fit, subject.requests, settings)
    return [subject.combined(groups) for groups in zip(*(side.groups for side in sides), strict=True)]
