"""The PC algorithm beside R bnlearn's pc.stable. Times are CPU times, without reading the table."""

import statistics
import time

import howsure as hs
from benchmarks.harness import SCRATCH, Figure, main, model, rscript, speed_up

ROWS = 20_000
# bnlearn leaves some directions open, so each graph is compared as a class.
PEER = """
rows <- read.csv("{path}", colClasses = "factor")
taken <- system.time(found <- suppressWarnings(pc.stable(rows)))
truth <- cpdag(model2network("{truth}"))
cat(taken[["user.self"]] + taken[["sys.self"]], shd(found, truth), hamming(found, truth))
"""


def ours(data, truth):
    start = time.process_time()
    graph = hs.learn_graph(data, search="pc")
    taken = time.process_time() - start
    pairs = set(map(frozenset, graph.arcs)) ^ set(map(frozenset, truth.arcs))
    return taken, hs.hamming_distance(graph, truth), len(pairs)


def beside_bnlearn(name, samples, target):
    network, path, found, peer = model(name), SCRATCH / "pc.csv", [], []
    for seed in range(samples):
        network.sample(ROWS, seed=seed).write_csv(path)
        data = hs.read_data(path)
        found.append([ours(data, network.graph) for _ in range(2)][-1])
        if printed := rscript(PEER.format(path=path.as_posix(), truth=network.graph)):
            peer.append([*map(float, printed.split())])
    (taken, *errors), what = map(statistics.mean, zip(*found, strict=True)), f"{name.capitalize()}, 20,000 rows"
    shown = "{:.1f} and {:.1f}".format
    accuracy = f"{what}: pairs wrong in the class, and in the skeleton (mean of {samples} samples)"
    if not peer:
        yield Figure(accuracy, shown(*errors), "R is not installed")
        return
    theirs, *their_errors = map(statistics.mean, zip(*peer, strict=True))
    met = errors[0] <= their_errors[0] if target else None
    yield Figure(accuracy, shown(*errors), f"pc.stable {shown(*their_errors)}", target="no more", met=met)
    yield speed_up(f"{what}: CPU time", taken, {"pc.stable": theirs}, target)


def run(quick):
    yield from beside_bnlearn("alarm", 2 if quick else 10, target=10)
    for name in () if quick else ("child", "insurance"):
        yield from beside_bnlearn(name, 3, target=None)


if __name__ == "__main__":
    main(run)
