"""One request with only some of its findings, for many choices of them."""

from collections.abc import Collection, Sequence

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.fit import Fit
from howsure.core.parallel import on_threads
from howsure.inference.worlds.cases import Cases
from howsure.inference.worlds.findings import Findings
from howsure.intervals.methods import worlds_for
from howsure.intervals.settings import IntervalSettings
from howsure.questions.asking import Distribution, distributions
from howsure.questions.case_by_case import solved_cases
from howsure.questions.in_refits import Effort
from howsure.questions.requests import Request, Shape

Subset = frozenset[int]


def are_settled(fit: Fit, request: Request, settings: IntervalSettings) -> bool:
    """Whether the value is the mean of stored worlds, of which nothing is asked but one variable given findings."""
    is_plain = not request.evidence.intervened and request.twin is None and len(request.targets or ()) == 1
    return is_plain and worlds_for(fit, settings) == fit.believed(settings.fixed_graph)


def with_subsets(
    fit: Fit, request: Request, subsets: Sequence[Subset], settings: IntervalSettings, roughly: Collection[Subset] = ()
) -> dict[Subset, Distribution]:
    """Each subset names the variables whose findings or interventions are kept. Those in `roughly` take less care."""
    subsets, worlds, evidence = list(dict.fromkeys(subsets)), worlds_for(fit, settings), request.evidence
    targets, shape = request.targets or (), Shape.of(fit.schema, request)
    if not are_settled(fit, request, settings):
        requests = [request._replace(evidence=evidence.about(kept.__contains__)) for kept in subsets]
        return dict(zip(subsets, distributions(fit, requests, settings), strict=True))
    is_rough = np.array([kept in roughly for kept in subsets])

    def in_group(number: int) -> Floats:
        refit, schema = worlds[number], worlds[number].layout.schema
        kept = np.array([[variable in subset for subset in subsets] for variable in range(len(schema))])
        cases = Cases.parts_of(Findings.of(schema, evidence, targets), kept)
        effort = Effort.of(fit.rows, settings.seed, number * refit.lanes)
        return shape.folded(schema, solved_cases(refit, cases, targets[0], effort, is_rough)[0])

    found = np.concatenate(list(on_threads(in_group, range(len(worlds)))), axis=1).transpose(2, 0, 1)
    return {
        kept: Distribution(np.nanmean(draws, axis=1), [draws], None).measured(request.measure)
        for kept, draws in zip(subsets, found, strict=True)
    }
