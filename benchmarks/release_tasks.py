"""What `release` times and scores. It runs under either version of howsure, so it keeps to what both have."""

import json
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import howsure as hs
from benchmarks.harness import SCRATCH
from benchmarks.sweep import AS_THEY_STAND, own_questions


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def peak_bytes():
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith("VmHWM")).split()[1])


def warm():
    """Compile the kernels that the other tasks use."""
    numbers = np.random.default_rng(0).normal(size=(300, 8)).cumsum(axis=1)
    for rows in (numbers, np.where(numbers > 2, np.nan, numbers), numbers > 0):
        model = hs.fit(pl.DataFrame(rows, list("abcdefgh"), nan_to_null=True))
        model.query("a", {"h": model.states["h"][0]})


def fit(table):
    warm()
    return timed(lambda: hs.fit(table, threads=1))[1], peak_bytes()


def costs(paths):
    """CPU seconds of each fit and each of the sweep's questions, and the bytes of each file."""
    warm()
    found = {"fit": [], "question": [], "file": []}
    options = {
        name: value for name, value in AS_THEY_STAND.items() if name != "censored" or hasattr(hs.Model, "quantile")
    }
    for path in map(Path, paths):
        model, seconds = timed(partial(hs.fit, path, **options))
        model.save(saved := SCRATCH / "model.howsure")
        found["fit"].append(seconds)
        found["file"].append(saved.stat().st_size)
        found["question"] += [timed(partial(question.put_to, model))[1] for question in own_questions(path, model, 1)]
    return found


def answers(trials, graph, states):
    """The value and the ends of each trial's questions."""
    found = []
    for trial in trials:
        model = hs.fit(pl.read_parquet(trial["table"]), graph, states=states)
        estimates = (model.query(target, given)[state] for target, state, given in trial["questions"])
        found += [(own.value, own.low, own.high) for own in estimates]
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(globals()[sys.argv[1]](**json.load(sys.stdin))))
