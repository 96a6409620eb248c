"""Networks over time: whether forecasts and sustained effects hold the truth, and what a long horizon costs."""

import time

import numpy as np
import polars as pl
import pyagrum as gum
from scipy.special import expit

import howsure as hs
from benchmarks.harness import Figure, duration, main, over_seeds, peak_bytes, processes, seconds, speed_up

DRAWS, AHEAD, STATES = 4000, (1, 3, 10), ["good", "worn", "failed"]
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(21)
MOVES = np.array([[0.93, 0.06, 0.01], [0, 0.9, 0.1], [0, 0, 1]])
WEAR = {
    "Wear": {
        "states": STATES,
        "start": "good",
        "parents": ["Wear@-1"],
        "table": dict(zip(STATES, MOVES.tolist(), strict=True)),
        "experience": 50,
    }
}


def our_forecast(steps):
    return hs.network(WEAR).forecast("Wear", steps, draws=DRAWS)


def agrum_seconds(steps, draws):
    """For `DRAWS` draws, from the time of so many. The network is built once, and each draw fills its tables."""
    network, random = gum.BayesNet(), np.random.default_rng(0)
    nodes = [network.add(gum.LabelizedVariable(f"W{step}", "", STATES)) for step in range(steps + 1)]
    for node in nodes[1:]:
        network.addArc(node - 1, node)
    network.cpt(0).fillWith([1, 0, 0])
    start = time.perf_counter()
    for _ in range(draws):
        gammas = random.standard_gamma(50 * MOVES)
        table = (gammas / gammas.sum(axis=1, keepdims=True)).ravel().tolist()
        for node in nodes[1:]:
            network.cpt(node).fillWith(table)
        engine = gum.LazyPropagation(network)
        engine.makeInference()
        [engine.posterior(node).tolist() for node in nodes]
    return (time.perf_counter() - start) * DRAWS / draws


def costs(quick):
    ours = seconds(lambda: our_forecast(100))
    peer = agrum_seconds(100, 50 if quick else DRAWS)
    yield speed_up(f"A 100-step forecast from {DRAWS:,} draws", ours, {"pyAgrum": peer}, 100)
    times = [seconds(lambda steps=steps: our_forecast(steps), 3) for steps in (250, 1000)]
    ratio = times[1] / times[0]
    yield Figure("Time for 250 and 1,000 steps", ", ".join(map(duration, times)), "", f"{ratio:.1f}×", "5×", ratio <= 5)
    code = f"import howsure as hs; hs.network({WEAR!r}).forecast('Wear', %d)"
    base, *peaks = (peak_bytes(code % steps) for steps in (1, 250, 1000))
    added = [own - base for own in peaks]
    shown, ratio = ", ".join(f"{own / 2**20:.0f} MiB" for own in added), added[1] / added[0]
    yield Figure("Added memory for 250 and 1,000 steps", shown, "", f"{ratio:.1f}×", "5×", ratio <= 5)


def long_table(columns, missed, random):
    """From arrays of (subjects, steps)."""
    subjects, steps = np.indices(next(iter(columns.values())).shape)
    table = pl.DataFrame({"id": subjects.ravel(), "t": steps.ravel()} | {k: v.ravel() for k, v in columns.items()})
    return table.filter(random.random(len(table)) >= missed)


def forecast_trial(subjects, steps, missed, frailty, seed):
    """Whether each forecast from a given start holds the truth. Subjects differ by `frailty`, in log-odds."""
    random = np.random.default_rng([seed, subjects, steps])
    logits = np.array([random.uniform(-2, 0), random.uniform(0, 2)])
    shifts, x = frailty * random.normal(size=subjects), np.zeros((subjects, steps), int)
    x[:, 0] = random.random(subjects) < 0.5
    for step in range(1, steps):
        x[:, step] = random.random(subjects) < expit(logits[x[:, step - 1]] + shifts)
    table = long_table({"X": x}, missed, random)
    model = hs.fit(table, "[X|X@-1]", time="t", cluster="id" if subjects > 1 else False, step=1, seed=seed)
    found = model.forecast("X", max(AHEAD), {"X@0": 0}).filter(state="1")
    rises, stays = expit(logits[:, None] + frailty * NODES)
    truths = [np.average(rises * (1 - (stays - rises) ** own) / (1 - stays + rises), weights=WEIGHTS) for own in AHEAD]
    return [found["low"][own] <= truth <= found["high"][own] for own, truth in zip(AHEAD, truths, strict=True)]


def sicker(before, treated, shift):
    return expit(-0.5 + 2 * before - 1.2 * treated + shift)


def effect_trial(frailty, correlation, seed):
    """The sick are treated more, and treatment makes them less sick. Always against never, for four steps.

    Subjects differ by `frailty` in how prone they are to sickness, and to treatment.
    """
    random, (sick, drug) = np.random.default_rng([seed, 500]), np.zeros((2, 500, 5), int)
    prone, other = frailty * random.normal(size=(2, 500))
    keen = correlation * prone + np.sqrt(1 - correlation**2) * other
    for step in range(5):
        sick[:, step] = random.random(500) < (sicker(sick[:, step - 1], drug[:, step - 1], prone) if step else 0.5)
        drug[:, step] = random.random(500) < expit(-1 + 2 * sick[:, step] + keen)
    table = long_table({"Sick": sick, "Drug": drug}, 0, random)
    model = hs.fit(table, time="t", cluster="id", tiers=[["Sick"], ["Drug"]], seed=seed)
    always, never = ({f"Drug@{step}": own for step in range(4)} for own in (1, 0))
    gap = model.compare("Sick@4", 1, always, never, intervene=True).difference
    chances, arms, shifts = 0.5, np.array([[1], [0]]), frailty * NODES
    for _ in range(4):
        chances = chances * sicker(1, arms, shifts) + (1 - chances) * sicker(0, arms, shifts)
    truth = np.average(chances[0] - chances[1], weights=WEIGHTS)
    return gap.value / truth, gap.low <= truth <= gap.high


FORECASTS = {
    **{
        f"{subjects} subjects of 6 steps{', a fifth of visits missed' * bool(missed)}": (subjects, 6, missed, 0)
        for subjects in (50, 500)
        for missed in (0, 0.2)
    },
    "one series of 500 steps": (1, 500, 0, 0),
    **{f"{subjects} subjects that differ unseen": (subjects, 6, 0, 1) for subjects in (50, 500)},
}
EFFECTS = {
    "on a learned graph": (0, 0),
    "where one unseen trait drives both it and the outcome": (1, 1),
    "where each has an unseen trait of its own": (1, 0),
}


def coverage(trials):
    for name, case in FORECASTS.items():
        held, (low, high) = np.mean(over_seeds(trials, forecast_trial, *case), 0), (0.9, 1) if case[3] else (0.93, 0.98)
        shown, met = ", ".join(f"{own:.0%}" for own in held), bool(((low <= held) & (held <= high)).all())
        yield Figure(f"Coverage 1, 3 and 10 steps ahead: {name}", shown, target=f"{low:.0%} to {high:.0%}", met=met)
    for name, case in EFFECTS.items():
        ratio, held = np.mean(over_seeds(trials, effect_trial, *case), axis=0)
        shown, met = f"{ratio:.0%} of the truth, covers {held:.0%}", abs(ratio - 1) <= 0.15 and held >= 0.93
        yield Figure(f"A treatment kept up for four steps, {name}", shown, target="±15%, 93%", met=bool(met))


def run(quick):
    yield from costs(quick)
    with processes():
        yield from coverage(10 if quick else 60)


if __name__ == "__main__":
    main(run)
