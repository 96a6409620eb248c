"""Learning a graph from a table with blanks: fill them as the present graph expects, search, and repeat."""

import math
import time
from dataclasses import replace
from functools import reduce

from howsure.core.dataset import MISSING, Dataset
from howsure.core.fit import Prior, Tally
from howsure.core.graph import Graph
from howsure.core.network import Layout
from howsure.core.parallel import generator
from howsure.core.progress import track
from howsure.core.streams import Stream
from howsure.learning.counts import count, distinct
from howsure.learning.local.choice import plain_table
from howsure.learning.missing.completion import Completer, stacked
from howsure.learning.missing.em import EmSettings, Expectation, maximize
from howsure.learning.missing.filling import Filler
from howsure.learning.missing.identifiability import require_values
from howsure.learning.priors import pseudo_counts
from howsure.learning.structure import (
    LearnedGraph,
    Score,
    SearchSettings,
    family_score,
    find_graph,
    graph_score,
    score_of,
)
from howsure.learning.structure.screening import for_search

_QUICK_ROUNDS, _FULL_ROUNDS = 3, 4
_EM = EmSettings(max_iter=30, tolerance=1e-4)
_MOST_DOUBTED = 25
_SLIGHT = 0.05  # of the default prior: near the maximum likelihood, which EM is slow to reach
_FEWEST_DRAWS, _MOST_DRAWS, _DRAWN_LINES = 2, 32, 16_000


def find_graph_incomplete(data: Dataset, settings: SearchSettings, seed: int) -> LearnedGraph:
    """Structural EM (Friedman 1997), with the expected counts of every family taken from several completions.

    It starts without arcs, and a completion holds no dependence that its graph lacks, so only observed cells can
    bring an arc in. The first completions blur the dependences, so the first rounds search afresh and quickly.
    An arc that is in does vouch for itself in the completions, so the observed cells judge the weak ones at the end.
    """
    require_values(data)
    if settings.search == "pc":  # each of its tests takes the rows that are whole for it
        return find_graph(data, settings, seed)
    # In the order of the names, the random completions don't depend on the order of the columns.
    lines, screened = for_search(data.select(sorted(data.variables)), settings)
    rounds = _Rounds(distinct(lines), screened, seed)
    for number in track(range(_QUICK_ROUNDS + _FULL_ROUNDS), "Structural EM", _QUICK_ROUNDS + _FULL_ROUNDS):
        if not rounds.improve(number) and number >= _QUICK_ROUNDS:
            break
    rounds.prune()
    arcs = sorted(rounds.graph.arcs, key=lambda arc: data.schema.index(arc[0]))
    return LearnedGraph(arcs, data.variables, settings, rounds.limits)


