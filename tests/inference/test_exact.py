import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.core.errors import TooLargeError
from howsure.core.evidence import Evidence
from howsure.core.graph import Graph
from howsure.core.network import Layout, Network
from howsure.core.parallel import workers
from howsure.core.schema import Schema, Variable
from howsure.inference import engine, exact
from howsure.inference.plan import compile_plan
from howsure.io.networks import read_network
from tests.support import full_joint, random_network, shared, standard_network

seeds = st.integers(0, 10**6)


def random_case(seed, zeros=0.0):
    random = np.random.default_rng(seed)
    network = random_network(seed, variables=6, zeros=zeros)
    sizes = network.layout.sizes
    roles = random.choice(["free", "hard", "soft", "do"], 6, p=[0.55, 0.2, 0.15, 0.1])

    def states(role):
        return tuple((v, int(random.integers(sizes[v]))) for v in range(6) if roles[v] == role)

    soft = tuple((v, tuple(3 * random.random(sizes[v]))) for v in range(6) if roles[v] == "soft")
    targets = tuple(random.choice(6, random.integers(1, 4), replace=False).tolist())
    return network, targets, Evidence(states("hard"), soft, states("do"))


def enumerated(layout, values, evidence):
    joint = full_joint(layout, values, without=dict(evidence.do))
    indicators = [(v, np.arange(layout.sizes[v]) == state) for v, state in (*evidence.hard, *evidence.do)]
    for variable, weights in (*indicators, *evidence.soft):
        joint = joint * np.reshape(weights, [-1 if axis == variable else 1 for axis in range(joint.ndim)])
    return joint


def conditional(joint, targets):
    return np.einsum(joint, list(range(joint.ndim)), list(targets)).ravel() / joint.sum()


@given(seeds, st.sampled_from([0.0, 0.4]))
def test_joint_marginals_evidence_and_explanation_match_enumeration(seed, zeros):
    network, targets, evidence = random_case(seed, zeros)
    layout, values = network.layout, network.values
    joint = enumerated(layout, values, evidence)
    if joint.sum() == 0:
        assert exact.EvidenceProbability(layout, evidence).log_total(values)[0] == -np.inf
        return
    assert exact.Joint(layout, targets, evidence).run(values)[:, 0] == pytest.approx(conditional(joint, targets))
    every = np.concatenate([conditional(joint, [variable]) for variable in range(6)])
    assert exact.Marginals(layout, evidence).run(values)[:, 0] == pytest.approx(every)
    assert exact.EvidenceProbability(layout, evidence).log_total(values)[0] == pytest.approx(math.log(joint.sum()))
    states, probability = exact.most_probable(network, evidence)
    assert joint[tuple(states)] == pytest.approx(joint.max())
    assert probability == pytest.approx(joint.max() / joint.sum())


@given(seeds, st.sampled_from([2, 16, 37]), st.sampled_from([1.0, 1e-80]))
def test_each_lane_matches_enumeration_also_when_the_total_underflows(seed, lanes, scale):
    network, targets, evidence = random_case(seed)
    layout = network.layout
    values = layout.normalize(np.random.default_rng(seed).random((layout.cells, lanes)))
    shares = exact.Joint(layout, targets, evidence).run(values * scale)
    marginals = exact.Marginals(layout, evidence).run(values * scale)
    for lane in (0, lanes - 1):
        joint = enumerated(layout, values[:, lane], evidence)
        assert shares[:, lane] == pytest.approx(conditional(joint, targets))
        assert marginals[:, lane] == pytest.approx(np.concatenate([conditional(joint, [v]) for v in range(6)]))


@given(seeds)
def test_gradient_matches_differences_of_the_enumeration(seed):
    network, targets, evidence = random_case(seed)
    layout, values = network.layout, network.values
    question = exact.Joint(layout, targets, evidence)
    gradient = question.gradient(values, 0)[1][:, 0]
    # Moving probability within a row keeps the network valid, so pruned tables must show no effect.
    for start in np.random.default_rng(seed).choice(layout.row_starts, 8):
        move = np.zeros(layout.cells)
        move[start : start + 2] = 1e-7, -1e-7
        up, down = (conditional(enumerated(layout, values + sign * move, evidence), targets)[0] for sign in (1, -1))
        assert gradient[start] - gradient[start + 1] == pytest.approx((up - down) / 2e-7, abs=1e-6, rel=1e-5)


