"""What each part of the default model gains: the same tables with it and without it."""

from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
from scipy.special import expit

import howsure as hs
from benchmarks import hard_cases
from benchmarks.counting import MISS_PENALTY
from benchmarks.harness import Figure, main, over_seeds, processes
from benchmarks.populations import OUTCOMES, population
from benchmarks.trials import Outcome
from howsure.learning.controls import DEFAULT_CONTROLS


def real_table(rows, seed):
    people, random = population([*OUTCOMES][seed % len(OUTCOMES)]), np.random.default_rng(seed)
    states = dict(zip(people.names, people.states, strict=True))
    model, found = hs.fit(people.table(people.sample(rows, random)), states=states, seed=seed), {}
    for number in range(40):
        target, state, given = people.spelt(question := people.question(random))
        found[number] = Outcome.of(people.truth(question), model.query(target, given)[state])
    return found


def slight_bend(seed):
    """A risk that levels off, too gently for a test to tell."""
    random = np.random.default_rng(seed)

    def risk(age):
        return expit((age - 50) / 20 - ((age - 50) / 30) ** 2 * 0.8)

    ages = random.uniform(20, 80, 600)
    model = hs.fit({"age": ages, "ill": 1 * (random.random(600) < risk(ages))}, "[age][ill|age]", seed=seed)
    return {age: Outcome.of(risk(age), model.query("ill", {"age": age})[1]) for age in (22, 37, 50, 63, 78)}


def open_direction(seed):
    """The data can't tell which way the arcs of a chain point."""
    random, rows = np.random.default_rng(seed), 500
    columns = [random.random(rows) < 0.5]
    for _ in range(2):
        columns.append(random.random(rows) < 0.3 + 0.4 * columns[-1])
    model = hs.fit(dict(zip("ATY", 1 * np.array(columns), strict=True)), seed=seed)
    return {"effect": Outcome.of(0.4, model.compare("Y", 1, {"T": 1}, {"T": 0}, intervene=True).difference)}


def sites(risks, seed):
    """Each site's own risk, from 100 cases a site."""
    random = np.random.default_rng(seed)
    site = random.integers(len(risks), size=100 * len(risks))
    ill = 1 * (random.random(len(site)) < np.array(risks)[site])
    model = hs.fit({"site": [f"site {own}" for own in site], "ill": ill}, seed=seed)
    return {own: Outcome.of(risk, model.query("ill", {"site": f"site {own}"})[1]) for own, risk in enumerate(risks)}


def unequal_spread(seed):
    random = np.random.default_rng(seed)
    group, spreads = random.integers(2, size=400), np.array([1, 1.3])
    model = hs.fit({"group": group, "x": random.normal(0, spreads[group])}, "[group][x|group]", seed=seed)
    return {own: Outcome.of(1.2816 * spreads[own], model.quantile("x", 0.9, {"group": own})) for own in (0, 1)}


def confounded(seed):
    """A treatment that helps, given most to those whom eight causes put at risk."""
    random, rows = np.random.default_rng(seed), 300
    causes = dict(zip("abcdefgh", random.standard_normal((8, rows)), strict=True))
    treated = 1 * (random.random(rows) < expit(leaning := sum(causes.values()) / 3))
    table = causes | {"T": treated, "Y": 1 * (random.random(rows) < expit(leaning - 0.6 * treated))}
    model, everyone = hs.fit(table, tiers=[[*causes], "T", "Y"], seed=seed), random.normal(0, 8**0.5 / 3, 10**5)
    effect = model.compare("Y", 1, {"T": 1}, {"T": 0}, intervene=True).difference
    return {"effect": Outcome.of(np.mean(expit(everyone - 0.6) - expit(everyone)), effect)}


# A trial with its arguments, and how many tables it takes.
TESTS = {
    "real tables": (real_table, (500,), 18),
    "an open direction": (open_direction, (), 40),
    "one site unlike eleven": (sites, ((0.55, *[0.3] * 11),), 60),
    "a step": (hard_cases.step, (30_000,), 20),
    "a slight bend": (slight_bend, (), 100),
    "unequal spreads": (unequal_spread, (), 150),
    "an outlier": (hard_cases.outlier, (), 20),
    "a confounded effect": (confounded, (), 60),
    "a subgroup": (hard_cases.subgroup, (False, True), 60),
}
PARTS = {
    "Eight graphs, and not one": ("an open direction", {"graphs": 1}),
    "Further parents": ("real tables", {"most_parents": 0}),
    "Interactions that are always kept": ("a subgroup", {"most_interactions": 0}),
    "Drawing the prior's centre": ("real tables", {"prior_noise": False}),
    "Heavy tails within a block": ("one site unlike eleven", {"tail_freedom": np.inf}),
    "Terms added by score tests": ("a step", {"selection_rounds": 0}),
    "Shifted cells": ("a step", {"shifted_cells": False}),
    "More cells for more rows": ("a step", {"most_cells": DEFAULT_CONTROLS.fewest_cells}),
    "Bends": ("a slight bend", {"bend_prior": 0}),
    "Effects on a number's spread": ("unequal spreads", {"spread_prior": 0}),
    "A flat prior for outliers": ("an outlier", {"outlier_prior": DEFAULT_CONTROLS.trend_prior}),
    "A loose prior for named causes": ("a confounded effect", {"named_trend_prior": DEFAULT_CONTROLS.trend_prior}),
    "A loose prior for their pairs": ("a subgroup", {"named_pairs": 0}),
}


def trial(test, controls, seed):
    """One table's coverage and interval score."""
    function, arguments, _ = TESTS[test]
    with patch("howsure.front.fitting.DEFAULT_CONTROLS", controls):
        truth, _, low, high, *_ = np.array([*function(*arguments, seed).values()]).T
    misses = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
    return np.mean(misses == 0), np.mean(high - low + MISS_PENALTY * misses)


def run(quick):
    @cache
    def judged(test, controls):
        return np.array(over_seeds(2 if quick else TESTS[test][2], trial, test, controls)).T

    with processes():
        for part, (test, changes) in PARTS.items():
            whole, without = judged(test, DEFAULT_CONTROLS), judged(test, replace(DEFAULT_CONTROLS, **changes))
            losses = (without[1] - whole[1]) / whole[1].mean()
            yield Figure(
                f"{part} ({test})",
                f"covers {whole[0].mean():.0%}",
                f"without it {without[0].mean():.0%}",
                f"score {losses.mean():+.0%} ± {losses.std(ddof=1) / len(losses) ** 0.5:.0%}",
            )


if __name__ == "__main__":
    main(run)
