"""Tables of kinds on which a model is easily sure and wrong."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.special import expit

import howsure as hs
from benchmarks.counting import jeffreys, welch
from benchmarks.harness import Figure, main, over_seeds, processes
from benchmarks.trials import Outcome, least_squares, records


def reloaded(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.howsure"))
        return hs.load(path)


def subgroup(two_states, graph_given, seed):
    """A randomised treatment helps all but the quarter with a marker."""
    random, rows = np.random.default_rng(seed), 600
    a, b, c, d = random.standard_normal((4, rows))
    treated, marked = random.random(rows) < 0.5, random.random(rows) < 0.25
    mean = 3 * a + 2 * b + c + d + 2 * marked + 4 * treated * ~marked
    outcome = 1 * (random.random(rows) < expit(mean / 4 - 0.5)) if two_states else mean + random.normal(0, 10, rows)
    causes = {"a": a, "b": b, "c": c, "d": d, "M": 1 * marked, "A": 1 * treated}
    known = {"structure": [(name, "Y") for name in causes]} if graph_given else {"tiers": [[*"abcdM"], "A", "Y"]}
    model = hs.fit(causes | {"Y": outcome}, seed=seed, **known)
    effect = model.compare("Y", 1 if two_states else None, {"A": 1}, {"A": 0}, given={"M": 1}, intervene=True)
    rival = least_squares([treated * marked, treated * ~marked, marked, a, b, c, d, np.ones(rows)], outcome, [1])
    return {"effect": Outcome.of(0, effect.difference, rival)}


def weak_cause(seed):
    """Whether the choice is right, and how sure of it the model is. A treatment adds 0.05, and costs 0.03."""
    random, rows = np.random.default_rng(seed), 400
    table = {name: 1 * (random.random(rows) < 0.5) for name in "ABCT"}
    table["Y"] = 1 * (random.random(rows) < 0.3 + 0.2 * table["A"] + 0.05 * table["T"])
    actions = {"treat": {1: 1, 0: 0, "do": {"T": 1}, "cost": 0.03}, "wait": {1: 1, 0: 0, "do": {"T": 0}}}
    decision = hs.fit(table, seed=seed).decide("Y", actions)
    return decision.best == "treat", decision.chance_best[decision.best]


def step(rows, seed):
    random = np.random.default_rng(seed)
    ages = random.integers(18, 90, rows)
    retired = random.random(rows) < np.where(ages >= 65, 0.8, 0.2)
    model, found = hs.fit({"age": ages, "retired": 1 * retired}, seed=seed), {}
    for name, low, high, truth in (("just below", 60, 64, 0.2), ("just above", 65, 69, 0.8)):
        chance = model.query("retired", {"age": hs.between(low, high)})[1]
        found[name] = Outcome.of(truth, chance, jeffreys(retired[(low <= ages) & (ages <= high)])[1:])
    return found


def outlier(seed):
    random, rows = np.random.default_rng(seed), 5000
    group, cost = random.choice(["a", "b"], rows), random.lognormal(6.5, 0.8, rows).round(2)
    cost[np.argmax(group == "a")] = 1e6
    mean = hs.fit({"group": group, "cost": cost}, seed=seed).mean("cost", {"group": "b"})
    return {"mean": Outcome.of(np.exp(6.5 + 0.32), mean, welch(cost[group == "b"])[1:])}


def shifted_update(seed):
    random = np.random.default_rng(seed)
    first, second = ({"x": random.normal(mean, 10, 300), "g": random.choice(["a", "b"], 300)} for mean in (50, 100))
    model, both = reloaded(hs.fit(first, seed=seed)).update(second), np.append(first["x"], second["x"])
    *_, high = model.query("x", cuts=[90]).values()
    return {
        "mean": Outcome.of(75, model.mean("x"), welch(both)[1:]),
        "share over 90": Outcome.of(0.4207, high, jeffreys(both > 90)[1:]),
    }


def growth(rows, seed):
    random = np.random.default_rng(seed)

    def table(rows):
        x, group = random.standard_normal(rows), random.integers(2, size=rows)
        return {"x": x, "group": group, "y": 1 * (random.random(rows) < expit(x * x * group - 1 + x * (1 - group)))}

    first, second = table(100), table(rows)
    whole = {name: np.append(first[name], second[name]) for name in first}
    models = reloaded(hs.fit(first, seed=seed)).update(second), hs.fit(whole, seed=seed)
    updated, fresh = (model.query("y", {"x": 1.0, "group": 1})[1] for model in models)
    return {"chance": Outcome.of(0.5, updated, (fresh.low, fresh.high))}


def figures(what, found, rival, least, widest):
    for name, record in found.items():
        yield Figure(
            f"{what}: {name}",
            f"coverage {record.coverage:.0%}",
            result=f"{record.width:.2f}× as wide as {rival}",
            target=f"{least:.0%}, {widest}×",
            met=record.coverage >= least and record.width <= widest,
        )


def run(quick):
    count = 10 if quick else 100
    for two_states, given in ((False, True), (True, True), (False, False)):
        what = f"A subgroup that doesn't respond, {'two states' if two_states else 'a number'}, "
        what += "graph given" if given else "tiers alone"
        yield from figures(what, records(count, subgroup, two_states, given), "least squares'", 0.9, 1.5)
    with processes():
        right, sure = np.array(over_seeds(2 * count, weak_cause)).T
    sure, wrong = np.sum(sure > 0.95), np.sum((sure > 0.95) & (right == 0))
    what, ours = f"A weak cause, {len(right)} tables", f"{sure} choices over 95% sure, {wrong} of them wrong"
    yield Figure(what, ours, target="one in ten", met=wrong <= sure / 10)
    yield from figures("A step at 65, 30,000 rows", records(count, step, 30_000), "counting's", 0.9, 2)
    yield from figures("An outlier in the other group", records(count, outlier), "counting's", 0.9, 2)
    yield from figures("An update far from the first rows", records(count, shifted_update), "counting's", 0.9, 1.5)
    yield from figures("100 rows updated with 20,000", records(count // 2, growth, 20_000), "a fresh fit's", 0.85, 1.3)


if __name__ == "__main__":
    main(run)
