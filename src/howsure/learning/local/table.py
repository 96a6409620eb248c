"""What all local models share whose table of counts is all that they know."""

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.local import Cases, Family, Local
from howsure.learning.local.cases import added_completions, grown, tabled


class Table(Local):
    def _counts_with(self, family: Family, cases: Cases) -> tuple[Floats, tuple[Floats, ...]]:
        """Its counts and completions with these cases added."""
        own = np.zeros(self.shape) if self.counts is None else self.counts
        counts, *completions = (grown(table, self.family, family) for table in (own, *self.completions))
        new, new_completions = tabled(family, cases)
        return counts + new, added_completions(counts, completions, new, new_completions)
