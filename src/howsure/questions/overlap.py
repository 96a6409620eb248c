"""Where a kind of case never has the state that an intervention sets, no row says what would follow.

Each world takes its own arbitrary outcome for such cases, so that an interval is as wide as that ignorance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.conditional import Conditional, Refit, Values
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.local import Family
from howsure.core.schema import Schema, Variable
from howsure.graphs.separation import reached
from howsure.inference.worlds.drawing import lattice
from howsure.questions.counterfactuals import extended

# A kind of case lacks a state where its chance of it is under both this share of the overall chance, and so many cases
# over all the rows. Otherwise a state that is rare everywhere, or a thin edge of a large table, would count too.
RARER, FEWEST_CASES = 0.1, 10
NEGLIGIBLE, WORTH_SAYING = 1e-3, 0.02  # shares of the cases
_SUPPORTED = Variable("supported", ("no", "yes"))
_ARBITRARY_DIMENSION = 10_000

Ask = Callable[[Refit, Evidence, Sequence[int] | None], Floats]  # to (results, lanes)


@dataclass(frozen=True, eq=False)
class _Support(Conditional):
    """Whether the parents leave a variable at least the `least` chance of a state, and any further parent says yes."""

    family: Family
    inner: Conditional
    state: int
    least: float

    @property
    def lanes(self) -> int:
        return self.inner.lanes

    @property
    def cost(self) -> int:
        return self.inner.cost

    def probabilities(self, parents: Sequence[Values], rows: int) -> Floats:
        count, cells = len(self.inner.family) - 1, self.inner.family[-1].cell_states == self.state
        holds = self.inner.probabilities(parents[:count], rows)[:, cells].sum(axis=1) >= self.least
        for earlier in parents[count:]:
            holds = holds & (earlier.cells == 1)
        return np.stack((~holds, holds), axis=1).astype(np.float32)

    def take(self, lanes: slice) -> Self:
        return type(self)(self.family, self.inner.take(lanes), self.state, self.least)

    def document(self) -> NoReturn:
        raise NotImplementedError

    @classmethod
    def restored(cls, family: Family, document: dict[str, Any]) -> NoReturn:
        raise NotImplementedError


def is_overlap_checked(fit: Fit) -> bool:
    """An expert's tables are stated, and a named prior's say what they do of rows without cases."""
    return bool(fit.rows) and fit.prior.name == "default"


def with_ignorance(
    refit: Refit, evidence: Evidence, targets: Sequence[int] | None, found: Floats, ask: Ask, rows: float,
    worlds: range, observed: Evidence,
) -> tuple[Floats, float]:  # fmt: skip
    """`found` with the unsupported cases' outcome made arbitrary, and their share. `observed` cases need no support."""
    layout, sizes, seen = refit.layout, refit.layout.schema.fine.sizes, dict(observed.hard)
    settings = [(cause, state) for cause, state in evidence.do if layout.parents[cause] and seen.get(cause) != state]
    moved = reached([cause for cause, _ in settings], layout.children.__getitem__) - {*evidence.intervened}
    moved -= {*dict(evidence.hard), *(variable for variable, found in evidence.numbers if isinstance(found, float))}
    if not moved.intersection(range(len(sizes)) if targets is None else targets):
        return found, 0.0
    # Each mark takes in the one before, so that a treatment kept up for many steps needs no joint table of them all.
    supports, parents, marks = [], [*layout.parents], list[int]()
    for cause, state in sorted(settings, key=lambda setting: layout.order.index(setting[0])):
        overall = (
            ask(refit, Evidence(), (cause,))[layout.schema.variables[cause].cell_states == state].sum(axis=0).mean()
        )
        family = (*layout.variables(cause)[:-1], *[_SUPPORTED] * len(marks), _SUPPORTED)
        supports.append(_Support(family, refit.locals[cause], state, min(RARER * overall, FEWEST_CASES / rows)))
        parents, marks = [*parents, (*layout.parents[cause], *marks)], [len(parents)]
    marked = extended(refit, [_SUPPORTED] * len(supports), supports, parents)
    lacking = np.nan_to_num(1 - ask(marked, evidence, marks)[-1]).clip(0, 1)
    if lacking.mean() < NEGLIGIBLE:
        return found, float(lacking.mean())
    supported = np.nan_to_num(ask(marked, evidence.amended(Evidence(tuple((mark, 1) for mark in marks))), targets))

    def arbitrary(variable: int) -> Floats:
        return _arbitrary(layout.schema.variables[variable], worlds, sum(cause + state for cause, state in settings))

    if targets is None:
        starts, result = np.cumsum([0, *sizes]), found.copy()
        for variable in moved:
            cells = slice(*starts[variable : variable + 2])
            result[cells] = (1 - lacking) * supported[cells] + lacking * arbitrary(variable)
        return result, float(lacking.mean())
    joint, whole = np.ones((1, len(worlds))), found.reshape(*(sizes[target] for target in targets), -1)
    for axis, target in enumerate(targets):
        usual = whole.sum(axis=tuple(other for other in range(len(targets)) if other != axis))
        joint = (joint[:, None] * (arbitrary(target) if target in moved else usual)).reshape(-1, len(worlds))
    return (1 - lacking) * supported + lacking * joint, float(lacking.mean())


def lack_of_overlap(schema: Schema, evidence: Evidence, share: float) -> str:
    setting = Evidence(hard=evidence.do).describe(schema)
    return (
        f"Overlap is lacking: {share:.0%} of the cases are of a kind that almost never has {setting}. No row says how "
        "they would respond, so the interval allows for any outcome there."
    )


def _arbitrary(variable: Variable, worlds: range, key: int) -> Floats:
    """(cells, worlds): a number anywhere in its range, or any shares of the states."""
    size = len(variable.cell_states)
    uniforms = np.hstack([lattice(1, _ARBITRARY_DIMENSION + cell, worlds, key) for cell in range(size)]).T.astype(float)
    if (grid := variable.grid) is None:
        weights = (-np.log(uniforms.clip(1e-6, 1 - 1e-6))) ** min(max(size - 1, 1), 8)
        return weights / weights.sum(axis=0)
    places = np.interp(uniforms[0] * np.ptp(grid.centres) + grid.centres[0], grid.centres, np.arange(len(grid.centres)))
    return np.maximum(1 - np.abs(np.arange(size)[:, None] - places), 0)
