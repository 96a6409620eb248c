"""Adjustment sets, identification and mediation, against brute force and published graphs."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import howsure as hs
from howsure.graphs.confounding import covering_dag, ordered_for, projected, with_common_causes
from howsure.graphs.identification import is_identified, is_truncation_exact, mediation_obstacle
from tests.graphs.confounded import World, random_diagram


def drawn(arcs, pairs="", latent=""):
    return hs.Graph([tuple(arc) for arc in arcs.split()], latent=[*latent], confounded=[*map(tuple, pairs.split())])


def subsets(names):
    return [set(chosen) for size in range(len(names) + 1) for chosen in combinations(names, size)]


def valid_sets(graph, causes, outcome):
    """Shpitser, VanderWeele and Robins's (2010) criterion, read path by path."""
    whole = with_common_causes(graph).to_networkx()
    below = {name: nx.descendants(whole, name) | {name} for name in whole}
    acted = nx.restricted_view(whole, [], list(whole.in_edges(causes)))
    paths = [path for cause in causes for path in nx.all_simple_paths(whole.to_undirected(), cause, outcome)]
    paths = [path for path in paths if causes.isdisjoint(path[1:])]
    causal = [path for path in paths if nx.is_path(whole, path)]
    forbidden = set().union(*(nx.descendants(acted, name) | {name} for path in causal for name in path[1:]))

    def is_open(path, given):
        return all(
            below[b] & given if whole.has_edge(a, b) and whole.has_edge(c, b) else b not in given
            for a, b, c in zip(path, path[1:], path[2:], strict=False)
        )

    others = [path for path in paths if path not in causal]
    free = set(graph.variables) - causes - {outcome, *graph.latent} - forbidden
    return [given for given in subsets(free) if not any(is_open(path, given) for path in others)]


def test_adjustment_sets_are_the_minimal_ones_of_brute_force():
    counts = []
    for seed in range(150):
        graph = random_diagram(seed, 8, arcs=0.35, pairs=0.04)
        *_, latent, second, _, cause, outcome = graph.order
        graph = hs.Graph(graph.arcs, graph.variables, latent=[latent] * (seed % 2), confounded=graph.confounded)
        causes = {cause, second} if seed % 5 == 0 else {cause}
        valid = valid_sets(graph, causes, outcome)
        minimal = [tuple(sorted(one)) for one in valid if not any(other < one for other in valid)]
        assert sorted(hs.adjustment_sets(graph, causes, outcome)) == sorted(minimal), seed
        counts.append(len(minimal))
    assert {0, 1, 2, 3} <= set(counts)


def test_too_many_sets_are_refused():
    ladders = [arc for n in range(14) for arc in ((f"a{n}", "X"), (f"a{n}", f"b{n}"), (f"b{n}", "Y"))]
    assert len(hs.adjustment_sets(ladders[:15], "X", "Y")) == 2**5
    with pytest.raises(hs.TooLargeError, match="latent"):
        hs.adjustment_sets(ladders, "X", "Y")


@pytest.mark.parametrize(
    ("graph", "given", "identified"),
    [
        (drawn("XY", "XY"), "", False),  # the bow
        (drawn("ZX XY", "XY"), "", False),  # an instrument
        (drawn("XM MY UX UY", latent="U"), "", True),  # the front door
        (drawn("XM MY", "XM"), "", False),
        (drawn("WZ ZX XY", "WX WY"), "", True),  # the napkin
        (drawn("XZ ZY", "XZ"), "Z", True),
        (drawn("XY", "XZ ZY"), "", True),  # the M
        (drawn("XY ZY", "XZ ZY"), "", False),
    ],
)
def test_well_known_graphs(graph, given, identified):
    assert is_identified(graph, (), ["X"], ["Y"], [*given]) is identified


