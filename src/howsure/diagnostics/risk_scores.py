"""How well held-out probabilities of an event match what happened: discrimination, accuracy and calibration.

Each measure's error comes from its influence function, added up by the design. For the AUC that is DeLong's method.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Flags, Floats
from howsure.core.dataset import Design
from howsure.core.display import Displayed
from howsure.core.estimate import Estimate
from howsure.core.parallel import generator
from howsure.core.streams import Stream
from howsure.io.frames import Frame, frame_of
from howsure.learning.design.contrasts import Totals

_METHOD = "cross-validation"
_GROUPS, _FEWEST_IN_GROUP = 10, 20
_NEAREST = 1e-12  # to 0 or 1, for a probability's log-odds
_MOST_STEPS = 60
_FEW_EVENTS = 20


class RiskGroup(NamedTuple):
    rows: float
    predicted: float
    observed: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class PredictionCheck(Displayed):
    """Cross-validated measures of the probability of one `event`, which `events` of the `rows` had.

    Well-calibrated probabilities have a `calibration_slope` of 1 and a `calibration_intercept` of 0.
    """

    event: str
    rows: float
    events: float
    rate: float  # with any survey weights
    folds: int
    auc: Estimate
    brier: Estimate
    log_loss: Estimate
    calibration_slope: Estimate
    calibration_intercept: Estimate
    warnings: tuple[str, ...]
    _groups: tuple[RiskGroup, ...]
    _library: str

    def table(self) -> Frame:
        """A frame of rows, predicted, observed, low and high, for groups of rising risk."""
        lines = [
            (rows, predicted, observed.value, observed.low, observed.high) for rows, predicted, observed in self._groups
        ]
        names = ("rows", "predicted", "observed", "low", "high")
        return frame_of(dict(zip(names, np.array(lines).T, strict=True)), self._library)


class HeldOut:
    """Lines with a predicted chance, and whether the event happened. Both outcomes must occur.

    Each case also stands for others whose outcome was censored: for `boosts` cases in all.
    """

    def __init__(
        self,
        chances: Floats,
        happened: Flags,
        weights: Floats,
        design: Design | None,
        level: float,
        boosts: Floats | float = 1.0,
    ) -> None:
        from scipy.special import ndtri, stdtrit

        self._chances, self._happened, self._level = chances, happened, level
        self._shares, self._rows = weights * boosts / (weights * boosts).sum(), float(weights.sum())
        self._boosts = boosts * self._rows / (weights * boosts).sum()
        self._totals = Totals.of(design, generator(0, Stream.DESIGN)) if design else None
        self._cases = np.ones(len(weights)) if design and design.weight_total else weights
        self._quantile = float(stdtrit(design.freedom, (1 + level) / 2) if design else ndtri((1 + level) / 2))

    def check(self, event: str, folds: int, library: str) -> PredictionCheck:
        chances, happened = self._chances, self._happened
        logits = _logit(chances.clip(_NEAREST, 1 - _NEAREST))
        with np.errstate(divide="ignore"):
            losses = -np.log(np.where(happened, chances, 1 - chances))
        events, rows = float(self._cases @ happened), float(self._cases.sum())
        slope, log_loss = self._slope(logits), self._mean_loss(losses)
        intercept = self._last_coefficient(np.ones((len(logits), 1)), logits)
        warnings = {
            f"Only {min(events, rows - events):,.0f} rows have the rarer outcome, so the intervals are rough.": (
                min(events, rows - events) < _FEW_EVENTS
            ),
            "The predictions never vary, or part the outcomes fully, so there is no calibration slope.": slope.sd
            is None,
            "A held-out row had probability 0, so the log-loss is infinite. Use a prior that allows for it.": (
                log_loss.sd is None
            ),
        }
        return PredictionCheck(
            event, rows, events, float(self._shares @ happened), folds, self._auc(min(events, rows - events)),
            self._mean_loss((chances - happened) ** 2, 1), log_loss, slope, intercept,
            tuple(text for text, applies in warnings.items() if applies), self._groups(), library,
        )  # fmt: skip

    def _error(self, influences: Floats) -> float:
        """The standard error of the weighted mean of these, which is 0."""
        if (totals := self._totals) is None:
            return math.sqrt(self._shares @ (self._boosts * influences**2) / max(self._rows - 1, 1))
        by_unit = np.bincount(totals.units, self._shares * influences * totals.factors, totals.count)
        return float(np.linalg.norm(totals.centred(by_unit.astype(np.float64)[:, None])))

    def _estimate(self, value: float, error: float, low: float, high: float) -> Estimate:
        return Estimate(float(value), error, float(low), float(high), self._level, _METHOD)

    def _auc(self, rarer_cases: float) -> Estimate:
        happened, ranks = self._happened, np.unique(self._chances, return_inverse=True)[1]
        rate = self._shares @ happened
        events, others = (np.bincount(ranks, self._shares * side) for side in (happened / rate, ~happened / (1 - rate)))
        beaten, beating = np.cumsum(others) - others / 2, 1 - np.cumsum(events) + events / 2
        auc = float(np.clip(events @ beaten, 0, 1))
        error = self._error(np.where(happened, (beaten[ranks] - auc) / rate, (beating[ranks] - auc) / (1 - rate)))
        if min(auc, 1 - auc) < _NEAREST:
            # So many independent pairs were all in order, which has a chance of the AUC to that power at most.
            pairs = rarer_cases if self._totals is None else min(rarer_cases, self._totals.count)
            bound = ((1 - self._level) / 2) ** (1 / pairs)
            return self._estimate(round(auc), error, *((bound, 1) if auc > 0.5 else (0, 1 - bound)))
        reach = self._quantile * error / (auc * (1 - auc))
        return self._estimate(auc, error, *_expit(_logit(np.array(auc)) + np.array([-reach, reach])))

    def _mean_loss(self, losses: Floats, most: float = math.inf) -> Estimate:
        """Losses are skewed, so the interval is even on the scale of logarithms."""
        if np.isinf(mean := self._shares @ losses):
            return Estimate(math.inf, level=self._level, method=_METHOD)
        error = self._error(losses - mean)
        factor = math.exp(self._quantile * error / (mean or 1))
        return self._estimate(mean, error, mean / factor, min(mean * factor, most))

    def _slope(self, logits: Floats) -> Estimate:
        events, others = logits[self._happened], logits[~self._happened]
        if min(events.max() - others.min(), others.max() - events.min()) <= 1e-9:
            return Estimate(math.nan, level=self._level, method=_METHOD)
        centred = logits - self._shares @ logits
        return self._last_coefficient(np.column_stack((np.ones(len(logits)), centred)), np.zeros(len(logits)))

    def _last_coefficient(self, columns: Floats, offsets: Floats) -> Estimate:
        """Of a logistic regression of the event, by Newton's method."""
        signs, coefficients = 1 - 2.0 * self._happened, np.zeros(columns.shape[1])

        def loss(coefficients: Floats) -> float:
            return float(self._shares @ np.logaddexp(0, signs * (offsets + columns @ coefficients)))

        for _ in range(_MOST_STEPS):
            fitted = _expit(offsets + columns @ coefficients)
            inverse = np.linalg.pinv(columns.T * (self._shares * fitted * (1 - fitted)) @ columns)
            influences = (self._happened - fitted)[:, None] * columns @ inverse
            step, before = self._shares @ influences, loss(coefficients)
            while loss(coefficients + step) > before:
                step /= 2
            coefficients += step
            if np.abs(step).max() < 1e-9:
                break
        value, error = coefficients[-1], self._error(influences[:, -1])
        return self._estimate(value, error, value - self._quantile * error, value + self._quantile * error)

    def _groups(self) -> tuple[RiskGroup, ...]:
        """Of about equal weight. Lines with the same prediction stay together."""
        count = int(np.clip(self._cases.sum() // _FEWEST_IN_GROUP, 2, _GROUPS))
        ranks = np.unique(self._chances, return_inverse=True)[1]
        shares = np.bincount(ranks, self._shares)
        groups = ((np.cumsum(shares) - shares / 2) * count).astype(np.int64)[ranks]
        return tuple(self._group(groups == number) for number in np.unique(groups))

    def _group(self, within: Flags) -> RiskGroup:
        """Wilson's interval, on as many cases as the group is worth by the design."""
        shares, rows = self._shares * within / (self._shares @ within), float(self._cases @ within)
        rate, worth = min(float(shares @ self._happened), 1), rows
        error = self._error((self._happened - rate) * within / (self._shares @ within))
        if self._totals is not None:
            units = len(np.unique(self._totals.units[within]))
            worth = min(rows, rate * (1 - rate) / error**2 if error > _NEAREST else units)
        elif np.ptp(self._boosts):
            worth = float(self._shares @ within) * self._rows / float(shares @ (self._boosts * within))  # Kish's
        pull = self._quantile**2 / worth
        middle, reach = rate + pull / 2, math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        ends = np.clip(np.array([middle - reach, middle + reach]) / (1 + pull), (0, rate), (rate, 1))
        return RiskGroup(rows, float(shares @ self._chances), self._estimate(rate, error, *ends))


def _logit(chances: Floats) -> Floats:
    return np.log(chances) - np.log1p(-chances)


def _expit(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))
