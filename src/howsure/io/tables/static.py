"""The columns that never change within a subject."""

from dataclasses import replace

import numpy as np

from howsure.core.arrays import Floats, Ints
from howsure.core.dataset import MISSING, Dataset


def with_static_columns(data: Dataset) -> Dataset:
    """Its origin names them, if a column tells the subjects and some subject has several rows."""
    design = data.design
    if design is None or not isinstance(data.origin.cluster, str) or len(design.strata) == len(data):
        return data
    static = [
        name
        for name, codes in zip(data.variables, data.codes, strict=True)
        if is_constant(np.where(codes == MISSING, np.nan, codes), design.clusters)
        and (name not in data.numbers or is_constant(data.numbers[name], design.clusters))
    ]
    return replace(data, origin=replace(data.origin, static=tuple(static)))


def is_constant(values: Floats, subjects: Ints) -> bool:
    """But for NaN."""
    seen = ~np.isnan(values)
    kept = np.zeros(subjects.max() + 1)
    kept[subjects[seen]] = values[seen]
    return bool((kept[subjects[seen]] == values[seen]).all())
