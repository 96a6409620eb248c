"""A small network with numbers in it, and brute force over its cells as an oracle."""

from functools import cache

import numpy as np
import polars as pl

import howsure as hs
from howsure.core.conditional import Values

ARCS = [("Sex", "Dose"), ("Age", "Dose"), ("Age", "Ill"), ("Dose", "Ill"), ("Ill", "Level")]


def expit(logits):
    return 1 / (1 + np.exp(-logits))


def patients(rows=400, seed=0):
    """Doses pile up at 0, ages are whole, and levels are skewed."""
    random = np.random.default_rng(seed)
    sex, age = random.random(rows) < 0.5, random.normal(50, 12, rows).round()
    dose = (random.random(rows) < 0.5 + 0.3 * sex) * np.exp(random.normal(age / 40, 0.4)).round(1)
    ill = random.random(rows) < expit((age - 50) / 10 - 0.2 * dose)
    level = np.exp(random.normal(ill * 0.7, 0.5)).round(2)
    labels = {"Sex": np.where(sex, "m", "f"), "Ill": np.where(ill, "yes", "no")}
    return pl.DataFrame({"Age": age.astype(int), "Dose": dose, "Level": level} | labels)


@cache
def clinic(blank_state=False):
    rows = patients()
    if not blank_state:
        return hs.fit(rows, ARCS)
    holed = rows.with_columns(pl.when(pl.int_range(pl.len()) % 7 > 0).then("Level"))
    return hs.fit(holed, ARCS, missing_as_state=True)


def enumerated(refit, findings):
    """(lanes, then each variable's cells): their joint weight with the findings. A known variable has one cell."""
    variables, known = refit.layout.schema.variables, findings.known
    sizes = [1 if at in known else len(variable.cell_states) for at, variable in enumerate(variables)]
    cells = np.indices(sizes, np.int16).reshape(len(sizes), -1)
    values = [
        known[at]._replace(cells=np.tile(known[at].cells, len(row))) if at in known else Values(row[None])
        for at, row in enumerate(cells)
    ]
    joint = np.ones((refit.lanes, cells.shape[1]))
    for at, (variable, conditional) in enumerate(zip(variables, refit.locals, strict=True)):
        if at in findings.weights:
            joint *= findings.weights[at][cells[at], 0]
        if at in findings.forced:
            continue
        chances = conditional.probabilities([values[parent] for parent in refit.layout.parents[at]], cells.shape[1])
        if at not in known:
            joint *= chances[:, cells[at], np.arange(cells.shape[1])]
        elif known[at].cells[0, 0] < len(variable.cell_states):
            joint *= chances[:, known[at].cells[0, 0]]
        else:  # a number's density is log-linear between the centres of two cells
            place, shares = variable.grid.places(known[at].numbers[0]), variable.grid.shares
            nearness = np.maximum(1 - np.abs(np.arange(len(shares)) - place), 0)
            joint *= np.prod((chances[:, : len(shares)] / shares[:, None]) ** nearness[:, None], axis=1)
    return joint.reshape(-1, *sizes)


def shares_of(joint, *targets):
    """(the targets' joint cells, lanes)"""
    sums = np.einsum(joint, list(range(joint.ndim)), [0, *(target + 1 for target in targets)]).reshape(len(joint), -1)
    return sums.T / sums.sum(axis=1)
