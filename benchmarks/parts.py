"""What each part of the default model gains: the same tables with it and without it."""

from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np

import howsure as hs
from benchmarks import hard_cases, numbers, survival
from benchmarks.counting import MISS_PENALTY
from benchmarks.harness import Figure, main, over_seeds, processes
from benchmarks.populations import OUTCOMES, population
from benchmarks.trials import Outcome
from howsure.learning.controls import DEFAULT_CONTROLS


def real_table(seed):
    people, random = population([*OUTCOMES][seed % len(OUTCOMES)]), np.random.default_rng(seed)
    states = dict(zip(people.names, people.states, strict=True))
    model, found = hs.fit(people.table(people.sample(500, random)), states=states, seed=seed), {}
    for number in range(40):
        target, state, given = people.spelt(question := people.question(random))
        found[number] = Outcome.of(people.truth(question), model.query(target, given)[state])
    return found


def u_shaped(seed):
    random, risk = np.random.default_rng(seed), numbers.RISKS["U-shaped"]
    ages = random.uniform(20, 80, 300)
    model = hs.fit({"age": ages, "ill": 1 * (random.random(300) < risk(ages))}, "[age][ill|age]", seed=seed)
    return {age: Outcome.of(risk(age), model.query("ill", {"age": age})[1]) for age in (25, 37, 50, 63, 75)}


# A trial with its arguments, and how many tables it takes.
TESTS = {
    "real tables": (real_table, (), 9),
    "a step": (hard_cases.step, (30_000,), 20),
    "a U-shaped risk": (u_shaped, (), 60),
    "curves that cross": (survival.horizon_trial, ("curves that cross", 200, 0.3), 40),
    "an outlier": (hard_cases.outlier, (), 20),
    "a confounded effect": (survival.effect_trial, (200, 0.3), 40),
    "a subgroup": (hard_cases.subgroup, (False, True), 40),
}
PARTS = {
    "Eight graphs, and not one": ("real tables", {"graphs": 1}),
    "Further parents": ("real tables", {"most_parents": 0}),
    "Interactions that are always kept": ("real tables", {"most_interactions": 0}),
    "Drawing the prior's centre": ("real tables", {"prior_noise": False}),
    "Drawing the prior's variances": ("real tables", {"variance_noise": False}),
    "Heavy tails within a block": ("real tables", {"tail_freedom": np.inf}),
    "Terms added by score tests": ("a step", {"selection_rounds": 0}),
    "Shifted cells": ("a step", {"shifted_cells": False}),
    "More cells for more rows": ("a step", {"most_cells": DEFAULT_CONTROLS.fewest_cells}),
    "Bends": ("a U-shaped risk", {"bend_prior": 0}),
    "Effects on a number's spread": ("curves that cross", {"spread_prior": 0}),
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
