"""What an intervention on a learned graph can't rely on."""

from collections.abc import Callable, Iterator, Sequence

from howsure.core.conditional import Refit
from howsure.core.errors import listing
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit, Member
from howsure.graphs.equivalence import Pattern
from howsure.graphs.separation import reached
from howsure.learning.structure import SearchSettings

Neighbours = Callable[[str], list[str]]

_SURE_SHARE = 0.9
_MOST_NAMED = 4


def direction_cautions(fit: Fit, targets: Sequence[int], evidence: Evidence) -> tuple[str, ...]:
    """The warning for an intervention whose effect rests on directions that the data can't settle."""
    if fit.search is None or not evidence.intervened:
        return ()
    names = fit.schema.names
    forced = [names[variable] for variable in evidence.intervened]
    asked = {names[variable] for variable in (*targets, *evidence.observed)}.difference(forced)
    pairs = [f"{cause!r} and {other!r}" for cause, other in _unsettled(fit, forced, asked)]
    if not pairs:
        return ()
    more = f", and {len(pairs) - _MOST_NAMED} more pairs" if len(pairs) > _MOST_NAMED else ""
    return (
        f"The data can't settle the direction between {', or between '.join(pairs[:_MOST_NAMED])}{more}, and the "
        f"effect of setting {listing(forced)} rests on it. If you know which is the cause, fit again with tiers, "
        "or with required or forbidden arcs.",
    )


def _unsettled(fit: Fit, forced: list[str], asked: set[str]) -> Iterator[tuple[str, str]]:
    """An effect rests on the arcs at the variables that are set, where the other end may lead to what is asked."""
    leading_to, unsettled = doubts_about(fit)
    leading = reached(asked, lambda name: set(leading_to(name)).difference(forced))
    return ((cause, other) for cause in forced for other in unsettled(cause) if other in leading)


def doubts_about(fit: Fit) -> tuple[Neighbours, Neighbours]:
    """For a variable, the neighbours that may lead to it, and those whose arc with it has no settled direction."""
    graph = fit.graph
    pattern = Pattern(graph, SearchSettings.checked(graph.variables, **(fit.search or {})))

    def unsettled(name: str) -> list[str]:
        ends = [(arc, arc[arc[0] == name]) for arc in graph.arcs if name in arc]
        found = [other for arc, other in ends if other in pattern.open[name] or _disputed(fit, *arc)]
        # A weak arc that the worlds keep has no direction either, unless the user gave one.
        weak = (other for other in graph.variables if other not in (name, *(other for _, other in ends)))
        return (
            found + [other for other in weak if _disputed(fit, name, other) and _disputed(fit, other, name)]
            if fit.worlds
            else found
        )

    return lambda name: sorted(pattern.parents[name] | pattern.open[name]), unsettled


def _disputed(fit: Fit, parent: str, child: str) -> bool:
    members: Sequence[Member | Refit] = fit.worlds or fit.members()
    along = sum(member.weight for member in members if parent in member.layout.graph.parents(child))
    against = sum(member.weight for member in members if child in member.layout.graph.parents(parent))
    return along < _SURE_SHARE * (along + against)
