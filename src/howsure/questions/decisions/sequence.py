"""The order of the decisions, and whether what each is told can be known by then."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from howsure.core.diagram import Diagram
from howsure.core.errors import HowsureError, listing, unknown_name
from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.graph import Graph
from howsure.graphs.separation import reached
from howsure.io.typed.diagram import read_diagram

_MOST_ORDERS = 120
_SAME = 1e-9  # of the largest payoff


def diagram_of(fit: Fit, decisions: Any, payoffs: Any) -> Diagram:
    """The model's own, with any other payoffs; or one that is laid over it."""
    if fit.influence is None:
        if decisions is None:
            raise HowsureError(
                'This model has no decisions of its own. Name them in order, as in decisions={"Test": [], "Treat": '
                '["Result"]} (--decision Test --decision Treat=Result), and give payoffs.'
            )
        return read_diagram(fit.schema, decisions, {} if payoffs is None else payoffs)
    if decisions is not None:
        raise HowsureError("This model has decisions and payoffs of its own. Leave decisions out.")
    if payoffs is None:
        return fit.influence
    return replace(fit.influence, payoffs=read_diagram(fit.schema, {}, payoffs).payoffs)


def in_order(diagram: Diagram, order: Sequence[str]) -> Diagram:
    choices = {choice.name: choice for choice in diagram.choices}
    names = list(map(str, order)) if isinstance(order, list | tuple) else []
    for name in names:
        if name not in choices:
            raise unknown_name("decision", name, choices)
    if sorted(names) != sorted(choices):
        raise HowsureError(f"order (--order) lists each decision once: {listing(choices)}. It was {order!r}.")
    return replace(diagram, choices=tuple(choices[name] for name in names))


def by_arcs(diagram: Diagram, graph: Graph, payoff: Callable[[Diagram], float]) -> Diagram:
    """In an order that the arcs allow. Where they allow several, all must have the same best `payoff`."""
    drawn, decisions = diagram.graph(graph), set(diagram.decisions)
    earlier = {name: reached(drawn.parents(name), drawn.parents) & decisions for name in diagram.decisions}
    first, *others = (in_order(diagram, order) for order in islice(_orders(earlier, ()), _MOST_ORDERS + 1))
    if not others or len({frozenset(choice.knowing) - decisions for choice in diagram.choices}) == 1:
        return first
    best, scale = payoff(first), sum(float(abs(own.amounts).max()) for own in diagram.payoffs)
    rival = next((other for other in others if abs(payoff(other) - best) > _SAME * scale), None)
    if rival is None and len(others) < _MOST_ORDERS:
        return first
    pairs = zip(first.decisions, (rival or others[0]).decisions, strict=True)
    one, other = next(pair for pair in pairs if pair[0] != pair[1])
    raise HowsureError(
        f"The diagram leaves open whether {one!r} or {other!r} is decided first, and the order "
        f"{'changes' if rival else 'may change'} the best payoff. Give it, as in order={list(first.decisions)!r} "
        "(--order, once for each)."
    )


def _orders(earlier: dict[str, set[str]], done: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if len(done) == len(earlier):
        yield done
    for name, before in earlier.items():
        if name not in done and before.issubset(done):
            yield from _orders(earlier, (*done, name))


def require_knowable(fit: Fit, diagram: Diagram, evidence: Evidence) -> None:
    """What a decision can change is not known before it, or it would be read as a sign of what will be chosen."""
    decisions, names = diagram.decisions, fit.schema.names

    def causes(name: str) -> list[str]:
        found = reached([name], lambda own: () if own in decisions else fit.graph.parents(own))
        return [decision for decision in decisions if decision in found]

    learned = " If that arc was learned the wrong way round, fit with tiers (--tiers)." * (fit.search is not None)
    for variable in (*evidence.observed, *evidence.intervened):
        if names[variable] in decisions:
            raise HowsureError(
                f"{names[variable]!r} is a decision, which the plan makes. Leave it out of given and do."
            )
        if variable in evidence.observed and (found := causes(names[variable])):
            raise HowsureError(
                f"The decision {found[0]!r} may change {names[variable]!r}, so that can't be given before the plan "
                f"starts. Leave it out: the plan tells what to do in each situation.{learned}"
            )
    for place, choice in enumerate(diagram.choices):
        for known in choice.knowing:
            if late := [decision for decision in causes(known) if decision in decisions[place:]]:
                raise HowsureError(
                    f"{choice.name!r} can't know {known!r}, which is settled only once {late[0]!r} is decided. "
                    f"Change the order of the decisions, or what {choice.name!r} knows.{learned}"
                )
