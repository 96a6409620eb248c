"""Beside version 0.1, which is taken from the project's history: wide tables, small fits, and the network test."""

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
from benchmarks.populations import OUTCOMES, population
from howsure.diagnostics.coverage import KINDS, Experiment

COMMIT, EARLIER = "a20dc25", "version 0.1"
ARC_REPLICATES = 20  # the time is in proportion to them
TRIALS = 20


def earlier_source():
    return source_at(COMMIT)


def task(source, name, **arguments):
    command, place = [sys.executable, "-P", ROOT / "benchmarks" / "release_tasks.py", name], {"PYTHONPATH": str(source)}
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


def wide(rows, columns):
    table, size = written(sparse_table(rows, columns, 0, 0)[0], "wide"), f"{rows:,} rows by {columns} columns"
    ours, theirs = (str(SCRATCH / f"{own}.howsure") for own in ("now", "before"))
    times = now("fit", table=table, saved=ours), {EARLIER: before("fit", table=table, saved=theirs)}
    yield speed_up(f"Fit {size}", *times, 2)
    question = {"target": f"v{columns - 1}", "given": {f"v{columns // 2}": 1, f"v{columns // 5}": 0}}
    (seconds, peak), (earlier, earlier_peak) = (
        now("query", saved=ours, **question),
        before("query", saved=theirs, **question),
    )
    yield speed_up("Load that model and ask about its last column, given two others", seconds, {EARLIER: earlier}, 3)
    sizes = f"{peak / 1e6:.0f} MB", f"{EARLIER} {earlier_peak / 1e6:,.0f} MB"
    yield Figure("Peak memory of that", *sizes, target="under 400 MB", met=peak < 4e8)
    ours, theirs = (own("arcs", table=table, replicates=ARC_REPLICATES) for own in (now, before))
    yield speed_up(f"Arc confidence, {size}, {ARC_REPLICATES} replicates", ours, {EARLIER: theirs}, 3)


def longer(rows, columns, blank):
    few, many = (
        now("fit", table=written(sparse_table(own, columns, blank, 0)[0], "long")) for own in (rows, 10 * rows)
    )
    what = f"Fit {rows:,} and then {10 * rows:,} rows by {columns} columns, {blank:.0%} blank"
    times = f"{duration(few)}, then {duration(many)}"
    return Figure(what, times, "", f"{many / few:.1f}× as long", "at most 11×", many <= 11 * few)


def small_fits(rows):
    samples = []
    for name, outcome in OUTCOMES.items():
        people = population(name)
        table = written(people.table(people.sample(rows, np.random.default_rng(0))), name)
        samples.append(
            {"table": table, "states": dict(zip(people.names, people.states, strict=True)), "outcome": outcome}
        )
    ours, theirs = (np.mean(own("small_fits", samples=samples), axis=0) for own in (now, before))
    return Figure(
        f"A default fit of {rows:,} rows of a population (and the first question after it)",
        f"{duration(ours[0])} ({duration(ours[1])})",
        f"{EARLIER} {duration(theirs[0])} ({duration(theirs[1])})",
        f"{ours[0] / theirs[0]:.1f}× as long ({ours.sum() / theirs.sum():.1f}× in all)",
        "at most 5×",
        ours[0] <= 5 * theirs[0],
    )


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
    with ThreadPoolExecutor() as pool:
        found = np.array(list(pool.map(lambda version: version("answers", **arguments), (now, before))))
    kinds, truths = np.array([kind for kind, _ in cases]), np.array([case.truth for _, case in cases])
    sizes = np.abs(found[..., 0] - truths), found[..., 2] - found[..., 1]
    return {kind: [np.divide(*own[:, kinds == kind].mean(axis=1)) for own in sizes] for kind in set(kinds)}


def network_test(names, trials):
    cells = [network_cell(name, rows, trials) for name in names for rows in SIZES]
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
            "1×, 1.1×",
            errors.mean() <= 1 and widths.max() <= 1.1,
        )


def run(quick):
    yield from wide(*((500, 60) if quick else (2000, 500)))
    yield longer(2000, 50 if quick else 500, 0)
    yield longer(2000, 20 if quick else 100, 0.05)
    for rows in (300,) if quick else (300, 1000, 10_000):
        yield small_fits(rows)
    yield from network_test(NETWORKS[:1] if quick else NETWORKS, 2 if quick else TRIALS)


if __name__ == "__main__":
    main(run)
