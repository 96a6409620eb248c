"""The PC algorithm: with an oracle for its tests, and on tables."""

from itertools import permutations

import networkx as nx
import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.core.dataset import Dataset
from howsure.graphs.equivalence import Pattern
from howsure.learning.independence import tester
from howsure.learning.structure import Constraints, SearchSettings
from howsure.learning.structure.clock import Clock
from howsure.learning.structure.pc import oriented
from howsure.learning.structure.skeleton import find_skeleton
from tests.support import random_network, sampled, standard_network

TRUTH = hs.Graph("[A][B][C|A:B][D|C]")


def by_oracle(network, **knowledge):
    schema, whole = network.schema, network.layout.graph.to_networkx()

    def test(tests):
        named = ([schema.names[at] for at in each] for each in tests)
        found = np.array([nx.is_d_separator(whole, one, other, set(given)) for one, other, *given in named], float)
        return tester.Tested(found, 1 - found)

    settings = SearchSettings.checked(schema.names, **knowledge)
    constraints = Constraints.of(Dataset(schema, np.tile(np.int16([0, 1]), (len(schema), 1))), settings)
    skeleton = find_skeleton(test, constraints, schema.sizes, np.inf, 0.05, Clock(None))
    return hs.Graph(oriented(skeleton, test, constraints, schema, np.random.default_rng(0)), schema.names), settings


def collider(rows=3000, numbers=False):
    random = np.random.default_rng(1)
    a, b, *noise = random.normal(size=(4, rows))
    if numbers:
        return pl.DataFrame({"A": a, "B": b, "C": a + b + noise[0], "D": a + b + noise[0] + noise[1]})
    c = 1.0 * (a > 0) + (b > 0) + noise[0] / 2 > 1
    return pl.DataFrame({"A": a > 0, "B": b > 0, "C": c, "D": c + noise[1] / 2 > 0.5})


def test_true_independences_give_the_true_class():
    for seed in range(60):
        network = random_network(seed, 7, density=0.15 + seed % 4 * 0.15)
        assert hs.equivalence_class(by_oracle(network)[0]) == hs.equivalence_class(network.layout.graph), seed


def test_true_knowledge_narrows_the_class():
    for seed in range(40):
        network = random_network(seed, 7, density=0.4)
        truth = network.layout.graph
        absent = [pair for pair in permutations(truth.variables, 2) if pair not in truth.arcs]
        knowledge = {"tiers": [truth.order[:2], truth.order[4:]], "required": truth.arcs[:1], "forbidden": absent[::2]}
        found, settings = by_oracle(network, **knowledge)
        assert hs.hamming_distance(found, truth) == 0, seed
        assert set(Pattern(truth, settings).settled_arcs) <= set(found.arcs), seed


def test_false_knowledge_is_honoured_too():
    for seed in range(40):
        rows, random = sampled(random_network(seed, 7, density=0.6), 500), np.random.default_rng(seed)
        first, second, *rest = map(str, random.permutation(rows.columns))
        forbidden = [pair for pair in permutations([second, *rest], 2) if random.random() < 0.4]
        knowledge = {"required": [(first, second)], "forbidden": forbidden, "tiers": rest[:3], "max_parents": 2}
        graph = hs.learn_graph(rows, search="pc", **knowledge)
        assert (first, second) in graph.arcs
        assert {*forbidden, (rest[1], rest[0]), (rest[2], rest[0]), (rest[2], rest[1])}.isdisjoint(graph.arcs)
        assert max(len(graph.parents(name)) for name in graph.variables) <= 2


def test_alarm_is_nearly_found_in_any_order_of_rows_and_columns():
    alarm = standard_network("alarm")
    rows = sampled(alarm, 10_000)
    graph = hs.learn_graph(rows, search="pc")
    assert hs.hamming_distance(graph, alarm.layout.graph) <= 10
    assert hs.learn_graph(rows.reverse().select(rows.columns[::-1]), search="pc") == graph


def test_numbers_blanks_and_counts():
    holes = [pl.when(pl.int_range(pl.len()) % 7 != at).then(name).alias(name) for at, name in enumerate("ABCD")]
    for rows in (collider(numbers=True), collider().select(holes), collider(numbers=True).select(holes)):
        assert hs.learn_graph(rows, search="pc", alpha=0.01) == TRUTH
    assert hs.learn_graph(collider().group_by(pl.all()).len("n"), weights="n", search="pc") == TRUTH


def test_a_test_that_blanks_leave_without_rows_parts_no_pair():
    rows = {"A": [1, None, 2, None] * 30, "B": [None, 1, None, 2] * 30, "C": [1, 1, 2, 2] * 30}
    assert hs.equivalence_class(hs.learn_graph(rows, search="pc")).undirected == (("A", "C"), ("B", "C"))


def test_traits_of_whole_clusters_are_not_joined_by_chance():
    traits = np.random.default_rng(0).integers(2, size=(8, 40)).repeat(25, axis=1)
    rows = pl.DataFrame(dict(zip("ABCDEFGH", traits, strict=True)) | {"site": np.arange(1000) // 25})
    assert len(hs.learn_graph(rows, search="pc", cluster="site").arcs) <= 3
    assert len(hs.learn_graph(rows.drop("site"), search="pc").arcs) >= 8
    assert hs.learn_graph(collider(1000).with_columns(rows["site"]), search="pc", cluster="site") == TRUTH


def test_it_serves_fit_arc_confidence_and_the_command_line(run, tmp_path):
    rows = collider(1000)
    rows[0, "D"] = None
    rows.with_columns(site=np.arange(1000) // 10).write_csv(path := tmp_path / "rows.csv")
    fitted = run("fit", path, "--search", "pc", "--alpha", 0.01, "--cluster", "site", "-o", tmp_path / "m", "--json")
    assert hs.Graph(fitted.json["arcs"]) == hs.load(tmp_path / "m").graph == TRUTH
    assert hs.arc_confidence(path, search="pc", cluster="site", replicates=20).graph == TRUTH


def test_a_time_limit_leaves_a_sparse_graph():
    rows = sampled(random_network(0, 40, density=0.08), 500)
    with pytest.warns(hs.HowsureWarning, match="time limit"):
        assert 0 < len(hs.learn_graph(rows, search="pc", time_limit=1e-9).arcs) <= 80


@pytest.mark.parametrize("options", [{"alpha": 0.1}, {"search": "pc", "alpha": 2}, {"search": "pc", "score": "k2"}])
def test_options_of_another_search_are_refused(options):
    with pytest.raises(hs.HowsureError, match="alpha"):
        hs.learn_graph(collider(50), **options)
