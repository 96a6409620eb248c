"""Whether the distribution of the observed variables settles an effect, whatever the hidden ones are like."""

from collections.abc import Collection, Sequence

from howsure.core.errors import listing
from howsure.core.graph import Graph
from howsure.graphs.confounding import ancestors, district, districts, projected, with_common_causes
from howsure.graphs.separation import reached, separated

Names = Collection[str]


def is_identified(graph: Graph, unobserved: Names, causes: Names, outcomes: Names, given: Names = ()) -> bool:
    """For P(outcomes | do(causes), given), by Shpitser and Pearl's (2006) ID and IDC, which miss no such effect.

    The graph's own latent variables are unobserved too. No question that names an unobserved variable is identified.
    """
    gone = {*unobserved, *graph.latent}
    if not gone.isdisjoint([*causes, *outcomes, *given]):
        return False
    seen = projected(graph, gone)
    return not _hedge(seen, *_unconditional([seen], causes, outcomes, given))


def is_truncation_exact(graph: Graph, dag: Graph, causes: Names, outcomes: Names, given: Names = ()) -> bool:
    """Whether cutting the arcs into the causes in `dag`, a `covering_dag` of the graph, gives the graph's effect.

    A variable's table is conditional on its district, so it can stand as a mechanism only if no cause is in that.
    """
    forced, asked = _unconditional([graph, dag], causes, outcomes, given)
    needed = ancestors(dag, asked, set(dag.variables) - forced)
    return all(district(graph, [name], dag.parents(name)).isdisjoint(forced) for name in needed)


def mediation_obstacle(graph: Graph, unobserved: Names, causes: Names, outcome: str, mediators: Names) -> str | None:
    """Why the natural effects through the mediators, and past them, are not identified; None if they are.

    They are just if the total effect is, and no district recants (Avin, Shpitser and Pearl 2005; Shpitser 2013).
    """
    gone = {*unobserved, *graph.latent}
    if unseen := [name for name in (*causes, *mediators, outcome) if name in gone]:
        return f"{listing(unseen)} is not observed, so the data can't tell what passes through it."
    seen = projected(graph, gone)
    free = set(seen.variables) - set(causes)
    if _hedge(seen, set(causes), {outcome}):
        return (
            f"A hidden common cause confounds the effect of {listing(causes)} on {outcome!r}, so not even the total "
            "effect is identified."
        )
    # The outcome and what reaches it directly see the causes at one value, and the mediators see them at the other.
    direct = ancestors(seen, [outcome], free - set(mediators))
    indirect = ancestors(seen, {parent for name in direct for parent in seen.parents(name)} & set(mediators), free)
    for cause in causes:
        children = set(seen.children(cause))
        if witnesses := _listed(seen, children & direct & indirect):
            return (
                f"{witnesses} is affected by {cause!r}, and affects {outcome!r} both through {listing(mediators)} and "
                "by another path, so the two parts can't be told apart. Count it among the mediators."
            )
        for joined in districts(seen, direct | indirect):
            if joined & children & direct and joined & children & indirect:
                return (
                    f"Hidden common causes join {_listed(seen, joined & children & indirect)} to "
                    f"{_listed(seen, joined & children & direct)}, so the part of the effect of {cause!r} that passes "
                    f"through {listing(mediators)} can't be told from the rest."
                )
    return None


def _listed(graph: Graph, names: Names) -> str:
    return listing(name for name in graph.variables if name in names)


def _unconditional(graphs: Sequence[Graph], causes: Names, outcomes: Names, given: Names) -> tuple[set[str], set[str]]:
    """The causes and outcomes of a joint effect that the conditional one is a ratio of, in all these graphs.

    By rule 2 of the do-calculus, a finding with no back door to the outcomes may as well be set.
    """
    forced, found = set(causes), set(given) - set(causes)
    asked = set(outcomes) - forced - found
    plain = [with_common_causes(graph) for graph in graphs]

    def may_be_set(name: str) -> bool:
        cut = (
            Graph([arc for arc in graph.arcs if arc[1] not in forced and arc[0] != name], graph.variables)
            for graph in plain
        )
        return all(separated(graph, asked, [name], forced | found - {name}) for graph in cut)

    for name in sorted(found):
        if may_be_set(name):
            forced.add(name)
            found.remove(name)
    return forced, asked | found


def _hedge(graph: Graph, causes: set[str], outcomes: set[str]) -> bool:
    """Whether some district of the outcomes' ancestors can't be prised out of the larger one that holds it."""
    everything = set(graph.variables)
    for wanted in districts(graph, ancestors(graph, outcomes, everything - causes)):
        around = district(graph, wanted, everything)
        while (above := ancestors(graph, wanted, around)) != wanted:
            if above == around:
                return True
            around = district(graph, wanted, above)
    return False


def effective_causes(graph: Graph, causes: Names, affected: Names) -> list[str]:
    """Those with a path to one of the affected that passes no other cause."""
    above = reached(set(affected) - set(causes), lambda name: () if name in causes else graph.parents(name))
    return [name for name in causes if name in above]
