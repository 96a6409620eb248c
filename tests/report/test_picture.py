import re
import sys
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import howsure as hs
from howsure.examples.titanic import STRUCTURE, titanic_counts
from howsure.report.markup import chance_range, percent, visible
from howsure.report.picture.drawing import Bar, Box, Stroke, draw
from howsure.report.picture.lettering import text_width, wrapped
from howsure.report.picture.placing import Link, place
from tests.report.reading import AWKWARD, drawn, texts
from tests.support import ROOT


def numbers(path):
    return [float(number) for number in re.findall(r"-?[\d.]+", path.get("d"))]


def test_bars_and_whiskers_are_the_answer_to_scale(titanic):
    evidence = {"Class": "1st", "Age": "Child"}
    node = drawn(titanic.picture(given=evidence, level=0.8), "node")["Survived"]
    answer = titanic.query("Survived", evidence, level=0.8)
    for line, estimate in zip(node.findall("{*}g"), answer.values(), strict=True):
        (start, _, full), (_, _, length), whisker = map(numbers, line.findall("{*}path"))
        found = length / full, (whisker[0] - start) / full, (whisker[0] + whisker[5] - start) / full
        assert found == pytest.approx((estimate.value, estimate.low, estimate.high), abs=0.002)


def test_evidence_and_interventions_are_marked_in_words(titanic):
    svg = titanic.picture(given={"Age": "Adult"}, do={"Sex": "Female"})
    nodes, arcs = drawn(svg, "node"), drawn(svg, "arc")
    assert "given" in nodes["Age"].itertext()
    assert "set" in nodes["Sex"].itertext()
    assert [name for name, arc in arcs.items() if arc.find("{*}path").get("stroke-dasharray")] == ["Class → Sex"]
    assert "The arcs were given" in "".join(texts(svg))


def test_only_a_settled_direction_has_an_arrowhead(learned, collider_rows):
    svg = learned.picture(arcs=hs.arc_confidence(collider_rows, replicates=30, search="exact"))
    heads = {
        "".join(sorted(name[0] + name[-1])): arc.find("{*}polygon") is not None
        for name, arc in drawn(svg, "arc").items()
    }
    assert heads == {"AC": True, "BC": True, "DE": False}
    assert texts(svg).count("100%") == 3
    assert "30 graphs learned from resampled rows" in "".join(texts(svg))


def test_a_saved_model_draws_the_same_picture_and_its_clearest_arc_thickest(learned, tmp_path):
    learned.save(tmp_path / "m.howsure")
    assert (svg := hs.load(tmp_path / "m.howsure").picture()) == learned.picture()
    assert "the more clearly the data shows it" in " ".join(" ".join(texts(svg)).split())
    assert Stroke(0, 1, evidence=4).thickness < Stroke(0, 1, evidence=12).thickness


def test_a_saved_pool_of_tables_says_where_its_confidence_is_from(collider_rows, tmp_path):
    hs.fit(collider_rows, prior="bdeu").save(tmp_path / "m.howsure")
    assert "that the intervals pool" in "".join(texts(hs.load(tmp_path / "m.howsure").picture()))


def test_a_given_arc_that_the_data_lacks_is_dashed(collider_rows):
    model = hs.fit(collider_rows, "[A][F|A][D][E|D]")
    arcs = drawn(model.picture(arcs=hs.arc_confidence(collider_rows, replicates=20)), "arc")
    assert {name: "stroke-dasharray" in arc.find("{*}path").attrib for name, arc in arcs.items()} == {
        "A → F": True,
        "D → E": False,
    }


def test_names_appear_as_typed(awkward):
    svg = awkward.picture()
    assert list(drawn(svg, "node")) == list(awkward.variables)
    assert all(texts(svg).count(name) == 1 + len(AWKWARD) for name in AWKWARD)


@given(st.text(st.characters(), min_size=1, max_size=200), st.text(st.characters(), min_size=1, max_size=60))
def test_any_text_gives_well_formed_xml(name, state):
    assert list(drawn(draw([Box(name, [Bar(state, hs.Estimate(0.5))])], [], [name]), "node")) == [visible(name)]


@given(st.text("aW年 _", min_size=1, max_size=150))
def test_wrapped_lines_fit_and_lose_nothing_unmarked(text):
    lines = wrapped(text, 200, 13, 3)
    assert max(text_width(line, 13) for line in lines) <= 200 + 1e-6
    assert "".join(lines) == text or "…" in lines[-1]


@given(st.integers(0, 1000))
def test_boxes_and_labels_stay_inside_and_apart(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers((60, 22), (260, 200), (12, 2)).tolist()
    links = [Link(a, b, bool(a % 2), (38, 14)) for a, b in combinations(range(12), 2) if random.random() < 0.12]
    placed = place(sizes, links)
    areas = [(placed.centres[box], size) for box, size in enumerate(sizes)]
    areas += [(route.label, (30, 10)) for route in placed.routes]
    for (x, y), (width, height) in areas:
        assert width / 2 - 1 <= x <= placed.width - width / 2 + 1
        assert height / 2 - 1 <= y <= placed.height - height / 2 + 1
    for (first, first_size), (second, second_size) in combinations(areas, 2):
        assert (2 * np.abs(np.subtract(first, second)) >= np.add(first_size, second_size)).any()


def test_a_variable_with_many_states_shows_the_likeliest():
    values = [f"s{state}" for state in range(300)] + ["s250"] * 100
    model = hs.fit([{"A": value} for value in values], "[A]")
    assert {"s250", "25%", "and 289 more"} <= set(texts(model.picture()))


def test_rounding_never_claims_certainty():
    assert [percent(value) for value in (0, 0.004, 0.996, 1)] == ["0%", "<1%", ">99%", "100%"]
    assert chance_range(hs.Estimate(0.5, 0.3, 0.001, 0.999)) == "0% to 100%"
    assert chance_range(hs.Estimate(0.002, 0.001, 0.0012, 0.0044)) == "0.12% to 0.44%"


def test_it_is_written_as_returned_and_shows_itself(awkward, tmp_path):
    svg = awkward.picture(tmp_path / "a.svg")
    assert (tmp_path / "a.svg").read_text(encoding="utf-8") == svg == svg._repr_svg_()


def test_mistakes_say_what_to_do(titanic, collider_rows, tmp_path):
    with pytest.raises(hs.HowsureError, match=r"ends in \.svg"):
        titanic.picture(tmp_path / "a.png")
    with pytest.raises(hs.HowsureError, match="says nothing of 'Class'"):
        titanic.picture(arcs=hs.arc_confidence(collider_rows, replicates=2))
    with pytest.raises(hs.ImpossibleEvidenceError):
        hs.fit(titanic_counts(), STRUCTURE, weights="People", prior="mle").picture(
            given={"Class": "Crew", "Age": "Child"}
        )


def test_without_the_extra_the_error_gives_the_command(titanic, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(hs.HowsureError, match=r"pip install .*\[picture\]"):
        titanic.picture()


def test_it_needs_no_program(titanic, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert len(drawn(titanic.picture(), "arc")) == 6


def test_the_picture_in_the_docs_is_what_the_product_draws(titanic):
    kept = (ROOT / "docs" / "titanic.svg").read_text(encoding="utf-8")
    assert texts(kept) == texts(titanic.picture(given={"Class": "1st", "Age": "Child"}))
