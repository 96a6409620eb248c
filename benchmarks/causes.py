"""Effects on the treated, differences of effects, mediation and lack of overlap, beside the right regression."""

import numpy as np
from scipy.special import expit

import howsure as hs
from benchmarks.harness import Figure, main
from benchmarks.trials import Outcome, Z, least_squares, normal_ends, records

SIDES = {"A": 1}, {"A": 0}


def confounded(rows, random):
    x, group = random.standard_normal(rows), random.integers(2, size=rows)
    return x, group, 1 * (random.random(rows) < expit(0.8 * x + group - 1))


def subgroup_trial(rows, seed):
    random = np.random.default_rng(seed)
    x, group, treated = confounded(rows, random)
    outcome = x + 0.5 * group + treated * (0.5 + 0.5 * group) + random.standard_normal(rows)
    model = hs.fit({"x": x, "G": group, "A": treated, "Y": outcome}, tiers=[["x", "G"], "A", "Y"], seed=seed)
    _, groups, chosen = confounded(400_000, random)
    design = [treated, treated * group, group, x, np.ones(rows)]
    on_treated = model.compare("Y", None, *SIDES, intervene=True, among={"A": 1}).difference
    first, second = (model.compare("Y", None, *SIDES, intervene=True, given={"G": own}).difference for own in (1, 0))
    rival = least_squares(design, outcome, [1, group[treated == 1].mean()])
    return {
        "The effect on the treated": Outcome.of(0.5 + 0.5 * groups[chosen == 1].mean(), on_treated, rival),
        "A difference of two effects": Outcome.of(0.5, first - second, least_squares(design, outcome, [0, 1])),
    }


def mediation_trial(rows, seed):
    random = np.random.default_rng(seed)
    x, _, treated = confounded(rows, random)
    mediator = 0.6 * treated + 0.4 * x + random.standard_normal(rows)
    outcome = 0.3 * treated + 0.5 * mediator + 0.5 * x + random.standard_normal(rows)
    model = hs.fit({"x": x, "A": treated, "M": mediator, "Y": outcome}, tiers=["x", "A", "M", "Y"], seed=seed)
    split, design = model.mediation("Y", None, *SIDES, through="M"), [treated, x, np.ones(rows), mediator]
    paths = np.array([least_squares(design[:3], mediator, [1]), least_squares(design, outcome, [0, 0, 0, 1])])
    slopes, errors = paths.mean(axis=1), np.ptp(paths, axis=1) / (2 * Z)
    sobel = normal_ends(slopes.prod(), np.hypot(*(slopes * errors[::-1])))
    return {
        "A direct effect": Outcome.of(0.3, split.direct, least_squares(design, outcome, [1])),
        "An indirect effect": Outcome.of(0.3, split.indirect, sobel),
    }


def overlap_trial(rows, seed):
    """The oldest third is never treated, and would be harmed where the rest are helped."""
    random = np.random.default_rng(seed)
    age = random.uniform(30, 90, rows)
    treated = (age < 70) * (random.random(rows) < 0.5)
    outcome = random.random(rows) < 0.7 - 0.004 * (age - 30) + 0.2 * treated
    model = hs.fit({"age": age, "A": 1 * treated, "Y": 1 * outcome}, tiers=["age", "A", "Y"], seed=seed)
    effect = model.compare("Y", 1, *SIDES, intervene=True).difference
    return {"A third is never treated, and would respond otherwise": Outcome.of((2 * 0.2 - 0.3) / 3, effect)}


def single_row_trial(rows, seed):
    """Twelve correlated columns, of which half bear on a logistic risk."""
    import statsmodels.api as sm

    random, slopes = np.random.default_rng(seed), np.resize([0.6, 0, -0.4, 0], 12)
    columns = random.standard_normal((rows + 20, 12)) + 0.6 * random.standard_normal((rows + 20, 1))
    columns[:, 7:] = columns[:, 7:] > 0
    risks, names = expit(columns @ slopes - 1), [f"x{place}" for place in range(12)]
    outcome = 1 * (random.random(rows) < risks[:rows])
    model = hs.fit(dict(zip(names, columns[:rows].T, strict=True)) | {"Y": outcome}, seed=seed)
    design = sm.add_constant(columns)
    rivals = sm.GLM(outcome, design[:rows], sm.families.Binomial()).fit().get_prediction(design[rows:]).conf_int()
    found = (model.query("Y", dict(zip(names, row.tolist(), strict=True)))[1] for row in columns[rows:])
    return dict(enumerate(map(Outcome.of, risks[rows:], found, rivals)))


def run(quick):
    count = 10 if quick else 160
    for rows in (300, 3000):
        for trial in (subgroup_trial, mediation_trial):
            for name, found in records(count if rows < 1000 else count // 2, trial, rows).items():
                yield Figure(
                    f"{name}, {rows:,} rows",
                    f"coverage {found.coverage:.1%}",
                    result=f"{found.width:.2f}× as wide as least squares'",
                    target="93 to 98%, 1.5×",
                    met=0.93 <= found.coverage <= 0.98 and found.width <= 1.5,
                )
    for name, found in records(count // 2, overlap_trial, 2000).items():
        yield Figure(name, f"coverage {found.coverage:.1%}", target="90%", met=found.coverage >= 0.9)
    coverage, _, width, _ = np.mean([*records(count // 10, single_row_trial, 2000).values()], axis=0)
    what, result = (
        "Single rows' logistic risks, 12 columns, 2,000 rows",
        f"{width:.2f}× as wide as logistic regression's",
    )
    yield Figure(what, f"coverage {coverage:.1%}", "", result, "93%, 2×", coverage >= 0.93 and width <= 2)


if __name__ == "__main__":
    main(run)
