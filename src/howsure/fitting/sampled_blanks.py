"""The fit of a table whose blanks are filled by sampling: stochastic EM, and then multiple imputation."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.dataset import MISSING, Dataset
from howsure.core.fit import Member, Prior
from howsure.core.local import Cases
from howsure.core.network import Layout
from howsure.core.parallel import generator
from howsure.core.progress import track
from howsure.core.streams import Stream
from howsure.fitting.members import Positions, estimated, in_tables
from howsure.learning.missing.filling import Filler
from howsure.learning.resampling import in_order

TABLES = 20
ROUNDS = 3  # the start, from each family's complete lines, is right already if cells are missing completely at random
_TABLES_PER_ROUND, _SWEEPS = 2, 2
_LEAST_SEEN = 0.01


def completed_tables(data: Dataset, layout: Layout, prior: Prior, seed: int) -> list[Dataset]:
    """Tables that are each filled under its own draw of the parameters."""
    lines, random = in_order(data), generator(seed, Stream.FILLING)
    filler, cases = Filler(lines, random), in_tables([lines])
    for _ in track(range(ROUNDS), "Filling in blanks", ROUNDS):
        (member,) = estimated([(layout, 1.0)], prior, cases)
        cases = in_tables(list(_filled(filler, member, _TABLES_PER_ROUND, None)))
    (member,) = estimated([(layout, 1.0)], prior, _worth_of_seen(lines, cases))
    return list(track(_filled(filler, member, TABLES, random), "Filling in blanks", TABLES))


def tables_under(member: Member, data: Dataset, count: int, seed: int) -> list[Dataset]:
    """Completions of rows in the member's schema, each under a draw from what the member knows already."""
    random = generator(seed, Stream.FILLING)
    return list(_filled(Filler(in_order(data), random), member, count, random))


def _filled(filler: Filler, member: Member, tables: int, random: np.random.Generator | None) -> Iterator[Dataset]:
    for table in range(tables):

        @cache
        def drawn(variable: int, lane: range = range(table, table + 1)) -> Floats:
            local = member.locals[variable]
            return local.values if random is None else local.draw(lane.start % local.groups, lane, random)[..., 0]

        filler.sweep(member.layout, drawn, _SWEEPS * (1 if table else 2))
        yield filler.table


def _worth_of_seen(lines: Dataset, cases: Callable[[Positions], Cases]) -> Callable[[Positions], Cases]:
    """Filled cells are no evidence, so a family's parameters are drawn as loosely as its complete lines leave them."""

    def scaled(family: Positions) -> Cases:
        seen = lines.line_weights[(lines.codes[list(family)] != MISSING).all(axis=0)].sum() / lines.rows
        return (own := cases(family))._replace(counts=own.counts * max(seen, _LEAST_SEEN))

    return scaled
