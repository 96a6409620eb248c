"""The two conditions of a comparison, and the outcome that is compared."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from howsure.core.arrays import Floats
from howsure.core.errors import HowsureError, listing
from howsure.core.evidence import Evidence, Given, as_mapping
from howsure.core.fit import Fit
from howsure.core.labels import label
from howsure.core.network import probability_name
from howsure.core.ranges import Between
from howsure.core.schema import Schema, Variable, repeated
from howsure.graphs.separation import reached
from howsure.intervals.measures import Measure, mean_measure, range_measure
from howsure.questions.identification import confounded_variables, require_identified
from howsure.questions.overlap import WORTH_SAYING, lack_of_overlap
from howsure.questions.requests import Request, Twin, measured


class Sides(NamedTuple):
    """Two conditions. `among` is a group as it was observed, to which both interventions are applied."""

    evidence: tuple[Evidence, Evidence]
    among: Evidence = Evidence()

    @property
    def twin(self) -> Twin | None:
        return Twin(self.among) if self.among.observed else None


def condition(schema: Schema, side: Evidence, among: Evidence) -> str:
    return "; among ".join(filter(None, (side.describe(schema), among.describe(schema))))


class Outcome(NamedTuple):
    """That the target is in one of some `states`, or in a range; or with None, its mean, which may stop `up_to`."""

    target: int
    states: tuple[int, ...] | Between | None
    up_to: float | None = None

    @classmethod
    def checked(cls, schema: Schema, target: int, state: Any, up_to: float | None = None) -> "Outcome":
        variable = schema.variables[target]
        if state is None and variable.find(None) is None:
            return cls(target, None, up_to)
        if up_to is not None:
            raise HowsureError("up_to is the horizon of a mean. Give None as the state, or leave up_to out.")
        return cls(target, state if isinstance(state, Between) else checked_states(variable, state))

    def request(self, schema: Schema, evidence: Evidence, twin: Twin | None = None) -> Request:
        if isinstance(wanted := self.states, tuple):
            return Request((self.target,), evidence, twin=twin)

        def measure(variable: Variable, within: Between | None) -> Measure:
            return (
                mean_measure(variable, within, self.up_to)
                if wanted is None
                else range_measure(variable, wanted, within)
            )

        return measured(schema, self.target, evidence, measure)._replace(twin=twin)

    @property
    def results(self) -> list[int]:
        """Those of its request that add up to it."""
        return list(self.states) if isinstance(self.states, tuple) else [0]

    def read(self, results: Floats) -> Floats:
        return results[self.results].sum(axis=0)

    def question(self, schema: Schema, given: str) -> str:
        variable = schema.variables[self.target]
        if self.states is None:
            horizon = "" if self.up_to is None else f" up to {label(self.up_to)}"
            return "mean" + probability_name(variable.name + horizon, given).removeprefix("P")
        if isinstance(self.states, Between):
            return probability_name(self.states.describe(variable.name), given)
        outcome = " or ".join(variable.setting(state) for state in self.states)
        return probability_name(outcome if variable.cuts else outcome.replace(f" or {variable.name}=", " or "), given)


def checked_states(variable: Variable, state: Any) -> tuple[int, ...]:
    """One state, or a list of them."""
    if not isinstance(state, list | tuple | set | frozenset | range):
        return (variable.index(state),)
    states = tuple(sorted({variable.index(own) for own in state}))
    if not states or len(states) == len(variable.states) > 1:
        raise HowsureError(f"The outcome must be some of the states of {variable.name!r}, not none or all of them.")
    return states


def overlap_cautions(fit: Fit, sides: Sides, unsupported: Sequence[float]) -> tuple[str, ...]:
    cautions = []
    for side, share in zip(sides.evidence, unsupported, strict=True):
        if share > WORTH_SAYING:
            setting = {fit.schema.names[cause]: fit.schema.variables[cause].states[state] for cause, state in side.do}
            cautions.append(
                f"{lack_of_overlap(fit.schema, side, share)} The data can speak for those who had it: "
                f"ask with among={setting!r} (--among)."
            )
    return tuple(cautions)


def checked_sides(
    fit: Fit, first: Given, second: Given, given: Given | None, intervene: bool, among: Given | None
) -> Sides:
    schema, shared, group, sides = fit.schema, as_mapping("given", given), as_mapping("among", among), []
    if group and not intervene:
        raise HowsureError("among names those to whom an intervention is applied. Add intervene=True, or use given.")
    for side in (as_mapping("first", first), as_mapping("second", second)):
        if twice := repeated(map(str, [*side, *shared])):
            raise HowsureError(f"{twice[0]!r} is both in given and in a side of the comparison. Keep one.")
        sides.append(Evidence.checked(schema, *((shared, side) if intervene else ({**shared, **side},))))
    if twice := repeated(map(str, [*group, *shared])):
        raise HowsureError(f"{twice[0]!r} is both in given and in among. Keep one.")
    found = Sides((sides[0], sides[1]), Evidence.checked(schema, group))
    if group:
        causes = {schema.names[cause] for side in sides for cause in side.intervened}
        if moved := sorted({*map(str, group)} & (reached(causes, fit.graph.children) - causes)):
            raise HowsureError(
                f"The intervention may change {listing(moved)}, so no data can tell its effect among those who had "
                "that without it. Choose a group by the cause itself, or by what comes before it."
            )
        if fit.diagram is not None or fit.hidden:
            require_identified(
                fit, [([*found.among.about(lambda at: schema.names[at] not in causes).observed], sides[0])]
            )
            if confounded := causes.intersection(map(str, group), confounded_variables(fit)):
                raise HowsureError(
                    f"{listing(sorted(confounded))} shares a hidden cause, so the effect among those who had it "
                    "is not identified."
                )
    return found
