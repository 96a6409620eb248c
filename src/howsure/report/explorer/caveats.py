"""What the script needs to caution as Python does, and to allow for weak arcs and for numbers beyond the data."""

import numpy as np

from howsure.core.fit import Fit
from howsure.core.parallel import generator
from howsure.core.streams import Stream
from howsure.intervals import beyond
from howsure.intervals.by_row import by_row_cautions
from howsure.intervals.cautions import FEW_CASES, mending_arcs, one_state_cautions
from howsure.intervals.directions import doubts_about
from howsure.intervals.drivers import under_each_prior
from howsure.questions import weak_arcs
from howsure.questions.identification import confounded_variables
from howsure.report.explorer.export import Export, Fields


def caveat_fields(export: Export) -> Fields:
    fit = export.fit
    return {
        "always": fit.warnings if fit.is_uncertain else (),
        "byTarget": [one_state_cautions(fit, (own,)) + by_row_cautions(fit, (own,)) for own in range(len(fit.schema))],
        "tables": _tables(export) if fit.is_uncertain and fit.main.is_tabular else [],
        "directions": None if fit.search is None else _directions(fit),
        "confounded": list(map(fit.schema.index, confounded_variables(fit))),
        "parents": fit.layout.parents,
        "mending": [{"arc": list(map(fit.schema.index, arc)), "caution": text} for arc, text in mending_arcs(fit)],
        "labels": [[own.name, *map(own.setting, range(len(own.states)))] for own in fit.main.layout.schema],
        "quoted": [repr(name) for name in fit.schema.names],
    }


def _tables(export: Export) -> list[Fields]:
    main = export.fit.main
    layout, support, effects = main.layout, main.tally.support, main.design_effects
    priors, variables, found = under_each_prior(export.fit), export.variables_of(layout), []
    for prior in range(priors.values.shape[1]):
        thin = (support + priors.lent[:, prior]) / effects <= FEW_CASES
        prior_shares = priors.prior_shares[:, prior] * (export.fit.prior.name != "mle")
        rows = np.array([support, support / effects, priors.weights[:, prior], thin, prior_shares])
        tables = [export.table(layout, own, layout.table(priors.values[:, prior], own)) for own in variables]
        starts = [export.packer.floats(rows[:, slice(*layout.row_offsets[own : own + 2])]) for own in variables]
        found.append({"member": export.member(layout, tables), "rows": starts})
    return found


def _directions(fit: Fit) -> Fields:
    leading, unsettled = doubts_about(fit)
    return {
        key: [[fit.schema.index(other) for other in neighbours(name)] for name in fit.schema.names]
        for key, neighbours in (("leading", leading), ("unsettled", unsettled))
    }


def beyond_fields(fit: Fit, seed: int) -> Fields:
    return {
        "key": [seed % 2**32, Stream.BEYOND],
        "trendKept": beyond.TREND_KEPT,
        "turn": beyond.TURN_OF_LOGS,
        "mayHideArcs": bool(fit.pool),
        "outside": [own.grid and beyond.outside_the_data(own.grid) for own in fit.schema],
    }


def weak_arc_fields(fit: Fit, seed: int, draws: int) -> Fields | None:
    if not fit.pool or not draws:
        return None
    names, is_known = fit.schema.names, weak_arcs.known_order(fit)
    return {
        "cases": np.concatenate([weak_arcs.cases_by_state(fit, own) for own in range(len(names))]).round(2).tolist(),
        "later": ["".join("01"[is_known(name, other)] for other in names).rstrip("0") for name in names],
        "rows": fit.rows,
        "effect": weak_arcs.UNSEEN_EFFECT,
        "normals": generator(seed, Stream.WEAK_ARCS).standard_normal(draws).round(2).tolist(),
    }
