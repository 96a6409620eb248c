"""How the rows were sampled: their weights, clusters and strata."""

import re
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.dataset import Dataset, Design, Origin
from howsure.core.errors import HowsureError, listing
from howsure.core.limits import MAX_CASES
from howsure.io.tables.coding.doubts import check_marks
from howsure.io.tables.coding.left_out import is_identifier, lines_per_label, may_identify, reason_to_leave_out, words
from howsure.io.tables.coding.profile import ColumnProfile, TableProfile
from howsure.io.tables.coding.spelling import Spelling
from howsure.io.tables.options import CheckedOptions
from howsure.io.tables.sources.source import Chunk, Source, as_values, texts_of

COUNT_NAME = re.compile(r"n|(num ?)?cases|counts?|freq|frequency|people", re.IGNORECASE)
_SURVEY_NAME = re.compile(r".*(wgt|wght|wt\b|wts\b|\bwt|\bi?pw\b|\Sweight|\S weight|weight \S|gewicht|poids|peso).*")
_MANY_WEIGHTS = 10
_WEIGHT_STEP = 2.0**-30  # multiples of this add up exactly, so neither the rows' order nor the weights' unit matters


def with_design(options: CheckedOptions, source: Source, like: Origin, inherit_weights: bool) -> CheckedOptions:
    """A later table must have the first one's design. It needs no count column."""
    weights, kind = options.weights, options.weight_kind
    if weights is None and inherit_weights and (like.weights in source.names or like.weight_kind == "survey"):
        weights = like.weights
    if weights is None and (weights := source.weights):
        kind = kind or "counts"
    if kind and not weights:
        raise HowsureError("weight_kind needs weights= (--weights), the column that holds them.")
    if weights and (weights == like.weights or like.weight_kind == "survey"):
        kind = kind or like.weight_kind
    cluster: Any = like.cluster if options.cluster is None else options.cluster
    if cluster and cluster not in source.names and options.cluster is None:
        raise HowsureError(
            f"{source} has no column {cluster!r}, which told the clusters of the model's rows. Add it, name another "
            "with cluster= (--cluster), or pass cluster=False (--no-cluster) if these rows are independent."
        )
    return replace(options, weights=weights, weight_kind=kind, cluster=cluster, strata=options.strata or like.strata)


@dataclass(frozen=True)
class Weigher:
    name: str
    spelling: Spelling
    total: float
    mean: float | None  # of survey weights, which are divided by it

    def __call__(self, chunk: Chunk) -> Floats:
        weights = self.spelling.numbers(chunk[self.name].values)
        if self.mean is not None:
            weights = np.round(weights / self.mean / _WEIGHT_STEP) * _WEIGHT_STEP
        return weights[chunk[self.name].codes]


def weigher_of(column: ColumnProfile) -> Weigher:
    name, table, histogram = column.name, column.table, column.histogram
    check_marks(column)
    texts = [*column.texts.lines, *column.texts.shapes.values()]
    numbers = column.spelling.numbers(as_values(texts))
    bad = {*histogram.strays, *(text for text, own in zip(texts, numbers, strict=True) if not 0 <= own < np.inf)}
    if bad := bad | {text for text, cell in column.numbers.items() if cell.bound}:
        row, text = table.spool.first_row(name, bad)
        raise HowsureError(
            f"In row {row:,} of column {name!r}, the weight is {repr(text[:60]) if text else 'blank'}. "
            "A weight must be a number that is not negative."
        )
    survey = table.options.weight_kind == "survey"
    if not 0 < histogram.sum <= (np.finfo(float).max if survey else MAX_CASES):
        raise HowsureError(f"The weights in {name!r} add up to {histogram.sum:g}. Give above 0 and at most 1e+15.")
    if table.options.weight_kind is None and (sign := _sign_of_survey(column)):
        raise HowsureError(
            f"The weights in {name!r}, such as {column.texts.last}, could be survey weights: {sign}. Pass "
            "weight_kind='survey' (--weight-kind survey) if each row is one sampled case, or weight_kind='counts' if "
            "each row stands for so many observed cases."
        )
    return Weigher(name, column.spelling, histogram.sum, histogram.sum / table.lines if survey else None)


