"""The value of an answer that uses one uncertain table several times: its mean over the worlds.

A product of shared chances is not the product of their means, so the estimated tables would give another number.
"""

from collections.abc import Sequence

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.evidence import Evidence
from howsure.core.fit import Member
from howsure.core.sharing import repeats_within, sharing_of
from howsure.inference.exact import ancestral_tables


def needs_worlds(members: Sequence[Member], targets: Sequence[int] | None, evidence: Evidence) -> bool:
    def repeats(member: Member) -> bool:
        asked = range(len(member.locals)) if targets is None else targets
        return repeats_within(member, ancestral_tables(member.layout, [*asked, *evidence.observed], evidence))

    return any(sharing_of(member).shared and repeats(member) for member in members)


def mean_over_worlds(values: Floats, groups: Sequence[Floats]) -> Floats:
    """Worlds that rule the evidence out are left out. A result that no world moves keeps its exact value."""
    draws = groups[0] if len(groups) == 1 else np.hstack(groups)
    if not (possible := ~np.isnan(draws[0])).any():
        return values
    means = (draws if possible.all() else draws[:, possible]).mean(axis=1)
    return np.where(np.isclose(means, values, 1e-12, 0), values, means)