def test_an_effect_is_identified_just_if_it_holds_still_wherever_the_observed_joint_does():
    verdicts = []
    for seed in range(40):
        graph = random_diagram(seed, 4, arcs=0.7, pairs=0.3)
        cause, given, outcome = graph.order[seed % 2], [graph.order[2]] * (seed % 3 == 0), graph.order[3]
        world = World(graph, seed, hidden_states=4)
        # Complex steps give exact derivatives, along more random directions than the joint has cells.
        steps = world.chances + 1e-20j * np.random.default_rng(0).normal(size=(20, len(world.chances)))
        joints = np.array([world.joint((), step).ravel().imag for step in steps]) * 1e20
        effects = np.array([world.chance(world.joint([cause], step), outcome, given).imag for step in steps]) * 1e20
        left = effects - joints @ np.linalg.lstsq(joints, effects, rcond=1e-11)[0]
        verdicts.append(np.abs(left).max() < 1e-9)
        assert is_identified(graph, (), [cause], [outcome], given) == verdicts[-1], seed
    assert 8 < sum(verdicts) < 32


def test_the_covering_graph_holds_the_joint_and_every_effect_that_is_called_exact():
    verdicts = []
    for seed in range(120):
        graph = random_diagram(seed)
        cause, outcome, *given = map(str, np.random.default_rng(seed).permutation(graph.variables)[: 2 + seed % 3])
        dag, world = covering_dag(graph), World(graph, seed)
        joint, factors = world.joint(), {}
        for name in graph.variables:
            rest = [axis for axis, other in enumerate(graph.variables) if other not in (name, *dag.parents(name))]
            family = joint.sum(axis=tuple(rest), keepdims=True)
            factors[name] = np.broadcast_to(family / family.sum(axis=world.axis(name), keepdims=True), joint.shape)
        assert np.prod([*factors.values()], axis=0) == pytest.approx(joint)
        factors[cause] = np.indices(joint.shape)[world.axis(cause)]
        found, truth = (
            world.chance(each, outcome, given) for each in (np.prod([*factors.values()], axis=0), world.joint([cause]))
        )
        verdicts.append(is_truncation_exact(graph, dag, [cause], [outcome], given))
        assert not verdicts[-1] or found == pytest.approx(truth), seed
    assert 30 < sum(verdicts) < 100


def test_in_the_right_order_the_covering_graph_gives_every_effect_that_adjustment_does():
    for seed in range(200):
        graph = random_diagram(seed, 6, pairs=0.15)
        cause, outcome = graph.order[2], graph.order[4]
        if hs.adjustment_sets(graph, cause, outcome):
            graph = ordered_for(graph, [cause], [outcome])
            assert is_truncation_exact(graph, covering_dag(graph), [cause], [outcome]), seed


def test_projection_keeps_every_independence_and_blankets_screen_off():
    for seed in range(30):
        graph = random_diagram(seed, 7, arcs=0.35, pairs=0.1)
        seen, whole = projected(graph, "FG"), with_common_causes(graph).to_networkx()
        for given in subsets("CDE"):
            assert hs.d_separated(seen, "A", "B", given) == nx.is_d_separator(whole, "A", "B", given)
        blanket = set(seen.markov_blanket("A"))
        assert nx.is_d_separator(whole, "A", set("BCDE") - blanket, blanket)


@pytest.mark.parametrize(
    ("graph", "mediators", "obstacle"),
    [
        (drawn("XM MY XY CX CM CY"), "M", None),
        (drawn("XM MY XY", "XY"), "M", "total effect"),
        (drawn("XM MY XY UM UY", latent="U"), "M", "join 'M' to 'Y'"),
        (drawn("XM MY", "MY"), "M", None),  # nothing passes the mediator by
        (drawn("XL LM LY MY XY"), "M", "'L' is affected by 'X'"),
        (drawn("XL LM LY MY XY"), "LM", None),
        (drawn("XL LM LY MY XY"), "L", None),
        (drawn("XU UM UY MY", latent="U"), "M", "join 'M' to 'Y'"),
        (drawn("XM MY XY", latent="M"), "M", "not observed"),
    ],
)
def test_obstacles_to_mediation(graph, mediators, obstacle):
    found = mediation_obstacle(graph, (), ["X"], "Y", [*mediators])
    assert found is None if obstacle is None else obstacle in found
