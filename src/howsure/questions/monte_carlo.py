"""The Monte Carlo error of a sampled answer, kept apart from the uncertainty due to data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.inference.sampling.gibbs import BAD_R_HAT
from howsure.inference.sampling.problem import Sampled
from howsure.intervals.spread import Spread

_FEW_EFFECTIVE = 200
_MUCH_NOISE = 0.5  # of the variance left in the draws


@dataclass(frozen=True)
class Sampling:
    """How an answer was sampled, and how far that alone may put it off.

    `errors` holds the Monte Carlo standard error of each number of the answer. `effective_size` is the independent
    samples that the worst of them is worth. `r_hat` is near 1 when Gibbs chains agree, and None without chains.
    `chosen` tells that the user asked for a sampler, or for so many samples.
    """

    sampler: str
    samples: int
    errors: dict[str, float]
    effective_size: float
    r_hat: float | None
    chosen: bool = False

    def __repr__(self) -> str:
        name = {"gibbs": "Gibbs sampling", "forward": "Forward sampling"}.get(self.sampler, "Likelihood weighting")
        error = max(
            error for label, error in self.errors.items() if label != "ratio" or "difference" not in self.errors
        )
        agreement = "" if self.r_hat is None else f", R-hat {self.r_hat:.3f}"
        return (
            f"{name}, {self.samples:,} samples: Monte Carlo error up to {error:.2g}, "
            f"effective sample size {self.effective_size:,.0f}{agreement}."
        )


class MonteCarlo(NamedTuple):
    """`noise` is, for each result, the share of its draws' variance that may be Monte Carlo error still."""

    sampler: str
    found: Sampled
    noise: Floats
    chosen: bool = False

    def part(self, results: slice) -> "MonteCarlo":
        values, errors, sizes, r_hats, samples = self.found
        found = Sampled(
            values[results], errors[results], sizes[results], None if r_hats is None else r_hats[results], samples
        )
        return self._replace(found=found, noise=self.noise[results])

    def of_results(self, values: Floats, errors: Floats) -> "MonteCarlo":
        """For other results that are made from all of these, and so are as shaky as the worst."""
        own, each = self.found, np.ones(len(values))
        r_hats = None if own.r_hats is None else each * own.r_hats.max()
        found = Sampled(values, errors, each * own.effective_sizes.min(), r_hats, own.samples)
        return self._replace(found=found, noise=each * self.noise.max())

    def summary(self, labels: Sequence[str]) -> Sampling:
        found = self.found
        errors, r_hat = (
            dict(zip(labels, found.errors.tolist(), strict=True)),
            None if found.r_hats is None else float(found.r_hats.max()),
        )
        return Sampling(self.sampler, found.samples, errors, float(found.effective_sizes.min()), r_hat, self.chosen)

    def allowed_for(self, spread: Spread, lowest: Floats | float = 0, highest: Floats | float = 1) -> Spread:
        """No interval claims more than the value itself is known."""
        values, errors = self.found[:2]
        with np.errstate(invalid="ignore"):
            low, high = np.fmax(values - 2 * errors, lowest), np.fmin(values + 2 * errors, highest)
        return replace(spread, lows=np.fmin(spread.lows, low), highs=np.fmax(spread.highs, high))

    def cautions(self, spread: Spread | None) -> Iterator[str]:
        if not self.found.errors.any():
            return
        other = "likelihood-weighting" if self.sampler == "gibbs" else "gibbs"
        advice = f'Raise samples= (--samples), or try inference="{other}" (--inference {other}).'
        advice = "Raise samples= (--samples)." if self.sampler == "forward" else advice
        if self.found.r_hats is not None and (r_hat := self.found.r_hats.max()) > BAD_R_HAT:
            yield f"The Gibbs chains disagree (R-hat {r_hat:.3g}), so this answer may be well off. {advice}"
        elif (size := self.found.effective_sizes.min()) < _FEW_EFFECTIVE:
            yield (
                f"The samples are worth only {size:.0f} independent ones, so this answer may be further off than its "
                f"Monte Carlo error says. {advice}"
            )
        if spread is not None:
            widest = int((sds := spread.sds.max(axis=0)).argmax())
            if self.noise[widest] > _MUCH_NOISE or self.found.errors[widest] > sds[widest]:
                yield (
                    "Monte Carlo error makes this interval wider than the data alone would. Raise samples= (--samples)."
                )


def denoised(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Pull the draws towards their mean, taking out only as much variance as is surely Monte Carlo error.

    Two runs in one draw differ by that error alone, which is how it is known.
    """
    both = (first + second) / 2
    used = ~np.isnan(both[0])
    if used.sum() < 2:
        return both, np.zeros(len(both))
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = both[:, used].mean(axis=1, keepdims=True)
        squares = (both[:, used] - mean) ** 2
        signals = squares - ((first - second)[:, used] / 2) ** 2
        total, doubt = squares.mean(axis=1), 2 * signals.std(axis=1) / math.sqrt(used.sum())
        kept = np.minimum(np.maximum(signals.mean(axis=1), 0) + doubt, total)
        pulled = np.isfinite(kept) & (total > 1e-24)
        draws = np.where(pulled[:, None], mean + (both - mean) * np.sqrt(kept / total)[:, None], both)
        return draws, np.where(pulled, 1 - np.maximum(signals.mean(axis=1), 0) / kept, 0)
