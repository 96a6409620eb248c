"""How an answer and its interval are asked for."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

from howsure.core.dataset import Dataset
from howsure.core.errors import HowsureError

USUAL_DRAWS = 4000
FEWEST_DRAWS = 40
DEFAULT_SAMPLES = {"gibbs": 6_400, "likelihood-weighting": 100_000}
INFERENCES = ("auto", "exact", *DEFAULT_SAMPLES)
FEWEST_SAMPLES, MOST_SAMPLES = 200, 10**10


@dataclass(frozen=True)
class IntervalSettings:
    method: str = "posterior"
    level: float = 0.95
    draws: int = USUAL_DRAWS  # in all, over every prior and member
    seed: int = 0
    fixed_graph: bool = False
    data: Dataset | None = None  # the rows that the fit counted, where they are at hand
    inference: str = "auto"
    samples: int | None = None
    draws_chosen: bool = False  # by the user; if not, sampled answers take fewer
    identity: str = ""  # of the fit
    few_worlds: bool = False  # then an interval comes from their mean and variance, as their quantiles would be noisy
    freedom: float = math.inf  # of a design's variances

    @cached_property
    def tails(self) -> tuple[float, float]:
        return (1 - self.level) / 2, (1 + self.level) / 2

    @cached_property
    def student_tails(self) -> tuple[float, float]:
        """Those at which a normal interval is as wide as Student's, as the variance is itself estimated."""
        if (freedom := 1 / (1 / self.freedom + self.few_worlds / (self.draws - 1) + 1e-300)) > 1e6:
            return self.tails
        from scipy.special import ndtr, stdtrit

        tail = max(float(ndtr(stdtrit(freedom, self.tails[0]))), 1e-12)
        return tail, 1 - tail

    @cached_property
    def z(self) -> float:
        return -NormalDist().inv_cdf(self.tails[0])

    def rows(self) -> Dataset:
        if self.data is None:
            raise HowsureError(
                "The bootstrap resamples rows, and this model holds only their counts. "
                "Pass the table that it was fitted to as data= (--data)."
            )
        return self.data
