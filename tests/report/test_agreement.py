"""The page computes what Python does."""

import json
import shutil
import subprocess
from functools import cache

import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.core.estimate import Estimate
from howsure.fitting.build import FitAndRows
from howsure.intervals.keywords import asking
from howsure.intervals.moments import beta_interval
from howsure.report import markup
from howsure.report.explorer import alone
from howsure.report.explorer.embedding import live_model
from howsure.report.outcome import checked_outcome
from howsure.report.text.decisions import amount
from tests.report.browsing import link
from tests.support import ROOT, random_network, sampled, shared

# Where Python samples, a particle that lies on the edge of a cell may fall on either side of it.
VALUES = 5e-5
SAME_WORLDS, ROUNDED_DRAWS, FEWER_DRAWS = 2e-4, 3e-3, 0.03

# Words of one of Python's warnings, and of the page's for the same thing.
CAUTIONS = {
    "outside the range of the data": "outside the range of the data",
    "Overlap is lacking": "almost never happens",
    "can't settle the direction": "is a cause or an effect",
    "which the data contradicts": "which the data contradicts",
}


def clinic(rows=300, seed=0):
    """Numbers as parents and as children, one of them often exactly 0."""
    random = np.random.default_rng(seed)
    age, smoker = random.uniform(20, 80, rows).round(1), random.random(rows) < 0.4
    dose = np.where(random.random(rows) < 0.4, 0, random.gamma(2, age / 20 + smoker)).round(2)
    ill = random.random(rows) < 1 / (1 + np.exp(2.5 - age / 25 - smoker + dose / 8))
    site = random.choice(["north", "south", "west"], rows, p=[0.6, 0.36, 0.04])
    columns = {"Smoker": np.where(smoker, "yes", "no"), "Ill": np.where(ill, "yes", "no")}
    return pl.DataFrame({"Age": age, "Dose": dose, "Site": site} | columns)


CLINIC = "[Age][Smoker][Site][Dose|Age:Smoker][Ill|Age:Dose:Smoker]"


def categories(rows=150):
    return sampled(random_network(3, variables=6, density=0.45), rows)


def blanked(frame):
    blank = np.random.default_rng(1).random(frame.shape) < 0.15
    return frame.with_columns(
        pl.when(~pl.Series(own)).then(name) for name, own in zip(frame.columns, blank.T, strict=True)
    )


