"""What an answer from stored worlds rests on: its findings, and the rows that have them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.parallel import on_threads
from howsure.inference.worlds.cases import Cases
from howsure.inference.worlds.findings import Findings
from howsure.intervals.cautions import FEW_CASES
from howsure.intervals.settings import IntervalSettings
from howsure.questions.case_by_case import solved_cases
from howsure.questions.in_refits import Effort
from howsure.questions.requests import Request
from howsure.questions.subsets import Subset, with_subsets

_NAMED_SHARE = 0.9


class Account(NamedTuple):
    """An answer's variance, shared between the target before any finding, which is last, and each of the `findings`.

    Those are in order, the largest share first.
    """

    findings: list[int]
    shares: Floats

    @classmethod
    def of(cls, fit: Fit, request: Request, settings: IntervalSettings, result: int | slice = slice(None)) -> "Account":
        """A finding's share goes by how far the worlds differ on what it adds to the others."""
        every = frozenset(findings := [*request.evidence.intervened, *request.evidence.observed])
        subsets = [every, Subset(), *(every - {finding} for finding in findings)]
        found = with_subsets(fit, request, subsets, replace(settings, method="posterior"), roughly=subsets)
        answer, prior, *without = (np.hstack(found[kept].groups)[result] for kept in subsets)
        variances = np.array([np.nanvar(draws, axis=-1).sum() for draws in (*(answer - own for own in without), prior)])
        order = np.argsort(-variances[:-1], kind="stable")
        return cls([findings[place] for place in order], variances[[*order, -1]] / (variances.sum() or 1))

    @property
    def leading(self) -> list[int]:
        """The findings that hold nine tenths of what all of them add."""
        shares = self.shares[:-1]
        return self.findings[: 1 + np.count_nonzero(shares.cumsum() < _NAMED_SHARE * shares.sum())]


def as_seen(fit: Fit, evidence: Evidence) -> Evidence:
    """As a crosstab would have it: what is set counts as observed, and an exact number as its bin."""
    exact = {variable: number for variable, number in evidence.numbers if isinstance(number, float)}
    bins = [(variable, fit.schema.variables[variable].index(number)) for variable, number in exact.items()]
    soft = tuple((variable, tuple(weight / max(weights) for weight in weights)) for variable, weights in evidence.soft)
    ranges = tuple(pair for pair in evidence.numbers if pair[0] not in exact)
    return Evidence(tuple(sorted((*evidence.hard, *evidence.do, *bins))), soft, (), ranges)


def matching_rows(fit: Fit, targets: Sequence[int], evidence: Evidence, subsets: Sequence[Collection[int]]) -> Floats:
    """About how many rows have each subset of the findings, and no blank there or in the targets.

    A model holds no rows, so these are the numbers that it expects.
    """
    seen, filled = as_seen(fit, evidence), _filled_shares(fit)

    def in_graph(number: int) -> Floats:
        schema = (refit := fit.worlds[number]).layout.schema
        kept = np.array([[variable in subset for subset in subsets] for variable in range(len(schema))])
        cases, effort = Cases.parts_of(Findings.of(schema, seen), kept), Effort.of(0, fit.seed, number * refit.lanes)
        return np.exp(solved_cases(refit, cases, None, effort, roughly=True)[1]).mean(axis=0)

    chances = np.mean(list(on_threads(in_graph, range(len(fit.worlds)))), axis=0)
    return fit.rows * chances * [filled[list({*targets, *subset})].prod() for subset in subsets]


def _filled_shares(fit: Fit) -> Floats:
    """Of each variable's cells, the share that was not blank."""
    blanks = {note.column: note.missing for note in fit.origin.notes}
    counts = np.array([blanks.get(variable.name, 0) * (variable.blank_state is None) for variable in fit.schema])
    # The notes count lines and not cases, so they only say how the fit's blanks are shared out.
    counts = counts * (fit.em.missing_cells / counts.sum() if fit.em and counts.any() else 0)
    return np.clip(1 - counts / (fit.rows or 1), 0, 1)


def kind_of_case(fit: Fit, request: Request, settings: IntervalSettings) -> tuple[str, float]:
    """The findings that an answer rests on most, up to those that leave few rows, and about how many have them."""
    evidence = request.evidence
    findings = [*evidence.intervened, *evidence.observed]
    findings = Account.of(fit, request, settings).leading if len(findings) > 1 else findings
    subsets = [findings[: 1 + last] for last in range(len(findings))] or [[]]
    rows = matching_rows(fit, request.targets or (), evidence, subsets)
    last = min(int((rows > FEW_CASES).sum()), len(rows) - 1)
    return as_seen(fit, evidence.about(subsets[last].__contains__)).describe(fit.schema), float(rows[last])


def few_rows_cautions(
    fit: Fit, request: Request, values: Floats, sds: Floats, settings: IntervalSettings
) -> tuple[str, ...]:
    """For values that are no better known than few cases would leave them, where few rows have the findings."""
    if not request.evidence.observed and not request.evidence.intervened:
        return ()
    if fit.steps is not None:  # all steps share their rows, so none need have a whole history
        return ()
    if _variance_of_a_case(fit, request, values) >= (FEW_CASES + 1) * (sds**2).sum():
        return ()
    findings, rows = kind_of_case(fit, request, settings)
    if rows > FEW_CASES:
        return ()
    count = "hardly any row has" if rows < 1 else f"about {rows:.0f} {'row has' if rows < 1.5 else 'rows have'}"
    return (f"Few rows decide this answer: {count} {findings}.",)


def _variance_of_a_case(fit: Fit, request: Request, values: Floats) -> float:
    """Of chances; or of a number over all cases, for its mean or a quantile."""
    if request.measure is None or request.measure.bounds == (0, 1) or not request.targets:
        return float((values * (1 - values)).sum())
    grid = fit.schema.variables[request.targets[0]].grid
    return np.ptp(request.measure.bounds) ** 2 / 12 if grid is None else grid.sd**2


def driver_columns(fit: Fit, request: Request, result: int, settings: IntervalSettings) -> dict[str, Any]:
    """A line for what each finding adds, and one for the target before any."""
    account, targets = Account.of(fit, request, settings, result), request.targets or ()
    order, alone = np.argsort(-account.shares, kind="stable"), [*([finding] for finding in account.findings), []]
    return {
        "variable": [", ".join(fit.schema.names[target] for target in targets)] * len(order),
        "given": [as_seen(fit, request.evidence.about(alone[at].__contains__)).describe(fit.schema) for at in order],
        "support": matching_rows(fit, targets, request.evidence, alone)[order].round(1),
        "share": account.shares[order],
        "states": [[] for _ in order],
        "derivatives": [[] for _ in order],
    }
