"""Arc confidence by either method, and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from howsure.arcs.bootstrap import bootstrap_graphs
from howsure.arcs.posterior import check_posterior, convergence_cautions, posterior_of, posterior_shares
from howsure.arcs.shares import ArcShare, arc_shares, consensus
from howsure.core.dataset import Dataset
from howsure.core.display import Displayed
from howsure.core.graph import Graph
from howsure.core.progress import track
from howsure.io.frames import Frame, frame_of
from howsure.learning.design.associations import Associations
from howsure.learning.missing.augmentation import completed_tables
from howsure.learning.missing.structural_em import find_graph_incomplete
from howsure.learning.resampling import canonical
from howsure.learning.structure import SearchSettings
from howsure.learning.structure.clock import Clock
from howsure.learning.structure.screening import screened

ARC_METHODS = ("bootstrap", "posterior")
_COMPLETIONS = {"bootstrap": 20, "posterior": 5}
_MANY_BLANKS = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class ArcConfidence(Displayed):
    """How sure each arc is. `graph` is the consensus: it joins the pairs whose presence is above a half."""

    graph: Graph
    method: str
    replicates: int
    warnings: tuple[str, ...]
    _shares: Sequence[ArcShare]
    _library: str

    def table(self) -> Frame:
        """A frame of parent, child, presence, direction and undirected, with a line for each pair, strongest first.

        `presence` is the share of graphs that join the pair. Of those, `direction` is the share in which the arc runs
        from parent to child, and `undirected` the share in which it could run either way and fit as well.
        """
        columns = {
            name: np.array([share[place] for share in self._shares], str if name in ("parent", "child") else float)
            for place, name in enumerate(ArcShare._fields)
        }
        return frame_of(columns, self._library)


class _Found(NamedTuple):
    shares: list[ArcShare]
    graphs: list[Graph]
    replicates: int
    warnings: tuple[str, ...] = ()


def measure_arcs(data: Dataset, settings: SearchSettings, method: str, replicates: int, seed: int) -> ArcConfidence:
    if method == "posterior":
        check_posterior(len(data.schema), settings)
    lines, clock = canonical(data), Clock(settings.time_limit)
    if len(data.schema) < 2:
        found = _Found([], [Graph((), data.variables)], replicates)
    else:
        tables = _completions(lines, settings, min(replicates, _COMPLETIONS[method]), seed) if data.missing else [lines]
        found = (_by_bootstrap if method == "bootstrap" else _by_posterior)(tables, settings, replicates, seed, clock)
    graph, left_out = consensus(found.shares, found.graphs, data.variables, settings)
    warnings = list(found.warnings)
    if clock.ran_out:
        done = f"{found.replicates:,} of {replicates:,} replicates" if method == "bootstrap" else "shorter chains"
        warnings.append(
            f"The time limit of {settings.time_limit:g} seconds ended the work with {done}, and another run may give "
            "other figures. Raise time_limit to let it finish."
        )
    if (blank := data.missing / (data.rows * len(data.schema))) > _MANY_BLANKS:
        warnings.append(
            f"{blank:.0%} of the cells are blank. They were filled in under the best graph, which makes its arcs look "
            "somewhat surer than they are, and other arcs less sure."
        )
    if left_out:
        arcs = ", ".join(f"{parent!r} -> {child!r}" for parent, child in left_out)
        warnings.append(f"The consensus graph leaves out {arcs}, which would make a cycle or pass max_parents.")
    return ArcConfidence(graph, method, found.replicates, tuple(warnings), found.shares, data.origin.library)


def _completions(lines: Dataset, settings: SearchSettings, count: int, seed: int) -> list[Dataset]:
    """Under the best graph that the default search finds, since every replicate inherits its faults."""
    graph = find_graph_incomplete(lines, replace(settings, search="auto", restarts=None), seed)
    return [canonical(table) for table in completed_tables(lines, graph, count, seed)]


def _by_bootstrap(tables: list[Dataset], settings: SearchSettings, replicates: int, seed: int, clock: Clock) -> _Found:
    graphs = []
    for graph in track(bootstrap_graphs(tables, settings, replicates, seed), "Bootstrap graphs", replicates):
        graphs.append(graph)
        if len(graphs) < replicates and not clock.has_time():
            break
    return _Found(arc_shares(graphs, [1.0] * len(graphs), settings), graphs, len(graphs))


def _by_posterior(tables: list[Dataset], settings: SearchSettings, replicates: int, seed: int, clock: Clock) -> _Found:
    names = tables[0].variables
    associations = Associations.of(tables[0])
    own = screened(associations, tables[0], settings)
    found = [
        posterior_of(canonical(associations.scaled(table)), own, replicates, seed + turn, clock)
        for turn, table in enumerate(tables)
    ]
    graphs = [graph for each in found for graph in each.graphs]
    return _Found(posterior_shares(names, found, settings), graphs, replicates, convergence_cautions(names, found))
