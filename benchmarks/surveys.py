"""Intervals and graphs from weighted, clustered rows, against simulated truth and Taylor linearisation."""

import time
from functools import cache

import numpy as np
import polars as pl

import howsure as hs
from benchmarks.harness import Figure, duration, main, model, over_seeds, processes
from tests.surveys import DESIGN, LIABILITY, population, survey, taylor

STATES = {name: [0, 1] for name in ("Site", "X", "Y", "Rare")}
OVERALL, IN_SITE, RARE = ("Y", {}), ("Y", {"Site": 1}), ("Rare", {})
BETWEEN, WITHIN = ("Y", {"Site": 1}, {"Site": 0}), ("Y", {"X": 1}, {"X": 0})
# What is fitted, the share of Y that is blank, and the questions.
STUDIES = {
    "one parent": ({"structure": "[Site][Y|Site][Rare]"}, 0, (OVERALL, IN_SITE, BETWEEN, RARE)),
    "two parents": ({"structure": "[Site][X][Y|Site:X]"}, 0, (OVERALL, IN_SITE, BETWEEN, WITHIN)),
    "a number": ({"structure": "[Site][X][Z][Y|Site:X:Z]"}, 0, (OVERALL, BETWEEN, WITHIN, ("Z", {}))),
    "blanks": ({"structure": "[Site][Y|Site]"}, 0.3, (OVERALL, IN_SITE, BETWEEN)),
    "learned graph": ({"columns": ["Site", "X", "Y"]}, 0, (OVERALL, IN_SITE, BETWEEN, WITHIN)),
}


def asked(fitted, target, first, second=None):
    if target == "Z":
        return fitted.mean(target, first)
    return fitted.query(target, first)[1] if second is None else fitted.compare(target, 1, first, second).difference


@cache
def truths(study, correlation):
    return [taylor(population(correlation), *question)[0] for question in STUDIES[study][2]]


def trial(study, clusters, correlation, seed):
    """For each question, whether the interval holds the truth, whether Taylor's does, and their ratio of widths."""
    (options, blank, questions), rows = STUDIES[study], survey(clusters, correlation, seed)
    seen = pl.Series(np.random.default_rng([seed, 1]).random(len(rows)) >= blank)
    used = options.get("columns") or hs.Graph(options["structure"]).variables
    fitted = hs.fit(
        rows.with_columns(pl.when(seen).then("Y")),
        states={name: STATES[name] for name in used if name in STATES},
        seed=seed,
        **options,
        **DESIGN,
    )
    found = []
    for question, truth in zip(questions, truths(study, correlation), strict=True):
        own, (value, _, width) = asked(fitted, *question), taylor(rows.with_columns(pl.col("w") * seen), *question)
        ratio = np.nan if question == RARE else (own.high - own.low) / width
        found.append((own.low <= truth <= own.high, abs(value - truth) <= width / 2, ratio))
    return found


def coverage(study, clusters, trials):
    found = np.array([over_seeds(trials, trial, study, clusters, own) for own in LIABILITY])
    ours, theirs = (found[..., place].mean(axis=1) for place in range(2))
    ratio = np.nanmax(np.median(found[..., 2], axis=1))
    what = f"{study.capitalize()}, {clusters} clusters"
    shown, peer = (f"{own.mean():.1%}, lowest {own.min():.1%}" for own in (ours, theirs))
    # The lowest of a dozen figures is short of the truth by chance.
    met = ours.mean() >= 0.93 and ours.min() >= 0.93 - 2 * np.sqrt(0.93 * 0.07 / trials)
    yield Figure(f"{what}: coverage", shown, f"Taylor {peer}", target="at least 93%", met=met)
    yield Figure(f"{what}: widest median width", "", "", f"{ratio:.2f}× Taylor's", "at most 1.25×", ratio <= 1.25)


def chance_arcs(clusters, shared, seed):
    """Among six independent columns, of which `shared` of each one's liability is its cluster's."""
    random, size = np.random.default_rng(seed), 1000 // clusters
    between, within = random.normal(size=(6, clusters, 1)), random.normal(size=(6, clusters, size))
    parts = np.array(shared)[:, None, None]
    columns = dict(
        zip("ABCDEF", (np.sqrt(parts) * between + np.sqrt(1 - parts) * within).reshape(6, -1) > 0, strict=True)
    )
    design = {"cluster": "site"} if any(shared) else {"columns": list(columns)}
    return len(hs.learn_graph(columns | {"site": np.arange(clusters * size) // size}, **design).arcs)


def query_times(rows, structure, target, given):
    """The least time of a first query, with the design and without."""
    for design in ({"cluster": "site"}, {"cluster": False}):
        fitted, times = hs.fit(rows, structure, **design), []
        for seed in range(9):
            start = time.process_time()
            fitted.query(target, given, seed=seed, threads=1)
            times.append(time.process_time() - start)
        yield min(times)


def simulations(quick):
    for study in STUDIES:
        for clusters in (20,) if quick else (20, 200):
            yield from coverage(study, clusters, 20 if quick else 60)
    trials = 20 if quick else 400
    plain = np.mean(over_seeds(trials, chance_arcs, 20, [0] * 6))
    for clusters in (20, 200):
        arcs = np.mean(over_seeds(trials, chance_arcs, clusters, [0, 0.2, 0.7, 0.7, 1, 1]))
        what = f"Arcs among six independent columns, 1,000 rows in {clusters} clusters"
        yield Figure(what, f"{arcs:.2f}", f"without clusters {plain:.2f}", target="no more", met=arcs <= plain)


def run(quick):
    with processes():
        yield from simulations(quick)
    alarm, site = model("alarm"), (pl.int_range(pl.len()) % 500).alias("site")
    for what, rows, *question in (
        ("three variables", survey(500, 0.1, 0), "[Site][X][Y|Site:X]", "Y", {"X": 1}),
        ("a number", survey(500, 0.1, 0), "[Site][X][Z][Y|Site:X:Z]", "Y", {"Z": 0.5}),
        ("Alarm", alarm.sample(5000), alarm.graph, "HYPOVOLEMIA", {"BP": "LOW", "CVP": "HIGH"}),
    ):
        ours, plain = query_times(rows.with_columns(site), *question)
        result, peer = f"{ours / plain:.2f}× as long", f"without a design {duration(plain)}"
        yield Figure(
            f"A query with 500 clusters: {what}", duration(ours), peer, result, "at most 2×", ours <= 2 * plain
        )


if __name__ == "__main__":
    main(run)
