"""Fitting without a structure, with and without blanks."""

import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.core.network import Network
from howsure.core.schema import Schema, Variable
from howsure.learning.missing.augmentation import completed_tables
from tests.learning.missing.helpers import counted, frame, width, with_holes
from tests.support import random_network

SCHEMA = Schema(tuple(Variable(name, ("no", "yes")) for name in "ABCD"))
COPY = [[0.9, 0.1], [0.15, 0.85]]
CHAIN = Network.from_tables(SCHEMA, hs.Graph("[A][B|A][C|B][D|C]"), {"A": [0.5, 0.5], "B": COPY, "C": COPY, "D": COPY})


def skeleton(graph):
    return {"".join(sorted(arc)) for arc in graph.arcs}


def test_independent_columns_with_blanks_give_no_arcs():
    independent = random_network(0, variables=6, most_states=4, density=0)
    assert hs.fit(frame(with_holes(independent, 1000, 0.1, 0))).graph.arcs == ()


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_blanks_bring_no_more_false_arcs_than_chance_does_without_them(share):
    schema = Schema(tuple(Variable(name, ("no", "yes")) for name in "ABCDEF"))
    coins = Network.from_tables(schema, hs.Graph((), schema.names), dict.fromkeys(schema.names, (1, 1)))
    found = [
        sum(len(hs.learn_graph(with_holes(coins, 500, own, seed)).arcs) for seed in range(12)) for own in (share, 0)
    ]
    assert found[0] <= found[1]


def test_columns_that_are_blank_together_are_not_joined():
    random = np.random.default_rng(0)
    cells = np.where(random.random((1000, 1)) < 0.4, None, random.choice(["a", "b", "c"], (1000, 6)))
    assert hs.learn_graph(pl.DataFrame(cells.tolist(), orient="row", infer_schema_length=None)).arcs == ()


@pytest.mark.parametrize("rows", [2000, 200_000])
def test_a_chain_is_found_with_no_arc_around_a_blank(rows):
    assert skeleton(hs.learn_graph(with_holes(CHAIN, rows, 0.4, 0))) == {"AB", "BC", "CD"}


def test_knowledge_holds_and_the_order_of_columns_does_not_matter():
    rows = frame(with_holes(CHAIN, 500, 0.3, 0))
    graph = hs.learn_graph(rows, required=[("D", "A")], forbidden=[("B", "C"), ("C", "B")])
    assert ("D", "A") in graph.arcs and "BC" not in skeleton(graph)
    assert hs.learn_graph(rows) == hs.learn_graph(rows.select("C", "A", "D", "B"))


def test_a_wide_table_with_blanks_keeps_its_graph():
    """Each column follows two earlier ones, which joins a row's blanks too widely to sum over them."""
    random, codes, parents = np.random.default_rng(0), [], {}
    for column in range(80):
        parents[column] = random.choice(column, 2, replace=False).tolist() if column > 7 else []
        chances = 0.1 + 0.4 * sum(codes[own] for own in parents[column]) if parents[column] else 0.5
        codes.append((random.random(1000) < chances).astype(int))
    blank = random.random((80, 1000)) < 0.25
    model = hs.fit({f"v{at}": np.where(blank[at], None, own).tolist() for at, own in enumerate(codes)})
    assert model._fit.em.sampled
    joined = set(map(frozenset, model.graph.arcs))
    assert np.mean([{f"v{at}", f"v{own}"} in joined for at in parents for own in parents[at]]) > 0.9
    asked = [(f"v{at}", {f"v{own}": at % 2 for own in parents[at]}, at % 2) for at in range(8, 80)]
    found = [model.query(target, given, draws=400)[state] for target, given, state in asked]
    assert np.mean([own.low <= 0.9 <= own.high for own in found]) >= 0.9
    assert np.mean([own.value for own in found]) == pytest.approx(0.9, abs=0.025)


