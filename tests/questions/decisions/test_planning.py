"""Plans, against trying every policy, and against the values of other programs."""

import itertools
import math
import pickle
import re

import numpy as np
import pytest

import howsure as hs
from tests.support import shared

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")

PUMP = {
    "Pump": {"table": {"sound": 0.8, "worn": 0.2}},
    "Test": {"choices": ["yes", "no"]},
    "Result": {
        "states": ["good", "bad", "none"],
        "parents": ["Test", "Pump"],
        "table": {
            "yes": {"sound": [0.9, 0.1, 0], "worn": [0.2, 0.8, 0]},
            "no, sound": [0, 0, 1],
            "no, worn": [0, 0, 1],
        },
    },
    "Repair": {"choices": ["yes", "no"], "knowing": ["Result"]},
    "Fee": {"parents": ["Test"], "payoff": {"yes": -20, "no": 0}},
    "Loss": {"parents": ["Repair", "Pump"], "payoff": {"yes": -200, "no": {"sound": 0, "worn": -900}}},
}


def random_diagram(seed):
    """Six two-state nodes in causal order, of which two or three are decisions, and two payoffs."""
    random, names = np.random.default_rng(seed), list("ABCDEF")
    decisions, stated = sorted(random.choice(names[:5], 2 + (seed % 4 == 0), replace=False).tolist()), {}

    def rows(parents, make):
        keys = list(itertools.product(("no", "yes"), repeat=len(parents)))
        return {key: make() for key in keys} if parents else make()

    for place, name in enumerate(names):
        parents = [own for own in names[:place] if random.random() < 0.5]
        if name in decisions:
            told = [own for own in parents if own not in decisions][-1:] if len(decisions) == 2 else []
            stated[name] = {"choices": ["no", "yes"], "knowing": told if name == decisions[-1] or seed % 2 else []}
        else:
            table = rows(parents, lambda: float(random.choice([0, 1, *random.random(6)])))
            stated[name] = {"parents": parents, "table": table}
    for name in ("U", "V"):
        parents = random.choice(names, 3, replace=False).tolist()
        stated[name] = {"parents": parents, "payoff": rows(parents, lambda: float(random.normal(0, 10)))}
    return stated


def best_of_every_policy(stated, given=None):
    """Each decision but the last tries every map from its history to its actions. The last picks case by case."""
    names = [name for name, own in stated.items() if "payoff" not in own]
    decisions, histories, known = [name for name in names if "choices" in stated[name]], {}, []
    for name in decisions:
        known = list(dict.fromkeys([*known, *stated[name]["knowing"]]))
        histories[name], known = known, [*known, name]

    def entry(name, field, case):
        own = stated[name]
        return own[field][tuple(case[parent] for parent in own["parents"])] if own["parents"] else own[field]

    cases = []
    for states in itertools.product(("no", "yes"), repeat=len(names)):
        case = dict(zip(names, states, strict=True))
        chances = (abs((case[name] == "no") - entry(name, "table", case)) for name in names if name not in decisions)
        weight = math.prod(chances) * ((given or {}).items() <= case.items())
        cases.append((case, weight, sum(entry(name, "payoff", case) for name in ("U", "V"))))
    keys = [list(itertools.product(("no", "yes"), repeat=len(histories[name]))) for name in decisions[:-1]]
    best = -math.inf
    for actions in itertools.product(*(itertools.product(("no", "yes"), repeat=len(own)) for own in keys)):
        policies, sums = [dict(zip(*pair, strict=True)) for pair in zip(keys, actions, strict=True)], {}
        for case, weight, payoff in cases:
            seen = [tuple(case[own] for own in histories[name]) for name in decisions]
            if all(policy[key] == case[name] for policy, key, name in zip(policies, seen, decisions, strict=False)):
                sums.setdefault(seen[-1], {"no": 0, "yes": 0})[case[decisions[-1]]] += weight * payoff
        best = max(best, sum(max(own.values()) for own in sums.values()))
    return best / (sum(weight for _, weight, _ in cases) / 2 ** len(decisions))


