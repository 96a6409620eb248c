"""Numbers as evidence and as targets: coverage and error against the truth, beside the regression that is right."""

import numpy as np
import polars as pl

import howsure as hs
from benchmarks.harness import NETWORKS, Figure, main, over_seeds, processes

SIZES = (300, 3000)
TRIALS = 60
Z = 1.959964
RISKS = {
    "linear": lambda age: expit((age - 50) / 15 - 0.5),
    "U-shaped": lambda age: expit(((age - 50) / 20) ** 2 - 1.5),
    "saturating": lambda age: 0.05 + 0.6 * expit((age - 40) / 5),
}
CONFOUNDERS = ("age", "sex", "race", "education", "smokeyrs", "smokeintensity", "exercise", "active", "wt71")


def expit(logits):
    return 1 / (1 + np.exp(-logits))


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def logistic_widths(ages, ill, asked):
    design, at = (np.column_stack((np.ones(len(own)), (own - 50) / 15)) for own in (ages, asked))
    slopes = np.zeros(2)
    for _ in range(25):
        chances = expit(design @ slopes)
        covariance = np.linalg.inv(design.T * (chances * (1 - chances)) @ design)
        slopes += covariance @ design.T @ (ill - chances)
    errors = np.sqrt(((at @ covariance) * at).sum(axis=1))
    return expit(at @ slopes + Z * errors) - expit(at @ slopes - Z * errors)


def risk_trial(shape, rows, seed):
    """Ages are even in half of the trials and bell-shaped in the rest, and those asked about fall as the data does."""
    random, risk = np.random.default_rng((seed, rows)), RISKS[shape]
    every = random.uniform(20, 80, rows + 8) if seed % 2 else random.normal(50, 13, rows + 8)
    ages, asked = every[:rows], every[rows:]
    ill = random.random(rows) < risk(ages)
    model = hs.fit(pl.DataFrame({"Age": ages, "Ill": np.where(ill, "yes", "no")}), [("Age", "Ill")])
    found = model.predict(pl.DataFrame({"Age": asked}), "Ill")
    low, high = (found[f"P(Ill=yes) {end}"].to_numpy() for end in ("low", "high"))
    covered = (low <= risk(asked)) & (risk(asked) <= high)
    return covered.mean(), (high - low).mean(), logistic_widths(ages, ill, asked).mean()


def gaussian_network(random, rows, variables=4):
    """Each arc is there with a chance of 0.7. Returns the rows, the arcs and the true covariance."""
    arcs = np.triu(random.random((variables, variables)) < 0.7, 1)
    slopes = arcs * random.uniform(0.3, 1, arcs.shape) * random.choice([-1, 1], arcs.shape)
    mixing = np.linalg.inv(np.eye(variables) - slopes)
    return random.standard_normal((rows, variables)) @ mixing, np.argwhere(arcs), mixing.T @ mixing


def gaussian_trial(rows, seed):
    """Any variable given any one or two others, so with and against the arcs."""
    random = np.random.default_rng((seed, rows))
    every, arcs, covariance = gaussian_network(random, rows + 4)
    table, names = every[:rows], [f"x{own}" for own in range(every.shape[1])]
    model = hs.fit(pl.DataFrame(table, names), hs.Graph([(names[a], names[b]) for a, b in arcs], names))
    results = []
    for case in every[rows:]:
        target, *given = random.permutation(len(names))[: random.integers(2, 4)]
        truth = covariance[target, given] @ np.linalg.solve(covariance[np.ix_(given, given)], case[given])
        found = model.mean(names[target], {names[own]: case[own] for own in given})
        line = np.linalg.lstsq(np.column_stack((np.ones(rows), table[:, given])), table[:, target])[0]
        errors = np.array([found.value, line @ [1, *case[given]]]) - truth
        results.append([holds(found, truth), *errors**2 / covariance[target, target]])
    return np.mean(results, axis=0)


def skewed(random, x):
    """Log-normal, as incomes are. Returns outcomes and their true means."""
    return np.exp(0.5 * x + 0.8 * random.standard_normal(len(x))), np.exp(0.5 * x + 0.32)


def mostly_zeros(random, x):
    chance, size = expit(0.8 * x - 1), np.exp(0.3 * x)
    return (random.random(len(x)) < chance) * random.gamma(2, size / 2), chance * size


def outcome_trial(outcome, rows, seed):
    random = np.random.default_rng((seed, rows))
    x = random.standard_normal(rows + 8)
    y, truths = outcome(random, x)
    model = hs.fit(pl.DataFrame({"x": x[:rows], "y": y[:rows]}), [("x", "y")])
    found = model.predict(pl.DataFrame({"x": x[rows:]}), "y")
    low, high = (found[f"mean y {end}"].to_numpy() for end in ("low", "high"))
    return ((low <= truths[rows:]) & (truths[rows:] <= high)).mean()


def coverage(what, share):
    return Figure(what, f"{share:.1%}", target="at least 93%", met=bool(share >= 0.93))


def ratio(what, ours, peer, name, most):
    result = f"{ours / peer:.2f}×"
    return Figure(what, f"{ours:.3f}", f"{name} {peer:.3f}", result, f"at most {most:g}×", bool(ours <= most * peer))


def risks(trials):
    for name in RISKS:
        for rows in SIZES:
            share, width, peer = np.mean(over_seeds(trials, risk_trial, name, rows), axis=0)
            yield coverage(f"Coverage of a {name} risk at a given number, {rows:,} rows", share)
            if name == "linear":
                yield ratio(f"Width of that interval, {rows:,} rows", width, peer, "logistic regression", 2)


def gaussian_means(trials):
    for rows in SIZES:
        share, ours, peer = np.mean(over_seeds(trials, gaussian_trial, rows), axis=0)
        yield coverage(f"Coverage of conditional means, linear Gaussian networks, {rows:,} rows", share)
        yield ratio(f"Their error in standard deviations, {rows:,} rows", ours**0.5, peer**0.5, "least squares", 1.5)


def other_means(trials):
    for name, outcome in {"skewed": skewed, "mostly zeros": mostly_zeros}.items():
        for rows in SIZES:
            share = np.mean(over_seeds(trials, outcome_trial, outcome, rows))
            yield coverage(f"Coverage of conditional means of an outcome that is {name}, {rows:,} rows", share)


def weight_gain():
    arcs = [("qsmk", "wt82_71"), *((own, child) for own in CONFOUNDERS for child in ("qsmk", "wt82_71"))]
    model = hs.fit(NETWORKS.parent / "tables" / "nhefs.csv", arcs, columns=[*CONFOUNDERS, "qsmk", "wt82_71"])
    gain = model.compare("wt82_71", None, {"qsmk": 1}, {"qsmk": 0}, intervene=True).difference
    what, target = "Kilograms that quitting smoking adds in NHEFS", "3.0 to 3.9, within about 2.6 to 4.3"
    return Figure(what, repr(gain), "least squares 3.46", target=target, met=3 <= gain.value <= 3.9)


def run(quick):
    trials = TRIALS // 10 if quick else TRIALS
    with processes():
        yield from risks(trials)
        yield from gaussian_means(trials)
        yield from other_means(trials)
    yield weight_gain()


if __name__ == "__main__":
    main(run)
