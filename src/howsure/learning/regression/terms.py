"""Which coefficients a regression has, and the blocks of them that share a prior variance."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple, TypeAlias

import numpy as np

from howsure.core.arrays import Ints
from howsure.learning.controls import Controls
from howsure.learning.regression.basis import Basis, Kind

Feature: TypeAlias = tuple[tuple[int, int], ...]  # a product of columns, each named by its parent and its number
Term: TypeAlias = tuple[Feature, int]  # with one of the child's shapes

_MOST_FUNCTIONS = (120, 48, 24, 16, 12, 8, 6, 4, 3, 2, 1)  # of one kind and variable, tried in turn


class Block(NamedTuple):
    """`prior` is where its variance starts, as a multiple of a coefficient's sampling variance."""

    terms: list[Term]
    prior: float


class Parents(NamedTuple):
    """A family's parents, strongest first. The first `core` came from a graph. `named` ones came from the user."""

    variables: tuple[int, ...]
    core: int
    named: bool


class Program(NamedTuple):
    """How a kernel makes features: `gathers` of (parent, column), then `products` of two earlier features."""

    gathers: Ints
    products: Ints
    rows: list[int]  # of each feature that was asked for

    @property
    def size(self) -> int:
        return 1 + len(self.gathers) + len(self.products)


def program_for(features: Sequence[Feature]) -> Program:
    atoms = sorted({atom for feature in features for atom in feature})
    rows: dict[Feature, int] = {(): 0} | {(atom,): place for place, atom in enumerate(atoms, 1)}
    products: list[tuple[int, int]] = []
    for feature in features:
        for length in range(2, len(feature) + 1):
            if feature[:length] not in rows:
                products.append((rows[feature[: length - 1]], rows[feature[length - 1 : length]]))
                rows[feature[:length]] = len(atoms) + len(products)
    gathers, pairs = (np.array(part, np.int64).reshape(-1, 2) for part in (atoms, products))
    return Program(gathers, pairs, [rows[feature] for feature in features])


def standing_blocks(parents: Sequence[Basis], child: Basis, roles: Parents, controls: Controls) -> list[Block]:
    """The terms that are always kept, however little the data shows of them."""
    functions = [(basis.of_kind(Kind.TREND), basis.of_kind(Kind.BEND)) for basis in (*parents, child)]
    leading = functions[-1][0][:1] if functions[-1][1] else functions[-1][0]  # a scale's or a number's one trend
    trend_prior = controls.named_trend_prior if roles.named else controls.trend_prior

    def main_effects(most: int) -> Iterator[tuple[int, list[int], list[int], float]]:
        trends, bends = (shapes[:most] for shapes in functions[-1])
        for place, (columns, waves) in enumerate(functions[:-1]):
            yield place, columns[: most * most], trends, trend_prior
            yield place, parents[place].of_kind(Kind.OUTLIER), trends, controls.outlier_prior
            yield place, columns[: most * most], child.of_kind(Kind.OUTLIER), controls.outlier_prior
            yield place, waves[:most], leading[:most], controls.bend_prior
            yield place, columns[: most * most], bends[: math.isqrt(most) + 1], controls.spread_prior

    for most in _MOST_FUNCTIONS:
        mains = list(main_effects(most))
        if sum(len(columns) * len(shapes) for _, columns, shapes, _ in mains) <= controls.most_coefficients:
            break
    blocks = [
        Block([(((place, column),), shape) for column in columns for shape in shapes], prior)
        for place, columns, shapes, prior in mains
    ]
    atoms = [
        [(place, column) for column in (columns[:1] if waves else columns)]
        for place, (columns, waves) in enumerate(functions[:-1])
    ]
    return [
        block for block in (*blocks, *_interactions(atoms, leading, roles, controls)) if block.terms and block.prior
    ]


def _interactions(
    atoms: list[list[tuple[int, int]]], shapes: list[int], roles: Parents, controls: Controls
) -> Iterator[Block]:
    """All that a table of the core parents has, and then other pairs, for as long as there is room."""

    def size(scope: tuple[int, ...]) -> int:
        return len(shapes) * math.prod(len(atoms[place]) for place in scope)

    scopes = [*combinations(range(len(atoms)), 2), *combinations(range(roles.core), 3)]
    scopes += combinations(range(roles.core), 4) if roles.core <= 6 else []
    scopes.sort(key=lambda scope: (scope[-1] >= roles.core, len(scope), size(scope), sum(scope)))
    kept, used = [], 0
    for scope in scopes:
        if 0 < size(scope) <= controls.most_interactions - used:
            kept.append(scope)
            used += size(scope)
    pairs = sum(size(scope) for scope in kept if len(scope) == 2)
    for scope in kept:
        prior = min(controls.interaction_prior / used, controls.trend_prior)
        if roles.named and len(scope) == 2:
            prior = max(prior, min((controls.named_pairs / pairs) ** 2, controls.named_trend_prior))
        terms = list(product(product(*(atoms[place] for place in scope)), shapes))
        yield Block(terms, prior)
