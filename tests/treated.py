"""A study with a confounder and a mediator, in which every effect is known."""

from functools import cache

import numpy as np
import polars as pl

import howsure as hs

GRAPH = "[Frail][Diet][Drug|Frail][Rested|Drug][Well|Frail:Diet:Drug:Rested]"
SIDES = {"Drug": 1}, {"Drug": 0}
DIRECT, INDIRECT = 0.1, 0.4 * 0.3


@cache
def treated(frail_ever_treated=True):
    random = np.random.default_rng(1)
    frail, diet = random.random((2, 3000)) < 0.4
    drug = random.random(3000) < np.where(frail, 0.7 * frail_ever_treated, 0.3)
    rested = random.random(3000) < 0.2 + 0.4 * drug
    well = random.random(3000) < 0.4 - 0.3 * frail + 0.1 * diet + DIRECT * drug + 0.3 * rested
    columns = {"Frail": frail, "Diet": diet, "Drug": drug, "Rested": rested, "Well": well}
    return hs.fit(pl.DataFrame(columns).cast(pl.Int8), GRAPH)
