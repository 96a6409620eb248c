"""The front door of networks that an expert types in."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.core import checks
from howsure.core.errors import HowsureError, listing, warn
from howsure.core.files import PathLike
from howsure.core.fit import Fit
from howsure.core.limits import MAX_CASES
from howsure.fitting.build import FitAndRows
from howsure.fitting.drafts import with_copies
from howsure.fitting.expert import decision_rows, expert_fit
from howsure.io.toml_file import read_toml
from howsure.io.typed import read_specification
from howsure.io.typed.copies import with_stand_ins
from howsure.io.typed.diagram import parted, typed_diagram
from howsure.model import Model

_MOST_NAMED = 3


def network(
    variables: Mapping[str, Any] | PathLike, *, experience: float | None = None, encoding: str | None = None
) -> Model:
    """A model from an expert's numbers: a dictionary with an entry for each variable, or a TOML file of them.

    An entry has `states` (no and yes by default), and one of:
        probability or table: A row of probabilities by state, or with `parents` a row for each of their states.
        or, and, at_least with of: A gate's inputs.
        noisy_or, noisy_max: What each cause does alone, beside an optional `leak`.
        choices: A decision's actions, with what it is told under `knowing`.
        payoff: An amount for each state of its `parents`. Payoffs add up, and `plan` finds the best decisions.
        like: Another variable, whose very table it shares, with `parents` of its own if need be.

    A parent such as "Wear@-1" lies one step back, and `start` then gives step 0.

    An entry or a row may have its own `experience`, and a probability may have a range, as in
    "2%, between 1% and 5%". A row with neither is taken as exact, and so is every 0 and 1.

    Args:
        experience: The cases that a table row is worth, where it says nothing of its own.
        encoding: The file's encoding, if not UTF-8.
    """
    cases = None if experience is None else checks.positive("experience", experience, MAX_CASES)
    stated = read_toml(variables, encoding) if isinstance(variables, str | os.PathLike) else variables
    parts = parted(stated)
    stated, copies = with_stand_ins(parts.chances)
    if copies.series and (parts.decisions or parts.payoffs):
        raise HowsureError(
            f"A network over time can't hold decisions or payoffs: {listing([*parts.decisions, *parts.payoffs])}. "
            "Make each decision a variable, and give plan the steps to decide, as in decisions={'Service@2': []}."
        )
    tables, rules = read_specification(stated)
    if parts.decisions or parts.payoffs:
        shown = tables.layout.keeping(range(len(rules)))
        tables = replace(tables, influence=typed_diagram(parts, shown.schema, shown.graph))
    fit = expert_fit(tables, cases, rules=rules)
    _tell_of_fixed_rows(fit)
    fit = with_copies(fit, copies)
    return Model(FitAndRows(fit, None))


def _tell_of_fixed_rows(fit: Fit) -> None:
    """A forgotten experience would otherwise pass for certainty."""
    layout = fit.main.layout
    fixed = np.flatnonzero(fit.main.settled & fit.network.open_rows & ~decision_rows(layout, fit.influence))
    if fit.is_uncertain and len(fixed):
        more = f" and {len(fixed) - _MOST_NAMED:,} more" if len(fixed) > _MOST_NAMED else ""
        warn(
            f"No experience or range is given for {', '.join(map(layout.row_name, fixed[:_MOST_NAMED]))}{more}. Such a "
            "row is taken as exact: it adds nothing to an interval, and data does not move it."
        )