@pytest.mark.parametrize("scale", [1.0, 1e-80])
def test_traced_draws_follow_the_posterior(scale):
    network = random_network(3, variables=4, zeros=0.2)
    product = exact.Product(network.layout, range(4), Evidence(soft=((0, (0.2, 1.0, 0.5)[: network.layout.sizes[0]]),)))
    codes = np.zeros((4, 40_000), np.int16)
    engine.trace(product.plan, network.values * scale, product.weights, codes, np.random.default_rng(0))
    joint = full_joint(network.layout, network.values) * product.weights[:, None, None, None]
    seen = np.bincount(np.ravel_multi_index(codes, joint.shape), minlength=joint.size) / 40_000
    assert seen == pytest.approx(joint.ravel() / joint.sum(), abs=0.01)
    assert not seen[joint.ravel() == 0].any()


def test_wide_tensors_match_enumeration():
    network = random_network(5, variables=9, most_states=5, density=0.8)
    joint = full_joint(network.layout, network.values)
    assert joint.size > 20_000
    every = np.concatenate([conditional(joint, [variable]) for variable in range(9)])
    assert exact.Marginals(network.layout, Evidence()).run(network.values)[:, 0] == pytest.approx(every)
    assert joint[tuple(exact.most_probable(network, Evidence())[0])] == pytest.approx(joint.max())


def test_pooled_sums_are_identical_at_any_number_of_threads():
    network = random_network(1, variables=10)
    plan = compile_plan(network.layout, range(10), weighted=range(10))
    weights = np.random.default_rng(0).random((plan.weight_slots, 20_000))
    sums = []
    for threads in (1, 3):
        with workers(threads):
            found = engine.backward(plan, network.values, weights, bins=plan.cells, size=len(plan.cells), pooled=True)
        sums.append(found.sums)
    assert np.array_equal(*sums)
    assert sums[0].sum() == pytest.approx(10 * 20_000)


@pytest.mark.parametrize(("hit", "expected"), [(0.6, 9 / 13), (0.99, 99**2 / (99**2 + 1))])
def test_two_thousand_observed_children_do_not_underflow(hit, expected):
    children = [f"x{index}" for index in range(2000)]
    schema = Schema((Variable("class", ("c0", "c1")), *(Variable(name, ("y", "n")) for name in children)))
    tables = {"class": [0.5, 0.5]} | {name: [hit, 1 - hit, 1 - hit, hit] for name in children}
    network = Network.from_tables(schema, Graph([("class", name) for name in children]), tables)
    evidence = Evidence.checked(schema, {name: "y" if index < 1001 else "n" for index, name in enumerate(children)})
    assert exact.Joint(network.layout, (0,), evidence).run(network.values)[0, 0] == pytest.approx(expected, abs=1e-9)


def test_a_query_too_wide_is_refused_with_its_size_and_the_limit():
    names = [f"v{index}" for index in range(32)]
    layout = Layout(Schema(tuple(Variable(name, ("a", "b")) for name in names)), Graph([], names))
    with pytest.raises(TooLargeError, match=r"needs 128 GiB .* limit is 1 GiB"):
        exact.Joint(layout, tuple(range(32)), Evidence())


@pytest.mark.parametrize("name", ["asia", "cancer", "heart"])
def test_built_in_networks_against_enumeration(name):
    network = standard_network(name)
    joint, last = full_joint(network.layout, network.values), network.schema.variables[-1]
    for state, label in enumerate(last.states):
        evidence = Evidence.checked(network.schema, {last.name: label})
        for target in range(joint.ndim - 1):
            expected = np.einsum(joint[..., state], range(joint.ndim - 1), [target])
            found = exact.Joint(network.layout, (target,), evidence).run(network.values)[:, 0]
            assert found == pytest.approx(expected / expected.sum(), abs=1e-12)


def test_reference_queries():
    cases = [json.loads(line) for line in shared("reference/queries.jsonl").read_text().splitlines()]
    networks = {name: read_network(shared(f"networks/{name}.bif.gz")) for name in {case["network"] for case in cases}}
    assert len(cases) == 64
    for case in cases:
        network = networks[case["network"]]
        target, evidence = network.schema.index(case["target"]), Evidence.checked(network.schema, case["given"])
        expected = [case["answer"][state] for state in network.schema.variables[target].states]
        found = exact.Joint(network.layout, (target,), evidence).run(network.values)[:, 0]
        assert found == pytest.approx(expected, abs=1e-9)
