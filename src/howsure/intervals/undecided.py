"""The warning on a question to an influence diagram that leaves a decision open."""

from collections.abc import Sequence

from howsure.core.errors import listing
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.graphs.separation import reached


def undecided_cautions(fit: Fit, targets: Sequence[int], evidence: Evidence) -> tuple[str, ...]:
    if fit.influence is None:
        return ()
    names = fit.schema.names
    settled = {names[variable] for variable in (*dict(evidence.hard), *evidence.intervened)}
    causes = reached([names[variable] for variable in (*targets, *evidence.observed)], fit.graph.parents)
    if not (undecided := [name for name in fit.influence.decisions if name in causes - settled]):
        return ()
    return (
        f"This answer takes {listing(undecided)} to be decided at random, with every action equally likely. "
        "Give the action in given (--given), or ask for the plan.",
    )