class _Rounds:
    def __init__(self, lines: Dataset, settings: SearchSettings, seed: int) -> None:
        self.settings, self.graph = settings, Graph(settings.required, lines.variables)
        self._lines, self._seed = lines, seed
        self._deadline = time.monotonic() + (settings.time_limit or math.inf)
        self._expectation = self._affordable(self.graph)
        self._filler = Filler(lines, generator(seed, Stream.FILLING))
        self.limits: tuple[str, ...] = ()

    def improve(self, number: int) -> bool:
        """One round. Returns whether the graph changed."""
        table, quick = self._expected_table(number), number < _QUICK_ROUNDS
        score = score_of(table, self.settings)
        to_beat = graph_score(table, self.graph, score) + 1e-9 * table.rows
        graph = find_graph(table, self._round_settings(quick), self._seed, start=None if quick else self.graph)
        self.limits = self.limits or graph.limits
        if graph == self.graph or (not quick and graph_score(table, graph, score) <= to_beat):
            return False
        self.graph, self._expectation = graph, self._expectation and self._affordable(graph)
        return True

    def prune(self) -> None:
        """Search again without each doubtful arc, and move if that scores better on the observed cells."""
        if self._expectation is None:
            return
        table, quick = self._expected_table(_QUICK_ROUNDS + _FULL_ROUNDS), self._round_settings(quick=True)
        margins = {arc: self._margin(table, *arc) for arc in self.graph.arcs if arc not in self.settings.required}
        doubted = sorted((arc for arc in margins if margins[arc] < 0), key=margins.__getitem__)[:_MOST_DOUBTED]
        best = self._observed_score(table, self._expectation) if doubted else 0
        for arc in doubted:
            if time.monotonic() > self._deadline:
                return
            without = replace(quick, forbidden=(*quick.forbidden, arc, arc[::-1]))
            graph = find_graph(table, without, self._seed, start=self.graph)
            expectation = self._affordable(graph) if len(graph.arcs) < len(self.graph.arcs) else None
            if expectation is not None and (score := self._observed_score(table, expectation)) > best:
                self.graph, self._expectation, best = graph, expectation, score

    def _margin(self, table: Dataset, parent: str, child: str) -> float:
        """What an arc would gain if only the rows that hold its whole family spoke for it.

        Where both ends have a child in common, turning arcs round may make it a third parent, so that is tried too.
        """
        graph, index, score = self.graph, table.schema.index, score_of(table, self.settings)
        others = [index(name) for name in graph.parents(child) if name != parent]
        shared = [index(name) for name in graph.children(child) if parent in graph.parents(name)]
        margins = []
        for given in (others, *([*others, own] for own in shared)):
            fit, gain = (
                family_score(table, index(child), [*given, index(parent)], own)
                - family_score(table, index(child), given, own)
                for own in (Score(), score)
            )
            holed = (self._lines.codes[[*given, index(parent), index(child)]] == MISSING).any(axis=0)
            margins.append(gain - fit * self._lines.line_weights[holed].sum() / self._lines.rows)
        return min(margins)

    def _observed_score(self, table: Dataset, expectation: Expectation) -> float:
        """The log-likelihood of the observed cells, less what the score takes off it on a completed table."""
        layout, score = expectation.layout, score_of(table, self.settings)
        solution = maximize(expectation, _SLIGHT * pseudo_counts(Prior(), layout), _EM)
        penalty = graph_score(table, layout.graph, Score()) - graph_score(table, layout.graph, score)
        return solution.log_likelihood - penalty

    def _round_settings(self, quick: bool) -> SearchSettings:
        limit = self.settings.time_limit
        settings = replace(self.settings, time_limit=limit and limit / (_QUICK_ROUNDS + _FULL_ROUNDS))
        return replace(settings, search="hill-climb", restarts=None) if quick else settings

    def _affordable(self, graph: Graph) -> Expectation | None:
        return Expectation.if_affordable(Layout(self._lines.schema, graph), self._lines)

    def _sampled_table(self) -> Dataset:
        """Where exact sums are too wide: the tables and the blanks follow each other, and the last fillings count."""
        layout, tables = Layout(self._lines.schema, self.graph), []
        for sweep in range(2 * _FEWEST_DRAWS):
            tally = Tally(layout, count(layout, self._filler.table if sweep else self._lines))
            own = [plain_table(layout.variables(at), Prior(), *tally.of(at)).values for at in range(len(layout.sizes))]
            self._filler.sweep(layout, own.__getitem__)
            tables.append(self._filler.table)
        both = reduce(stacked, tables[-_FEWEST_DRAWS:])
        return distinct(replace(both, weights=both.line_weights / _FEWEST_DRAWS))

    def _expected_table(self, number: int) -> Dataset:
        """Several completions of each case, which share its weight."""
        if self._expectation is None:
            return self._sampled_table()
        expectation, holed = self._expectation, self._expectation.holed
        values = maximize(expectation, pseudo_counts(Prior(), expectation.layout), _EM).values
        draws = 2 ** (min(_MOST_DRAWS, max(_FEWEST_DRAWS, _DRAWN_LINES // max(1, len(holed)))).bit_length() - 1)
        completer = Completer(expectation.layout, replace(holed, weights=holed.line_weights * draws))
        drawn = completer.draw(values, generator(self._seed, Stream.STRUCTURAL_EM, number))
        return distinct(stacked(expectation.whole, replace(drawn, weights=drawn.line_weights / draws)))
