"""From a table's cases to the members of a fit. A family that several graphs have is estimated once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.dataset import Dataset
from howsure.core.fit import Member, Prior, Tally
from howsure.core.local import Cases, Local
from howsure.core.network import Layout
from howsure.core.schema import Schema
from howsure.io.tables import Scan
from howsure.learning.counts import count
from howsure.learning.local.cases import cases_of, merged, tabled
from howsure.learning.local.choice import table_of, wants_table, with_cases

Positions = tuple[int, ...]  # of a family
CasesOf = Callable[[Positions], Cases]


def families_of(layout: Layout) -> list[Positions]:
    return [layout.family(variable) for variable in range(len(layout.sizes))]


def wants_tables(layout: Layout, prior: Prior, rows: float) -> bool:
    return all(wants_table(layout.variables(variable), prior, rows) for variable in range(len(layout.sizes)))


def in_tables(tables: Sequence[Dataset], priors: int = 0) -> CasesOf:
    """The cases of one table of cells, or of completed tables that so many `priors` made in turn."""
    return partial(cases_of, tables, priors=priors)


def in_scan(table: Scan, schema: Schema, families: Iterable[Positions]) -> CasesOf:
    """The cases of complete rows, in memory that does not grow with them. Numbers are in the cells of `schema`."""
    merge = partial(_merged, schema)
    return table.reduce(partial(_chunk_cases, schema, list(dict.fromkeys(families))), merge).__getitem__


def _chunk_cases(schema: Schema, families: list[Positions], chunks: Iterable[Dataset]) -> dict[Positions, Cases]:
    found: dict[Positions, Cases] = {}
    for chunk in chunks:
        cells = [replace(chunk, schema=schema).fine]
        found = _merged(schema, found, {family: cases_of(cells, family) for family in families})
    return found


def _merged(schema: Schema, first: dict[Positions, Cases], second: dict[Positions, Cases]) -> dict[Positions, Cases]:
    both = first.keys() & second.keys()
    return (
        first
        | second
        | {own: merged(first[own], second[own], tuple(schema.variables[at] for at in own)) for own in both}
    )


def scanned_member(table: Scan, layout: Layout, prior: Prior) -> Member:
    """From a table without blanks, in one pass of the counting kernel."""
    counts = table.reduce(partial(chunk_counts, layout), add)
    return member_of_tally(Tally(layout, counts), prior)


def chunk_counts(layout: Layout, chunks: Iterable[Dataset]) -> Floats:
    return sum((count(layout, chunk) for chunk in chunks), np.zeros(layout.cells))


def member_of_tally(tally: Tally, prior: Prior) -> Member:
    layout = tally.layout
    tables = (table_of(layout.variables(own), prior, *tally.of(own)) for own in range(len(layout.sizes)))
    return Member(layout, tuple(tables))


def estimated(
    layouts: Sequence[tuple[Layout, float]], prior: Prior, cases: CasesOf, *, known: Member | None = None
) -> tuple[Member, ...]:
    """A member for each layout and weight. They have one schema, and share the tables of a `known` member."""
    variables = layouts[0][0].schema.variables
    found: dict[Positions, Local] = (
        {} if known is None else dict(zip(families_of(known.layout), known.locals, strict=True))
    )
    for positions in (family for layout, _ in layouts for family in families_of(layout)):
        if positions not in found:
            family = tuple(variables[position] for position in positions)
            found[positions] = table_of(family, prior, *tabled(family, cases(positions)))
    return tuple(
        Member(layout, tuple(map(found.__getitem__, families_of(layout))), weight) for layout, weight in layouts
    )


def updated(members: Sequence[Member], schema: Schema, cases: CasesOf) -> tuple[Member, ...]:
    """With these cases too, in a schema that may have more states."""
    found: dict[Local, Local] = {}
    renewed = []
    for member in members:
        layout = Layout(schema, member.layout.graph)
        for variable, local in enumerate(member.locals):
            if local not in found:
                found[local] = with_cases(local, layout.variables(variable), cases(layout.family(variable)))
        renewed.append(replace(member, layout=layout, locals=tuple(found[own] for own in member.locals)))
    return tuple(renewed)
