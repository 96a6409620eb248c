"""The single network of tables that is drawn, listed and exported, where answers come from worlds."""

from dataclasses import replace

import numpy as np

from howsure.core.arrays import Codes, Floats, Singles
from howsure.core.dataset import Dataset
from howsure.core.fit import DesignRecord, Member, Prior
from howsure.core.histogram import FEWEST_CASES
from howsure.core.local import Cases, Local
from howsure.core.network import Layout
from howsure.fitting.members import CasesOf, families_of, in_tables
from howsure.fitting.worlds.sample import Sample
from howsure.learning.design.contrasts import student_ratio
from howsure.learning.local.cases import table_rows
from howsure.learning.local.choice import listed_table
from howsure.learning.local.summarised import DirichletTable


def completed_cases(sample: Sample, completions: Codes) -> CasesOf:
    """Each family's cases in bins, on the lines that tell of its child."""

    def cases(family: tuple[int, ...]) -> Cases:
        weights = sample.weights * sample.fitted_on.get(family[-1], True)
        tables = [Dataset(schema, codes, weights) for codes in completions]
        return in_tables(tables, int(len(tables) > 1))(family)

    schema = sample.schema.binned
    return cases


def projected(layout: Layout, prior: Prior, cases: CasesOf) -> Member:
    tables = (listed_table(layout.variables(family[-1]), prior, cases(family)) for family in families_of(layout))
    return Member(layout, tuple(tables))


def under_design(main: Member, prior: Prior, sample: Sample, completions: Codes, design: DesignRecord) -> Member:
    """With each table row as unsure as the worlds' weights make it."""

    def surveyed(local: Local, family: tuple[int, ...]) -> Local:
        if (counts := local.counts) is None:
            return local
        codes, shape, used = completions[:, family], local.shape, sample.fitted_on.get(family[-1], True)
        places = np.array(
            [table_rows(local.family, table[:-1].astype(np.int64)) * shape[1] + table[-1] for table in codes]
        )
        effects = design_effects(places, sample.world_weights * used, shape) * student_ratio(design.freedom) ** 2
        support = counts.sum(axis=1, keepdims=True)
        strengths = local.pseudo(local.groups - 1).sum(axis=1, keepdims=True) * (prior.name != "mle")
        return DirichletTable(
            local.family, counts, np.maximum(local.values * (support + strengths) - counts, 0), effects
        )

    return replace(main, locals=tuple(map(surveyed, main.locals, families_of(main.layout))))


def design_effects(places: np.ndarray, weights: Singles, shape: tuple[int, int]) -> Floats:
    """Each row's variance between worlds over that of independent cases. Thin rows take the table's."""
    rows, kinds = np.unique(places // shape[1], return_inverse=True)
    cells, size = kinds.reshape(places.shape) * shape[1] + places % shape[1], len(rows) * shape[1]
    counts = np.array([np.bincount(cells[world % len(cells)], own, size) for world, own in enumerate(weights)])
    counts = counts.reshape(len(weights), len(rows), shape[1])
    mean = counts.mean(axis=0)
    shares = mean / np.maximum(mean.sum(axis=1, keepdims=True), 1e-300)
    seen = (counts - counts.sum(axis=2, keepdims=True) * shares).var(axis=0, ddof=1).sum(axis=1)
    expected = (mean * (1 - shares)).sum(axis=1)
    effects = np.full(shape[0], overall := (seen.sum() + 1) / (expected.sum() + 1))
    effects[rows] = (seen + FEWEST_CASES * overall) / (expected + FEWEST_CASES)
    return effects
