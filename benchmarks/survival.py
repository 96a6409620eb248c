"""Censored times and detection limits, beside Kaplan and Meier's estimate and Cox's model."""

import time

import numpy as np
import polars as pl
from scipy import optimize, stats

import howsure as hs
from benchmarks.harness import ROOT, Figure, main
from benchmarks.trials import Outcome, Record, Z, outcomes, records

CENSORED = {"time": {"died": 0}}
HORIZONS = (0.3, 0.8)
# Each arm's Weibull shape and scale and its share cured, and how many times as fast the second arm drops out.
SHAPES = {
    "proportional hazards": ((1.2, 1.0, 0), (1.2, 1.5, 0), 1),
    "curves that cross": ((0.7, 1.0, 0), (2.2, 0.8, 0), 1),
    "a cured fraction": ((1.3, 0.6, 0.1), (1.3, 0.6, 0.35), 1),
    "censoring that depends on the arm": ((1.2, 0.7, 0), (1.2, 1.8, 0), 3),
}


def followed(times, rates, share, random):
    """With drop-out in proportion to the `rates`, scaled to censor this share. Follow-up ends at 4."""
    leaving = random.standard_exponential(len(times)) / rates
    scale = optimize.brentq(lambda scale: np.mean(np.minimum(leaving * scale, 4) < times) - share, 1e-3, 1e3)
    ends = np.minimum(leaving * scale, 4)
    return {"time": np.minimum(times, ends), "died": 1 * (times <= ends)}


def kaplan_meier(times, died, horizon):
    """Its interval on the log-log scale, with Greenwood's variance."""
    order = np.argsort(times)
    at_risk = np.arange(len(times), 0, -1)[(died[order] == 1) & (times[order] <= horizon)]
    log = np.sum(np.log(np.maximum(1 - 1 / at_risk, 1e-9))) - 1e-9
    error = np.sqrt(np.sum(1 / (at_risk * np.maximum(at_risk - 1, 1)))) / -log
    return np.exp(log * np.exp([Z * error, -Z * error]))


def horizon_trial(shape, rows, share, seed):
    (*arms, faster), random = SHAPES[shape], np.random.default_rng(seed)
    arm = random.integers(2, size=rows)
    shapes, scales, cured = np.array(arms)[arm].T
    times = np.where(random.random(rows) < cured, np.inf, scales * random.weibull(shapes))
    table = {"arm": arm, "noise": random.standard_normal(rows)} | followed(times, faster**arm, share, random)
    model, found = hs.fit(table, censored=CENSORED, seed=seed), {}
    for horizon in HORIZONS:
        truths = [cured + (1 - cured) * np.exp(-((horizon / scale) ** shape)) for shape, scale, cured in arms]
        for group, truth in enumerate(truths):
            *_, alive = model.query("time", {"arm": group}, cuts=[horizon]).values()
            rival = kaplan_meier(table["time"][arm == group], table["died"][arm == group], horizon)
            found[group, horizon] = Outcome.of(truth, alive, rival)
    return found


def cox_survival(design, times, died, horizon, asked):
    """Each asked row's chance of lasting past the horizon, with Breslow's baseline."""
    order = np.argsort(-times)
    design, times, died, coefficients = design[order], times[order], died[order] == 1, np.zeros(design.shape[1])
    for _ in range(6):
        risks = np.exp(design @ coefficients)
        totals = np.cumsum(risks)
        means = (np.cumsum(design * risks[:, None], axis=0) / totals[:, None])[died]
        hazards = np.cumsum((died / totals)[::-1])[::-1]
        information = (design.T * risks * hazards) @ design - means.T @ means
        coefficients += np.linalg.solve(information, (design[died] - means).sum(axis=0))
    hazard = np.sum((died & (times <= horizon)) / np.cumsum(np.exp(design @ coefficients)))
    return np.exp(-hazard * np.exp(asked @ coefficients))


def effect_trial(rows, share, seed):
    random, horizon = np.random.default_rng(seed), 0.7

    def people(rows):
        age, stage = random.standard_normal(rows), random.integers(2, size=rows)
        return age, stage, np.exp(0.6 * age + 0.7 * stage - 0.4)

    *_, rates = people(200_000)
    truth = np.mean(np.exp(-horizon * rates * np.exp(-0.5)) - np.exp(-horizon * rates))
    age, stage, rates = people(rows)
    treated = 1 * (random.random(rows) < stats.logistic.cdf(0.7 * age + stage - 0.5))
    times = random.standard_exponential(rows) / (rates * np.exp(-0.5 * treated))
    table = {"age": age, "stage": stage, "treated": treated} | followed(times, np.exp(0.4 * age), share, random)
    model = hs.fit(table, censored=CENSORED, tiers=[["age", "stage"], "treated", "time"], seed=seed)
    ours = model.compare("time", hs.between(horizon, None), {"treated": 1}, {"treated": 0}, intervene=True).difference

    def standardised(chosen):
        design = np.column_stack((treated, age, stage))[chosen]
        sides = np.array([np.column_stack((np.full(rows, arm), design[:, 1:])) for arm in (0, 1)])
        return np.diff(cox_survival(design, table["time"][chosen], table["died"][chosen], horizon, sides).mean(axis=1))

    error = np.std([standardised(random.integers(rows, size=rows)) for _ in range(30)], ddof=1)
    return {"effect": Outcome.of(truth, ours, standardised(np.arange(rows)) + Z * error * np.array([-1, 1]))}


