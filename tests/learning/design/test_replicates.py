import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import howsure as hs
from howsure.core.dataset import Design
from howsure.fitting.worlds.sample import cluster_factors
from howsure.learning.resampling import Resampler, in_order
from tests.surveys import DESIGN, survey, taylor


@given(st.lists(st.integers(2, 9), min_size=1, max_size=5), st.integers(0, 99))
def test_the_worlds_weights_vary_as_taylors_formula_has_it(sizes, seed):
    random, strata = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    totals = random.random(len(strata)) + strata
    expected = sum(size * totals[strata == stratum].var(ddof=1) for stratum, size in enumerate(sizes))
    factors = cluster_factors(Design(np.arange(len(strata)), strata), 4000, random)
    assert (factors @ totals).var() == pytest.approx(expected, rel=0.12)


def test_the_bootstrap_is_right_with_two_clusters_a_stratum():
    rows = survey(60, 0.1, 0, per_stratum=2)
    resampler = Resampler(in_order(hs.read_data(rows, columns=["Y"], **DESIGN)))
    weights = np.vstack([resampler.weights(block) for block in range(60)])
    means = weights @ resampler.lines.codes[0] / weights.sum(axis=1)
    assert means.std() == pytest.approx(taylor(rows, "Y", {})[1], rel=0.07)


def test_folds_hold_whole_clusters():
    lines = in_order(hs.read_data(survey(20, 0.1, 0), columns=["Y"], **DESIGN))
    folds = list(Resampler(lines).folds(5))
    assert sum(folds) == pytest.approx(lines.weights)
    assert [len(set(lines.design.clusters[own > 0])) for own in folds] == [4] * 5


def traits(seed, clusters=30, size=30):
    """Four independent traits of whole clusters, and two columns within them of which one causes the other."""
    random = np.random.default_rng(seed)
    columns = {name: np.repeat(random.integers(2, size=clusters), size) for name in "ABCD"}
    cause = random.integers(2, size=clusters * size)
    effect = np.where(random.random(len(cause)) < 0.3, cause, random.integers(2, size=len(cause)))
    return pl.DataFrame(columns | {"X": cause, "Y": effect, "site": np.arange(len(cause)) // size})


def test_clusters_bring_no_arcs_and_hide_none():
    graphs = [hs.learn_graph(traits(seed), cluster="site") for seed in range(20)]
    pairs = [set(arc) for graph in graphs for arc in graph.arcs]
    assert pairs.count({"X", "Y"}) == 20
    assert len(pairs) - 20 <= 6  # BIC lets 1 in 110 of 280 independent pairs pass
    assert len(hs.learn_graph(traits(0).drop("site")).arcs) > 2


@pytest.mark.parametrize("method", ["bootstrap", "posterior"])
def test_arc_confidence_is_not_fooled_by_clusters(method):
    found = hs.arc_confidence(traits(1), cluster="site", method=method, replicates=40)
    assert [set(arc) for arc in found.graph.arcs] == [{"X", "Y"}]


def test_cross_validation_knows_that_copies_add_nothing():
    rows = traits(2, 100, 10).select("A", "site").with_columns(pl.col("A") * (pl.col("site") % 2))
    copied = hs.cross_validate(rows, "[A]", cluster="site")
    single = hs.cross_validate(rows[::10].select("A"), "[A]")
    assert copied.sd == pytest.approx(single.sd, rel=0.15)
    with pytest.raises(hs.HowsureError, match="as many clusters"):
        hs.cross_validate(rows[:30], "[A]", cluster="site")
