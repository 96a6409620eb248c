"""Fitting one family: its terms and prior variances from the rows as they are, and then its coefficients in each world.

The variances follow MacKay's (1992) rule. A world minimises its own weighted loss, with the prior centred on a draw
from that prior, which for a linear model is a draw from the posterior (Oliver, He and Reynolds 1996).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Codes, Floats, Ints, Singles
from howsure.core.local import Family
from howsure.learning.controls import Controls
from howsure.learning.regression import kernels, selection
from howsure.learning.regression.basis import Basis, Kind
from howsure.learning.regression.descent import descend, workspace
from howsure.learning.regression.kernels import BLOCK
from howsure.learning.regression.model import Regression, aligned, flattened
from howsure.learning.regression.terms import Block, Parents, Term, program_for, standing_blocks

_INTERCEPT_VARIANCE, _LARGEST_VARIANCE = 16.0, 1e6
_LEAST_NOISE = 0.02  # of a shape's variance: parents that fix their child must not loosen its prior without end
_MOST_ROUNDS, _STEPS_PER_ROUND, _MOST_STEPS = 14, 4, 40
_SETTLED_GAIN, _TOLERANCE = 0.5, 0.02  # in log-likelihood
_TOLERANCE_EACH = 0.002  # and for each coefficient, which leaves it a sixteenth of a standard error off
_ROUGH = 10  # times the tolerance, for a fit that only serves to fill in blanks
_STALE_GAIN = 0.03  # for each case: a fit that has gained less has much the same information, which is dear to find


class Cases(NamedTuple):
    """Lines of one family. Each outcome is a stretch of the child's cells, as in `kernels`.

    The first axis of each is 1, or the lanes where blanks are filled differently in each. `weights` are the table's
    own, and `cases` how many rows each line stands for.
    """

    parents: Codes  # (1 or lanes, parents, lines)
    lows: Singles  # (1 or lanes, lines)
    highs: Singles
    weights: Floats  # (lines,)
    lane_weights: Singles  # (lanes, lines)
    effects: Floats | float = 1.0  # under a design, the cases of each of the child's cells that are worth one

    def mixed(self) -> "Cases":
        """One table, whose lines come from the lanes in turn."""
        lines = np.arange(len(self.weights))
        parents = self.parents[lines % len(self.parents), :, lines].T[None] if len(self.parents) > 1 else self.parents
        lows, highs = (ends[lines % len(ends), lines][None] for ends in (self.lows, self.highs))
        return Cases(
            np.ascontiguousarray(parents),
            lows,
            highs,
            self.weights,
            self.weights[None].astype(np.float32),
            self.effects,
        )


def _in_blocks(lines: np.ndarray, fill: float) -> Singles:
    blocks = -(-lines.shape[-1] // BLOCK)
    found = aligned((*lines.shape[:-1], blocks * BLOCK))
    found[..., : lines.shape[-1]], found[..., lines.shape[-1] :] = lines, fill
    return found.reshape(*lines.shape[:-1], blocks, BLOCK)


class Terms:
    """Blocks laid out for the kernels. Coefficients are the intercepts, and then the terms in the order of shapes."""

    def __init__(self, blocks: list[Block], bases: Sequence[Basis], child: Basis) -> None:
        self.blocks, self.cells = blocks, child.columns.shape[1]
        ordered = sorted(
            ((term, number) for number, block in enumerate(blocks, 1) for term in block.terms),
            key=lambda pair: pair[0][1],
        )
        self.terms: list[Term] = [term for term, _ in ordered]
        self.block_of = np.array([0] * self.cells + [number for _, number in ordered])
        self.program = program_for([feature for feature, _ in self.terms])
        used, shapes = np.unique(np.array([shape for _, shape in self.terms], np.int64), return_inverse=True)
        self.shapes = child.columns[used]
        self.places = np.column_stack((np.array(self.program.rows, np.int64), shapes))
        self._table, self._gathers = flattened([basis.columns for basis in bases], self.program)
        self.size, self.work = len(self.block_of), aligned((3 * self.cells + len(used) + 3, BLOCK))

    def design(self, parents: Codes) -> Singles:
        design = aligned((-(-parents.shape[1] // BLOCK), self.program.size, BLOCK))
        kernels.fill_design(parents, self._table, self._gathers, self.program.products, 0, design)
        return design

    def information(self, design: Singles, shares: Singles, weights: Singles) -> Floats:
        """Its upper triangle."""
        matrix = np.zeros((self.size, self.size))
        kernels.add_information(design, shares, weights, self.places, self.shapes, self.work, matrix)
        return matrix

    def independent_information(self, design: Singles, shares: Floats, weights: Singles) -> Floats:
        """Were the child's `shares` the same in every row: a Kronecker product, and so quick."""
        features = design.transpose(1, 0, 2).reshape(design.shape[1], -1) * np.sqrt(weights.ravel())
        shapes: Floats = np.vstack((np.eye(self.cells), self.shapes))
        centred = shapes - (shapes @ shares)[:, None]
        rows = np.append(np.zeros(self.cells, np.int64), self.places[:, 0])
        columns = np.append(np.arange(self.cells), self.cells + self.places[:, 1])
        products, covariances = features @ features.T, (centred * shares) @ centred.T
        return np.triu(products[rows][:, rows] * covariances[columns][:, columns])

    def places_in(self, larger: "Terms") -> list[int]:
        places = {term: place for place, term in enumerate(larger.terms, self.cells)}
        return [*range(self.cells), *map(places.__getitem__, self.terms)]


