"""What a fit learned from what, and how far it can be trusted, in plain sentences. Users' text is not yet escaped."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from howsure.core.contradiction import summary
from howsure.core.dataset import ColumnNote
from howsure.core.errors import listing
from howsure.core.fit import EmRecord, Fit
from howsure.core.labels import label
from howsure.core.sharing import is_shared
from howsure.core.steps import at_step
from howsure.fitting.expert import listed_rows
from howsure.fitting.incomplete import missing_cells
from howsure.fitting.listing import without_table
from howsure.questions.survival import follow_ups
from howsure.questions.weak_links import weak_links
from howsure.report.text.sentences import counted

_MOST_LINKS = 8


def fit_sentences(fit: Fit) -> list[str]:
    return [*_fit_sentences(fit), *_over_time(fit), *_decisions(fit)]


def _decisions(fit: Fit) -> Iterator[str]:
    if fit.influence is not None:
        parts = counted(len(fit.influence.choices), "decision"), counted(len(fit.influence.payoffs), "payoff")
        yield f"It is an influence diagram, with {' and '.join(parts)}."


def _over_time(fit: Fit) -> Iterator[str]:
    if (steps := fit.steps) is not None:
        unit = f" Each step is {steps.unit}." if steps.unit else ""
        yield (
            f"It runs over time, and the tables of step {steps.lags} serve every later step.{unit} "
            f"Name a step as in {at_step(steps.series[0], steps.lags + 1)}."
        )


def _fit_sentences(fit: Fit) -> list[str]:
    if not fit.is_uncertain:
        return [f"{_size(fit)}.", "It has no counts, so its answers have no intervals."]
    if not fit.rows:
        return [f"{_size(fit)}.", "Its intervals come from the cases that each table row is said to be worth."]
    source = f" of {fit.origin.name}" if fit.origin.name else ""
    return [
        f"{_size(fit)}, fitted to {counted(fit.rows, 'row')}{source}.",
        *_design(fit),
        *_graph(fit),
        *_local_models(fit),
        *_follow_up(fit),
        *(() if fit.em is None else _blanks(fit, fit.em)),
        *fit.limits,
    ]


def fit_facts(fit: Fit) -> dict[str, Any]:
    """The same for programs."""
    return {
        "summary": display_sentences(fit),
        "graphs": len({member.layout.graph for member in fit.worlds or fit.members()}),
        "worlds": _refits(fit),
        "weak_links": weak_links(fit),
        "em": fit.em and asdict(fit.em),
        "limits": fit.limits,
        "warnings": fit.warnings,
    }


def number_detail(note: ColumnNote) -> str:
    """For a column that is kept as a number, whose bins matter least."""
    bins, _, rest = note.detail.partition(", ")
    return f"{rest}; shown in {bins}" if rest else f"shown in {bins}"


def one_graph_note(fit: Fit) -> str:
    """For a list of the fit's tables, where those are not the whole model."""
    notes = {
        "are those of the best single graph": fit.is_pooled,
        "show numbers in bins": fit.schema.has_grids,
    }
    held = " and ".join(note for note, holds in notes.items() if holds)
    return held and f"These tables {held}. Answers use the whole model, so they may differ."


def _size(fit: Fit) -> str:
    """Free parameters are counted only where the tables' cells are free, and are the whole model."""
    variables, arcs, layout = counted(len(fit.schema), "variable"), counted(len(fit.graph.arcs), "arc"), fit.main.layout
    if fit.steps is not None:
        static = len(fit.steps.statics(fit.schema.names))
        return f"A network of {len(fit.steps.series):,} series" + f" and {counted(static, 'static variable')}" * bool(
            static
        )
    if is_shared(fit) or fit.pool or fit.worlds or any(local.borrows for local in fit.main.locals):
        return f"A network of {variables} and {arcs}"
    free = int((layout.row_sizes - 1) @ listed_rows(fit)) if fit.inner else layout.free_parameters
    return f"A network of {variables}, {arcs} and {counted(free, 'free parameter')}"


