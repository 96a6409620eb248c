"""Inference in refitted worlds, against enumeration of every combination of cells."""

import numpy as np
import pytest

import howsure as hs
from howsure.core.evidence import Evidence
from howsure.inference.worlds.drawing import lattice
from howsure.inference.worlds.findings import Findings
from howsure.questions.in_refits import Effort, solved
from tests.clinic import clinic, enumerated, shares_of

QUESTIONS = [
    (["Ill"], {"Age": 63.5}, {}),
    (["Age"], {"Level": 2.2, "Sex": "f"}, {}),
    (["Dose", "Ill"], {"Age": hs.between(30, 47), "Level": "missing"}, {}),
    (["Level"], {"Ill": {"yes": 0.8, "no": 0.3}}, {"Dose": 0}),
    (["Age"], {"Ill": "yes"}, {"Dose": hs.between(2, 5)}),
    (["Sex"], {"Level": 0.7}, {"Age": 35}),
    (["Level"], {}, {"Sex": {"f": 0.25, "m": 0.75}}),
]


@pytest.mark.parametrize(("names", "given", "do"), QUESTIONS)
@pytest.mark.parametrize(("inference", "tolerance"), [("exact", 1e-5), ("likelihood-weighting", 0.004)])
def test_each_world_answers_as_enumeration_does(names, given, do, inference, tolerance):
    fit = clinic(blank_state=True)._fit
    refit, targets = fit.worlds[3], tuple(map(fit.schema.index, names))
    findings = Findings.of(refit.layout.schema, Evidence.checked(fit.schema, given, do), targets)
    joint, found = enumerated(refit, findings), solved(refit, findings, targets, Effort(2**13, 0, 0, inference), True)
    assert found.shares[..., 0] == pytest.approx(shares_of(joint, *targets), abs=tolerance)
    totals = joint.reshape(len(joint), -1).sum(axis=1)
    assert found.log_totals[:, 0] == pytest.approx(np.log(totals), abs=3 * tolerance)


def test_any_two_coordinates_of_the_lattice_fill_the_square_evenly():
    points = np.array([lattice(1024, dimension, range(1), 0)[0] for dimension in range(12)])
    quarters = (points[:, None] < 0.5) & (points < 0.5)
    apart = ~np.eye(len(points), dtype=bool)
    assert quarters.mean(axis=2)[apart].std() < np.sqrt(3 / 16 / 1024) / 3  # of random points


def test_causes_too_many_to_sum_over_each_fall_into_their_own_quarters():
    random = np.random.default_rng(0)
    causes = {name: random.normal(size=500).round(3) for name in "ABCDEF"}
    effect = sum(causes.values()) / 2 + random.logistic(size=500) > 0
    found = hs.fit(causes | {"Y": effect}, [(name, "Y") for name in causes]).marginals()
    assert found["Y"]["True"].value == pytest.approx(effect.mean(), abs=0.02)
    for quarter in (quarter for name in causes for quarter in found[name].values()):
        assert quarter.value == pytest.approx(0.25, abs=0.015)
        assert 0.17 < quarter.low < quarter.high < 0.33


@pytest.mark.parametrize("seed", range(4))
def test_a_range_weighs_the_cells_so_as_to_keep_its_share_and_its_mean(seed):
    fit, (low, high) = clinic()._fit, np.sort(np.random.default_rng(seed).choice(range(30, 70), 2, False))
    schema, wanted = fit.worlds[seed].layout.schema, hs.between(low, high)
    findings, grid = Findings.of(schema, Evidence.checked(fit.schema, {"Age": wanted})), schema["Age"].grid
    cases = findings.weights[schema.index("Age")][:, 0] * grid.shares
    inside = np.array(grid.masses) * wanted.holds(np.array(grid.points))
    assert cases.sum() == pytest.approx(inside.sum())
    assert cases @ grid.centres == pytest.approx(inside @ grid.points, rel=1e-3)
