"""Curves and means in plots and pages."""

import re

import numpy as np
import pytest

import howsure as hs
from tests.clinic import clinic, patients


def test_the_plot_draws_the_answers():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    (line,) = hs.plot_curve(clinic(), "Ill", "Age", {"Sex": "f"}, ax=figure.subplots(), draws=40).lines
    age, chance = line.get_xydata()[9]
    assert chance == pytest.approx(clinic().query("Ill", {"Age": age, "Sex": "f"}, draws=40)["yes"].value)
    with pytest.raises(hs.HowsureError, match="runs along a number"):
        hs.plot_curve(clinic(), "Ill", "Sex", ax=figure.subplots())


def test_the_report_shows_a_curve_for_a_numeric_parent_and_tells_of_means(tmp_path):
    name = "<b>Age"
    model = hs.fit(patients().rename({"Age": name}), [(name, "Ill")])
    gap = model.compare(name, None, {"Ill": "yes"}, {"Ill": "no"})
    page = model.report(
        tmp_path / "page.html", target="Ill", questions=[gap, model.mean(name), model.query(name, cuts=[30])]
    ).read_text()
    (points,) = re.findall(r'<polyline points="([^"]+)" fill="none" stroke="#0b5c97"', page)
    across, down = np.array([own.split(",") for own in points.split()], float).T
    assert (np.diff(across) > 0).all()
    assert down[0] > 150 > 50 > down[-1]
    assert "The chance that Ill is yes, by &lt;b&gt;Age" in page
    assert "The chance of &lt;b&gt;Age &gt; 30" in page
    assert f"given Ill=no is {gap.difference!r}" in page
    assert name not in page + gap._repr_html_()