def test_completed_tables_differ_only_in_the_blanks():
    data = hs.read_data(counted("AB", {"a x": 9, "b y": 6, "b x": 2, "- y": 30}))
    tables = completed_tables(data, hs.Graph("[A][B|A]"), 6, 0)
    cells = np.array([np.bincount(2 * own.codes[0] + own.codes[1], own.weights, 4) for own in tables])
    assert (cells[:, [0, 2]] == [9, 2]).all() and (cells[:, [1, 3]].sum(axis=1) == 36).all()
    assert len(set(cells[:, 1])) > 1


@pytest.mark.parametrize("share", [0, 0.2])
def test_a_learned_graph_brings_alternatives_that_follow_updates(share, tmp_path):
    rows, more = frame(with_holes(CHAIN, 200, share, 0)), frame(with_holes(CHAIN, 100, 0.2 - share, 1))
    model = hs.fit(rows, score="bdeu", prior="mle")
    assert model._fit.search["score"] == "bdeu"
    assert sum(own.weight for own in model._fit.pool) == pytest.approx(1)
    question = "A", {"B": "yes", "C": "no", "D": "no"}
    assert width(model.query(*question)["yes"]) > width(model.query(*question, fixed_graph=True)["yes"])
    model.save(tmp_path / "m.howsure")
    for updated in (model.update(more), hs.load(tmp_path / "m.howsure").update(more)):
        assert updated.graph == model.graph and updated._fit.search == model._fit.search
        old, new = (own._fit.members() for own in (model, updated))
        assert [own.layout.graph for own in new] == [own.layout.graph for own in old]
        assert np.ptp([after.weight / before.weight for before, after in zip(old, new, strict=True)]) < 1e-9
        for member in new:
            tables = np.column_stack((member.tally.counts, member.completed_counts(0), member.completed_counts(1)))
            assert tables.shape[1] > 3
            np.testing.assert_allclose(tables.sum(axis=0), 4 * 300)


def test_an_update_with_whole_rows_counts_them_under_every_graph():
    rows, more = frame(with_holes(CHAIN, 100, 0, 0)), counted("ABCD", {"maybe no no yes": 3})
    updated = hs.fit(rows, prior="laplace").update(more)
    for tally in (own.tally for own in updated._fit.members()):
        layout, at_once = tally.layout, hs.fit(rows.vstack(more), tally.layout.graph)._fit.main.tally
        for name in "ABCD":
            own, other = (each.layout.table(each.counts, each.layout.schema.index(name)) for each in (tally, at_once))
            is_exact = (other >= 5) | (layout.graph == updated.graph)  # smaller counts in the pool are blurred
            np.testing.assert_array_equal(own[is_exact], other[is_exact], str(layout.graph))


def test_a_graph_from_learn_graph_is_still_a_guess():
    rows = frame(with_holes(CHAIN, 100, 0, 0))
    graph = hs.learn_graph(rows)
    assert hs.fit(rows, graph).query("A", {"D": "no"})["no"] == hs.fit(rows).query("A", {"D": "no"})["no"]
    fixed = hs.fit(rows, graph, fixed_graph=True)._fit
    assert fixed.search is not None and fixed.pool == ()
    assert hs.fit(rows, str(graph))._fit.search is None


def test_no_arcs_means_every_column_alone():
    assert str(hs.fit(frame(with_holes(CHAIN, 100, 0, 0)), []).graph) == "[A][B][C][D]"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"structure": "[A][B|A]", "score": "aic"}, "'score' would guide the search for a graph, but a structure"),
        ({"max_parent": 2}, "Did you mean 'max_parents'"),
        ({"hiden": {"H": 2}}, "Did you mean 'hidden'"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"tolerance": -1}, "tolerance must be"),
    ],
)
def test_mistakes_in_options(options, message):
    with pytest.raises(hs.HowsureError, match=message):
        hs.fit(counted("AB", {"a x": 2, "b y": 2}), **options)


def test_an_expert_must_know_every_column_of_a_learned_graph():
    rows = frame(with_holes(CHAIN, 100, 0.1, 0))
    expert = hs.fit(rows, "[A][B|A][C|B]")
    with pytest.raises(hs.HowsureError, match="expert's network lacks 'D'"):
        hs.fit(rows, prior=expert, prior_size=10)
    assert hs.fit(rows, prior=expert, prior_size=10, columns=["B", "A"]).query("A")["no"].sd > 0
