"""Long tables: their steps, their reshaping, and what is counted from them."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.core.steps import Steps
from howsure.fitting.templates import template_search
from howsure.io.tables.panel import panel_of, read_visits
from tests.support import shared

VISITS = pl.DataFrame(
    [(7, 6, "a", "z"), (7, 0, "a", "x"), (9, 2, None, "x"), (7, 2, "a", "y"), (9, 0, "b", "y"), (8, 2, "b", "z")],
    schema=["who", "week", "Arm", "S"],
    orient="row",
)


def cells(panel):
    return {
        own.name: "".join((*own.states, ".")[code] for code in codes)
        for own, codes in zip(panel.data.schema, panel.data.codes, strict=True)
    }


def test_a_missed_visit_is_a_blank_line():
    panel = panel_of(read_visits(VISITS, "week", None, {"cluster": "who"}), 1)
    assert cells(panel) == {"Arm": "aaaabbbb", "S@0": "x.....y.", "S@-1": ".xy....y", "S": ".y.z.z.x"}
    assert panel.data.design.clusters.tolist() == [0, 0, 0, 0, 1, 1, 2, 2]
    assert panel.lines_of("Arm").tolist() == panel.lines_of("S@0").tolist() == [0, 4, 6]
    assert panel.lines_of("S").tolist() == [1, 2, 3, 5, 7]


def test_two_lags_have_two_starts():
    found = cells(panel_of(read_visits(VISITS, "week", None, {"cluster": "who"}), 2))
    assert (found["S@1"], found["S@-2"], found["S@-1"], found["S"]) == ("y...z.x.", "..xy....", "..y.....", "...z....")


@pytest.mark.parametrize(
    ("times", "step", "steps", "unit"),
    [
        ([date(2024, 1, 31), date(2024, 2, 29), date(2024, 3, 31), date(2024, 5, 31)], None, [0, 1, 2, 4], "1 month"),
        (["2024-01-01", "2024-01-08", "2024-01-29", "2024-01-15"], None, [0, 1, 4, 2], "1 week"),
        ([datetime(2024, 1, 1, hour) for hour in (0, 6, 18)], None, [0, 1, 3], "6 hours"),
        (["2024-01-03", "2024-04-11", "2024-09-25"], "3 months", [0, 1, 3], "1 quarter"),
        ([0.1, 0.2, 0.3, 0.7], None, [0, 1, 2, 6], "0.1 units of t"),
        ([0.0, 1.2, 2.9], 1, [0, 1, 3], "1 unit of t"),
    ],
)
def test_times_become_steps(times, step, steps, unit):
    visits = read_visits(pl.DataFrame({"t": times, "S": list("abab")[: len(times)]}), "t", step, {})
    assert (visits.steps.tolist(), visits.unit) == (steps, unit)


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([0, 1, 1, 2], {}, "Rows 2 and 3 .* only one row at a time"),
        ([0, 1, 2, 3.5], {}, "no regular step.* step=1"),
        (["2024-01-01", "2024-01-31", "2024-02-01", "2024-03-02"], {}, "no regular step"),
        ([0, 1, 2, 2.2], {"step": 1}, "same step"),
        ([0, 1, None, 3], {}, "row 3, the 't' is blank"),
        ([0, 1, 2, 10**11], {"step": 1}, "limit"),
        ([0, 1, 2, 3], {"structure": "[S@-1|S]"}, "back in time"),
        ([0, 1, 2, 3], {"hidden": {"H": 2}}, "Give a structure with the hidden 'H'"),
        ([0, 1, 2, 3], {"lags": 4}, "needs a subject with 5 steps"),
    ],
)
def test_bad_times_stop(times, options, message):
    with pytest.raises(hs.HowsureError, match=message):
        hs.fit(pl.DataFrame({"t": pl.Series(times, strict=False), "S": list("abab")}), time="t", **options)


def test_one_series_of_numbers_is_in_blocks_and_forecast_by_its_mean():
    random, level = np.random.default_rng(0), [0.0]
    for _ in range(899):
        level.append(0.7 * level[-1] + random.normal())
    table = pl.DataFrame({"t": range(900), "X": level})
    panel = panel_of(read_visits(table, "t", None, {}), 1)
    assert np.bincount(panel.data.design.clusters).tolist() == [30] * 30
    assert len({(own.cuts, own.grid) for own in panel.data.schema}) == 1
    assert panel.data.numbers["X@-1"][1:].tolist() == pytest.approx(level[:-1])
    model = hs.fit(table, "[X|X@-1]", time="t")
    found = model.forecast("X", 3, {"X@0": 2.0}, draws=200)
    assert found["value"].to_list() == pytest.approx([2, 1.4, 0.98, 0.686], abs=0.2)
    assert found["value"][3] == pytest.approx(model.mean("X@3", {"X@0": 2.0}, draws=200).value, abs=0.02)


def test_a_search_can_add_no_arc_back_in_time():
    steps = Steps(("A", "B"), 2)
    names = ["Arm", *steps.copies]
    settings = template_search(names, steps, {"tiers": [["A"], ["B"]]})
    ranks = {name: rank for rank, tier in enumerate(settings.tiers) for name in tier}

    def allowed(child):
        return {own for own in names if ranks[own] <= ranks[child] and (own, child) not in settings.forbidden} - {child}

    assert allowed("Arm") == allowed("A@-1") == set()
    assert allowed("A@1") == {"Arm", "A@0", "B@0"}
    assert allowed("B") == allowed("A") | {"A"} == {"Arm", "A", "A@-1", "A@-2", "B@-1", "B@-2"}


@pytest.mark.parametrize("structure", ["[treatment][status|status@-1:treatment]", None])
def test_the_respiratory_trials_forecasts_hold_both_arms(structure):
    table = pl.read_csv(shared("tables/respiratory.csv")).sample(fraction=1, shuffle=True, seed=0)
    options = {} if structure else {"required": [("treatment", "status")], "columns": ["treatment", "status"]}
    model = hs.fit(table, structure, cluster="subject", time="month", **options)
    assert "status@-1" in model.graph.parents("status")
    assert model.parameters().filter(variable="treatment")["count"].to_list() == [57, 54]
    for arm, share in (("placebo", 25 / 57), ("treatment", 34 / 54)):
        found = model.query("status@4", {"treatment": arm})["good"]
        assert found.low < share < found.high


def test_without_time_a_static_column_is_said_to_be_by_row():
    model = hs.fit(VISITS, "[Arm][S|Arm]", cluster="who", fixed_graph=True, missing_as_state=False)
    assert any("by row" in own for own in model.query("Arm").warnings)
    assert not any("by row" in own for own in model.query("S").warnings)
