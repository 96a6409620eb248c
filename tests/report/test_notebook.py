import sys

import pytest

import howsure as hs
from tests.report.reading import AWKWARD, Page


def shown(result):
    return Page(result._repr_html_())


def test_an_answer_has_its_numbers_and_warnings(titanic):
    answer = titanic.query("Survived", {"Class": "1st", "Sex": "Female", "Age": "Child"})
    page = shown(answer)
    assert page.rows[2][:3] == ["Yes", f"{answer['Yes'].value:.2f}", f"{answer['Yes'].low:.2f} to 1.00"]
    assert "rests on 1 case" in page.text


def test_comparisons_and_advice_have_their_verdicts(titanic):
    assert "The first is lower" in shown(titanic.compare("Survived", "Yes", {"Sex": "Male"}, {"Sex": "Female"})).text
    page = shown(titanic.enough())
    assert page.text.startswith("Not enough data")
    assert ["Survived", "Class=Crew, Sex=Male, Age=Child"] in page.rows


def test_arc_confidence_marks_undecided_directions(collider_rows):
    rows = shown(hs.arc_confidence(collider_rows, replicates=20, search="exact")).rows
    assert ["D – E", "100%", "", "undecided"] in rows
    assert "A → C" in [row[0] for row in rows]


@pytest.mark.parametrize("extra", [True, False])
def test_names_appear_as_typed_with_or_without_the_extra(awkward, monkeypatch, extra):
    if not extra:
        monkeypatch.setitem(sys.modules, "pygraphviz", None)
    for result in (awkward, awkward.graph, awkward.query(AWKWARD[0]), awkward.enough()):
        page = shown(result)
        assert "script" not in page.tags
        assert all(name in page.text for name in AWKWARD)
        assert "mathjax_ignore" in result._repr_html_()
    assert ("svg" in shown(awkward.graph).tags) == extra


def test_long_results_are_cut(awkward):
    assert "Not shown: 85 more states." in shown(awkward.query(AWKWARD[:3], draws=40)).text
    assert "Not shown: 60 more variables." in shown(hs.Graph((), map(str, range(100)))).text
    assert "0 variables" in shown(hs.Graph()).text


def test_a_mean_has_its_question_and_warnings():
    model = hs.fit({"Age": list(range(20, 60)), "Pay": list(range(40))}, "[Age][Pay|Age]")
    mean = model.mean("Pay", {"Age": 99})
    text = shown(mean).text
    assert f"mean(Pay | Age=99) = {mean!r}" in text
    assert "outside the range of the data" in text