def detection_trial(seed):
    random, level = np.random.default_rng(seed), stats.lognorm(1)
    limit, values = round(level.ppf(0.4), 2), level.rvs(300, random)
    written = [f"<{limit}" if value < limit else f"{value:.3f}" for value in values]
    model = hs.fit({"level": written, "site": random.choice(["a", "b"], 300)}, seed=seed)
    found = {f"{q:.0%} quantile": Outcome.of(level.ppf(q), model.quantile("level", q)) for q in (0.75, 0.9)}
    *_, above = model.query("level", cuts=[2]).values()
    return found | {"the chance of exceeding 2": Outcome.of(level.sf(2), above)}


STUDIES = {
    "lung": ("time", "status", 1, 365, ["age", "sex", "ph.ecog", "ph.karno", "pat.karno", "wt.loss"]),
    "rotterdam": ("dtime", "death", 0, 1826, ["age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon", "chemo"]),
}


def study(name):
    clock, status, *_, columns = STUDIES[name]
    table = pl.read_csv(ROOT.parent / "shared" / "tables" / f"{name}.csv", null_values=["NA", ""])
    return table.select(*columns, clock, status).drop_nulls()


def brier_scores(name):
    """Ours and lifelines', by five folds, weighted by the inverse chance of being followed (Graf et al. 1999)."""
    import pandas as pd
    from lifelines import CoxPHFitter, KaplanMeierFitter

    (clock, status, alive, horizon, _), table = STUDIES[name], study(name)
    times, died = table[clock].to_numpy(), table[status].to_numpy() != alive
    staying = KaplanMeierFitter().fit(times, ~died).survival_function_at_times(np.minimum(times - 1e-6, horizon))
    weights, folds = (
        (died | (times > horizon)) / staying.to_numpy(),
        np.random.default_rng(0).permutation(len(times)) % 5,
    )
    design = pd.get_dummies(table.to_pandas(), drop_first=True, dtype=float).assign(**{status: died})
    risks = np.empty((2, len(times)))
    for held in (folds == fold for fold in range(5)):
        model = hs.fit(table.filter(~held), censored={clock: {status: alive}})
        found = model.predict(
            table.filter(held).drop(clock, status), clock, cuts=[horizon], intervals=False, unseen="missing"
        )
        risks[0, held] = found[next(column for column in found.columns if column.startswith("P("))]
        rival = CoxPHFitter().fit(design[~held], clock, status)
        risks[1, held] = 1 - rival.predict_survival_function(design[held], [horizon]).to_numpy()[0]
    return (risks - (times <= horizon)) ** 2 @ weights / len(times)


def fit_seconds(table, censored):
    start = time.process_time()
    hs.fit(table, censored=censored, threads=1)
    return time.process_time() - start


def run(quick):
    count = 6 if quick else 60
    for rows in (200, 2000):
        for share in (0.3, 0.6):
            setting = f"{rows:,} rows, {share:.0%} censored"
            each = [[*outcomes(count // 2, horizon_trial, shape, rows, share).values()] for shape in SHAPES]
            found, least = Record.of(np.reshape(each, (-1, 6))), min(Record.of(np.vstack(own)).coverage for own in each)
            yield Figure(
                f"Chances at a horizon, {setting}",
                f"coverage {found.coverage:.1%}, and {least:.1%} for the worst shape",
                result=f"{found.score:.2f}× Kaplan and Meier's interval score",
                target="93 to 98%, 1.1×",
                met=0.93 <= found.coverage <= 0.98 and found.score <= 1.1,
            )
            effect = records(count, effect_trial, rows, share)["effect"]
            ours, result = f"coverage {effect.coverage:.0%}", f"{effect.width:.2f}× as wide as Cox's model's"
            yield Figure(f"An adjusted effect, {setting}", ours, "", result, "1.4×", effect.width <= 1.4)
    for name, found in records(2 * count, detection_trial).items():
        what = f"40% under a detection limit: {name}"
        yield Figure(what, f"coverage {found.coverage:.1%}", target="93%", met=found.coverage >= 0.93)
    for name, (clock, status, alive, horizon, _) in STUDIES.items():
        ours, theirs = brier_scores(name)
        what = f"Brier score at {horizon:,} days, {name}"
        yield Figure(
            what, f"{ours:.4f}", f"lifelines {theirs:.4f}", f"{ours / theirs:.3f}×", "1.03×", ours <= 1.03 * theirs
        )
        ratio = fit_seconds(study(name), {clock: {status: alive}}) / fit_seconds(study(name), False)
        yield Figure(
            f"A fit of {name}, beside one without censoring", "", "", f"{ratio:.2f}× as long", "2×", ratio <= 2
        )


if __name__ == "__main__":
    main(run)