@pytest.mark.parametrize("seed", range(40))
def test_a_plan_is_the_best_of_every_policy(seed):
    stated = random_diagram(seed)
    model = hs.network(stated)
    assert model.plan().value.value == pytest.approx(best_of_every_policy(stated))
    if 0 < stated["A"].get("table", 0) < 1:
        assert model.plan(given={"A": "yes"}).value.value == pytest.approx(best_of_every_policy(stated, {"A": "yes"}))


@pytest.mark.parametrize("seed", range(12))
def test_a_plan_over_a_fitted_model_is_that_of_its_tables(seed):
    stated = random_diagram(seed)
    typed = hs.network(stated)
    fitted = hs.fit(typed.sample(300), typed, prior="laplace", fixed_graph=True)
    for name, own in stated.items():
        for key in (own["table"] if own["parents"] else [()]) if "table" in own else ():
            chance = fitted.query(name, dict(zip(own["parents"], key, strict=True)), draws=40)["yes"].value
            own["table"] = {**own["table"], key: chance} if key else chance
    decisions = {name: own["knowing"] for name, own in stated.items() if "choices" in own}
    plan = fitted.plan(decisions, {name: stated[name] for name in "UV"}, draws=40)
    assert plan.value.value == pytest.approx(best_of_every_policy(stated))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OilWildcatter.xml", 22.5),
        ("decAsia.xml", 47.55222),
        ("Pinball.xml", 276.25),
        ("Pinball.xdsl", 276.25),
        ("venture.xdsl", 500),
        # Untested, the first tier leaves 0.35 * 0.2 + 0.65 * 0.1 skilled; a test costs more than it can gain.
        ("CostOfTesting.dne", 5 * 0.135),
    ],
)
def test_other_programs_diagrams(name, value):
    assert hs.load(shared(f"diagrams/{name}")).plan().value.value == pytest.approx(value)


@pytest.mark.parametrize("suffix", ["xdsl", "net", "xml", "howsure"])
def test_a_diagram_survives_a_file(suffix, tmp_path):
    odd = {"One way": {"states": ["only"], "table": [1]}, "A < b": {"parents": ["One way"], "payoff": 3}}
    for stated in (PUMP | odd | {"Flat": {"payoff": 2}}, random_diagram(4)):
        model = hs.network(stated, experience=20 if suffix in ("net", "howsure") else None)
        model.save(path := tmp_path / f"plan.{suffix}")
        loaded = hs.load(path)
        assert loaded.states == model.states
        assert repr(loaded.plan(draws=40)) == repr(model.plan(draws=40))
        assert [own.name for own in loaded._fit.influence.payoffs] == [
            name for name in stated if "payoff" in stated[name]
        ]


def test_pyagrum_reads_our_diagram(tmp_path):
    gum = pytest.importorskip("pyagrum")
    hs.network(PUMP).save(path := tmp_path / "pump.bifxml")
    solver = gum.ShaferShenoyLIMIDInference(gum.loadID(str(path)))
    solver.addNoForgettingAssumption(["Test", "Repair"])
    solver.makeInference()
    assert solver.MEU()["mean"] == pytest.approx(-20 - 0.24 * 200 - 0.04 * 900)
    with pytest.raises(hs.HowsureError, match="BIF holds no decisions"):
        hs.network(PUMP).save(tmp_path / "pump.bif")


def test_an_open_order_is_asked_for_where_it_matters(tmp_path, run):
    def diagram(told):
        (path := tmp_path / "open.xdsl").write_text(
            '<smile><nodes><cpt id="X"><state id="a"/><state id="b"/><probabilities>.5 .5</probabilities></cpt>'
            '<decision id="Guess"><state id="a"/><state id="b"/></decision>'
            '<decision id="Look"><state id="a"/><state id="b"/><parents>X</parents></decision>'
            f'<utility id="U"><parents>X {told}</parents><utilities>1 0 0 1</utilities></utility>'
            '<mau id="M"><parents>U</parents><weights>4</weights></mau></nodes></smile>'
        )
        return path

    assert hs.load(diagram("Look")).plan().value.value == 4
    with pytest.raises(hs.HowsureError, match="whether 'Guess' or 'Look' is decided first"):
        hs.load(diagram("Guess")).plan()
    assert hs.load(diagram("Guess")).plan(order=["Guess", "Look"]).value.value == 2
    assert run("plan", diagram("Guess"), "--order", "Look", "--order", "Guess", "--json").json["value"]["value"] == 4


