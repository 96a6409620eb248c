"""The front door of arc confidence."""

from typing import Any, Unpack

from howsure.arcs import ARC_METHODS, ArcConfidence, measure_arcs
from howsure.core import checks
from howsure.core.errors import warn
from howsure.core.parallel import workers
from howsure.fitting.censoring import for_search
from howsure.front.options import LearnOptions, split_options
from howsure.io.tables import as_dataset
from howsure.learning.structure import SearchSettings

_MOST_REPLICATES = 20_000


def arc_confidence(
    data: Any,
    *,
    method: str = "bootstrap",
    replicates: int = 200,
    seed: int = 0,
    threads: int | None = None,
    executor: Any = None,
    **options: Unpack[LearnOptions],
) -> ArcConfidence:
    """How sure the data is of each arc, and of its direction.

    Args:
        data: A path, a frame or a Dataset. Blank cells are filled in, in several plausible ways.
        method: "bootstrap" learns a graph from each of many resamples of the rows. "posterior" weighs all graphs by
            their scores: exactly for up to 14 variables, and by Markov chains for up to 60.
        replicates: The resamples, or the graphs kept from each chain.
        options: As for `read_data` and `learn_graph`, but the bootstrap's search is "hill-climb" unless you
            name another, and `time_limit` also ends the replicates.
    """
    method = checks.choice("method", method, ARC_METHODS)
    replicates = checks.whole_number("replicates", replicates, 1, _MOST_REPLICATES)
    seed = checks.whole_number("seed", seed)
    reading, searching = split_options(arc_confidence, options)
    if method == "bootstrap":
        searching.setdefault("search", "hill-climb")
    with workers(threads, executor):
        table = as_dataset(data, **reading)
        table, settings = for_search(table, SearchSettings.checked(table.variables, **searching), seed)
        found = measure_arcs(table, settings, method, replicates, seed)
    for message in found.warnings:
        warn(message)
    return found
