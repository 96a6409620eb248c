"""Fitting a sampled table the way that a model was fitted, for the coverage test."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.dataset import MISSING, Dataset
from howsure.core.errors import warn
from howsure.core.fit import Fit, Prior
from howsure.core.graph import Graph
from howsure.core.parallel import generator
from howsure.core.streams import Stream
from howsure.fitting.build import FitAndRows, fit_graph, learn_and_fit
from howsure.learning.missing.em import EmSettings
from howsure.learning.structure import SearchSettings


@dataclass(frozen=True, eq=False)
class Refitter:
    """Blanks each column at random as often as the model's was blank, and searches again if its graph was learned."""

    graph: Graph
    prior: Prior
    blank_shares: Floats
    search: Mapping[str, Any] | None
    fixed_graph: bool
    em: EmSettings

    @classmethod
    def like(cls, fit: Fit, prior: Prior, data: Dataset | None = None) -> "Refitter":
        """`data` is the fit's rows, if they are at hand."""
        graph = Graph(fit.graph.arcs, fit.schema.names)
        em = EmSettings() if fit.em is None else EmSettings(fit.em.max_iter, fit.em.tolerance)
        return cls(graph, prior, _blank_shares(fit, data), fit.search, not fit.is_pooled, em)

    def __call__(self, data: Dataset, seed: int) -> FitAndRows:
        if self.blank_shares.any():
            blank = generator(seed, Stream.TRIAL_BLANKS).random(data.codes.shape) < self.blank_shares[:, None]
            blank[:, 0] = False  # a column with no value at all could not be fitted
            data = replace(data, codes=np.where(blank, np.int16(MISSING), data.codes))
        if self.search is None:
            return fit_graph(data, self.graph, None, self.prior, seed, {}, em=self.em)
        settings = SearchSettings.checked(data.variables, **self.search)
        return learn_and_fit(data, settings, self.prior, seed, fixed_graph=self.fixed_graph, em=self.em)


def _blank_shares(fit: Fit, data: Dataset | None) -> Floats:
    schema = fit.schema
    if fit.em is None or not fit.em.missing_cells or not fit.rows:
        return np.zeros(len(schema))
    open_to_blanks = np.array([own.blank_state is None and own.name not in fit.em.hidden for own in schema])
    if data is not None:
        cases = np.array([data.line_weights[column == MISSING].sum() for column in data.select(schema.names).codes])
        return open_to_blanks * cases / fit.rows
    # The notes count the first table's lines, and so know nothing of a count column or of updates.
    noted = {note.column: note.missing for note in fit.origin.notes}
    blanks = open_to_blanks * np.array([noted.get(name, 0) for name in schema.names], np.float64)
    if not math.isclose(blanks.sum(), fit.em.missing_cells):
        warn(
            "This model holds no rows, and does not know how its blanks fell among the columns. The trials have as "
            "many in all, but their shares by column are a guess. Check the model before saving it to avoid that."
        )
        blanks = blanks if blanks.any() else open_to_blanks.astype(np.float64)
    return np.minimum(blanks / blanks.sum() * fit.em.missing_cells / fit.rows, 1)
