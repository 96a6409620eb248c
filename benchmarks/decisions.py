"""Decisions: whether their intervals, chances and forecasts hold, what they cost on real loans, and their speed."""

import math
from functools import cache, partial
from itertools import product

import numpy as np
import polars as pl
import pyagrum as gum
from scipy.special import expit, logit, ndtr, softmax

import howsure as hs
from benchmarks.harness import (
    ROOT,
    Figure,
    duration,
    main,
    model,
    network_path,
    over_seeds,
    peak_bytes,
    processes,
    seconds,
    speed_up,
)
from howsure.core.parallel import on_workers

DRAWS, PARTICLES = 1000, 300_000
TARGET, GIVEN = "HYPOVOLEMIA", {"BP": "LOW", "HRBP": "HIGH"}
LENDING = {"lend": {"good": 0, "bad": -5}, "refuse": {"good": -1, "bad": 0}}
LUNG = "lung", {"dysp": "yes", "xray": "yes"}
FEVER = {
    "Flu": {"probability": 0.3, "experience": 50},
    "Cold": {"probability": 0.5, "experience": 50},
    "Fever": {"noisy_or": {"Flu": 0.6, "Cold": 0.4}, "leak": 0.15, "experience": 20},
}


def bet(states, state, threshold):
    """Betting pays the chance of the state less the threshold."""
    return {"bet": {own: (own == state) - threshold for own in states}, "pass": 0}


def questions(truth, count, random):
    """Typical ones, each with a bet whose threshold is near enough to the truth to be in doubt."""
    for row in truth.sample(20 * count, seed=int(random.integers(2**31))).iter_rows(named=True):
        target, *others = map(str, random.choice(truth.variables, random.integers(1, 6), replace=False))
        given, state = {name: row[name] for name in others}, str(random.choice(truth.states[target]))
        if 0.01 < (chance := truth.query(target, given)[state].value) < 0.99:
            threshold = expit(logit(chance) + random.uniform(-1.5, 1.5))
            yield target, bet(truth.states[target], state, threshold), given, chance - threshold
            if not (count := count - 1):
                return


def choices(learned, trial):
    """From one sample: whether each interval holds the truth, and whether each choice of about 80% is right."""
    name, number = trial
    truth, random, covered, right = model(name), np.random.default_rng(number), [], []
    rows = truth.sample((200, 2000)[number % 2], seed=number)
    fitted = hs.fit(rows, states=truth.states) if learned else hs.fit(rows, truth)
    for target, payoffs, given, payoff in questions(truth, 40, random):
        choice = fitted.decide(target, payoffs, given, draws=DRAWS)
        covered.append(choice.utilities["bet"].low <= payoff <= choice.utilities["bet"].high)
        if 0.75 <= max(choice.chance_best.values()) <= 0.85:
            right.append((choice.chance_best["bet"] > 0.5) == (payoff > 0))
    return covered, right


