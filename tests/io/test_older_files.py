"""The fixtures were saved by the releases that wrote each format, which also gave the answers."""

import json

import numpy as np
import pytest

import howsure as hs
from howsure.fitting.model_file import VERSION
from tests.saved import FIXTURES, document_of

CASES = {
    f"{answers.parent.name}/{name}": case
    for answers in sorted(FIXTURES.glob("format-*/*answers.json"))
    for name, case in json.loads(answers.read_text()).items()
}
OLDER = [name for name in CASES if not name.startswith(f"format-{VERSION}")]
# Their values rested on the small counts of pooled graphs, or on single weights, which loading drops.
MOVED = {f"format-2/{name}.howsure" for name in ("people", "people-laplace", "people-survey", "survey-bdeu", "survey")}


def answer_of(model, case):
    """The first answers of format 1, those on the Titanic, were recorded by the delta method."""
    method = "delta" if case["target"] == "Survived" and not model._fit.contradictions else "posterior"
    return model.query(case["target"], case["given"], method=method)[case["state"]]


def test_every_fixture_has_an_answer():
    assert {f"{path.parent.name}/{path.name}" for path in FIXTURES.glob("*/*.howsure")} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_files_of_every_format_answer_as_they_did(name, tmp_path):
    found, (value, low, high) = answer_of(model := hs.load(FIXTURES / name), CASES[name]), CASES[name]["answer"]
    assert found.value == pytest.approx(value, abs=0.1 * (high - low) if name in MOVED else 1e-3)
    # A design's tables are converted with their cautious posterior alone, which is wider.
    slack = 0.3 if "2/survey" in name else 0.15 if name in OLDER else 0.02
    ends = [None, None] if low is None else pytest.approx([low, high], abs=slack * (high - low))
    assert [found.low, found.high] == ends
    model.save(again := tmp_path / "again.howsure")
    assert document_of(again)["version"] == VERSION
    assert answer_of(hs.load(again), CASES[name]) == found


@pytest.mark.parametrize("name", OLDER)
def test_an_older_file_serves_every_kind_of_call(name):
    model, case = hs.load(FIXTURES / name), CASES[name]
    target, state, given, before = case["target"], case["state"], case["given"], answer_of(model, case)
    gap = model.compare(target, state, given, {})
    assert gap.difference.value == pytest.approx(before.value - model.query(target)[state].value, abs=0.01)
    row = model.predict({column: [value] for column, value in given.items()}, target)
    assert row[f"P({target}={state})"][0] == pytest.approx(before.value, abs=0.01)
    assert f"{len(model.variables)} variables" in repr(model) and len(model.parameters(draws=40))
    if before.sd is None:
        return
    # Its own rows say nothing new, and three times as many make it surer.
    rows = model.sample(3 * round(model.rows or 100)).drop(model._fit.hidden)
    if model._fit.design is not None:
        origin = model._fit.origin
        design = {origin.weights: np.full(len(rows), (model._fit.design.weight_total or 0) / model.rows)}
        design |= {origin.strata: np.arange(len(rows)) % 2, origin.cluster: np.arange(len(rows)) // 2}
        rows = rows.with_columns(**{column: values for column, values in design.items() if isinstance(column, str)})
    after = answer_of(model.update(rows), case)
    assert abs(after.value - before.value) < 2.5 * before.sd and after.sd < 1.05 * before.sd


@pytest.mark.parametrize("name", ["1/learned-incomplete", "2/people", "2/people-survey", "2/many-parents", "2/typed"])
def test_an_older_file_gets_a_report(name, tmp_path):
    case = CASES[f"format-{name}.howsure"]
    hs.load(FIXTURES / f"format-{name}.howsure").report(path := tmp_path / "report.html", target=case["target"])
    assert case["target"] in (page := path.read_text(encoding="utf-8")) and 'id="explore"' in page
