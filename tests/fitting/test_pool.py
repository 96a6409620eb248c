from functools import partial

import pytest

import howsure as hs
from howsure.core.evidence import Evidence
from howsure.core.fit import Prior
from howsure.diagnostics.coverage import Experiment
from howsure.fitting import graphs
from howsure.fitting.build import learn_and_fit
from howsure.inference.exact import Marginals
from howsure.learning.structure import SearchSettings
from tests.arcs.helpers import honours, noisy_columns, random_table
from tests.arcs.test_confidence import KNOWLEDGE
from tests.support import random_network


def graphs_in(model):
    return model._fit.worlds or model._fit.pool


def plausible(data, **options):
    """Each pooled graph with its weight."""
    return [(own.layout.graph, own.weight) for own in graphs_in(hs.fit(data, **options))]


def direction_warnings(model, *question, **options):
    return [own for own in model.query(*question, draws=200, **options).warnings if "direction" in own]


@pytest.mark.parametrize("prior", ["default", "laplace"])
def test_plausible_graphs_are_distinct_and_honour_knowledge(prior):
    data = random_table(0, 7, 400)
    model, settings = hs.fit(data, prior=prior, **KNOWLEDGE), SearchSettings.checked(data.variables, **KNOWLEDGE)
    found = [own.layout.graph for own in graphs_in(model)]
    assert len(set(found)) == len(found) > 3
    assert all(honours(graph, settings) for graph in found)


@pytest.mark.parametrize("prior", ["default", "laplace"])
def test_plausible_graphs_do_not_depend_on_column_order(prior):
    data = random_table(1, 6, 300)
    assert plausible(data.select(data.variables[::-1]), prior=prior) == plausible(data, prior=prior)


def test_several_tables_are_used_in_turn():
    joined, apart = (hs.read_data(noisy_columns(2000, A="", B=parents)) for parents in ("A", ""))
    shares = [
        sum(
            weight
            for graph, weight in graphs.plausible_graphs(tables, hs.Graph("[A][B|A]"), SearchSettings(), 0)[0]
            if graph.arcs
        )
        for tables in ([joined], [joined, apart], [apart])
    ]
    assert shares[0] > shares[1] > shares[2]


def test_plausible_graphs_stay_quick_to_ask(monkeypatch):
    data = random_table(2, 14, 20_000, density=0.15)

    def costs():
        fit = hs.fit(data, prior="laplace")._fit
        return [Marginals(own.layout, Evidence(), 14).plan.products for own in (fit.main, *fit.pool)]

    assert max(free := costs()) > 4 * free[0]
    monkeypatch.setattr(graphs, "_FREE_CELLS", 0)
    monkeypatch.setattr(graphs, "_TIMES_BEST", 2)
    assert max(costs()) <= 4 * free[0]  # a plan's products are not quite the cells that the pool counts


def test_a_time_limit_leaves_fewer_graphs_and_says_so():
    with pytest.warns(hs.HowsureWarning, match="too narrow"):
        assert len(plausible(random_table(0, 7, 400), time_limit=1e-9, prior="laplace")) <= 4


def test_pooling_restores_the_coverage_that_a_fixed_graph_loses():
    def fitter(data, seed, fixed_graph):
        return learn_and_fit(data, SearchSettings(), Prior(), seed, fixed_graph=fixed_graph)

    experiment = partial(Experiment, random_network(5, 7), 100, kinds=["typical"], draws=500)
    (fixed,), (pooled,) = (experiment(fitter=partial(fitter, fixed_graph=own)).run(16) for own in (True, False))
    assert fixed.coverage < 0.92 <= pooled.coverage


def test_an_intervention_allows_for_either_direction(tmp_path):
    model = hs.fit(noisy_columns(2000, A="", B="A"))
    model.save(tmp_path / "m.howsure")
    for own in (model, hs.load(tmp_path / "m.howsure")):
        for cause, effect in ("AB", "BA"):
            estimate = own.query(effect, do={cause: 1})[1]
            assert estimate.low < 0.52
            assert estimate.high > 0.88
            assert direction_warnings(own, effect, do={cause: 1})
            assert direction_warnings(own, effect, do={cause: 1}, fixed_graph=True)
            assert not direction_warnings(own, effect, {cause: 1})


@pytest.mark.parametrize(
    "options",
    [{"tiers": ["A", "B"]}, {"required": [("A", "B")]}, {"forbidden": [("B", "A")]}, {"structure": "[A][B|A]"}],
)
def test_knowledge_settles_a_direction(options, tmp_path):
    hs.fit(noisy_columns(2000, A="", B="A"), **options).save(tmp_path / "m.howsure")
    model = hs.load(tmp_path / "m.howsure")
    assert not direction_warnings(model, "B", do={"A": 1})
    assert model.query("B", do={"A": 1})[1].low > 0.85


def test_only_directions_that_matter_are_warned_of():
    model = hs.fit(noisy_columns(5000, A="", B="", C="AB", D="C", X="", Y="X"), fixed_graph=True)
    assert not direction_warnings(model, "D", do={"C": 1})
    assert not direction_warnings(model, "D", do={"X": 1})
    assert "'X' and 'Y'" in direction_warnings(model, "Y", do={"X": 1})[0]
