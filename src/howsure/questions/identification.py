"""Refuses an intervention that the data behind a fit can't speak for, however many rows there are."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from howsure.core.errors import HowsureError, listing
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.graph import Graph
from howsure.graphs.confounding import covering_dag, ordered_for, projected
from howsure.graphs.identification import effective_causes, is_identified, is_truncation_exact

Names = tuple[str, ...]


def require_identified(fit: Fit, questions: Iterable[tuple[Sequence[int] | None, Evidence]]) -> None:
    """A question is its targets and its evidence. None asks about each variable, and none about the evidence itself."""
    if fit.diagram is None and not fit.hidden:
        return
    for targets, evidence in questions:
        if not evidence.intervened:
            continue
        # Weighing a finding's states, or an intervention's, takes the finding's own distribution as well.
        mixed = {own for own, _ in evidence.soft} | {own for own, x in evidence.numbers if not isinstance(x, float)}
        is_joint = targets == () or not mixed.isdisjoint(evidence.forced)
        given = [own for own in evidence.observed if not is_joint and own not in mixed]
        for asked in [[own] for own in range(len(fit.schema))] if targets is None else [targets]:
            outcomes = [own for own in (*asked, *evidence.observed) if own not in (*given, *evidence.intervened)]
            named = (tuple(fit.schema.names[own] for own in part) for part in (evidence.intervened, outcomes, given))
            if refusal := _refusal(fit.diagram or fit.graph, fit.graph, fit.hidden, *named):
                raise HowsureError(refusal)


def require_cases_identified(fit: Fit, evidence: Evidence) -> None:
    """For whole cases, as in a sample."""
    require_identified(fit, [([at for at, name in enumerate(fit.schema.names) if name not in fit.hidden], evidence)])


def confounded_variables(fit: Fit) -> list[str]:
    """Those that are hidden or share a hidden cause. Setting the others is identified, whatever is asked."""
    seen = projected(fit.diagram or fit.graph, fit.hidden)
    return [name for name in fit.schema.names if name in fit.hidden or seen.confounded_with(name)]


@lru_cache(maxsize=1024)
def _refusal(graph: Graph, fitted: Graph, hidden: Names, causes: Names, outcomes: Names, given: Names) -> str | None:
    # A cause that reaches nothing in the question, even in the fitted graph, leaves an ordinary question.
    if not outcomes or not effective_causes(fitted, causes, [*outcomes, *given]):
        return None
    effect = f"effect of {listing(causes, 6)} on {listing(outcomes, 6)}" + f" given {listing(given, 6)}" * bool(given)
    if unseen := [name for name in (*causes, *outcomes, *given) if name in hidden]:
        return (
            f"The data can't identify the {effect}, because {listing(unseen)} is never observed. Ask about observed "
            "variables, or use given= (--given) for how they go with it in this model."
        )
    if not is_identified(graph, hidden, causes, outcomes, given):
        return (
            f"The data can't identify the {effect}: with the graph's hidden common causes, different effects fit any "
            "number of rows equally well. Measure a common cause, or use given= (--given) for the association."
        )
    if is_truncation_exact(graph, fitted, causes, outcomes, given):
        return None
    reordered = ordered_for(graph, causes, [*outcomes, *given])
    if is_truncation_exact(reordered, covering_dag(reordered), causes, outcomes, given):
        return (
            f"The graph identifies the {effect}, but this fit doesn't adjust for it. Fit again with "
            f"{listing(causes, 6)} marked [exposure] and {listing(outcomes, 6)} marked [outcome] in DAGitty, or with "
            f"the Graph's variables in the order {listing(reordered.variables)}."
        )
    return (
        f"The graph identifies the {effect}, but not by adjustment (a front door, say), so this fit can't give it. "
        "Draw each hidden common cause as a variable, and fit again with hidden= (--hidden)."
    )
