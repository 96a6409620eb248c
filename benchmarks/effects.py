"""Effects with many confounders, and answers from a wide table with blanks."""

import time
from functools import cache

import numpy as np
import polars as pl
import statsmodels.api as sm
from scipy.special import expit

import howsure as hs
from benchmarks.harness import ROOT, Figure, duration, main, processes
from howsure.core.parallel import on_workers

CONFOUNDERS = ["age", "sex", "race", "education", "smokeyrs", "smokeintensity"]
OTHER_CONFOUNDERS = ["exercise", "active", "wt71"]
COEFFICIENT = -0.6
HOW = {True: "graph given", False: "tiers alone"}
WIDE_ROWS, WIDE_COLUMNS, BLANK_SHARE = 2000, 300, 0.05


@cache
def nhefs():
    return pl.read_csv(ROOT.parent / "shared" / "tables" / "nhefs.csv", null_values=["NA"], infer_schema_length=None)


def design(people, quit):
    numbers = people.select(CONFOUNDERS).drop("education").to_numpy()
    return np.column_stack(
        (np.ones(len(people)) * quit, numbers, people["education"].to_numpy()[:, None] == np.arange(1, 6))
    )


def risk_difference(people, coefficients):
    return (expit(design(people, 1) @ coefficients) - expit(design(people, 0) @ coefficients)).mean(axis=0)


def logistic(people):
    return sm.Logit(people["death"].to_numpy(), design(people, people["qsmk"].to_numpy())).fit(disp=0)


def true_coefficients():
    return np.append(COEFFICIENT, logistic(nhefs()).params[1:])


def effect(table, confounders, given):
    arcs = [("qsmk", "death"), *((own, child) for own in confounders for child in ("qsmk", "death"))]
    table = table.select(*confounders, "qsmk", "death")
    model = hs.fit(table, arcs) if given else hs.fit(table, tiers=[confounders, "qsmk", "death"])
    return model.compare("death", 1, {"qsmk": 1}, {"qsmk": 0}, intervene=True).difference


def effect_trial(task):
    """Our estimate and its ends, and the width of logistic regression's interval."""
    seed, given = task
    random = np.random.default_rng(seed)
    people = nhefs()[random.integers(len(nhefs()), size=len(nhefs()))]
    risks = expit(design(people, people["qsmk"].to_numpy()) @ true_coefficients())
    people = people.with_columns(death=random.binomial(1, risks))
    ours, peer = effect(people, CONFOUNDERS, given), logistic(people)
    drawn = risk_difference(people, random.multivariate_normal(peer.params, peer.cov_params(), 1000).T)
    return ours.value, ours.low, ours.high, np.ptp(np.quantile(drawn, [0.025, 0.975]))


def sparse_table(rows, columns, blank, seed):
    """From a random network of two-state variables with one to three parents: the frame, its codes, and the truths."""
    random, codes, truths = np.random.default_rng(seed), [], []
    for column in range(columns):
        parents = random.choice(column, min(column, random.integers(1, 4)), replace=False) if column else []
        chances = random.beta(1, 1, [2] * len(parents))
        codes.append((random.random(rows) < chances[tuple(codes[own] for own in parents)]).astype(int))
        truths.append((parents, chances))
    seen = np.where(random.random((columns, rows)) < blank, np.nan, codes)
    frame = pl.DataFrame({f"v{at}": own for at, own in enumerate(seen)}, nan_to_null=True)
    return frame.cast(pl.Int8), codes, truths


def wide_trial(seed):
    """Whether each interval held, for variables given their true parents."""
    frame, codes, truths = sparse_table(WIDE_ROWS, WIDE_COLUMNS, BLANK_SHARE, seed)
    model, random = hs.fit(frame, seed=seed), np.random.default_rng([seed, 1])
    held = []
    for column in random.choice(WIDE_COLUMNS, 100, replace=False):
        (parents, chances), row = truths[column], random.integers(WIDE_ROWS)
        found = model.query(f"v{column}", {f"v{own}": codes[own][row] for own in parents})[1]
        held.append(found.low <= chances[tuple(codes[own][row] for own in parents)] <= found.high)
    return held


def run(quick):
    truth = risk_difference(nhefs(), true_coefficients())
    with processes():
        for given, trials in ((True, 100), (False, 40)):
            tasks = [(seed, given) for seed in range(trials // 10 if quick else trials)]
            values, lows, highs, widths = np.array(list(on_workers(effect_trial, tasks))).T
            coverage, wider = ((lows <= truth) & (truth <= highs)).mean(), (highs - lows).mean() / widths.mean()
            yield Figure(
                f"A risk difference of {truth:.3f}, six confounders, {HOW[given]}, {len(tasks)} samples",
                f"mean {values.mean():.3f}, coverage {coverage:.1%}",
                f"logistic regression's width {widths.mean():.3f}",
                f"{wider:.2f}× as wide",
                "within 20%, 93%, at most 1.5×",
                abs(values.mean() / truth - 1) <= 0.2 and coverage >= 0.93 and wider <= 1.5,
            )
        held = np.concatenate(list(on_workers(wide_trial, range(1))))
    what = f"{WIDE_ROWS:,} rows by {WIDE_COLUMNS} columns, {BLANK_SHARE:.0%} blank: variables given their true parents"
    yield Figure(what, f"coverage {held.mean():.1%} of {len(held)}", target="90%", met=held.mean() >= 0.9)
    for given in (True, False):
        start = time.perf_counter()
        effect(nhefs(), CONFOUNDERS + OTHER_CONFOUNDERS, given)
        what = f"Fit and effect with all nine confounders, {HOW[given]}"
        yield Figure(what, duration(time.perf_counter() - start))


if __name__ == "__main__":
    main(run)
