"""The command, the picture, the fan chart and the report."""

import json

import pytest

import howsure as hs

TOML = """
["Rain <b>"]
start = 0.4
parents = ["Rain <b>@-1"]
table = { no = 0.2, yes = 0.7 }
experience = 40
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "rain.toml").write_text(TOML)
    return tmp_path / "rain.toml"


def test_the_command_gives_the_calls_numbers(path, run):
    shown = json.loads(run("forecast", path, "Rain <b>", "3", "--soft", "Rain <b>@5=yes:0.8", "--json").out)
    expected = hs.load(path).forecast("Rain <b>", 3, {"Rain <b>@5": {"yes": 0.8}}).to_dicts()
    assert [{key: own[key] for key in expected[0]} for own in shown["forecast"]] == expected


def test_the_fan_chart_draws_the_forecast(path):
    pyplot, model = pytest.importorskip("matplotlib.pyplot"), hs.load(path)
    ax = hs.plot_forecast(model, "Rain <b>", 5, {"Rain <b>@0": "yes"}, state="yes")
    expected = model.forecast("Rain <b>", 5, {"Rain <b>@0": "yes"}).filter(state="yes")
    assert list(ax.lines[0].get_ydata()) == expected["value"].to_list()
    assert set(expected["low"]) <= set(ax.collections[0].get_paths()[0].vertices[:, 1])
    pyplot.close(ax.figure)


def test_the_report_marks_lags_and_answers_at_any_step(path, tmp_path):
    pytest.importorskip("pygraphviz")
    model = hs.load(path)
    asked = [model.query("Rain <b>@7"), ("Rain <b>@2", {"Rain <b>@9": "no"})]
    payoffs = {"go": {"no": 1, "yes": -2}, "stay": 0}
    page = model.report(tmp_path / "rain.html", target="Rain <b>@4", payoffs=payoffs, questions=asked).read_text()
    for text in (">lag 1<", "Step by step", "Rain &lt;b&gt;@7", "Rain &lt;b&gt;@2 given", "at step 12"):
        assert text in page
    assert "Rain <b>" not in page
