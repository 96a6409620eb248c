"""What is known of how sure each arc is, and where that comes from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from howsure.arcs import ArcConfidence, ArcShare, arc_shares, measure_arcs
from howsure.core.dataset import Dataset
from howsure.core.errors import HowsureError, listing
from howsure.core.fit import Fit
from howsure.core.graph import Graph
from howsure.fitting.build import FitAndRows
from howsure.graphs.equivalence import Arc, Pattern
from howsure.learning.structure import LearnedGraph, SearchSettings
from howsure.report.influence import influence
from howsure.report.text.sentences import counted

_SETTLED = 0.75  # the share of graphs that must agree on a direction
_WORTH_LISTING = 0.2
_REPLICATES = 200
# A climb's work is about the square of the variables, times the lines and a fixed cost for each family.
_QUICK_WORK, _FAMILY_WORK, _BLANKS_COST = 4e7, 5000, 4
_ORDER_RESTARTS = 3

_bootstraps: WeakKeyDictionary[Fit, ArcConfidence] = WeakKeyDictionary()


class ArcLine(NamedTuple):
    """`direction` is the share pointing from `parent` to `child`, among the graphs that join them."""

    parent: str
    child: str
    presence: float
    direction: float | None
    undecided: bool


@dataclass(frozen=True, eq=False)
class Confidence:
    """`settings` is None for a graph that was given, and `shares` where nothing was measured.

    A model with worlds then has each arc's `evidence` in standard errors, and the pairs whose direction is `disputed`.
    """

    graph: Graph
    source: str
    settings: SearchSettings | None = None
    shares: Sequence[ArcShare] | None = None
    warnings: Sequence[str] = ()
    evidence: Mapping[Arc, float] = field(default_factory=dict)
    disputed: Sequence[Arc] = ()

    @cached_property
    def _lines(self) -> dict[tuple[str, str], tuple[float, float]]:
        forwards = {(own.parent, own.child): (own.presence, own.direction) for own in self.shares or ()}
        return forwards | {arc[::-1]: (presence, 1 - share) for arc, (presence, share) in forwards.items()}

    @cached_property
    def _open(self) -> frozenset[frozenset[str]]:
        """The pairs that could run either way in this graph, or that the other graphs don't settle."""
        unsettled = [(own.parent, own.child) for own in self.shares or () if as_line(own).undecided]
        return frozenset(map(frozenset, (*Pattern(self.graph, self.settings).open_arcs, *unsettled, *self.disputed)))

    def presence(self, parent: str, child: str) -> float | None:
        return None if self.shares is None else self._lines.get((parent, child), (0.0, 0.0))[0]

    def undecided(self, parent: str, child: str) -> bool:
        """A direction that was given stands."""
        if self.settings is None:
            return False
        return frozenset((parent, child)) in self._open or self._lines.get((parent, child), (0, 1))[1] < _SETTLED

    def drawn(self) -> list[ArcLine]:
        """The graph's own arcs, weakest first."""
        lines = []
        for parent, child in self.graph.arcs:
            presence, direction = self._lines.get((parent, child), (0.0, None))
            lines.append(ArcLine(parent, child, presence, direction, self.undecided(parent, child)))
        return sorted(lines, key=lambda line: line.presence)

    def left_out(self) -> list[ArcLine]:
        """Arcs that the graph lacks and the data makes plausible, strongest first."""
        joined = {frozenset(arc) for arc in self.graph.arcs}
        return [
            as_line(own)
            for own in self.shares or ()
            if own.presence >= _WORTH_LISTING and frozenset((own.parent, own.child)) not in joined
        ]


def as_line(share: ArcShare) -> ArcLine:
    undecided = share.direction < _SETTLED or share.undirected > 0.5
    return ArcLine(share.parent, share.child, share.presence, share.direction, undecided)