def inverse(upper: Floats, precisions: Floats) -> Floats:
    """Of a matrix plus a diagonal. Rounding in single precision can leave it a little short of positive definite."""
    from scipy.linalg import lapack

    for jitter in (1e-6, 1e-4, 1e-2, 1.0, 1e2):
        matrix = upper.copy()
        matrix.reshape(-1)[:: len(matrix) + 1] += precisions + jitter * np.abs(upper.diagonal())
        root, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if not failed:
            break
    half = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    whole = half.T + half
    whole.reshape(-1)[:: len(whole) + 1] /= 2
    return np.ascontiguousarray(whole)


class FamilyFit:
    """One family's regression as it is being fitted. It keeps its state, so that refilled blanks cost few steps."""

    def __init__(
        self, family: Family, bases: Sequence[Basis], child: Basis, roles: Parents, cases: Floats, controls: Controls
    ) -> None:
        """`cases` counts the child's cells."""
        self._family, self._bases, self._child, self._controls = family, bases, child, controls
        self._terms = Terms(standing_blocks(bases, child, roles, controls), bases, child)
        grid, shares = family[-1].grid, (cases + 0.5) / (cases + 0.5).sum()
        # One imagined case in all, so that nothing is impossible. A number's falls as its values do.
        self._imagined = np.full(len(cases), 1 / len(cases)) if grid is None else shares
        self._shares, self._intercepts = shares, np.log(shares) - np.log(shares).mean()
        self._values = self._centre()
        self._variances = np.full(len(self._terms.blocks) + 1, np.nan)
        self._tails = np.ones(self._terms.size)  # each coefficient's variance over its block's
        self._information = self._covariance = self._lanes = np.zeros((0, 0))
        self._selected = 0
        self._gained = 0.0  # since the information was found

    def _centre(self) -> Floats:
        return np.pad(self._intercepts, (0, self._terms.size - self._terms.cells))

    @property
    def _is_saturated(self) -> bool:
        """Whether its terms can already make any table."""
        *sizes, cells = (len(variable.cell_states) for variable in self._family)
        plain = all((basis.kinds == Kind.TREND).sum() < basis.columns.shape[1] for basis in (*self._bases, self._child))
        return not sizes or (plain and len(self._terms.terms) >= (math.prod(sizes) - 1) * (cells - 1))

    def settle(self, cases: Cases, rounds: int) -> None:
        """Find the variances, and in so many further rounds the terms that the residuals ask for."""
        cases = cases.mixed()
        for left in range(rounds, -1, -1):
            shares, outcomes, weights = self._settle_variances(cases)
            if not left or self._is_saturated or not self._select(cases, shares, outcomes, weights):
                break

    def _settle_variances(self, cases: Cases) -> tuple[Singles, Singles, Singles]:
        terms, design, total = self._terms, self._terms.design(cases.parents[0]), max(cases.weights.sum(), 1e-9)
        lows, highs, weights = _in_blocks(cases.lows[0], 0), _in_blocks(cases.highs[0], 1), _in_blocks(cases.weights, 0)
        censored, imagined = _is_censored(cases), (self._imagined * cases.effects / total).astype(np.float32)
        shares, outcomes = aligned((2, len(design), terms.cells, BLOCK))
        blocks, sizes, centre = terms.block_of, np.bincount(terms.block_of), self._centre()
        priors = np.array([0, *(block.prior for block in terms.blocks)])
        independent = terms.independent_information(design, self._shares, weights)
        if not self._information.size:
            self._information, self._gained = independent, np.inf if censored else 0
        overall = np.append(np.zeros(terms.cells), independent.diagonal()[terms.cells :])
        space, gain, change = workspace(terms.size), np.inf, np.inf
        tolerance = _TOLERANCE + _TOLERANCE_EACH * terms.size
        for turn in range(_MOST_ROUNDS):
            is_settled = gain < _SETTLED_GAIN + 2 * tolerance and change < _SETTLED_GAIN
            if is_settled or self._gained > _STALE_GAIN * total or turn == _MOST_ROUNDS - 1:
                model = terms.places, terms.shapes, self._values.astype(np.float32)
                kernels.shares_and_outcomes(design, lows, highs, *model, terms.work, shares, outcomes)
                if is_settled:
                    break
                # A range tells only as much as it rules out.
                known = weights * _ruled_out(shares, lows, highs) if censored else weights
                self._information, self._gained = terms.information(design, shares, known), 0
            information = self._information
            typical = np.bincount(blocks, np.maximum(information.diagonal(), _LEAST_NOISE * overall)) / sizes
            expected = np.append(_INTERCEPT_VARIANCE, (priors / (typical + 1e-3 * np.minimum(priors, 10) + 1e-12))[1:])
            self._variances = np.where(np.isnan(self._variances), expected, self._variances)
            precisions = 1 / self._prior_variances
            self._covariance = inverse(information, precisions)
            arrays = terms.places, terms.shapes, precisions, centre, self._covariance, _STEPS_PER_ROUND, tolerance
            gain = descend(
                design, lows, highs, weights, imagined, censored, *arrays, self._values, space[0], terms.work, space[1]
            )
            self._gained += gain
            freedom = np.bincount(blocks, np.maximum(1 - self._covariance.diagonal() * precisions, 0))
            squares = np.bincount(blocks, (self._values - centre) ** 2 / self._tails)
            wanted = np.minimum((squares + expected) / (freedom + 1), _LARGEST_VARIANCE)
            wanted[0] = max(wanted[0], _INTERCEPT_VARIANCE)
            change = (np.log(wanted / self._variances) ** 2 * (1 + freedom) * (1 - freedom / sizes)).max() / 4 * 10
            tails = self._wanted_tails(sizes)
            change = max(change, (np.log(tails / self._tails) ** 2).max() * 5)
            if turn < _MOST_ROUNDS - 2 and not (gain < _SETTLED_GAIN + 2 * tolerance and change < _SETTLED_GAIN):
                self._variances, self._tails = wanted, tails
        return shares, outcomes, weights

    @property
    def _prior_variances(self) -> Floats:
        return self._variances[self._terms.block_of] * self._tails

    def _wanted_tails(self, sizes: Ints) -> Floats:
        """A step of EM for Student's t, so that one large coefficient is not shrunk along with its block."""
        blocks, freedom = self._terms.block_of, self._controls.tail_freedom
        squares = (self._values**2 + self._covariance.diagonal()) / self._variances[blocks]
        tails = np.maximum(1 + (squares - 1) / (freedom + 1), 1)
        return np.where((blocks > 0) & (sizes[blocks] > 1), tails, 1)

    def _select(self, cases: Cases, shares: Singles, outcomes: Singles, weights: Singles) -> bool:
        old = self._terms
        lines = len(cases.weights)
        expected, seen = (part.transpose(1, 0, 2).reshape(old.cells, -1)[:, :lines] for part in (shares, outcomes))
        penalty = sum(self._controls.selection_penalties) / 2
        shortlist = selection.shortlist(
            self._bases,
            self._child,
            cases.parents[0],
            cases.weights,
            expected,
            seen,
            old.terms,
            penalty,
            self._selected,
        )
        if not shortlist.terms:
            return False
        trial = Terms([*old.blocks, Block(shortlist.terms, 0)], self._bases, self._child)
        information = trial.information(trial.design(cases.parents[0]), shares, weights)
        information = information + np.triu(information, 1).T
        place_of = {term: place for place, term in enumerate(trial.terms, trial.cells)}
        new, kept = [place_of[term] for term in shortlist.terms], old.places_in(trial)
        between = information[np.ix_(new, kept)]
        covariance = inverse(np.triu(information[np.ix_(kept, kept)]), 1 / self._prior_variances)
        variances = information[np.ix_(new, new)] - between @ covariance @ between.T
        chosen = selection.forward(shortlist, variances, np.diag(information)[new])
        if not chosen:
            if not _is_censored(cases):
                self._covariance = covariance
            return False
        blocks = [Block([shortlist.terms[place]], self._controls.trend_prior) for place, _ in chosen]
        self._terms = Terms([*old.blocks, *blocks], self._bases, self._child)
        self._selected += len(blocks)
        values, tails, places = np.zeros(self._terms.size), np.ones(self._terms.size), old.places_in(self._terms)
        values[places], tails[places] = self._values, self._tails
        self._values, self._tails = values, tails
        self._information = np.triu(information[np.ix_(*[self._terms.places_in(trial)] * 2)])
        self._gained = np.inf if _is_censored(cases) else 0
        self._variances = np.append(self._variances, [size**2 for _, size in chosen])
        return True

    def refitted(self, cases: Cases, random: np.random.Generator, roughly: bool = False) -> Regression:
        """In each lane. `random` must start alike each time, so that a world keeps its prior."""
        terms, lanes, centre = self._terms, len(cases.lane_weights), self._centre()
        variances, censored = self._prior_variances, _is_censored(cases)
        noise = random.standard_normal((lanes, terms.size))
        imagined = imagined_cases(self._imagined, lanes, random) * cases.effects
        if lanes > 1:
            noise = (noise - noise.mean(axis=0)) * np.sqrt(lanes / (lanes - 1))
        if not self._controls.prior_noise:
            noise, imagined = 0 * noise, 0 * imagined + self._imagined
        imagined = (imagined / max(cases.weights.sum(), 1e-9)).astype(np.float32)
        if self._lanes.shape != (lanes, terms.size):
            self._lanes = np.tile(self._values, (lanes, 1))
        lows, highs, weights = _in_blocks(cases.lows, 0), _in_blocks(cases.highs, 1), _in_blocks(cases.lane_weights, 0)
        precisions, centres = 1 / variances, centre + noise * np.sqrt(variances)
        singles, vectors = workspace(terms.size)
        tolerance = (_TOLERANCE + _TOLERANCE_EACH * terms.size) * (_ROUGH if roughly else 1)
        for lane, values in enumerate(self._lanes):
            if lane < len(cases.parents):
                design = terms.design(cases.parents[lane])
            rows = design, lows[lane % len(lows)], highs[lane % len(highs)], weights[lane], imagined[lane], censored
            prior = precisions, centres[lane], self._covariance
            descend(
                *rows, terms.places, terms.shapes, *prior, _MOST_STEPS, tolerance, values, singles, terms.work, vectors
            )
        return Regression.of(self._family, self._bases, self._child.columns, terms.terms, self._lanes)


def imagined_cases(means: Floats, lanes: int, random: np.random.Generator) -> Floats:
    """A prior's cases in each lane, on a first axis.

    Each takes its own stratum of the Gamma, since so few lanes would often miss its long tail.
    """
    from scipy.special import gammaincinv

    levels = random.permuted(np.broadcast_to(np.arange(lanes), (*means.shape, lanes)), axis=-1)
    levels = np.moveaxis(levels + random.random(levels.shape), -1, 0) / lanes
    return np.where(means > 0, gammaincinv(np.maximum(means, 1e-12), levels), 0)


def _is_censored(cases: Cases) -> bool:
    return bool((cases.highs - cases.lows != 1).any() or (cases.lows != np.floor(cases.lows)).any())


def _ruled_out(shares: Singles, lows: Singles, highs: Singles) -> Singles:
    cells = np.arange(shares.shape[1], dtype=np.float32)[:, None]
    inside = np.clip(np.minimum(highs[:, None], cells + 1) - np.maximum(lows[:, None], cells), 0, 1)
    return np.where(highs - lows > 1, 1 - (inside * shares).sum(axis=1), np.float32(1)).clip(0, 1)
