"""What `cases` times. It runs under either version of howsure, so it makes only public calls."""

import json
import sys
import time
import warnings

import numpy as np
import polars as pl

import howsure as hs

MOST_FINDINGS, ROWS, BLANK = 20, 200, 0.05


def fitted(path):
    rows = pl.read_csv(path, infer_schema_length=None).with_columns(pl.col(pl.Boolean).cast(pl.String))
    literal = {"cluster": False} | ({"censored": False} if hasattr(hs.Model, "quantile") else {})
    model = hs.fit(rows, threads=1, **literal)
    return model, rows.select(model.variables)


def calls(model, rows):
    """About the variable with the fewest states, for the table's fullest row."""
    random = np.random.default_rng(0)
    target = min(model.variables, key=lambda name: (len(model.states[name]) < 2, len(model.states[name])))
    row = rows.drop(target).row(
        int(rows.select(pl.sum_horizontal(pl.all().is_null())).to_series().arg_min()), named=True
    )
    findings = [(name, cell) for name, cell in row.items() if cell is not None][:MOST_FINDINGS]
    some = rows.head(ROWS)
    holed = pl.DataFrame(column.set(pl.Series(random.random(len(some)) < BLANK), None) for column in some)
    return {
        "why": lambda: model.why(target, dict(findings), threads=1),
        "what_next": lambda: model.what_next(target, dict(findings[:1]), threads=1),
        "predict": lambda: model.predict(holed, target, threads=1),
        "predict without intervals": lambda: model.predict(holed, target, intervals=False, threads=1),
        "impute": lambda: model.impute(holed, threads=1),
        "impute 5 draws": lambda: model.impute(holed, draws=5, threads=1),
        "sample": lambda: model.sample(10_000),
    }


def cpu_seconds(path, names):
    found, every = {}, calls(*fitted(path))
    for name in names:
        start = time.process_time()
        every[name]()
        found[name] = time.process_time() - start
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    names, paths = sys.argv[1].split(","), sys.argv[2:]
    cpu_seconds(paths[0], names)  # loads the kernels
    for path in paths:
        print(json.dumps(cpu_seconds(path, names)), flush=True)