def test_a_policy_lists_what_can_arise():
    lines = hs.network(PUMP).plan().policy("Repair").to_dicts()
    assert [(own["Test"], own["Result"], own["action"]) for own in lines] == [
        ("yes", "good", "no"),
        ("yes", "bad", "yes"),
        ("no", "none", "no"),
    ]
    assert [own["probability"] for own in lines] == pytest.approx([0.76, 0.24, 0])


def test_a_diagram_takes_records_and_its_plan_can_be_pickled():
    updated = hs.network(PUMP, experience=10).update({"Pump": ["sound"], "n": [990]}, weights="n")
    plan = pickle.loads(pickle.dumps(updated.plan(draws=40)))
    assert plan.value.value == pytest.approx(-900 * 2 / 1000)
    assert plan.policy("Test")["action"][0] == "no"


def test_a_long_chain_of_decisions_keeps_only_what_matters():
    stated = {"S0": 0.5}
    for step in range(25):
        stated[f"D{step}"] = {"choices": ["no", "yes"], "knowing": [f"S{step}"]}
        stated[f"S{step + 1}"] = {"parents": [f"S{step}"], "table": {"no": 0.3, "yes": 0.6}}
        stated[f"U{step}"] = {"parents": [f"S{step + 1}", f"D{step}"], "payoff": {"no": {"no": 1, "yes": 0}}}
        stated[f"U{step}"]["payoff"]["yes"] = {"no": 0, "yes": 1}
    shares = itertools.accumulate(range(24), lambda share, _: 0.3 + 0.3 * share, initial=0.5)
    assert hs.network(stated).plan().value.value == pytest.approx(sum(0.7 - 0.1 * share for share in shares))


def test_a_bet_on_a_beta_has_its_closed_forms():
    from scipy import stats

    bet = {"Bet": {"choices": ["yes", "no"]}, "U": {"parents": ["Bet", "A"], "payoff": {"yes": {"yes": 1, "no": -1}}}}
    bet["U"]["payoff"]["no"] = 0
    plan, chance = hs.network({"A": {"value": 0.55, "experience": 20}} | bet).plan(draws=20_000), stats.beta(11, 9)
    assert [plan.value.low, plan.value.high] == pytest.approx(2 * chance.ppf([0.025, 0.975]) - 1, abs=0.015)
    assert plan.policy("Bet")["chance_best"][0] == pytest.approx(chance.sf(0.5), abs=0.015)
    assert plan.value_of_rows(math.inf) == pytest.approx(chance.expect(lambda p: 1 - 2 * p, ub=0.5), rel=0.06)
    wins = np.arange(31)
    after = stats.betabinom(30, 11, 9).pmf(wins) @ np.maximum(1 - 2 * (11 + wins) / 50, 0)
    assert plan.value_of_rows(30) == pytest.approx(after, rel=0.1)


def test_decide_is_a_plan_of_one_step(tmp_path, run):
    rows = {"Drug": ["a", "a", "b", "b"], "Well": ["yes", "no"] * 2, "n": [30, 20, 36, 14]}
    model = hs.fit(rows, "[Drug][Well|Drug]", weights="n")
    choice = model.decide(
        "Well", {own: {"yes": 9, "no": 0, "do": {"Drug": own}, "cost": int(own == "b")} for own in "ab"}
    )
    plan = model.plan({"Drug": []}, {"Well": {"yes": 9, "no": 0}, "Drug": {"a": 0, "b": -1}})
    (line,) = plan.policy("Drug").to_dicts()
    assert (line["action"], line["chance_best"]) == (choice.best, pytest.approx(choice.chance_best[choice.best]))
    assert plan.value.value == pytest.approx(choice.utilities[choice.best].value)
    model.save(path := tmp_path / "drug.howsure")
    flags = [f"--payoff={own}" for own in ("Well:yes=9", "Well:no=0", "Drug:a=0", "Drug:b=-1")]
    assert run("plan", path, "--decision", "Drug", *flags, "--json").json["policies"] == {"Drug": [line]}


