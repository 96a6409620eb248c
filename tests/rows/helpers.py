"""Small models and brute force for the tests of per-row work and of the samplers."""

from functools import cache

import numpy as np
import polars as pl

import howsure as hs
from howsure.core.network import Layout, Network
from howsure.core.schema import Schema, Variable
from howsure.fitting.build import FitAndRows
from howsure.fitting.expert import expert_fit
from howsure.inference.sampling.ancestral import sample_dataset
from tests.clinic import patients
from tests.support import full_joint


def model_of(network):
    return hs.Model(FitAndRows(expert_fit(network, None), None))


@cache
def crowded():
    """With so many numbers that a question with few findings takes sampling."""
    return hs.fit(
        patients(300).with_columns(Weight=pl.col("Age") + np.random.default_rng(1).normal(0, 9, 300).round(1))
    )


def network_on(arcs, states=2, seed=0):
    graph = hs.Graph(arcs)
    own = tuple(f"s{state}" for state in range(states))
    layout = Layout(Schema(tuple(Variable(name, own, declared=True) for name in graph.variables)), graph)
    return Network(layout, layout.normalize(np.random.default_rng(seed).gamma(1.0, size=layout.cells)))


def grid(side):
    """Each node "row,column" depends on those above it and to its left."""
    places = [(row, column) for row in range(side) for column in range(side)]
    arcs = [(f"{row - 1},{column}", f"{row},{column}") for row, column in places if row]
    return network_on(arcs + [(f"{row},{column - 1}", f"{row},{column}") for row, column in places if column])


def holed(network, lines, share, seed=0):
    codes = sample_dataset(network, lines, seed).codes
    codes[np.random.default_rng(seed).random(codes.shape) < share] = -1
    return codes


def joint_with(network, line):
    """The full joint, with 0 wherever it disagrees with the line."""
    joint = full_joint(network.layout, network.values)
    kept, agreeing = np.zeros_like(joint), tuple(slice(None) if code < 0 else code for code in line)
    kept[agreeing] = joint[agreeing]
    return kept


def summed_to(joint, axes):
    return np.einsum(joint, range(joint.ndim), list(axes))


def share_of(column, state):
    return float((column == state).mean())
