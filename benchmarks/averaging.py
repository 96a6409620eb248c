"""Arc confidence beside the peers' bootstraps, and the coverage of intervals when the graph is learned."""

import os
from functools import partial

import howsure as hs
from benchmarks.harness import SCRATCH, Figure, main, model, processes, rscript, seconds, speed_up
from benchmarks.search import pyagrum_climb, pyagrum_learner
from howsure.core.fit import Prior
from howsure.diagnostics.coverage import Experiment
from howsure.fitting.build import learn_and_fit
from howsure.learning.structure import SearchSettings

REPLICATES = 200
PEER_REPLICATES = 10  # a peer's time is in proportion to its replicates
SAME_PAIRS = 0.8


def pyagrum_pairs(resamples):
    """The pairs that most of its graphs join, and its time without reading the resamples."""
    pairs = []
    total = min(sum(pyagrum_climb(path, threads) for path in resamples) for threads in {1, os.cpu_count()})
    for path in resamples:
        learner = pyagrum_learner(path, 1)
        names = learner.names()
        pairs += [frozenset((names[parent], names[child])) for parent, child in learner.learnDAG().arcs()]
    return {pair for pair in pairs if 2 * pairs.count(pair) > len(resamples)}, total


def bootstrap(quick):
    rows = model("alarm").sample(2_000 if quick else 20_000, seed=1)
    path, resamples = SCRATCH / "alarm.csv", [SCRATCH / f"alarm-{number}.csv" for number in range(PEER_REPLICATES)]
    rows.write_csv(path)
    for number, resample in enumerate(resamples):
        rows.sample(len(rows), with_replacement=True, seed=number).write_csv(resample)
    work = partial(hs.arc_confidence, hs.read_data(path), replicates=REPLICATES, search="hill-climb", score="bic")

    theirs, time = pyagrum_pairs(resamples)
    ours = {frozenset(arc) for arc in work().graph.arcs}
    assert len(ours & theirs) >= SAME_PAIRS * len(ours), "the consensus graphs disagree"
    peers = {"pyAgrum": time * REPLICATES / PEER_REPLICATES}
    printed = rscript(
        f'd <- read.csv("{path}", colClasses="factor")\n'
        f'cat(system.time(boot.strength(d, R={PEER_REPLICATES}, algorithm="hc"))[["elapsed"]])'
    )
    if printed is not None:
        peers["bnlearn"] = float(printed) * REPLICATES / PEER_REPLICATES
    what = f"{REPLICATES} bootstrap graphs, Alarm, {len(rows):,} rows (peers scaled up from {PEER_REPLICATES})"
    return speed_up(what, seconds(work, 3), peers, 25)


def learned(data, seed):
    return learn_and_fit(data, SearchSettings(), Prior(), seed)


def coverage(name, rows, trials):
    experiment = partial(Experiment, model(name)._fit.network, rows, kinds=["typical"], queries=20, draws=1000, seed=1)
    (known,), (guessed,) = experiment().run(trials), experiment(fitter=learned).run(trials)
    ratio = guessed.width / known.width
    return Figure(
        f"Coverage with a learned graph, {name.capitalize()}, {rows:,} rows ({guessed.intervals} intervals)",
        f"{guessed.coverage:.1%} ± {100 * guessed.error:.1f}, width {guessed.width:.3f}",
        f"true graph {known.coverage:.1%}, width {known.width:.3f}",
        f"{ratio:.2f}× as wide",
        "92%, at most 2× as wide",
        guessed.coverage >= 0.92 and ratio <= 2,
    )


def run(quick):
    yield bootstrap(quick)
    with processes():
        for name in ("asia",) if quick else ("asia", "child", "alarm", "insurance"):
            for rows in (1_000, 10_000):
                yield coverage(name, rows, 3 if quick else 8)


if __name__ == "__main__":
    main(run)
