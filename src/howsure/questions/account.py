"""What an answer from stored worlds rests on: its findings, and the rows that have them."""

from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.intervals.cautions import FEW_CASES
from howsure.intervals.settings import IntervalSettings
from howsure.questions.asking import distributions
from howsure.questions.requests import Request


def as_seen(fit: Fit, evidence: Evidence) -> Evidence:
    """As a crosstab would have it: what is set counts as observed, and an exact number as its bin."""
    exact = {variable: number for variable, number in evidence.numbers if isinstance(number, float)}
    bins = [(variable, fit.schema.variables[variable].index(number)) for variable, number in exact.items()]
    soft = tuple((variable, tuple(weight / max(weights) for weight in weights)) for variable, weights in evidence.soft)
    ranges = tuple(pair for pair in evidence.numbers if pair[0] not in exact)
    return Evidence(tuple(sorted((*evidence.hard, *evidence.do, *bins))), soft, (), ranges)


def matching_rows(fit: Fit, evidences: list[Evidence]) -> Floats:
    """About how many rows have each evidence. A model holds no rows, so these are the numbers that it expects."""
    requests = [Request((), as_seen(fit, evidence)) for evidence in evidences]
    return np.array(
        [
            found.values[0] * fit.rows
            for found in distributions(fit, requests, IntervalSettings(seed=fit.seed), draws=False)
        ]
    )


def few_rows_cautions(fit: Fit, evidence: Evidence, chances: Floats, sds: Floats) -> tuple[str, ...]:
    """For chances that are no better known than few cases would leave them, where few rows have the findings."""
    if not evidence.observed and not evidence.intervened:
        return ()
    if (chances * (1 - chances)).sum() > (FEW_CASES + 1) * (sds**2).sum():
        return ()
    if (rows := matching_rows(fit, [evidence])[0]) > FEW_CASES:
        return ()
    count = "hardly any row has" if rows < 1 else f"about {rows:.0f} {'row has' if rows < 1.5 else 'rows have'}"
    return (f"Few rows decide this answer: {count} {as_seen(fit, evidence).describe(fit.schema)}.",)


def driver_columns(fit: Fit, request: Request, result: int, settings: IntervalSettings) -> dict[str, Any]:
    """A line for the target before any finding, and for what each finding adds to it. Shares are of their variances."""
    evidence = request.evidence
    findings = [*evidence.intervened, *evidence.observed]
    situations = [evidence, Evidence(), *(evidence.about(finding.__ne__) for finding in findings)]
    settings = replace(settings, method="posterior")
    answer, prior, *without = (
        np.hstack(found.groups)[result]
        for found in distributions(fit, [request._replace(evidence=own) for own in situations], settings)
    )
    variances = np.array([np.nanvar(prior), *(np.nanvar(answer - draws) for draws in without)])
    alone = [Evidence(), *(evidence.about(finding.__eq__) for finding in findings)]
    order, name = np.argsort(-variances, kind="stable"), ", ".join(fit.schema.names[at] for at in request.targets or ())
    return {
        "variable": [name] * len(order),
        "given": [alone[place].describe(fit.schema) for place in order],
        "support": matching_rows(fit, alone)[order].round(1),
        "share": variances[order] / (variances.sum() or 1),
        "states": [[] for _ in order],
        "derivatives": [[] for _ in order],
    }
