"""Graphs learned from bootstrap replicates of a table."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from howsure.core.dataset import Dataset
from howsure.core.graph import Graph
from howsure.core.parallel import generator, on_workers
from howsure.core.streams import Stream
from howsure.learning.design.associations import Associations
from howsure.learning.resampling import Resampler
from howsure.learning.structure import SearchSettings, find_graph
from howsure.learning.structure.screening import screened

_CLIMBS_PER_TASK = 4


def bootstrap_graphs(
    tables: Sequence[Dataset], settings: SearchSettings, replicates: int, seed: int
) -> Iterator[Graph]:
    """One graph for each replicate, in order. The `canonical` tables are used in turn."""
    one_climb = settings.search == "hill-climb" and not settings.restarts
    step = _CLIMBS_PER_TASK if one_climb and len(tables) == 1 else 1
    tasks = (
        (tables[first % len(tables)], range(first, min(first + step, replicates)))
        for first in range(0, replicates, step)
    )
    return chain.from_iterable(on_workers(partial(_learn, Associations.of(tables[0]), settings, seed), tasks))


def _learn(associations: Associations, settings: SearchSettings, seed: int, task: tuple[Dataset, range]) -> list[Graph]:
    resampler, graphs = Resampler(task[0]), list[Graph]()
    for number in task[1]:
        random = generator(seed, Stream.ARC_BOOTSTRAP, number)
        table = resampler.table(random)
        own = screened(associations, table, settings)
        graphs.append(find_graph(associations.scaled(table), own, int(random.integers(2**62))))
    return graphs
