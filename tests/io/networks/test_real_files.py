"""Files as other programs wrote them."""

import json
import subprocess
import sys

import numpy as np
import pytest

from howsure.core.errors import HowsureError
from howsure.io.networks import read_network, write_network
from tests.io.networks.helpers import NAMED, assert_same, marginal, table
from tests.support import SHARED, shared

LISTING = SHARED / "formats" / "expected.json"
EXPECTED = json.loads(LISTING.read_text(encoding="utf-8")) if LISTING.exists() else {}
READABLE = [name for name, entry in EXPECTED.items() if "marginals" in entry] or [
    "expected.json"
]  # which then skips, saying why


def test_every_listed_file_is_checked():
    listed = json.loads(shared("formats/expected.json").read_text(encoding="utf-8"))
    assert set(listed) - set(READABLE) == {"dsc/lagt_BN15a.dsc", "dne/rnetica_functable_decision.dne"}


@pytest.mark.parametrize("name", READABLE)
def test_marginals(name):
    network, entry = read_network(shared(f"formats/{name}")), EXPECTED[name]
    assert all(variable.declared for variable in network.schema)
    for variable, wanted in entry["marginals"].items():
        assert marginal(network, variable) == pytest.approx(wanted, abs=entry["tolerance"])


@pytest.mark.parametrize("name", READABLE)
def test_conversion_changes_nothing(tmp_path, name):
    network = read_network(shared(f"formats/{name}"))
    for extension in NAMED:
        write_network(network, tmp_path / f"copy.{extension}")
        assert_same(read_network(tmp_path / f"copy.{extension}"), network)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("table.bif", 0.388),
        ("shuffled.bif", 0.388),
        ("shuffled.dsc", 0.388),
        ("default.bif", 0.148),
        ("deterministic.xdsl", 0.08),
    ],
)
def test_small_cases(name, wanted):
    assert marginal(read_network(shared(f"formats/small/{name}")), "C")["c0"] == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("small/rowsum.bif", r"rowsum.bif, line 19, variable 'C': .* sums to 1.2"),
        ("small/missing_row.bif", r"missing_row.bif, line 18, variable 'C': .*'a1'.*'b1'.* is missing"),
        ("small/cyclic.bif", r"cyclic.bif, line 12, variable 'A': .* A -> B -> C -> A"),
        ("dsc/lagt_BN15a.dsc", r"lagt_BN15a.dsc, line 500, variable 'vars': .* given twice"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(HowsureError, match=message):
        read_network(shared(f"formats/{name}"))


def test_noisy_or_is_the_table_that_genie_makes_of_it():
    noisy = read_network(shared("formats/xdsl/genie_noisyor_cancer.xdsl"))
    expanded = read_network(shared("formats/xdsl/genie_noisyor_cancer_as_cpt.xdsl"))
    np.testing.assert_allclose(table(noisy, "LungCancer"), table(expanded, "LungCancer"), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "variable", "cases"),
    [
        ("net/hugin_experience.net", "Date_2", [11459, 1210]),
        ("net/hugin_experience.net", "Variable_a_expliquer", [12669]),
        ("dne/rnetica_aced_numcases.dne", "CommonRatio", [1, 1, 1]),
        ("dne/rnetica_aced_numcases.dne", "SolveGeometricProblems", [0]),
    ],
)
def test_experience(name, variable, cases):
    network = read_network(shared(f"formats/{name}"))
    assert network.experience[network.layout.row_variables == network.schema.index(variable)].tolist() == cases


@pytest.mark.parametrize(("name", "variables", "arcs"), [("alarm", 37, 46), ("link", 724, 1125), ("munin", 1041, 1397)])
def test_standard_networks_have_their_published_sizes(name, variables, arcs):
    network = read_network(shared(f"networks/{name}.bif.gz"))
    assert (len(network.schema), len(network.graph.arcs), network.experience) == (variables, arcs, None)


def test_the_readers_need_neither_polars_nor_numba():
    code = "import sys, howsure.io.networks; sys.exit('polars' in sys.modules or 'numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
