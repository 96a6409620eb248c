"""Made-up people, whose numbers have so many digits that each is one person's."""

import numpy as np
import polars as pl

SURVEY = {"weights": "Weight", "weight_kind": "survey"}
TIERS = [["Sex", "Region", "Age"], ["Income"], ["Ill"]]


def people(rows, seed=0, blanks=0.0, marks=0):
    """`marks` adds so many two-state columns, which share a hidden cause with Income and Ill."""
    random = np.random.default_rng(seed)
    luck, age, male = random.normal(size=rows), random.uniform(20, 80, rows), random.random(rows) < 0.5
    income = np.exp(10 + 0.01 * age + 0.3 * luck + 0.2 * random.normal(size=rows))
    income[0] *= 12
    ill = random.logistic(size=rows) < (age - 50) / 12 + male - 0.5 - luck
    columns = {
        "Sex": np.where(male, "m", "f"),
        "Region": random.choice(["east", "north", "south"], rows),
        "Age": age.round(5),
        "Income": income.round(2),
        **{f"Mark{mark}": np.where(luck + random.normal(size=rows) > 0, "a", "b") for mark in range(marks)},
        "Ill": np.where(ill, "yes", "no"),
    }
    frame = pl.DataFrame(columns)
    holes = {name: pl.Series(random.random(rows) < blanks) for name in ("Region", "Age", "Ill")}
    return frame.with_columns(pl.when(~hole).then(pl.col(name)) for name, hole in holes.items())


def sampled(frame, seed=0):
    return frame.with_columns(Weight=np.random.default_rng(seed).lognormal(6, 0.6, len(frame)).round(4))


def followed(frame, seed=0):
    """With days until an event, or until the study lost them."""
    random = np.random.default_rng(seed)
    event, lost = random.exponential(np.where(frame["Sex"] == "m", 600, 900)), random.uniform(100, 2000, len(frame))
    return frame.with_columns(Days=np.minimum(event, lost).round(4), Died=1 * (event < lost))


def visiting(frame, visits, seed=0):
    """Each person at several months, with a state that tends to stay."""
    flips = np.random.default_rng(seed).random((visits, len(frame))) < 0.2
    ill = (np.cumsum(flips, axis=0) + (frame["Ill"] == "yes").to_numpy()) % 2
    return pl.concat(
        frame.with_row_index("Person").with_columns(Month=month, Ill=np.where(ill[month], "yes", "no"))
        for month in range(visits)
    )


def into(outcome, frame):
    """The arcs from every other column."""
    return [(name, outcome) for name in frame.columns if name not in (outcome, "Weight")]
