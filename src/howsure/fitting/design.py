"""Adding further clusters to a fit, and taking them as independent cases where it can keep no design."""

from dataclasses import replace

import numpy as np

from howsure.core.dataset import MISSING, Dataset, Design
from howsure.core.errors import HowsureError, warn
from howsure.core.fit import DesignRecord, Fit
from howsure.core.parallel import generator
from howsure.fitting.worlds.projection import design_effects
from howsure.fitting.worlds.sample import sample_of
from howsure.io.tables import Scan
from howsure.learning.design.contrasts import freedom_of, student_ratio
from howsure.learning.resampling import in_order

_WORLDS = 256


def as_independent(table: Scan) -> Scan:
    """For a model that can't keep a design: as few cases as the column with the largest design effect leaves."""
    origin = table.origin
    if not (origin.cluster or origin.strata or origin.weight_kind == "survey"):
        return table
    data = table.dataset()
    if (design := data.design) is None:
        return table
    lines, effect = in_order(data), 1.0
    for name in lines.variables:
        column = lines.select([name])
        column = column.take(np.flatnonzero(column.codes[0] != MISSING))
        if len(column):
            sample = sample_of(column, _WORLDS, generator(0))
            found = design_effects(
                sample.codes[:, 0].astype(np.int64), sample.world_weights, (1, column.schema.sizes[0])
            )
            effect = max(effect, found[0] * student_ratio(design.freedom) ** 2)
    warn(
        f"An expert's network keeps no clusters or weights, so these {data.rows:,.0f} records count as "
        f"{data.rows / effect:,.0f} independent ones. Some intervals may be wider than they need be."
    )
    return Scan.of(replace(data, weights=data.line_weights / effect, design=None))


def with_more_clusters(fit: Fit, rows: Dataset) -> tuple[DesignRecord, float, Dataset]:
    """Where a fit's rows are not at hand: the design of all, the factor for the old weights, and the new rows."""
    if (old := fit.design) is None:
        raise _unlike_designs()
    rows = replace(rows, design=(design := _design_of(rows)))
    (factor, new_factor), total = _one_scale(fit.rows, old.weight_total, rows)
    share = rows.rows * new_factor / (fit.rows + rows.rows)
    freedom = 1 / ((1 - share) ** 2 / old.freedom + share**2 / freedom_of(rows))
    strata = old.strata + design.stratum_count * bool(rows.origin.strata)
    record = DesignRecord(old.clusters + len(design.strata), strata, freedom, total)
    return record, factor, replace(rows, weights=rows.line_weights * new_factor)


def joined_design(first: Dataset, second: Dataset, both: Dataset) -> Dataset:
    """`both` has the lines of the two tables in turn. The second one's clusters are new, and so are any strata."""
    if first.design is None and second.design is None:
        return both
    one, other = _design_of(first), _design_of(second)
    factors, total = _one_scale(first.rows, one.weight_total, second)
    strata = other.strata + one.stratum_count * bool(first.origin.strata or second.origin.strata)
    clusters = np.concatenate((one.clusters, other.clusters + len(one.strata)))
    weights = None if both.weights is None else both.weights * np.repeat(factors, (len(first), len(second)))
    return replace(both, weights=weights, design=Design(clusters, np.concatenate((one.strata, strata)), total))


def _unlike_designs() -> HowsureError:
    return HowsureError(
        "The new rows were not sampled or weighted as the model's were, so the two can't be added up. Put all the rows "
        "in one table with the same design columns, and fit again."
    )


def _design_of(rows: Dataset) -> Design:
    """Independent rows are each a cluster."""
    if rows.design is not None:
        return rows.design
    if rows.weights is not None:
        raise _unlike_designs()
    return Design(np.arange(len(rows)), np.zeros(len(rows), np.int64))


def _one_scale(rows: float, total: float | None, new: Dataset) -> tuple[tuple[float, float], float | None]:
    """What the old survey weights and the new are multiplied by, to have one unit and a mean of 1; and their total."""
    new_total = None if new.design is None else new.design.weight_total
    if (total is None) != (new_total is None):
        raise _unlike_designs()
    if total is None or new_total is None:
        return (1.0, 1.0), None
    mean = (total + new_total) / (rows + new.rows)
    return (total / rows / mean, new_total / new.rows / mean), total + new_total