def survey():
    random, frame = np.random.default_rng(2), clinic(400).sort("Ill").drop("Dose")
    design = {"w": random.uniform(1, 9, 400), "psu": np.arange(400) // 10, "stratum": np.arange(400) // 10 % 4}
    frame = frame.with_columns(**{name: pl.Series(own) for name, own in design.items()})
    graph = "[Age][Smoker][Site|Smoker][Ill|Age:Smoker]"
    return hs.fit(frame, graph, weights="w", weight_kind="survey", cluster="psu", strata="stratum")


def typed():
    causes = {f"Cause {own}": {"probability": 0.1 + own / 20, "experience": 15} for own in range(6)}
    fever = {"noisy_or": dict.fromkeys(causes, "60%, between 40% and 80%"), "leak": 0.02, "experience": 50}
    return hs.network(causes | {"Fever": fever, "Two": {"at_least": 2, "of": list(causes)}})


def censored():
    random, frame = np.random.default_rng(4), clinic(200).select("Age", "Smoker")
    lives, visits = random.exponential(3000 / frame["Age"].to_numpy()), random.uniform(20, 120, 200)
    frame = frame.with_columns(Time=np.minimum(lives, visits).round(1), Died=(lives < visits).astype(int))
    return hs.fit(frame, "[Age][Smoker][Time|Age:Smoker]", censored={"Time": {"Died": 0}})


def many_numbers():
    """Too many cells to sum over."""
    random = np.random.default_rng(0)
    causes = {name: random.normal(size=300).round(2) for name in "ABCD"}
    effect = sum(causes.values()) / 2 + random.logistic(size=300) > 0
    return hs.fit(pl.DataFrame(causes | {"Y": np.where(effect, "yes", "no")}), [(name, "Y") for name in causes])


GRAPH = random_network(3, variables=6, density=0.45).graph
MODELS = {
    "given graph": lambda: hs.fit(categories(), GRAPH),
    "wrong graph": lambda: hs.fit(categories(2000), "[v0][v1|v0][v2][v3|v2][v4|v3][v5]", prior="laplace"),
    "learned graph": lambda: hs.fit(categories(400)),
    "learned tables": lambda: hs.fit(categories(400), prior="bdeu"),
    "numbers": lambda: hs.fit(clinic(), CLINIC),
    "many numbers": many_numbers,
    "censored": censored,
    "bins": lambda: hs.fit(clinic(), CLINIC, bins={"Age": [40, 60], "Dose": [0, 5]}),
    "survey": survey,
    "typed": typed,
    "without counts": lambda: hs.load(shared("networks/asia.bif.gz")),
    "format 2": lambda: hs.load(ROOT / "tests/fixtures/format-2/learned.howsure"),
}


@cache
def model_of(kind):
    return MODELS[kind]()


def random_evidence(model, random, intervene):
    """Numbers come as numbers half the time, and may be out of range."""
    chosen = {}
    for name in random.choice(model.variables, random.integers(1, 3), replace=False).tolist():
        cuts, chosen[name] = model._schema[name].cuts, str(random.choice(model.states[name]))
        if cuts and random.random() < 0.5:
            chosen[name] = round(float(random.normal(np.mean(cuts), 2 * np.ptp(cuts))), 2)
    do = dict([chosen.popitem()]) if intervene else {}
    return chosen, do


def assert_close(found, expected, ends, scale=1):
    for own, python in zip(found, expected, strict=True):
        assert own["value"] == pytest.approx(python.value, abs=VALUES * scale)
        wanted = (python.value, python.value) if python.low is None else (python.low, python.high)
        assert (own["low"], own["high"]) == pytest.approx(wanted, abs=ends * scale)


def tolerance(model):
    return SAME_WORLDS if model._fit.worlds else ROUNDED_DRAWS


def marginals(model, given, do=None):
    return [own for answer in model.marginals(given, do=do).values() for own in answer.values()]


def in_node(arguments, given):
    if shutil.which("node") is None:
        pytest.skip("needs Node on PATH")
    done = subprocess.run(["node", *arguments], input=json.dumps(given), capture_output=True, encoding="utf-8")
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


def exported(model, target=None, payoffs=None, room=alone._ROOM):
    fit = model._fit
    with asking(FitAndRows(fit, None), {}) as settings:
        live = live_model(fit, checked_outcome(fit, target or fit.schema.names[-1], payoffs), settings, room)
    return json.loads(live.data)


def shown(page, *links, ranks=False):
    return in_node([ROOT / "tests/report/script/answering.js"], {"page": page, "links": links, "ranks": ranks})


@pytest.mark.parametrize("kind", MODELS)
def test_every_bar_and_caution_on_random_evidence(kind):
    model, random, cases, links = model_of(kind), np.random.default_rng(1), [], []
    for intervene in (False, True):
        given, do = random_evidence(model, random, intervene)
        cases.append((target := next(name for name in model.variables[::-1] if name not in given | do), given, do))
        links.append("&".join([link(given), link(do, "do:"), link({target: model.states[target][0]}, "pin:")]))
    for found, (target, given, do) in zip(shown(exported(model), *links), cases, strict=True):
        answer = model.query(target, given, do=do)
        assert_close(found["bars"], marginals(model, given, do), tolerance(model))
        assert_close([found["outcome"]], list(answer.values())[:1], tolerance(model))
        said, cautioned = " ".join(answer.warnings), " ".join(found["cautions"])
        assert [python in said for python in CAUTIONS] == [words in cautioned for words in CAUTIONS.values()]
        if model._fit.worlds and "Few rows decide" in said:
            assert "Few rows decide" in cautioned


def test_rare_findings_and_several_interventions_in_sampled_worlds():
    """The first leave few particles any weight, and the second need support together."""
    model = hs.fit(
        pl.read_csv(shared("tables/titanic-passengers.csv")).select("Survived", "Pclass", "Sex", "Age", "Fare", "SibSp")
    )
    cases = [({"Fare": 500, "SibSp": "8", "Pclass": "3"}, {}), ({"Fare": 200}, {"Sex": "male", "Pclass": "3"})]
    links = [f"{link(given)}&{link(do, 'do:')}" for given, do in cases]
    for found, (given, do) in zip(shown(exported(model), *links), cases, strict=True):
        assert_close(found["bars"], marginals(model, given, do), SAME_WORLDS)


def test_steps_that_share_a_table():
    rain = {"start": 0.4, "parents": ["Rain@-1"], "table": {"no": 0.2, "yes": 0.7}, "experience": 10}
    model = hs.network({"Rain": rain, "Wet": {"parents": ["Rain"], "table": {"no": 0.1, "yes": 0.9}, "experience": 5}})
    given = {"Wet@0": "yes", "Wet@1": "yes"}
    (found,) = shown(exported(model, ("Rain@1", "yes")), link(given))
    assert_close([found["outcome"]], [model.query("Rain@1", given)["yes"]], ROUNDED_DRAWS / 10, scale=10)


def test_the_one_girl_in_first_class(titanic):
    girl = {"Class": "1st", "Sex": "Female", "Age": "Child"}
    assert any("Few rows decide" in warning for warning in titanic.query("Survived", girl).warnings)
    assert shown(exported(titanic, "Survived"), link(girl))[0]["cautions"][0].startswith("Few rows decide")


def test_a_thin_row_between_the_findings_and_the_outcome():
    fault = {"parents": ["Load"], "table": {"no": 0.01, "yes": 0.9}, "experience": 10_000}
    alarm = {"parents": ["Fault"], "table": {"no": 0.0001, "yes": 0.6}, "experience": 6}
    model = hs.network({"Load": {"probability": 0.5}, "Fault": fault, "Alarm": alarm})
    thin, sound = shown(exported(model, "Alarm"), "Load=yes", "Load=yes&pin:Fault=yes")
    assert thin["cautions"][0].startswith("Few cases decide this answer")
    assert sound["cautions"] == []


def test_an_answer_that_rests_on_a_contradicted_claim(collider_rows):
    model = hs.fit(collider_rows, "[A][B][C|A:B][D][E][F]")
    resting, apart = shown(exported(model, "E"), "D=1", "A=1")
    (warning,), (caution,) = model.query("E", {"D": 1}).warnings, resting["cautions"]
    assert warning.startswith(caution)
    assert apart["cautions"] == []


@pytest.mark.parametrize("kind", ["wrong graph", "learned graph"])
def test_a_difference(kind):
    model, cases = model_of(kind), (("v3", ""), ("v2", "do:"), ("v0", "do:"))
    links = [f"{prefix}{name}=s0&vs:{prefix}{name}=s1" for name, prefix in cases]
    gaps = [model.compare("v4", "s1", {name: "s0"}, {name: "s1"}, intervene=bool(prefix)) for name, prefix in cases]
    found = shown(exported(model, ("v4", "s1")), *links)
    assert_close([own["difference"] for own in found], [gap.difference for gap in gaps], tolerance(model))


def assert_same_ranking(found, expected, error):
    assert dict(found["worths"]) == pytest.approx({name: value for name, value, *_ in expected.rows()}, abs=error)
    assert found["worths"] == sorted(found["worths"], key=lambda pair: -pair[1])


def assert_same_choice(found, choice):
    assert found["best"] == choice.best
    assert_close(found["payoffs"], choice.utilities.values(), SAME_WORLDS, scale=10)
    assert [own["chanceBest"] for own in found["payoffs"]] == pytest.approx([*choice.chance_best.values()], abs=0.004)


@pytest.mark.parametrize(
    ("kind", "target", "given"), [("numbers", "Ill", {"Smoker": "yes"}), ("many numbers", "Y", {})]
)
def test_what_to_observe_next(kind, target, given):
    model = model_of(kind)
    assert_same_ranking(*shown(exported(model, target), link(given), ranks=True), model.what_next(target, given), 1e-5)


@pytest.mark.parametrize("dose", [None, 12.5, hs.between(8, 15)])
def test_the_best_action_and_what_a_finding_is_worth(dose):
    model, given = model_of("numbers"), {"Smoker": "no"}
    treat = {"yes": -3.5, "no": -3.5} if dose is None else {"yes": -10, "no": 0, "cost": 1.5, "do": {"Dose": dose}}
    payoffs = {"wait": {"yes": -10, "no": 0}, "treat": treat}
    (found,) = shown(exported(model, "Ill", payoffs), link(given), ranks=True)
    assert_same_choice(found, model.decide("Ill", payoffs, given))
    assert_same_ranking(found, model.what_next("Ill", given, payoffs=payoffs), 1e-4)


def test_payoffs_for_ranges_of_a_censored_time():
    model, payoffs = model_of("censored"), {"insure": {"<=40": -1, ">40": 1}, "decline": 0}
    (found,) = shown(exported(model, "Time", payoffs), "Smoker=no", ranks=True)
    assert_same_choice(found, model.decide("Time", payoffs, {"Smoker": "no"}))
    assert_same_ranking(found, model.what_next("Time", {"Smoker": "no"}, payoffs=payoffs), 0.01)


def test_a_model_too_large_keeps_what_the_outcome_needs_with_fewer_draws():
    model = hs.load(shared("networks/alarm.bif.gz"), experience=200)
    page = exported(model, "LVFAILURE", room=70_000)
    live = [variable["name"] for variable in page["variables"] if variable["live"]]
    assert {"LVFAILURE", "HISTORY"} < set(live) < set(model.variables)
    expected = model.marginals({"HISTORY": "TRUE"})
    bars = shown(page, "HISTORY=TRUE")[0]["bars"]
    assert_close(bars, [own for name in live for own in expected[name].values()], FEWER_DRAWS)


def mapped(module, function, cases):
    """What a function, which may use one of the script's modules, makes of each case."""
    path = (ROOT / "src/howsure/report/explorer/script" / module).as_uri()
    program = f"""import * as module from {json.dumps(path)}; import {{ readFileSync }} from "node:fs";
    console.log(JSON.stringify(JSON.parse(readFileSync(0)).map({function})));"""
    return in_node(["--input-type=module", "-e", program], cases)


def test_the_ends_of_a_beta_are_scipys():
    random = np.random.default_rng(0)
    small, strengths = 10 ** random.uniform(-12, -0.3, 300), 10 ** random.uniform(-1, 6, 300)
    means, strengths = np.where(np.arange(300) % 3, small, 1 - np.maximum(small, 1e-6)), strengths / small
    a, b = means * strengths, (1 - means) * strengths
    ends = mapped("engine/intervals.js", "([a, b]) => module.betaQuantile(a, b, 0.023)", np.c_[a, b].tolist())
    expected = beta_interval(means, means * (1 - means) / (strengths + 1), (0.023, 0.977))[0]
    assert ends == pytest.approx(expected, rel=1e-4, abs=0)


def test_numbers_are_printed_with_pythons_digits():
    rules = exported(hs.network({"A": {"probability": 0.5}}))["rules"]["digits"]
    random = np.random.default_rng(0)
    logits = random.uniform(-16, 16, (500, 1)) * random.random((500, 1)) + np.outer(
        10 ** random.uniform(-3, 1, 500), [0, -1, 1]
    )
    chances = [*(1 / (1 + np.exp(-logits))).tolist(), [0.125, 0.07, 0.29], [0.5, 0, 1], [0.3, 0.3, 0.3]]
    payoffs = [*(logits * 10 ** random.uniform(-7, 7, (500, 1))).tolist(), [0, -1, 1], [2.5, 2.5, 2.5], [0, 0, 0]]
    function = f"""(pair) => {{
        const digits = new module.Digits({json.dumps(rules)});
        const [chance, payoff] = pair.map(([value, low, high]) => ({{ value, low, high }}));
        const [value, low, high] = digits.amounts(payoff).map((text) => text.replace("−", "-"));
        const ends = digits.chanceEnds(chance).join(" to ");
        return [digits.chance(chance), digits.brief(chance.value), value, ends, `${{low}} to ${{high}}`];
    }}"""
    cases = list(zip(chances, payoffs, strict=True))
    for texts, pair in zip(mapped("digits.js", function, cases), cases, strict=True):
        chance, payoff = (Estimate(value, 1, low, high) for value, low, high in pair)
        assert texts[:3] == [markup.chance(chance), markup.brief_chance(chance.value), amount(payoff.value, payoff)]
        assert chance.low == chance.high or texts[3] == markup.chance_range(chance)
        assert payoff.low == payoff.high or texts[4] == payoff.format_interval()