def calibration(quick):
    for learned in (False, True):
        trials = product(("asia", "child", "alarm"), range((4 if quick else 32) // (1 + learned)))
        covered, right = map(np.concatenate, zip(*on_workers(partial(choices, learned), trials), strict=True))
        graph, share, hit = "learned" if learned else "given", np.mean(covered), np.mean(right)
        what = f"Payoff intervals that hold the truth, graph {graph} ({len(covered):,} choices)"
        yield Figure(what, f"{share:.1%}", target="at least 93%", met=share >= 0.93)
        what = f"Actions with a 75 to 85% chance of being best that are, graph {graph} ({len(right):,})"
        yield Figure(what, f"{hit:.1%}", target="72 to 90%", met=0.72 <= hit <= 0.9)


def weak_cause(seed):
    """A treatment adds 0.05 and costs 0.03: the chance given to it, and that by the comparison's normal posterior."""
    random = np.random.default_rng(seed)
    causes = random.random((4, 400)) < 0.5
    cured = random.random(400) < 0.3 + 0.05 * causes[0] + 0.2 * causes[1]
    table = {name: np.where(column, "yes", "no") for name, column in zip("TABCY", (*causes, cured), strict=True)}
    fitted, cures = hs.fit(table, tiers=[list("TABC"), ["Y"]]), {"yes": 1, "no": 0}
    payoffs = {"treat": cures | {"do": {"T": "yes"}, "cost": 0.03}, "wait": cures | {"do": {"T": "no"}}}
    gap = fitted.compare("Y", "yes", {"T": "yes"}, {"T": "no"}, intervene=True).difference
    return fitted.decide("Y", payoffs).chance_best["treat"], ndtr((gap.value - 0.03) / gap.sd)


def weak_causes(tables):
    chances, compared = np.array(over_seeds(tables, weak_cause)).T
    wrong, right, apart = (chances < 0.05).sum(), (chances > 0.95).sum(), np.abs(chances - compared).max()
    what = f"A weak cause in {tables} tables: choices called over 95% sure that are wrong"
    result = f"{wrong / tables:.1%} of the tables; `decide` and `compare` differ by {apart:.3f} at most"
    return Figure(what, f"{wrong} of {wrong + right}", "", result, "1 table in 10", wrong <= tables / 10)


def plausible_truth(fitted, prior_count, random):
    """A network drawn from the posterior of plain tables with this prior count in each cell."""
    tables = {name: {} for name in fitted.variables}
    for (name, given), row in fitted.parameters().group_by("variable", "given", maintain_order=True):
        tables[name][given] = random.dirichlet(row["count"].to_numpy() + prior_count).tolist()
    return hs.network(
        {
            name: {"states": fitted.states[name], "parents": fitted.graph.parents(name), "table": own.get("", own)}
            for name, own in tables.items()
        }
    )


def by_updating(rows, trials, random):
    """The answer after each trial's rows, which are sampled from a plausible truth and added to the model."""
    return on_workers(partial(updated_answer, rows), random.integers(2**31, size=trials).tolist())


@cache
def small_asia():
    return hs.fit(model("asia").sample(300, seed=1), model("asia"), prior="laplace")


def updated_answer(rows, seed):
    more = plausible_truth(small_asia(), 1, np.random.default_rng(seed)).sample(rows, seed=seed)
    return small_asia().update(more).query(*LUNG, draws=40)["yes"].value


def by_weighing(rows, trials, random):
    """The same for FEVER, by Bayes' rule over many networks drawn from the expert's beliefs."""
    beliefs = [(0.3, 50), (0.5, 50), (0.6, 20), (0.4, 20), (0.15, 20)]
    flu, cold, by_flu, by_cold, leak = (random.beta(p * cases, (1 - p) * cases, PARTICLES) for p, cases in beliefs)
    quiet = (1 - leak) * np.array([[np.ones(PARTICLES), 1 - by_cold], [1 - by_flu, (1 - by_flu) * (1 - by_cold)]])
    causes = np.array([1 - flu, flu])[:, None] * np.array([1 - cold, cold])
    joints = np.array([causes * quiet, causes * (1 - quiet)])
    answers, cells = joints[1, 1].sum(axis=0) / joints[1].sum(axis=(0, 1)), joints.reshape(8, -1)
    logs = np.log(cells[:, trials:])
    for truth in cells[:, :trials].T:
        yield softmax(random.multinomial(rows, truth) @ logs) @ answers[trials:]


def value_of_rows(quick):
    random, trials = np.random.default_rng(0), 150 if quick else 2500
    cases = [
        ("a typed noisy-OR", hs.network(FEVER), by_weighing, "Flu", {"Fever": "yes"}),
        ("Asia from 300 rows", small_asia(), by_updating, *LUNG),
    ]
    for name, fitted, brute_force, target, given in cases:
        now = fitted.query(target, given)["yes"]
        threshold = now.value - 0.3 * now.sd
        choice = fitted.decide(target, bet(fitted.states[target], "yes", threshold), given)
        for rows in (50, 1000):
            gains = [max(threshold - own, 0) for own in brute_force(rows, trials, random)]
            forecast, found, error = choice.value_of_rows(rows), np.mean(gains), np.std(gains) / math.sqrt(trials)
            peer, off = f"brute force {found:.4f} ± {error:.4f}", forecast / found - 1
            what = f"The value of {rows:,} more rows, {name}"
            yield Figure(what, f"{forecast:.4f}", peer, f"{off:+.0%}", "within 15%", abs(off) <= 0.15)


def loan_costs(loans, fold):
    """Ours and logistic regression's, for each loan of the fold that is held out."""
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    (train, test), inputs, bad = fold, loans.drop("risk").to_pandas(), (loans["risk"] == "bad").to_numpy()
    chosen = hs.fit(loans[train]).predict(loans[test], "risk", payoffs=LENDING, intervals=False, unseen="missing")
    numbers = list(inputs.select_dtypes("number"))
    coding = make_column_transformer((StandardScaler(), numbers), remainder=OneHotEncoder(handle_unknown="ignore"))
    regression = make_pipeline(coding, LogisticRegression(max_iter=1000)).fit(inputs.iloc[train], bad[train])
    lent = [(chosen["action"] == "lend").to_numpy(), regression.predict_proba(inputs.iloc[test])[:, 1] < 1 / 6]
    return np.where(lent, 5 * bad[test], ~bad[test]).mean(axis=1)


def german_credit(quick):
    from sklearn.model_selection import RepeatedStratifiedKFold

    loans = pl.read_csv(ROOT.parent / "shared" / "tables" / "german-credit.csv")
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=1 if quick else 3, random_state=0)
    ours, theirs = zip(*on_workers(partial(loan_costs, loans), folds.split(loans, loans["risk"])), strict=True)
    ratio = np.mean(ours) / np.mean(theirs)
    what, peer = "German credit: cross-validated cost of a loan decision", f"logistic regression {np.mean(theirs):.3f}"
    return Figure(what, f"{np.mean(ours):.3f}", peer, f"{ratio - 1:+.1%}", "at most +5%", ratio <= 1.05)


def wide_network():
    causes = {f"C{number}": 0.001 * number for number in range(1, 31)}
    links = {name: 0.3 + 20 * chance for name, chance in causes.items()}
    return causes | {"Top": {"or": list(causes)}, "Sign": {"noisy_or": links, "leak": 0.01}}


def ask_wide(typed):
    return [typed.query(name)["no"].value for name in ("Top", "Sign")]


def wide_gates():
    stated = wide_network()
    links = stated["Sign"]["noisy_or"]
    closed = [
        math.prod(1 - stated[name] for name in links),
        0.99 * math.prod(1 - stated[name] * links[name] for name in links),
    ]
    error = np.abs(np.subtract(ask_wide(hs.network(stated, experience=1000)), closed)).max()
    start = "import howsure as hs\nhs.network({'A': 0.5}, experience=9).query('A')\n"
    asked = f"typed = hs.network({stated!r}, experience=1000)\ntyped.query('Top'), typed.query('Sign')"
    more = (peak_bytes(start + asked) - peak_bytes(start)) / 1e6
    time = duration(seconds(lambda: ask_wide(hs.network(stated, experience=1000))))
    what = "A 30-input OR gate and a noisy-OR of 30 causes, with intervals: added memory and time"
    return Figure(
        what, f"{more:.0f} MB, {time}", "", f"off by {error:.0e}", "exact, in megabytes", error < 1e-12 and more < 100
    )


def observing(quick):
    """The peer gets its draws ready made, and as we do, one propagation for each state of the target."""
    rows, network = model("alarm").sample(20_000, seed=1), gum.loadBN(str(network_path("alarm")))
    fitted, random = hs.fit(rows, model("alarm"), prior="laplace"), np.random.default_rng(0)
    others = [name for name in fitted.variables if name != TARGET and name not in GIVEN]
    learned = {}
    for name in fitted.variables:
        axes = network.cpt(name).names[::-1]
        counts = np.ones(network.cpt(name).toarray().shape)
        np.add.at(
            counts, tuple(rows[own].cast(pl.Enum(network.variable(own).labels())).to_physical() for own in axes), 1
        )
        learned[name] = counts

    def peer(tables, engine=gum.LazyPropagation):
        for name, table in tables.items():
            network.cpt(name).fillWith(table)
        inference = engine(network)
        inference.setNumberOfThreads(1)
        inference.setEvidence(GIVEN)
        chances, given_each = inference.posterior(TARGET).toarray(), []
        for state in range(len(chances)):
            inference.updateEvidence({TARGET: state})
            given_each.append(np.concatenate([inference.posterior(name).toarray() for name in others]))
        terms = chances @ (given_each * np.log2(given_each / (chances @ given_each)))
        return np.add.reduceat(terms, starts)

    def as_lists(weigh):
        cells = {name: weigh(counts) for name, counts in learned.items()}
        return {name: (own / own.sum(axis=-1, keepdims=True)).ravel().tolist() for name, own in cells.items()}

    starts = np.cumsum([0, *(len(fitted.states[name]) for name in others)])[:-1]
    found = dict(fitted.what_next(TARGET, GIVEN)["variable", "value"].rows())
    assert np.allclose(peer(as_lists(np.array)), [found[name] for name in others], atol=1e-6)
    drawn = [as_lists(random.standard_gamma) for _ in range(50 if quick else DRAWS)]
    engines = (gum.LazyPropagation, gum.ShaferShenoyInference)
    fastest = min(seconds(lambda own=own: [peer(tables, own) for tables in drawn], 1, warm=False) for own in engines)
    theirs = {"pyAgrum": fastest * DRAWS / len(drawn)}
    seeds = iter(range(1, 100))
    ours = seconds(lambda: fitted.what_next(TARGET, GIVEN, draws=DRAWS, seed=next(seeds)), 15)
    yield speed_up("Alarm: what to observe next over 1,000 draws, drawing included", ours, theirs, 100)
    ours = seconds(lambda: fitted.what_next(TARGET, GIVEN, draws=DRAWS), 15)
    yield speed_up("The same with the draws ready made, as the peer's are", ours, theirs, 100)


def run(quick):
    yield from observing(quick)
    yield wide_gates()
    with processes():
        yield from calibration(quick)
        yield weak_causes(10 if quick else 300)
        yield from value_of_rows(quick)
        yield german_credit(quick)


if __name__ == "__main__":
    main(run)
