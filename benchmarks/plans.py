"""Plans and rare events: whether their intervals and chances hold, and the speed of a plan."""

from functools import partial
from itertools import product

import numpy as np
import pyagrum as gum

import howsure as hs
from benchmarks.harness import ROOT, Figure, in_turns, main, over_seeds, processes, seconds, speed_up
from tests.trees import wide_tree

DRAWS = 1000
OIL = ROOT.parent / "shared" / "diagrams" / "OilWildcatter.xml"
STRUCTURE = "[Kind][Test][Repair][Fault|Kind][Result|Test:Fault][Works|Kind:Fault:Repair]"
DECISIONS = {"Test": ["Kind"], "Repair": ["Result"]}
# Kinds of machine; rows; whether repairing does nothing and all is free, so that every choice is luck; and whether the
# rows come in clusters, which makes the model one of refitted worlds.
CASES = {
    "2 kinds, 200 rows": (2, 200, False, False),
    "2 kinds, 2,000 rows": (2, 2000, False, False),
    "6 kinds, 500 rows": (6, 500, False, False),
    "2 kinds, 500 rows in clusters": (2, 500, False, True),
    "6 kinds, 500 rows, all actions level": (6, 500, True, False),
}


def workshop(kinds, level, random):
    """The true chances of a fault, a bad result and a machine that works, and the costs of testing and repairing."""
    fault, works = random.uniform(0.2, 0.6, kinds), random.uniform(0.55, 0.9, (kinds, 2, 2))
    works[:, 1, 0] = random.uniform(0.1, 0.5, kinds)
    if level:
        works[..., 1] = works[..., 0]
    bad = np.array([[0.5, 0.5], [random.uniform(0.05, 0.3), random.uniform(0.7, 0.95)]])
    return fault, bad, works, (0, 0) if level else (random.uniform(0, 4), random.uniform(5, 25))


def true_worths(fault, bad, works, costs):
    """By (kind, test, result): its chance given the first two, and each repair's payoff, costs and all."""
    joint = np.einsum("kf,tfr->ktrf", np.stack([1 - fault, fault], 1), np.stack([1 - bad, bad], 2))
    chances = joint.sum(axis=3)
    worths = 100 * np.einsum("ktrf,kfa->ktra", joint, works) / chances[..., None]
    return chances, worths - costs[0] * np.arange(2)[:, None, None] - costs[1] * np.arange(2)


