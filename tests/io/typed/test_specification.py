import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import howsure as hs
from howsure.io.toml_file import read_toml
from howsure.io.typed import read_specification
from howsure.io.typed.chances import read_chance
from tests.support import random_network

ROOTS = {"A": 0.2, "B": {"states": ["low", "mid", "high"], "table": [0.5, 0.3, 0.2]}}
ROWS = {("no", "low"): 0.1, ("no", "mid"): 0.2, ("no", "high"): 0.3}
ROWS |= {("yes", "low"): 0.4, ("yes", "mid"): 0.5, ("yes", "high"): 0.6}


def child(table):
    return ROOTS | {"C": {"parents": ["A", "B"], "table": table}}


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        dict(reversed(ROWS.items())),
        {f"{a}, {b}": f"{100 * p:g}%" for (a, b), p in ROWS.items()},
        {f"A={a},B = {b}": {"no": 1 - p} for (a, b), p in ROWS.items()},
        {a: {b: [1 - p, p] for (own, b), p in ROWS.items() if own == a} for a in ("yes", "no")},
        {key: {"yes": {"value": p}, "no": 1 - p} for key, p in ROWS.items()},
    ],
)
def test_every_spelling_gives_the_same_table(table):
    assert read_specification(child(table)).network.table(2)[:, 1] == pytest.approx(list(ROWS.values()))


@given(st.integers(0, 10_000))
def test_a_random_network_typed_by_name_in_any_order_is_itself(seed):
    network, random = random_network(seed, zeros=0.2), np.random.default_rng(seed)
    layout, stated = network.layout, {}
    for position, variable in enumerate(network.schema):
        rows = {
            tuple(layout.row_given(layout.row_offsets[position] + row).values()): dict(
                zip(variable.states[::-1], network.table(position)[row, ::-1], strict=True)
            )
            for row in random.permutation(len(network.table(position)))
        }
        parents = network.graph.parents(variable.name)
        stated[variable.name] = {"states": variable.states, "parents": parents, "table": rows.get((), rows)}
    assert read_specification(stated).network.values == pytest.approx(network.values)


@pytest.mark.parametrize("states", [["failed", "ok"], ["OK", "Failed"], [True, False], ["Yes", "No"], [1, 0]])
def test_the_event_is_found_by_its_name_and_not_its_place(states):
    network = read_specification({"A": {"states": states, "probability": 0.2}}).network
    assert str(states[network.values.argmin()]).lower() in ("failed", "true", "yes", "1")


def test_the_nearest_experience_counts():
    table = {"no": {"yes": 0.1, "experience": 7}, "yes": 0.3}
    stated = {"A": 0.5, "B": {"parents": "A", "table": table, "experience": 30}, "C": {"value": 0.1, "experience": 4}}
    assert hs.network(stated, experience=99).parameters()["support"][::2].to_list() == pytest.approx([99, 7, 30, 4])
    assert read_specification(stated).network.experience.tolist() == [0, 7, 30, 4]


@given(st.floats(1e-5, 0.99), st.floats(3, 1e4))
def test_a_betas_own_interval_gives_back_its_weight(mean, events):
    weight = events / min(mean, 1 - mean)
    low, high = stats.beta(mean * weight, (1 - mean) * weight).interval(0.95)
    assert read_chance({"value": mean, "low": low, "high": high}, "").experience == pytest.approx(weight, rel=0.01)


@pytest.mark.parametrize(
    "text", ["2% (1% to 5%)", "2 %, Between 1 and 5 %", "0.02, between .01 and 5e-2", "2% (1–5%)", "2%; 1%-5%"]
)
def test_ranges_may_be_written_in_many_ways(text):
    assert read_chance(text, "") == read_chance("2%, between 1% and 5%", "")


def test_a_range_that_no_beta_matches_is_told():
    with pytest.warns(hs.HowsureWarning, match="P.A.: 0.5 can't be the mean .* taken as 0.763"):
        read_specification({"A": "50%, between 49% and 95%"})


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        (child({key: p for key, p in ROWS.items() if p != 0.5}), r"P\(C \| A=yes, B=mid\) is missing"),
        (child(ROWS | {("yes", "mid"): {"no": 0.5, "yes": 0.4}}), r"P\(C \| A=yes, B=mid\) sums to 0.9,"),
        (child(ROWS | {"yes, mid": 0.5}), r"P\(C \| A=yes, B=mid\) is given twice"),
        (child(ROWS | {("yes", "med"): 0.5}), "Did you mean 'mid'"),
        (child(ROWS | {("yes", "mid"): 50}), r"B=mid\): 50 is no probability"),
        (child([0.1] * 6), "a row for each state of 'A' by name"),
        ({"A": {"states": ["a", "b", "c"], "table": {"a": 0.5}}}, "Give 'b', 'c' too"),
        ({"A": {"states": ["open", "shut"], "probability": 0.1}}, "not clear which of 'open', 'shut'"),
        ({"A": "0,5"}, "no probability"),
        ({"A": float("nan")}, "no probability"),
        ({"A": 10**400}, "no probability"),
        ({"A": True}, "no probability"),
        ({"A": "9%, between 1% and 5%"}, "not inside a range"),
        ({"A": "0%, between 0% and 5%"}, "takes no range"),
        ({"A": "2, between 1% and 5%"}, "mixes percentages"),
        ({"A": {"probability": 0.1, "experience": 0}}, "experience must be a number above 0"),
        ({"A": {"probabilty": 0.1}}, "Did you mean 'probability'"),
        ({"A": {"states": ["a", "b"]}}, "no probabilities"),
        ({"A": 0.1, "G": {"or": ["A"], "leak": 0.1}}, "takes no 'leak'"),
        ({"A": 0.1, "G": {"or": ["A", "a"]}}, "Did you mean 'A'"),
        ({"A": 0.1, "G": {"at_least": 2, "of": ["A"]}}, "from 1 to 1"),
        ({"A": {"noisy_or": {"G": 0.5}}, "G": {"or": ["A"]}}, "cycle: (A -> G -> A|G -> A -> G)"),
        (ROOTS | {"G": {"or": ["B"]}}, "not clear which of 'low', 'mid', 'high'"),
        (ROOTS | {"M": {"states": ["bad", "mild", "none"], "noisy_max": {"A": {"bad": 0.1}}}}, "Put 'none' first"),
        ({"experience": 5, "A": 0.1}, "stands where a variable should"),
        ({"Buy": {"decision": ["yes", "no"]}}, "'Buy' is a decision"),
        ({}, "one or more variables"),
    ],
)
def test_a_mistake_is_named(stated, message):
    with pytest.raises(hs.HowsureError, match=message):
        read_specification(stated)


def test_a_file_pasted_from_a_web_page_is_read_or_shows_its_bad_line(tmp_path):
    path = tmp_path / "pasted.toml"
    path.write_text("Rain\u00a0=\u00a00.25\n", encoding="utf-8")
    assert read_toml(path) == {"Rain": 0.25}
    path.write_text("Rain = 0.25\n```\n", encoding="utf-8")
    with pytest.raises(hs.HowsureError, match="The line is '```'"):
        read_toml(path)
