import json
from dataclasses import asdict

import numpy as np
import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import howsure as hs
from howsure.cli.searching import search_flags
from howsure.front.search import score
from howsure.learning.structure import SearchOptions, SearchSettings
from tests.learning.structure.tables import FREE_SEARCHES, best_by_enumeration, learn, sampled, table


@st.composite
def knowledge(draw, count):
    """Constraints that some graph meets, with an ordering that suits them."""
    order = draw(st.permutations([f"v{index}" for index in range(count)]))
    forward = [(a, b) for rank, b in enumerate(order) for a in order[:rank]]
    required = draw(st.lists(st.sampled_from(forward), max_size=2, unique=True))
    others = [arc for pair in forward for arc in (pair, pair[::-1]) if arc not in required]
    return order, {
        "required": required,
        "forbidden": draw(st.lists(st.sampled_from(others), max_size=4)),
        "tiers": draw(st.sampled_from([[], [order[:1], order[2:]], [order[:2], order[2:3], order[3:]]])),
        "max_parents": draw(st.sampled_from([None, 2, max(1, len(required))])),
    }


def obeys(arcs, required, forbidden, tiers, max_parents):
    rank = {name: place for place, tier in enumerate(tiers) for name in tier}
    children = [child for _, child in arcs]
    return (
        set(required) <= set(arcs)
        and not set(forbidden) & set(arcs)
        and all(rank[parent] <= rank[child] for parent, child in arcs if parent in rank and child in rank)
        and all(children.count(child) <= (max_parents or len(arcs)) for child in children)
    )


@pytest.mark.parametrize("search", [*FREE_SEARCHES, "ordering"])
@settings(max_examples=15)
@given(seed=st.integers(0, 100), drawn=knowledge(6))
def test_every_search_honours_knowledge(search, seed, drawn):
    (order, known), data = drawn, sampled(seed, 6, 800, density=0.8)
    extra = {"ordering": {"ordering": order}, "exact": {}}.get(search, {"restarts": 3})
    assert obeys(learn(data, seed, learn(data), search=search, **known, **extra).arcs, **known)


@given(seed=st.integers(0, 100), drawn=knowledge(4))
def test_exact_search_is_best_among_the_graphs_allowed(seed, drawn):
    def keep(graph):
        return obeys([(f"v{parent}", f"v{child}") for child in range(4) for parent in graph[child]], **drawn[1])

    data = sampled(seed, 4, 30 + 3 * seed, density=0.8)
    found = score(data, learn(data, search="exact", **drawn[1]))
    assert found == pytest.approx(best_by_enumeration(data, keep), abs=1e-7)


@pytest.mark.parametrize("search", FREE_SEARCHES)
def test_every_search_follows_an_ordering(search):
    data = sampled(1, 6, 800, density=0.8)
    arcs = learn(data, search=search, ordering=data.variables).arcs
    assert arcs
    assert all(parent < child for parent, child in arcs)


@pytest.mark.parametrize("search", FREE_SEARCHES)
def test_a_constant_column_takes_a_required_arc(search):
    data = table([[0, 1] * 10, [0] * 20, [0] * 20], [2, 1, 2])
    required = (("v0", "v1"), ("v1", "v2"))
    assert learn(data, search=search, required=required).arcs == required


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("A", "B")], "forbidden": [("A", "B")]}, "'A' -> 'B' is both required and forbidden"),
        ({"required": [("A", "B"), ("B", "C"), ("C", "A")]}, "cycle: .*'C' -> 'A'"),
        ({"required": [("A", "A")]}, "cycle: 'A' -> 'A'"),
        ({"required": [("A", "B")], "tiers": ["B", ["A", "C"]]}, "is required, but the tiers put 'B' before 'A'"),
        ({"required": [("A", "B")], "ordering": ["B", "A", "C"]}, "but the ordering puts 'B' before 'A'"),
        ({"required": [("A", "C"), ("B", "C")], "max_parents": 1}, "from 'A', 'B', but max_parents is 1"),
        ({"ordering": ["A", "B", "C"], "tiers": ["C", "A"]}, "puts 'A' before 'C', but the tiers"),
        ({"tiers": [["A"], ["A", "B"]]}, "name 'A' twice"),
        ({"tiers": "ABC"}, "must be a list"),
        ({"ordering": {"A", "B", "C"}}, "must be a list"),
        ({"ordering": ["A", "B"]}, "leaves out 'C'"),
        ({"ordering": ["A", "B", "C", "A"]}, "names 'A' twice"),
        ({"forbidden": [("A", "b")]}, "Did you mean 'B'"),
        ({"required": ("A", "B")}, "pair"),
        ({"search": "ordering"}, "needs an ordering"),
        ({"search": "hc"}, "Choose from 'auto', 'hill-climb'"),
        ({"search": "exact", "restarts": 2}, "Leave restarts out"),
        ({"max_parent": 2}, "Did you mean 'max_parents'"),
        ({"max_parents": -1}, "whole number"),
        ({"arc_penalty": float("nan")}, "at least 0"),
        ({"time_limit": 0}, "above 0"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(hs.HowsureError, match=message):
        SearchSettings.checked(["A", "B", "C"], **options)


def test_required_parents_must_fit_a_table():
    data = table(np.zeros((3, 4)), [200] * 3)
    with pytest.raises(hs.TooLargeError, match="required parents of 'v2'"):
        learn(data, required=[("v0", "v2"), ("v1", "v2")])


def test_settings_come_back_from_json():
    first = SearchSettings.checked("ABC", score="bdeu", score_size=5, required=[("A", "B")], tiers=["A", {"C", "B"}])
    assert SearchSettings.checked("ABC", **json.loads(json.dumps(asdict(first)))) == first


def test_every_option_has_a_flag():
    app, seen = typer.Typer(), {}

    @app.command()
    @search_flags()
    def command(*, searching: dict):
        seen.update(searching)

    flags = (
        "--search tabu --score bdeu --score-size 2 --arc-penalty 0 --required A,B --forbidden C,A --forbidden C,B "
        "--tiers A --tiers B,C --max-parents 2 --ordering A,B,C --restarts 0 --time-limit 9 --alpha 0.05"
    )
    assert CliRunner().invoke(app, flags).exit_code == 0
    assert seen.keys() == SearchOptions.__annotations__.keys()
    assert SearchSettings.checked("ABC", **seen) == SearchSettings(
        "tabu", "bdeu", 2, 0, (("A", "B"),), (("C", "A"), ("C", "B")), (("A",), ("B", "C")), 2, ("A", "B", "C"), 0, 9
    )
    assert "a parent and its child" in str(CliRunner().invoke(app, "--required A").exception)