def _sign_of_survey(column: ColumnProfile) -> str | None:
    name, table, many = words(column.name), column.table, len(column.labels) >= _MANY_WEIGHTS
    if not column.histogram.whole:
        return "some are fractions"
    if _SURVEY_NAME.fullmatch(name):
        return "the name suggests it"
    if COUNT_NAME.fullmatch(column.name) or not many:
        return None
    # A table of counts lists each kind of case once. Identifiers and measurements would make any row one of a kind.
    chunk = next(iter(table.spool))
    others = [own for own in table.columns.values() if own is not column and reason_to_leave_out(own) != "IDs"]
    kinds = [chunk[own.name].codes for own in others if not own.is_numeric or own.histogram.whole]
    rows = np.array([*kinds, chunk[column.name].codes])
    extra = np.unique(rows, axis=1).shape[1] - (np.unique(rows[:-1], axis=1).shape[1] if kinds else 1)
    return "rows that are otherwise alike have many different ones" if extra >= _MANY_WEIGHTS else None


def repeated_identifiers(columns: list[ColumnProfile]) -> list[str]:
    """Those with the largest groups first: where one nests in another, that is the safe choice of cluster."""
    found = [own for own in columns if len(own.labels) > 1 and lines_per_label(own) > 1 and is_identifier(own)]
    # Under another name, codes that seldom repeat are more likely tickets or orders than people seen again.
    found = [own for own in found if may_identify(own.name, ()) or lines_per_label(own) >= 2]
    return [own.name for own in sorted(found, key=lines_per_label, reverse=True)]


def design_of(table: TableProfile, data: Dataset, weight_total: float | None) -> Design:
    cluster, strata = data.origin.cluster, data.origin.strata
    names, layers = _numbered(table.columns[strata], "stratum") if strata else ([""], np.zeros(len(data), np.int64))
    if isinstance(cluster, str):
        units = _numbered(table.columns[cluster], "cluster")[1]
    else:  # lines that are alike in all of these can't be told apart
        units = np.argsort(
            np.lexsort([data.line_weights, *data.numbers.values(), *chain(*data.bounds.values()), *data.codes])
        )
    keys, clusters = np.unique(layers * len(data) + units, return_inverse=True)
    design = Design(clusters, keys // len(data), weight_total)
    if lone := [names[stratum] for stratum in np.flatnonzero(np.bincount(design.strata) == 1)]:
        place = f"The stratum {listing(lone, 5)} of {strata!r}" if strata else table.source
        advice = "Merge it with a similar stratum" if strata else "Give more rows, or pass cluster=False (--no-cluster)"
        raise HowsureError(f"{place} has only one cluster, and it takes two to see how they vary. {advice}.")
    return design


def _numbered(column: ColumnProfile, role: str) -> tuple[list[str], Ints]:
    """The sorted labels, and each line's place among them."""
    name, spelling = column.name, replace(column.spelling, literal=bool(column.twins))
    places: dict[str, int] = {}
    parts = []
    for chunk in column.table.spool:
        labels = ["" if spelling.is_missing(text) else spelling.label(text) for text in texts_of(chunk[name].values)]
        parts.append(np.array([places.setdefault(own, len(places)) for own in labels])[chunk[name].codes])
    names, ranks = np.unique(as_values(places), return_inverse=True)
    used, lines = np.unique(ranks[np.concatenate(parts)], return_inverse=True)
    if not names[used[0]]:
        advice = "Fill it in or remove the row" + ", or pass cluster=False (--no-cluster)" * (role == "cluster")
        raise HowsureError(f"Row {lines.argmin() + 1:,} has no {role}: its cell in {name!r} is missing. {advice}.")
    return names[used].tolist(), lines
