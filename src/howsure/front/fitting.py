"""The front door of fitting."""

from dataclasses import replace
from typing import Any, Unpack

from howsure.core import checks
from howsure.core.errors import HowsureError, listing
from howsure.core.files import PathLike
from howsure.core.fit import Prior
from howsure.core.graph import Graph
from howsure.core.parallel import workers
from howsure.fitting.build import FitAndRows, fit_graph, learn_and_fit
from howsure.fitting.graph_check import with_graph_check
from howsure.fitting.records import with_records
from howsure.front.hidden import HiddenStates, announce_hidden, as_hidden, check_graph, latent_classes
from howsure.front.latent import measured
from howsure.front.options import LearnOptions, split_options
from howsure.front.over_time import fit_over_time
from howsure.front.priors import as_prior, known_states
from howsure.front.structure import Structure, as_model, as_structure
from howsure.intervals.settings import FEWEST_DRAWS
from howsure.io.tables import as_dataset
from howsure.learning.controls import DEFAULT_CONTROLS
from howsure.learning.missing.em import DEFAULT_EM, EmSettings
from howsure.learning.structure import SearchSettings
from howsure.model import Model

_MOST_WORLDS = 4096


def fit(
    data: Any,
    structure: Structure | None = None,
    *,
    prior: str | PathLike | Model = "default",
    prior_size: float | None = None,
    hidden: HiddenStates | None = None,
    time: str | None = None,
    lags: int | None = None,
    step: float | str | None = None,
    max_iter: int = DEFAULT_EM.max_iter,
    tolerance: float = DEFAULT_EM.tolerance,
    fixed_graph: bool = False,
    worlds: int = DEFAULT_CONTROLS.worlds,
    seed: int = 0,
    threads: int | None = None,
    executor: Any = None,
    **options: Unpack[LearnOptions],
) -> Model:
    """Fit a Bayesian network to a table, and learn its graph too unless a structure is given.

    Blank cells are taken as missing at random, and no row is dropped. With numbers, a learned graph or a design, the
    model is a list of worlds, each a refit on randomly weighted rows.

    Args:
        data: A path, a pandas, polars, Arrow or Dask frame, or a Dataset. The options of `read_data` apply.
        structure: A model string, `(parent, child)` pairs, a Graph, a network file or a Model. An empty list makes all
            columns independent. Without it, the options of `learn_graph` apply.
        prior: "default", "mle", "laplace", "jeffreys", "bdeu", or an expert's network as a Model or a file. The default
            shrinks tables and keeps numbers as numbers, and all others mean plain tables of bins.
        prior_size: The cases that BDeu (1 by default) or the expert's network is worth. A network with experience
            of its own needs none.
        hidden: For each variable that no column holds, its number of states, their names, or "auto" to choose the
            number by BIC. Without a structure, the one hidden variable is the only parent of every column.
        time: The column of times, as numbers or dates, in a table with a row for each subject and time. `cluster` tells
            the subjects. Questions then name steps, as in "Status@4", and a structure lags, as in "Status@-1".
        lags: How many steps back an arc may reach: 1, or as far as the structure does.
        step: The time between steps, as a number or as in "3 months". Each time then goes to the nearest step.
        max_iter: The most steps that EM takes.
        tolerance: EM stops when a step moves no expected count by more than this share of the rows, or of fewer
            for a small group in a large table.
        fixed_graph: Take the graph as known: pool no others with a learned one, and don't check a given one against
            the data. That is quicker, but the intervals may be too narrow.
        worlds: How many refits the model keeps. With more, the ends of an interval move less with the seed.
        seed: Used by the fit, and by the model's answers unless they are given another.
        threads, executor: Who does the work. They never change a result.
    """
    chosen, seed = as_prior(prior, prior_size), checks.whole_number("seed", seed)
    em = EmSettings(checks.whole_number("max_iter", max_iter, 1), checks.positive("tolerance", tolerance))
    controls = DEFAULT_CONTROLS.with_worlds(checks.whole_number("worlds", worlds, FEWEST_DRAWS, _MOST_WORLDS))
    reading, searching = split_options(fit, options)
    graph, known = (None, None) if structure is None else as_structure(structure, confounded=time is None)
    known = known_states(chosen, graph, known)
    unseen = as_hidden(hidden, known)
    if searching and (graph is not None or unseen):
        why = "a structure is given" if graph is not None else "none is learned when a variable is hidden"
        raise HowsureError(f"{listing(searching)} would guide the search for a graph, but {why}. Leave one out.")
    with workers(threads, executor):
        if (time, lags, step) != (None, None, None):
            return fit_over_time(
                data,
                graph,
                known,
                time,
                lags,
                step,
                hidden=unseen,
                prior=chosen,
                seed=seed,
                reading=reading,
                searching=searching,
                fixed_graph=fixed_graph,
                em=em,
                controls=controls,
            )
        if chosen.expert is not None and prior_size is None and not unseen:
            expert = as_model(prior)._fit
            if graph == expert.graph:  # then gates and links stay as they were typed
                new, table = with_records(expert, data, reading, seed)
                new = replace(new, prior=chosen, rows=table.rows, seed=seed, origin=table.origin)
                return Model(FitAndRows(new, None))
        if graph is None or not graph.variables:
            data, reading = as_dataset(data, known=known, **reading), {}
            _require_covered(chosen, [*data.variables, *unseen])
            if graph is None and not unseen:
                settings = SearchSettings.checked(data.variables, **searching)
                return Model(
                    learn_and_fit(data, settings, chosen, seed, fixed_graph=fixed_graph, em=em, controls=controls)
                )
            graph = latent_classes(unseen, data.variables) if graph is None else Graph((), data.variables)
        check_graph(unseen, graph)
        graph, diagram, data, reading = measured(graph, data, known, reading, unseen)
        fitted = fit_graph(
            data, graph, known, chosen, seed, reading, fixed_graph=fixed_graph, hidden=unseen, em=em, controls=controls
        )
        fitted = fitted._replace(fit=replace(fitted.fit, diagram=diagram))
    announce_hidden(unseen, fitted.fit.origin, anchored=chosen.expert is not None)
    return Model(fitted if fixed_graph else with_graph_check(fitted))


def _require_covered(prior: Prior, names: list[str]) -> None:
    if prior.expert is not None and (absent := [name for name in names if name not in prior.expert.schema]):
        raise HowsureError(
            f"The expert's network lacks {listing(absent)}. Add it there, or choose the columns to use with "
            "columns= (--columns)."
        )
