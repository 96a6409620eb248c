"""The target of a report, and the sentences that it opens with."""

import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.core.schema import Variable
from howsure.report.outcome import event_of
from tests.report.reading import Page, report_of


def test_it_leads_with_what_moves_the_target_most(titanic, tmp_path):
    text = report_of(titanic, tmp_path, target="Survived").text
    women, men = (titanic.query("Survived", {"Sex": own})["Yes"] for own in ("Female", "Male"))
    lead = (
        f"In short Sex tells most about Survived: Survived is Yes with a chance of {women.value:.0%} "
        f"({np.floor(100 * women.low):.0f}% to {np.ceil(100 * women.high):.0f}%) "
        f"when Sex is Female, and {men.value:.0%}"
    )
    places = [text.index(part) for part in (lead, "Next comes Class", "Over all cases", "A network of")]
    assert places == sorted(places)
    assert "these are examples" not in text


def test_chance_differences_are_not_told_as_findings(tmp_path):
    table = pl.DataFrame(np.random.default_rng(0).integers(2, size=(200, 3)), schema=list("ABY"))
    assert "No one variable clearly tells" in report_of(hs.fit(table, "[A][B][Y|A:B]"), tmp_path, target="Y").text


@pytest.mark.parametrize(
    ("states", "event"),
    [
        ("No Yes", "Yes"),
        ("TRUE FALSE", "TRUE"),
        ("bad good", "bad"),
        ("0 1", "1"),
        ("0 1 2", "2"),
        ("high normal", "high"),
    ],
)
def test_the_state_that_is_pinned(states, event):
    assert states.split()[event_of(Variable("X", tuple(states.split())))] == event


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Survivd"}, "Did you mean 'Survived'"),
        ({"target": ("Survived", "Maybe")}, "Maybe"),
        ({"target": ["Sex", "Age", "Class"]}, "Give one target"),
        ({"payoffs": {"go": 1, "stay": 0}}, "Name it with target="),
        ({"target": "Survived", "payoffs": {"go": {"Yes": 1}, "stay": 0}}, "no payoff for 'No'"),
    ],
)
def test_mistakes(titanic, tmp_path, options, message):
    for write in (titanic.report, titanic.explore):
        with pytest.raises(hs.HowsureError, match=message):
            write(tmp_path / "page.html", **options)


def test_the_commands_take_a_target_and_payoffs(run, titanic, tmp_path):
    titanic.save(tmp_path / "m.howsure")
    flags = ["--target", "Survived=No", "--payoff", "board:Yes=1", "--payoff", "board:No=-1", "--payoff", "stay=0"]
    for command in ("report", "explore"):
        outcome = run(command, tmp_path / "m.howsure", "-o", tmp_path / f"{command}.html", *flags)
        assert outcome.code == 0, outcome.err
    report, explorer = (
        Page((tmp_path / f"{own}.html").read_text(encoding="utf-8")).text for own in ("report", "explore")
    )
    assert all(part in report for part in ("Survived is No with a chance of", "The best action is stay"))
    assert "What to do" in explorer
    assert "Tables" not in explorer
