"""The front door of graph search and of scores."""

import math
from typing import Any, NamedTuple, Unpack

from howsure.core import checks
from howsure.core.dataset import MISSING, Dataset
from howsure.core.errors import HowsureError, listing
from howsure.core.graph import Graph
from howsure.core.parallel import workers
from howsure.fitting.build import learned_graph
from howsure.fitting.censoring import with_ranges_drawn
from howsure.front.options import LearnOptions, split_options
from howsure.front.structure import Structure, as_structure
from howsure.io.tables import ReadOptions, as_dataset
from howsure.learning.design.associations import Associations
from howsure.learning.structure import Score, SearchSettings, graph_score, score_of


class DescriptionLength(NamedTuple):
    """The bits that describe the data given the fitted network, and the bits that describe its tables."""

    data_bits: float
    model_bits: float

    @property
    def total(self) -> float:
        return self.data_bits + self.model_bits


def learn_graph(data: Any, *, seed: int = 0, threads: int | None = None, **options: Unpack[LearnOptions]) -> Graph:
    """The best graph that a search finds. `fit` knows it for a guess, and widens its intervals to allow for that.

    `search` is auto, hill-climb, tabu, anneal, ordering, order-search, exact or pc, and `score` is as for `score`.
    `required` and `forbidden` list (parent, child) pairs. No arc leads from one of the `tiers` to an earlier one, or
    backwards in the `ordering`. `time_limit` is in seconds, and `alpha` is the level of pc's tests.
    The options of `read_data` apply.
    """
    seed = checks.whole_number("seed", seed)
    reading, searching = split_options(learn_graph, options)
    with workers(threads):
        table = as_dataset(data, **reading)
        settings = SearchSettings.checked(table.variables, **searching)
        return learned_graph(table, settings, seed)


def score(
    data: Any,
    structure: Structure,
    *,
    score: str = "bic",
    score_size: float = 1.0,
    arc_penalty: float = 0.0,
    **options: Unpack[ReadOptions],
) -> float:
    """How well a graph suits the data, as a natural logarithm: higher is better.

    `score` is loglik, aic, bic, mdl, k2 or bdeu, whose prior is worth `score_size` cases. Each arc costs `arc_penalty`.
    """
    settings = SearchSettings.checked((), score=score, score_size=score_size, arc_penalty=arc_penalty)
    table, graph = _table_and_graph(data, structure, options)
    return graph_score(table, graph, score_of(table, settings))


def description_length(data: Any, structure: Structure, **options: Unpack[ReadOptions]) -> DescriptionLength:
    """BIC in its two parts and in bits: lower is better. A free parameter costs half of log2(rows)."""
    table, graph = _table_and_graph(data, structure, options)
    fit, penalised = (graph_score(table, graph, Score.named(name, table.rows)) for name in ("loglik", "mdl"))
    return DescriptionLength(abs(fit) / math.log(2), (fit - penalised) / math.log(2))


def _table_and_graph(data: Any, structure: Structure, reading: ReadOptions) -> tuple[Dataset, Graph]:
    split_options(description_length, reading, ReadOptions)
    graph, known = as_structure(structure)
    table = with_ranges_drawn(as_dataset(data, wanted=graph.variables or None, known=known, **reading), seed=0)
    return Associations.of(table).scaled(_complete(table)), graph if graph.variables else Graph((), table.variables)


def _complete(table: Dataset) -> Dataset:
    if table.missing:
        blank = [name for name, codes in zip(table.variables, table.codes, strict=True) if (codes == MISSING).any()]
        raise HowsureError(
            f"A score needs complete rows, and there are missing cells in {listing(blank)}. Give "
            "missing_as_state=True, leave out those rows, or compare fitted models by log_likelihood."
        )
    return table
