"""A trial with censored times and two competing events, whose true curves are known."""

from functools import cache

import numpy as np
import polars as pl

import howsure as hs

RATES = {"drug": (0.02, 0.04), "placebo": (0.1, 0.04)}  # of relapse, and of death
STUDY_ENDS = 20


def trial(rows=800, seed=0):
    random = np.random.default_rng(seed)
    arm = random.choice(list(RATES), rows)
    times = random.exponential(1 / np.array([RATES[given] for given in arm]))
    leaves = np.minimum(random.exponential(40, rows), STUDY_ENDS)
    end = np.where(leaves < times.min(axis=1), "none", np.array(["relapse", "death"])[times.argmin(axis=1)])
    return pl.DataFrame({"Arm": arm, "Months": np.minimum(times.min(axis=1), leaves).round(2), "End": end})


@cache
def followed():
    return hs.fit(trial(), "[Arm][Months|Arm][End|Arm:Months]", censored={"Months": {"End": "none"}})


def lasting(arm, months):
    return np.exp(-sum(RATES[arm]) * np.asarray(months))


def relapsed(arm, months):
    return RATES[arm][0] / sum(RATES[arm]) * (1 - lasting(arm, months))