def test_the_interval_does_not_flatter_a_plan_that_is_all_luck():
    """No action does anything, so every plan pays a half."""
    random, values = np.random.default_rng(0), []
    for _ in range(25):
        rows = {
            name: [f"s{own}" for own in random.integers(size, size=800)]
            for name, size in zip("KDY", (16, 2, 2), strict=True)
        }
        model = hs.fit(rows, "[K][D][Y|K:D]", prior="laplace", fixed_graph=True)
        values.append(model.plan({"D": ["K"]}, {"Y": {"s0": 0, "s1": 1}}, draws=200).value)
    assert sum(own.value - 1.96 * own.sd > 0.5 for own in values) > 10  # as it would without the allowance
    assert sum(own.low <= 0.5 <= own.high for own in values) >= 21


def test_parts_that_are_alike_fail_together_in_a_plan():
    parts = {"A": {"value": 0.1, "experience": 10}, "B": {"like": "A"}, "Both": {"and": ["A", "B"]}}
    loss = {"parents": ["Spare", "Both"], "payoff": {"yes": -1.5, "no": {"yes": -100, "no": 0}}}
    plan = hs.network(parts | {"Spare": {"choices": ["no", "yes"]}, "Loss": loss}).plan()
    assert plan.policy("Spare")["action"][0] == "yes"  # both fail with a chance of 0.018, and not 0.01


def test_a_plan_may_be_laid_over_steps_of_time():
    wear = {
        "start": 0.5,
        "parents": ["Fix", "Worn@-1"],
        "table": {"yes": {"no": 0, "yes": 0}, "no": {"no": 0, "yes": 1}},
    }
    fix = {"start": 0.5, "parents": ["Fix@-1"], "table": {"no": 0, "yes": 0}}
    model = hs.network({"Fix": fix, "Worn": wear})
    plan = model.plan({"Fix@1": ["Worn@0"]}, {"Fix@1": {"yes": -1, "no": 0}, "Worn@3": {"yes": -5, "no": 0}})
    assert plan.value.value == pytest.approx(-0.5)
    with pytest.raises(hs.HowsureError, match="over time can't hold decisions or payoffs: 'Fix'"):
        hs.network({"Fix": {"choices": ["no", "yes"]}, "Worn": wear})


def test_the_picture_and_report_show_the_plan(tmp_path):
    model = hs.network(PUMP, experience=30)
    picture = model.picture()
    assert (picture.count('class="payoff"'), len(re.findall(r'class="frame"[^>]* rx="0"', picture))) == (2, 2)
    assert picture.count('class="arc"') == 6
    page = model.report(tmp_path / "plan.html").read_text()
    assert "If Result=bad, choose Repair=yes." in page
    assert "If Result=bad" in model.plan()._repr_html_()
    assert "decided at random" in model.query("Result").warnings[0]
    assert not model.query("Result", {"Test": "yes"}).warnings


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"Test": {"choices": ["yes"]}}, {}, "two or more choices"),
        ({"Test": {"choices": ["yes", "no"], "parents": ["Pump"]}}, {}, "takes only"),
        ({"Test": {"choices": ["yes", "no"], "knowing": ["Result"]}}, {}, "cycle"),
        ({"Test": {"choices": ["yes", "no"], "knowing": ["Pmp"]}}, {}, "Did you mean 'Pump'"),
        ({"Fee": {"parents": ["Test"], "payoff": {"yes": 1}}}, {}, "'Fee' for Test=no is missing"),
        ({"Fee": {"parents": ["Test"], "payoff": {"yes": "a", "no": 0}}}, {}, "plain number"),
        ({}, {"given": {"Result": "bad"}}, "can't be given before"),
        ({}, {"given": {"Test": "yes"}}, "which the plan makes"),
        ({}, {"order": ["Repair", "Test"]}, "'Repair' can't know 'Result'"),
        ({}, {"order": ["Test"]}, "each decision once"),
        ({}, {"decisions": {"Pump": []}}, "of its own"),
        ({}, {"payoffs": {}}, "no payoffs"),
    ],
)
def test_mistakes(changes, options, message):
    with pytest.raises(hs.HowsureError, match=message):
        hs.network(PUMP | changes).plan(**options)
