"""The front door of the graph tools."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Unpack

from howsure.core import checks
from howsure.core.errors import HowsureError, listing, unknown_name, warn
from howsure.core.estimate import Estimate
from howsure.core.files import PathLike
from howsure.core.graph import Graph
from howsure.core.parallel import workers
from howsure.diagnostics.graph_check import graph_check_columns
from howsure.diagnostics.validation import held_out_loss
from howsure.fitting.censoring import for_search, with_ranges_drawn
from howsure.front.latent import measured
from howsure.front.options import LearnOptions, split_options
from howsure.front.priors import as_prior, known_states
from howsure.front.structure import Structure, as_structure
from howsure.graphs.confounding import with_common_causes
from howsure.graphs.equivalence import Pattern
from howsure.graphs.separation import differing_pairs, separated
from howsure.io.frames import Frame, frame_of
from howsure.io.tables import ReadOptions, as_dataset
from howsure.learning.structure import SearchSettings
from howsure.model import Model


class EquivalenceClass(NamedTuple):
    """The arcs that every graph of a class has, and the pairs that they all join but direct differently."""

    directed: tuple[tuple[str, str], ...]
    undirected: tuple[tuple[str, str], ...]


def equivalence_class(structure: Structure) -> EquivalenceClass:
    """What a graph shares with all those that no data can tell from it. Equivalent graphs give equal results."""
    pattern = Pattern(as_structure(structure)[0])
    pairs = ((min(arc), max(arc)) for arc in pattern.open_arcs)
    return EquivalenceClass(tuple(sorted(pattern.settled_arcs)), tuple(sorted(pairs)))


def hamming_distance(first: Structure, second: Structure, *, classes: bool = True) -> int:
    """The structural Hamming distance: the pairs of variables that two graphs join or direct differently.

    It compares their equivalence classes, or with `classes=False` their arcs as they stand.
    """
    one, other = as_structure(first)[0], as_structure(second)[0]
    own, others = set(one.variables), set(other.variables)
    # A list of arcs can't name a variable that stands alone, so one graph may have more.
    if own - others and others - own:
        raise HowsureError(
            f"Only the first graph has {listing(sorted(own - others))}, and only the second has "
            f"{listing(sorted(others - own))}. Compare graphs over the same variables."
        )
    return differing_pairs(one, other, classes=classes)


def d_separated(
    structure: Structure,
    first: str | Iterable[str],
    second: str | Iterable[str],
    given: str | Iterable[str] | None = None,
) -> bool:
    """Whether the graph makes `first` independent of `second` once `given` is known. Each is a name or several."""
    graph = as_structure(structure, confounded=True)[0]
    one, other, known = (checked_names(graph, names) for names in (first, second, () if given is None else given))
    if not one or not other:
        raise HowsureError("Name at least one variable on each side.")
    if twice := sorted(one & other | known & (one | other)):
        raise HowsureError(f"{listing(twice)} can't be in two of first, second and given. Keep each in one.")
    return separated(with_common_causes(graph), one, other, known)


def cross_validate(
    data: Any,
    structure: Structure | None = None,
    *,
    folds: int = 10,
    prior: str | PathLike | Model = "default",
    prior_size: float | None = None,
    level: float = 0.95,
    seed: int = 0,
    threads: int | None = None,
    executor: Any = None,
    **options: Unpack[LearnOptions],
) -> Estimate:
    """The log-loss per held-out row, in natural logarithms: lower is better. Its `sd` is the standard error.

    Without a structure, each fold learns its own graph with the options of `learn_graph`. The same table and seed
    give the same folds, whatever the graph and the prior. The options of `read_data` apply.
    """
    chosen, seed = as_prior(prior, prior_size), checks.whole_number("seed", seed)
    folds, level = checks.whole_number("folds", folds, 2), checks.fraction("level", level)
    reading, searching = split_options(cross_validate, options)
    graph, known = (None, None) if structure is None else as_structure(structure, confounded=True)
    with workers(threads, executor):
        if graph is not None:
            graph, _, data, reading = measured(graph, data, known, reading)
        wanted = graph.variables if graph is not None and graph.variables else None
        table = as_dataset(data, wanted=wanted, known=known_states(chosen, graph, known), **reading)
        known_states(chosen, Graph((), table.variables), None)  # an expert's network must have every column
        table, settings = for_search(table, SearchSettings.checked(table.variables, **searching), seed)
        if graph is not None and searching:
            raise HowsureError(f"A structure is given, so there is no search for {listing(searching)}. Leave one out.")
        if graph is not None and not graph.variables:
            graph = Graph((), table.variables)
        loss = held_out_loss(table, settings if graph is None else graph, chosen, folds, level, seed)
    for message in loss.warnings:
        warn(message)
    return loss


def check_graph(data: Any, graph: Structure, *, level: float = 0.95, **options: Unpack[ReadOptions]) -> Frame:
    """The graph's independences that the data contradicts, strongest first. A true graph has none, `level` of the time.

    The frame has variable, other, given, p_value, p_adjusted, add_parent and add_child: `variable` depends on `other`
    even when its parents are `given`, and that arc would mend it. The options of `read_data` apply.
    """
    level, (reading, _) = checks.fraction("level", level), split_options(check_graph, options, ReadOptions)
    claimed, known = as_structure(graph, confounded=True)
    claimed, _, data, reading = measured(claimed, data, known, reading)
    table = with_ranges_drawn(as_dataset(data, wanted=claimed.variables or None, known=known, **reading), seed=0)
    columns = graph_check_columns(table, claimed if claimed.variables else Graph((), table.variables), level)
    return frame_of(columns, table.origin.library)


def checked_names(graph: Graph, names: str | Iterable[str]) -> set[str]:
    listed = [str(name) for name in ([names] if isinstance(names, str) or not isinstance(names, Iterable) else names)]
    for name in listed:
        if name not in graph.variables:
            raise unknown_name("variable", name, graph.variables)
    return set(listed)
