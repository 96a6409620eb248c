"""Lopsided ranges, and fault trees that are too wide for exact inference."""

import numpy as np
import pytest
from scipy import stats

import howsure as hs
from howsure.core.evidence import Evidence
from howsure.inference import exact
from howsure.inference.sampling.problem import Problem
from howsure.inference.sampling.rejection import Rejection
from tests.support import random_network
from tests.trees import wide_tree

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")


@pytest.mark.parametrize("value", [1e-2, 1e-3, 1e-8])
@pytest.mark.parametrize("factor", [3, 10, 30])
def test_a_range_keeps_both_ends(value, factor):
    with pytest.warns(hs.HowsureWarning, match="Both ends were kept, and the mean taken as"):
        model = hs.network({"A": {"value": value, "low": value / factor, "high": value * factor}})
    found = model.query("A", seed=factor)["yes"]
    assert [found.low, found.high] == pytest.approx([value / factor, value * factor], rel=0.05)


def test_a_lopsided_range_takes_data_by_bayes_rule():
    model = hs.network({"A": {"table": {"yes": "0.1%, between 0.01% and 1%", "no": 0.999}}})
    before = model.query("A")["yes"]
    weight = before.value * (1 - before.value) / before.sd**2 - 1
    after = model.update({"A": ["yes", "no"], "n": [2, 4998]}, weights="n").query("A")["yes"]
    ends = stats.beta(weight * before.value + 2, weight * (1 - before.value) + 4998).ppf([0.025, 0.975])
    assert [after.low, after.high] == pytest.approx(ends, rel=0.08)


@pytest.mark.parametrize("text", ["5%, between 2% and 10%", "1%, between 0% and 5%", "99%, between 90% and 100%"])
def test_the_value_stays_the_mean_where_it_can(text):
    assert hs.network({"A": text}).query("A")["yes"].value == pytest.approx(float(text.split("%")[0]) / 100)


@pytest.mark.parametrize("seed", range(8))
def test_forward_sampling_agrees_with_elimination(seed):
    network = random_network(seed, 6, zeros=0.1)
    sizes = network.layout.sizes
    soft = ((3, tuple(np.linspace(0.3, 1, sizes[3]))),)
    likeliest = int(exact.joint(network.layout, (2,), Evidence(do=((4, 0),))).run(network.values).argmax())
    evidence = Evidence(((2, likeliest),), soft, ((4, 0),))
    for targets, question in (
        ((0, 1), exact.joint(network.layout, (0, 1), evidence)),
        (None, exact.Marginals(network.layout, evidence)),
    ):
        truth = question.run(network.values)[:, 0]
        if np.sort(truth)[-2] > 1e-3:
            found, _ = Rejection(Problem(network.layout, evidence, targets), network.values).estimate(None, (seed,))
            assert (np.abs(found.values - truth) <= 4.5 * found.errors + 1e-12).all()
            assert found.errors.max() < 0.002


@pytest.mark.parametrize("chance", [0.05, 1e-3])
def test_a_wide_tree_is_right_within_its_error(chance):
    tree, truth = wide_tree(200, chance, seed=3)
    answer = hs.network(tree).query("Top")
    assert answer.sampling.sampler == "forward"
    assert abs(answer["yes"].value - truth) < 4 * answer.sampling.errors["yes"] < 0.1 * truth


def test_what_is_too_rare_to_sample_is_refused():
    with pytest.raises(hs.TooLargeError, match="no answer could be trusted"):
        hs.network(wide_tree(200, 1e-6, seed=3)[0]).query("Top", samples=200_000)
