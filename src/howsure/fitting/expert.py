"""The Fit of an expert's network, from a file or typed in, and its full tables for those who need them."""

from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np

from howsure.core.arrays import Flags
from howsure.core.diagram import Diagram
from howsure.core.errors import TooLargeError
from howsure.core.fit import Fit, Member, Prior
from howsure.core.network import Layout, Network
from howsure.inference.summing import summed_out
from howsure.learning.local.expert import ExpertTable


def expert_fit(
    network: Network, experience: float | None, *, otherwise: float | None = None, rules: Sequence[str] = ()
) -> Fit:
    """`experience` goes to the table rows that have none. Those still without weigh `otherwise`, or else are fixed.

    A typed network has `rules`, one for each variable that users see. Its other variables are inner ones.
    """
    layout = network.layout
    inner = len(layout.sizes) - len(rules) if rules else 0
    cases = np.zeros(len(layout.row_sizes)) if network.experience is None else network.experience
    decided = decision_rows(layout, network.influence)
    cases = np.where(cases > 0, cases, experience or 0) * ~decided
    by_variable = np.split(cases, layout.row_offsets[1:-1])
    tables = (
        ExpertTable.of(
            layout.variables(variable),
            network.table(variable),
            own if cases.any() else None,
            None if decided[layout.row_offsets[variable]] else otherwise,
            rule,
        )
        for variable, (own, rule) in enumerate(zip(by_variable, chain(rules, repeat("")), strict=False))
    )
    prior = Prior("mle") if cases.any() else Prior()
    return Fit(Member(layout, tuple(tables)), prior, inner=inner, influence=network.influence)


def decision_rows(layout: Layout, diagram: Diagram | None) -> Flags:
    """The table rows that only stand in for a choice, and so have no experience."""
    return np.isin(layout.row_variables, [layout.schema.index(name) for name in diagram.decisions] if diagram else [])


def is_experts(fit: Fit) -> bool:
    return isinstance(fit.main.locals[0], ExpertTable)


def links(fit: Fit) -> list[int]:
    """The inner variables that hold a probability, and don't just pass on what their parents say."""
    return [own for own in left_to_chance(fit) if own >= len(fit.schema)] if fit.inner else []


def left_to_chance(fit: Fit) -> list[int]:
    return np.unique(fit.main.layout.row_variables[fit.network.open_rows]).tolist()


def listed_rows(fit: Fit) -> Flags:
    """The table rows that users see: all but those that do the logic of gates and noisy-ORs."""
    layout, own = fit.main.layout, len(fit.schema)
    stated = np.array([max(layout.family(variable)) < own for variable in range(len(layout.sizes))])
    return stated[layout.row_variables] | fit.network.open_rows


def full_tables(fit: Fit) -> Network:
    """The network of the fit's own variables, in which a gate or a noisy-OR is one table."""
    return _keeping(fit, range(len(fit.schema)), "That takes a full table for every gate and noisy-OR.")


def without_links(fit: Fit) -> Network:
    """Every inner variable that is left follows from the fit's own, so the likeliest states of all are theirs too."""
    own, noisy = set(range(len(fit.schema))), set(links(fit))
    chains = (fit.main.layout.reached_past(variable, own)[1] for variable in own)
    kept = sorted(own.union(*(inner for inner in chains if noisy.isdisjoint(inner))))
    return _keeping(fit, kept, "The likeliest states of all variables together take a full table for every noisy-OR.")


def _keeping(fit: Fit, kept: Sequence[int], need: str) -> Network:
    if len(kept) == len(fit.main.locals):
        return fit.network
    try:
        return summed_out(fit.network, kept)
    except TooLargeError as error:
        raise TooLargeError(f"{need} {error} Queries and a .howsure file need no such table.") from error
