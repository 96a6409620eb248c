"""A pool that is answered by one run of likelihood weighting gives what exact inference gives."""

import pytest

import howsure as hs
from howsure.questions import solvers
from tests.support import random_network, sampled


@pytest.fixture(scope="module")
def model():
    return hs.fit(sampled(random_network(4, variables=9, density=0.35), 400), prior="bdeu")


@pytest.fixture(autouse=True)
def every_graph_is_dear(monkeypatch):
    monkeypatch.setattr(solvers, "_FEW_TABLES", 0)
    monkeypatch.setattr(solvers, "_QUICK_CELLS", 0)


def assert_alike(own, exact):
    assert own.value == pytest.approx(exact.value, abs=0.01)
    assert (own.low, own.high) == pytest.approx((exact.low, exact.high), abs=0.01 + (exact.high - exact.low) / 10)


@pytest.mark.parametrize(
    "target, how, others", [("v8", "given", ("v2", "v5")), ("v1", "given", ("v7",)), ("v4", "do", ("v0", "v8"))]
)
def test_answers_match_exact_ones(model, target, how, others):
    evidence = {how: {name: model.states[name][0] for name in others}}
    own, exact = (model.query(target, inference=inference, **evidence) for inference in ("auto", "exact"))
    assert own.sampling.sampler == "likelihood-weighting"
    for state in exact:
        assert_alike(own[state], exact[state])


def test_both_sides_of_a_comparison_move_together(model):
    sides = [{"v2": model.states["v2"][0], "v5": state} for state in model.states["v5"][:2]]
    own, exact = (model.compare("v8", model.states["v8"][0], *sides, inference=own) for own in ("auto", "exact"))
    assert_alike(own.difference, exact.difference)
