"""Random questions about a table, with the answers that counting in its rows gives, and how a model compares."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
from scipy import stats

import howsure as hs
from howsure.core.ranges import Between

KINDS = ("state", "cut", "mean", "difference")
FEWEST_SEEN, FEWEST_IN_POPULATION, MISS_PENALTY = 30, 100, 40


@dataclass(frozen=True)
class Question:
    """`outcome` is a state, a cut, or for a difference the two sides. `unit` is the size of a large error."""

    kind: str
    target: str
    outcome: object
    given: dict
    counted: tuple
    truth: float
    unit: float

    def put_to(self, model):
        if self.kind == "state":
            found = model.query(self.target, self.given, threads=1)[self.outcome]
        elif self.kind == "cut":
            found, *_ = model.query(self.target, self.given, cuts=[self.outcome], threads=1).values()
        elif self.kind == "mean":
            found = model.mean(self.target, self.given, threads=1)
        else:
            found = model.compare(self.target, None, *self.outcome, given=self.given, threads=1).difference
        return found.value, found.low, found.high


def jeffreys(hits):
    shapes = hits.sum() + 0.5, (~hits).sum() + 0.5
    return shapes[0] / sum(shapes), *stats.beta.interval(0.95, *shapes)


def welch(*groups):
    """Student's interval for one group's mean, and Welch's for the first less the second."""
    variances = np.array([group.var(ddof=1) / len(group) for group in groups])
    freedom = variances.sum() ** 2 / sum(variances**2 / [len(group) - 1 for group in groups])
    value = groups[0].mean() - sum(group.mean() for group in groups[1:])
    return value, *stats.t.interval(0.95, freedom, value, np.sqrt(variances.sum()))


def matching(table, given):
    def test(name, finding):
        if isinstance(finding, Between):
            return pl.col(name).is_between(*(np.clip([finding.low, finding.high], -1e300, 1e300)))
        return pl.col(name) == finding

    return table.filter(*(test(*pair) for pair in given.items()))


class Asker:
    """Draws questions that enough of the `rows` bear on. Their truth is in the `population`."""

    def __init__(self, rows, population, numbers, labels, random):
        self._rows, self._population, self._numbers, self._labels = rows, population, numbers, labels
        self._random = random

    def questions(self, each):
        if len(self._numbers) + len(self._labels) < 2:
            return []
        attempts = ((self._attempt(kind) for _ in range(40 * each)) for kind in KINDS)
        return [question for some in attempts for question in islice(filter(None, some), each)]

    def _case(self):
        return self._population.row(int(self._random.integers(len(self._population))), named=True)

    def _finding(self, name, value):
        if name in self._labels:
            return value
        return hs.between(value, None) if self._random.random() < 0.5 else hs.between(None, value)

    def _attempt(self, kind):
        if not (targets := self._labels if kind == "state" else self._numbers):
            return None
        random, case, other = self._random, self._case(), self._case()
        target = targets[random.integers(len(targets))]
        others = [name for name in (*self._numbers, *self._labels) if name != target]
        names = [others[place] for place in random.permutation(len(others))[: random.integers(1, 3)]]
        sides = [given := {name: self._finding(name, case[name]) for name in names}]
        if kind == "difference":
            if (cause := names[0]) in self._numbers or case[cause] == other[cause]:
                return None
            sides.append(given | {cause: other[cause]})
        seen, whole = (
            [matching(table, side)[target].to_numpy() for side in sides] for table in (self._rows, self._population)
        )
        needed = FEWEST_SEEN if self._population is self._rows else FEWEST_IN_POPULATION
        if min(map(len, seen)) < FEWEST_SEEN or min(map(len, whole)) < needed:
            return None
        if kind in ("state", "cut"):
            holds, outcome = (np.equal, case[target]) if kind == "state" else (np.less_equal, other[target])
            if kind == "cut" and outcome >= self._rows[target].max():
                return None
            counted, truth = jeffreys(holds(seen[0], outcome)), holds(whole[0], outcome).mean()
            return Question(kind, target, outcome, given, counted, truth, 1)
        if not all(map(np.ptp, seen)):
            return None
        truth, unit = whole[0].mean() - sum(side.mean() for side in whole[1:]), 3 * self._rows[target].std()
        if kind == "mean":
            return Question(kind, target, None, given, welch(*seen), truth, unit)
        shared = {name: given[name] for name in names[1:]}
        return Question(kind, target, [{cause: side[cause]} for side in sides], shared, welch(*seen), truth, unit)


def judged(answered):
    """From pairs of a question and our (value, low, high). Errors and scores are multiples of counting's."""
    questions, ours = [question for question, _ in answered], np.array([found for _, found in answered]).T
    counted = np.array([question.counted for question in questions]).T
    truths, units = np.array([(question.truth, question.unit) for question in questions]).T
    width, counted_width = ours[2] - ours[1], counted[2] - counted[1]
    scale = np.maximum(counted_width, 0.02 * units)

    def error(found):
        return np.mean(np.abs(found[0] - truths) / scale)

    def miss(found):
        return np.maximum(np.maximum(found[1] - truths, truths - found[2]), 0)

    def score(found):
        return np.mean((found[2] - found[1] + MISS_PENALTY * miss(found)) / scale)

    return {
        "width": np.median(width / counted_width),
        "too wide": np.mean(width > np.maximum(3 * counted_width, 0.05 * units)),
        "too far": np.mean(np.abs(ours[0] - counted[0]) > scale),
        "coverage": np.mean(miss(ours) <= 1e-3 * units),
        "error": error(ours) / (error(counted) or np.nan),
        "score": score(ours) / score(counted),
    }
