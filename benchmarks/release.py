"""Beside version 0.2, which is taken from the project's history: costs, and the network test."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl

from benchmarks.coverage import NETWORKS, SIZES
from benchmarks.effects import sparse_table
from benchmarks.harness import ROOT, SCRATCH, Figure, duration, main, model, source_at, speed_up
from benchmarks.sweep import TABLES
from howsure.diagnostics.coverage import KINDS, Experiment

COMMIT, EARLIER = "e14e9dd", "version 0.2"
TRIALS = 5


def earlier_source():
    return source_at(COMMIT)


def task(source, name, **arguments):
    command, place = (
        [sys.executable, "-P", ROOT / "benchmarks" / "release_tasks.py", name],
        {"PYTHONPATH": f"{source}{os.pathsep}{ROOT}"},
    )
    done = subprocess.run(
        command, input=json.dumps(arguments), stdout=subprocess.PIPE, text=True, check=True, env=os.environ | place
    )
    return json.loads(done.stdout)


now = partial(task, ROOT / "src")


def before(name, **arguments):
    return task(earlier_source(), name, **arguments)


def written(frame, name):
    frame.write_parquet(path := SCRATCH / f"{name}.parquet")
    return str(path)


def both(name, **arguments):
    """Side by side, so that a shared machine's drift falls on both."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda version: version(name, **arguments), (now, before)))


def real_tables(paths):
    ours, theirs = both("costs", paths=list(map(str, paths)))
    for name, spelt, most in (
        ("fit", duration, 2),
        ("question", duration, 1 / 5),
        ("file", lambda size: f"{size / 1e6:.2f} MB", 1 / 5),
    ):
        new, old = (np.quantile(found[name], [0.5, 0.9, 1]) for found in (ours, theirs))
        yield Figure(
            f"A {name}, {len(paths)} of the sweep's tables: median, 90% and most",
            ", ".join(map(spelt, new)),
            f"{EARLIER} {', '.join(map(spelt, old))}",
            " and ".join(f"{ratio:.2f}×" for ratio in (new / old)[:2]) + " as much",
            f"{most:g}×",
            (new / old)[:2].max() <= most,
        )


def three_state_table(rows, columns):
    """From a random network in which each column has one or two parents."""
    random, codes = np.random.default_rng(0), []
    for column in range(columns):
        parents = random.choice(column, min(column, random.integers(1, 3)), replace=False) if column else []
        below = random.dirichlet([1] * 3, [3] * len(parents)).cumsum(axis=-1)[tuple(codes[at] for at in parents)]
        codes.append((random.random((rows, 1)) > below[..., :2]).sum(axis=1))
    return pl.DataFrame({f"v{at}": np.array([*"abc"])[states] for at, states in enumerate(codes)})


def wide(rows, columns):
    table = written(three_state_table(rows, columns), "wide")
    (ours, _), (theirs, _) = both("fit", table=table)
    return speed_up(f"Fit {rows:,} rows by {columns} three-state columns", ours, {EARLIER: theirs}, 1.5)


def growth(rows, columns):
    shapes = (rows, columns), (10 * rows, columns), (rows, 10 * columns)
    first, *larger = np.array([now("fit", table=written(sparse_table(*shape, 0, 0)[0], "long")) for shape in shapes])
    for what, (seconds, peak) in zip(("rows", "columns"), larger / first, strict=True):
        result = f"{seconds:.1f}× the time, {peak:.1f}× the memory"
        what = f"Ten times the {what} of a table of {rows:,} by {columns}"
        yield Figure(what, "", "", result, "about 10×", max(seconds, peak) <= 12)


def network_cell(name, rows, trials):
    """For each kind of query: our error and width over the earlier ones."""
    truth, random, tasks, cases = model(name), np.random.default_rng(rows), [], []
    experiment, schema = Experiment(truth._fit.network, rows), truth._fit.schema
    for trial in range(trials):
        own = [(kind, case) for kind in KINDS for case in experiment.cases(kind, random)]
        questions = [
            (
                schema.names[case.target],
                schema.variables[case.target].states[case.state],
                {schema.names[at]: schema.variables[at].states[state] for at, state in case.evidence.hard},
            )
            for _, case in own
        ]
        table = truth.sample(rows, seed=trial).cast(pl.String)
        tasks.append({"table": written(table, f"{name}-{rows}-{trial}"), "questions": questions})
        cases += own
    arguments = {"trials": tasks, "graph": str(truth.graph), "states": {own.name: own.states for own in schema}}
    found = np.array(both("answers", **arguments))
    kinds, truths = np.array([kind for kind, _ in cases]), np.array([case.truth for _, case in cases])
    sizes = np.abs(found[..., 0] - truths), found[..., 2] - found[..., 1]
    return {kind: [np.divide(*own[:, kinds == kind].mean(axis=1)) for own in sizes] for kind in set(kinds)}


def network_test(names, trials):
    cells = [network_cell(name, rows, trials) for name in names for rows in SIZES[:2]]
    for kind in KINDS:
        errors, widths = np.array([cell[kind] for cell in cells if kind in cell]).T
        yield Figure(
            f"The network test, {kind} queries, {len(errors)} cells of {trials} tables: mean (range)",
            "",
            EARLIER,
            ", ".join(
                f"{own.mean():.2f}× its {what} ({own.min():.2f} to {own.max():.2f})"
                for what, own in (("error", errors), ("width", widths))
            ),
            "1.05×",
            max(errors.mean(), widths.mean()) <= 1.05,
        )


def run(quick):
    yield from real_tables(TABLES[:: 25 if quick else 3])
    yield wide(*((500, 60) if quick else (2000, 400)))
    yield from growth(2000, 8 if quick else 40)
    yield from network_test(NETWORKS[:1] if quick else NETWORKS, 2 if quick else TRIALS)


if __name__ == "__main__":
    main(run)