def _design(fit: Fit) -> Iterator[str]:
    if (design := fit.design) is None:
        return
    origin = fit.origin
    parts = {
        f"survey weights ({origin.weights})": design.weight_total,
        f"{counted(design.clusters, 'cluster')} ({origin.cluster})": origin.cluster,
        f"{design.strata:,} {'stratum' if design.strata == 1 else 'strata'} ({origin.strata})": origin.strata,
    }
    yield f"The intervals follow the design: {', '.join(text for text, used in parts.items() if used) or 'clusters'}."


def _graph(fit: Fit) -> Iterator[str]:
    if fit.search is None:
        yield "The graph was given, and the intervals take it to be right."
        yield from [summary(fit.contradictions)] if fit.contradictions else []
    elif not fit.is_pooled:
        yield "The graph was learned from the data, but the intervals take it as known, and may be too narrow."
    else:
        graphs = len({member.layout.graph for member in fit.worlds or fit.pool})
        others = "the arcs that it leaves out" if graphs == 1 and fit.worlds else counted(graphs, "plausible graph")
        yield f"The graph was learned from the data, and the intervals allow for {others}."
        yield from filter(None, [weak_links_sentence(fit)])


def weak_links_sentence(fit: Fit) -> str:
    if not (fit.is_pooled and fit.worlds and fit.prior.name == "default"):
        return ""
    pairs = [f"{first} with {second}" for first, second in weak_links(fit)]
    shown = "; ".join(pairs[:_MOST_LINKS]) + f"; and {len(pairs) - _MOST_LINKS:,} more" * (len(pairs) > _MOST_LINKS)
    also = f"Answers also link {shown}." if pairs else "Answers allow for weaker ones too."
    return f"The graph shows only the strongest links, so no arc does not mean no effect. {also}"


def _refits(fit: Fit) -> int:
    return sum(refit.lanes for refit in fit.worlds)


def _local_models(fit: Fit) -> Iterator[str]:
    if fit.worlds:
        yield f"Answers come from {_refits(fit):,} refits, each a network that the rows allow."
    elif any(local.borrows for local in fit.main.locals):
        yield "Rare combinations of parents borrow strength from common ones (shrunk tables)."
    if fit.schema.has_grids:
        yield "Numbers are kept as numbers, and their bins are only for display."
    if names := [fit.schema.names[own] for own in without_table(fit)]:
        yield f"A regression stands in for the table of {listing(names)}, which would be too large."


def _follow_up(fit: Fit) -> Iterator[str]:
    for position, variable in enumerate(fit.schema):
        if (grid := variable.grid) is not None and position in follow_ups(fit):
            reach = f", and the data follows it as far as {label(grid.high)}" * grid.open[1]
            yield f"{variable.name} is censored{reach}. Censoring is taken as unrelated to it, given the other columns."
        if grid is not None and grid.open[0]:
            yield f"Values of {variable.name} below {label(grid.low)} are not told apart."


def _blanks(fit: Fit, em: EmRecord) -> Iterator[str]:
    if em.missing_cells:
        how = ", and filled in many times, by sampling" if em.sampled else ""
        yield f"{missing_cells(fit, em)}: taken as missing at random{how}. No row was dropped."
    if em.hidden:
        yield f"Hidden, and so never observed: {', '.join(em.hidden)}."
    if not em.sampled:
        yield f"EM {'converged' if em.converged else 'had not converged'} after {counted(em.iterations, 'step')}."


def prior_name(fit: Fit) -> str:
    prior = fit.prior
    if prior.size is None:
        return prior.name
    if prior.expert is not None and prior.expert.experience is not None:
        return "an expert’s network, with its own experience"
    return f"{'an expert’s network' if prior.name == 'expert' else prior.name}, worth {counted(prior.size, 'case')}"


def prior_sentence(fit: Fit) -> str:
    if fit.prior.name != "default":
        return prior_name(fit)
    if fit.worlds:
        return "The default. Each link is shrunk toward none, and the more so the less the data shows it."
    if any(local.borrows for local in fit.main.locals):
        return (
            "The default. A table with several parents leans toward a fit in which their effects add up, as far as "
            "its counts allow. Any other gets one imagined case in each row."
        )
    return "The default: one imagined case in each table row."


def display_sentences(fit: Fit) -> list[str]:
    """With the prior, if the user chose one."""
    return fit_sentences(fit) + [f"Prior: {prior_name(fit)}."] * (fit.rows > 0 and fit.prior.name != "default")