def trial(kinds, rows, level, clustered, seed):
    """The plan's value, optimism and true payoff, and for each rule its chance of being best and whether it is."""
    random = np.random.default_rng(seed)
    fault, bad, works, costs = truth = workshop(kinds, level, random)
    kind, test, repair = random.integers(kinds, size=rows), *random.integers(2, size=(2, rows))
    faulty = (random.random(rows) < fault[kind]).astype(int)
    columns = {"Kind": kind, "Test": test, "Repair": repair, "Fault": faulty}
    columns |= {
        "Result": random.random(rows) < bad[test, faulty],
        "Works": random.random(rows) < works[kind, faulty, repair],
    }
    table = {name: [f"s{int(state)}" for state in own] for name, own in columns.items()}
    model = hs.fit(table | {"Batch": np.arange(rows) // 2}, STRUCTURE, cluster="Batch" if clustered else False)
    amounts = {"Test": -costs[0], "Repair": -costs[1], "Works": 100}
    plan = model.plan(DECISIONS, {name: {"s0": 0, "s1": amount} for name, amount in amounts.items()}, draws=DRAWS)
    chances, worths = true_worths(*truth)
    best_tests = (chances * worths.max(axis=3)).sum(axis=2).argmax(axis=1)
    tests, repairs, said = np.zeros(kinds, int), np.zeros((kinds, 2, 2), int), []
    for line in plan.policy("Test").to_dicts():
        tests[place := int(line["Kind"][1:])] = int(line["action"][1:])
        said.append((line["chance_best"], tests[place] == best_tests[place]))
    for line in plan.policy("Repair").to_dicts():
        repairs[place := tuple(int(line[name][1:]) for name in ("Kind", "Test", "Result"))] = int(line["action"][1:])
        said.append((line["chance_best"], repairs[place] == worths[place].argmax()))
    paid = (chances * np.take_along_axis(worths, repairs[..., None], 3)[..., 0]).sum(axis=2)
    return plan.value, plan.optimism, paid[np.arange(kinds), tests].mean(), [] if level else said


def coverage(tables):
    rules = []
    for name, case in CASES.items():
        values, optimisms, truths, said = zip(*over_seeds(tables, trial, *case), strict=True)
        held = np.mean([own.low <= truth <= own.high for own, truth in zip(values, truths, strict=True)])
        flattery = np.mean([own.value for own in values]) - np.mean(truths)
        yield Figure(
            f"The chosen plan's true payoff is in its interval: {name}",
            f"{held:.1%} of {tables}",
            f"optimism {np.mean(optimisms):.2f}, against a true {flattery:.2f}",
            target="93 to 98%",
            met=0.93 <= held <= 0.98,
        )
        rules += [rule for own in said for rule in own]
    right = [is_best for chance, is_best in rules if 0.75 <= chance <= 0.85]
    share = np.mean(right)
    yield Figure(
        "Actions given 75 to 85% are best",
        f"{share:.1%} of {len(right):,}",
        target="70 to 90%",
        met=0.7 <= share <= 0.9,
    )


def speed():
    """Ours includes drawing the tables, and finding every rule's chance of being best."""
    seeds, diagram, random = iter(range(1, 100)), gum.loadID(str(OIL)), np.random.default_rng(0)
    model = hs.load(OIL, experience=30)
    tables = {name: diagram.cpt(name).toarray().copy() for name in ("OilContents", "TestResult")}
    gammas = {name: random.standard_gamma(30 * table, (DRAWS, *table.shape)) for name, table in tables.items()}
    drawn = {name: (own / own.sum(-1, keepdims=True)).reshape(DRAWS, -1).tolist() for name, own in gammas.items()}

    def theirs():
        for draw in range(DRAWS):
            for name, values in drawn.items():
                diagram.cpt(name).fillWith(values[draw])
            solver = gum.ShaferShenoyLIMIDInference(diagram)
            solver.addNoForgettingAssumption(["Testing", "Drilling"])
            solver.makeInference()
            solver.MEU()

    ours = partial(seconds, lambda: model.plan(draws=DRAWS, seed=next(seeds)).policy("Drilling"))
    times = in_turns({"howsure": ours, "pyAgrum": partial(seconds, theirs, 1, False)})
    return speed_up("The oil wildcatter's plan in 1,000 draws", times.pop("howsure"), times, 50)


def ranges():
    worst = 0
    for factor, value in product((3, 10, 30), (1e-2, 1e-3, 1e-6)):
        found = hs.network({"A": {"value": value, "low": value / factor, "high": value * factor}}).query("A")["yes"]
        worst = max(worst, abs(found.low * factor / value - 1), abs(found.high / factor / value - 1))
    what = "Ranges with error factors of 3, 10 and 30: the end that is furthest off"
    return Figure(what, f"{worst:.1%}", target="a fifth", met=worst <= 0.2)


def tree_error(seed):
    """In stated standard errors, with the true chance; or None where the tree is refused."""
    random = np.random.default_rng(seed)
    events = round(200 * 10 ** random.random())
    tree, truth = wide_tree(events, 10 ** random.uniform(-2, 1) / events, seed)
    try:
        answer = hs.network(tree).query("Top")
    except hs.TooLargeError:
        return None
    return (answer["yes"].value - truth) / answer.sampling.errors["yes"], truth


def trees(count):
    errors, truths = np.array(list(filter(None, over_seeds(count, tree_error)))).T
    return Figure(
        f"{count} wide fault trees of 200 to 2,000 events: the largest error, in stated standard errors",
        f"{np.abs(errors).max():.1f}",
        result=f"{count - len(errors)} refused; chances of {truths.min():.1g} to {truths.max():.1g} answered",
        target="under 4",
        met=np.abs(errors).max() < 4,
    )


def run(quick):
    yield speed()
    yield ranges()
    with processes():
        yield trees(2 if quick else 12)
        yield from coverage(20 if quick else 300)


if __name__ == "__main__":
    main(run)