def confidence_of(fitted: FitAndRows, arcs: ArcConfidence | None = None) -> Confidence:
    """From `arcs`; or for a learned graph from its worlds, from a bootstrap where that is quick, or from its pool."""
    fit, rows = fitted
    graph, settings = fit.graph, search_settings(fit)
    if arcs is not None:
        _require_covering(arcs, graph)
        return measured(graph, settings, arcs)
    if settings is not None and fit.worlds:
        return _of_worlds(fit, settings)
    if settings is not None and rows is not None and _is_quick(fit, rows):
        if fit not in _bootstraps:
            _bootstraps[fit] = bootstrapped(fit, rows)
        return measured(graph, settings, _bootstraps[fit])
    if settings is None or not fit.pool:
        return unmeasured(graph, settings)
    members = fit.members()
    graphs, weights = [own.layout.graph for own in members], [own.weight for own in members]
    source = (
        f"An arc’s percentage is how often it turns up in the {counted(len(graphs), 'plausible graph')} that the "
        "intervals pool. Those keep weak arcs on purpose, so take it as an upper limit: a bootstrap of the rows would "
        "often give less."
    )
    joined = {frozenset(arc) for arc in graph.arcs}  # for the same reason, their other arcs are no finding
    shares = [own for own in arc_shares(graphs, weights, settings) if frozenset((own.parent, own.child)) in joined]
    return Confidence(graph, source, settings, shares)


def _of_worlds(fit: Fit, settings: SearchSettings) -> Confidence:
    """Worlds keep weak arcs on purpose, so how often they have one would tell nothing."""
    graph, graphs = fit.graph, [refit.layout.graph for refit in fit.worlds]

    def share(parent: str, child: str) -> int:
        return sum(parent in other.parents(child) for other in graphs)

    evidence = {arc: found.evidence for arc in graph.arcs if (found := influence(fit, *arc))}
    disputed = [arc for arc in graph.arcs if share(*arc) < _SETTLED * (share(*arc) + share(*arc[::-1]))]
    source = "The arcs were learned from the data, and the thicker one is drawn, the more clearly the data shows it."
    return Confidence(graph, source, settings, evidence=evidence, disputed=disputed)


def search_settings(fit: Fit) -> SearchSettings | None:
    return None if fit.search is None else SearchSettings.checked(fit.schema.names, **fit.search)


def bootstrapped(fit: Fit, rows: Dataset) -> ArcConfidence:
    """Under the score and the knowledge that found the graph.

    A plain climb can take the same wrong turn on every replicate, and so dispute a better search's right arcs. A short
    search over orderings seldom does, and is used where it is quick.
    """
    if fit.hidden:
        raise HowsureError("The arcs of a hidden variable can't be learned from rows. Leave --data out.")
    search, restarts = ("order-search", _ORDER_RESTARTS) if _is_quick(fit, rows) else ("hill-climb", None)
    settings = replace(search_settings(fit) or SearchSettings(), search=search, restarts=restarts, time_limit=None)
    return measure_arcs(rows, settings, "bootstrap", _REPLICATES, fit.seed)


def _is_quick(fit: Fit, rows: Dataset) -> bool:
    if fit.hidden:
        return False
    return len(rows.schema) ** 2 * (len(rows) + _FAMILY_WORK) <= _QUICK_WORK / (_BLANKS_COST if rows.missing else 1)


def measured(graph: Graph, settings: SearchSettings | None, arcs: ArcConfidence) -> Confidence:
    given = "" if settings else "The arcs were given, not learned. "
    meaning = "the probability that it is there, over all graphs."
    if arcs.method == "bootstrap":
        graphs = counted(arcs.replicates, "graph")
        meaning = f"how often it turns up in {graphs} learned from resampled rows (the bootstrap)."
    return Confidence(graph, f"{given}An arc’s percentage is {meaning}", settings, arcs._shares, arcs.warnings)


def unmeasured(graph: Graph, settings: SearchSettings | None = None) -> Confidence:
    settings = graph.settings if isinstance(graph, LearnedGraph) else settings
    if settings is None:
        return Confidence(graph, "The arcs were given, not learned, so they carry no confidence.")
    return Confidence(graph, "The arcs were learned from the data, and may not all be right.", settings)


def _require_covering(arcs: object, graph: Graph) -> None:
    if not isinstance(arcs, ArcConfidence):
        raise HowsureError(f"arcs must be what hs.arc_confidence returns, not a {type(arcs).__name__}.")
    covered = set(arcs.graph.variables)
    if absent := [name for name in graph.variables if name not in covered]:
        raise HowsureError(f"arcs says nothing of {listing(absent)}. Run hs.arc_confidence on the model's own table.")
