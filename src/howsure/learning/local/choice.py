"""Which kind of local model a family gets."""

import math

from howsure.core.arrays import Floats
from howsure.core.fit import Prior
from howsure.core.local import Cases, Family, Local, table_shape
from howsure.learning.local.cases import tabled
from howsure.learning.local.expert import ExpertTable
from howsure.learning.local.plain import PlainTable
from howsure.learning.local.shrunk import ShrunkTable
from howsure.learning.local.summarised import DirichletTable, OmittedTable
from howsure.learning.priors import table_prior

KINDS: dict[str, type[Local]] = {
    kind.kind: kind for kind in (PlainTable, ShrunkTable, DirichletTable, OmittedTable, ExpertTable)
}

_SMALL_TABLE_CELLS = 2**13
_MOST_TABLE_CELLS = 2**19
_FEWEST_CASES_PER_ROW = 0.25  # with fewer, hardly two cases share a row, and a large table can show nothing more


def wants_table(family: Family, prior: Prior, rows: float) -> bool:
    """A named prior means plain tables. So does one parent, whose rows are the crosstab that a user would check."""
    if prior.name != "default":
        return True
    if any(variable.grid is not None for variable in family):
        return False
    table_rows, states = table_shape(family)
    return (
        len(family) <= 2
        or table_rows * states <= _SMALL_TABLE_CELLS
        or (table_rows * states <= _MOST_TABLE_CELLS and rows >= _FEWEST_CASES_PER_ROW * table_rows)
    )


def borrows_strength(family: Family, prior: Prior) -> bool:
    return prior.name == "default" and len(family[-1].states) > 1 and sum(len(own.states) > 1 for own in family) > 2


def table_of(family: Family, prior: Prior, counts: Floats, completions: tuple[Floats, ...] = ()) -> Local:
    if borrows_strength(family, prior):
        return ShrunkTable(family, counts, completions)
    return plain_table(family, prior, counts, completions)


def with_cases(local: Local, family: Family, cases: Cases) -> Local:
    """A plain table starts to borrow strength where a parent that had one state gains another."""
    new = local.updated(family, cases)
    if isinstance(new, PlainTable) and new.counts is not None and not borrows_strength(local.family, new.prior):
        return ShrunkTable(family, new.counts, new.completions) if borrows_strength(family, new.prior) else new
    return new


def plain_table(
    family: Family, prior: Prior, counts: Floats, completions: tuple[Floats, ...] = (), given: Floats | None = None
) -> PlainTable:
    expert = None if prior.expert is None else table_prior(prior, family)
    return PlainTable(family, counts, Prior(prior.name, prior.size), completions, given, expert)


def listed_table(family: Family, prior: Prior, cases: Cases) -> Local:
    """For `parameters` and the report, where answers come from worlds. Only a small one keeps its completed tables."""
    cells = math.prod(table_shape(family))
    if cells > _MOST_TABLE_CELLS and prior.name == "default":
        return OmittedTable(family)
    return table_of(
        family, prior, *tabled(family, cases._replace(completions=()) if cells > _SMALL_TABLE_CELLS else cases)
    )
