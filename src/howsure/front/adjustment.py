"""The front door of adjustment sets."""

from collections.abc import Iterable
from itertools import islice

from howsure.core.errors import HowsureError, TooLargeError, listing
from howsure.front.graphs import checked_names
from howsure.front.structure import Structure, as_structure
from howsure.graphs.adjustment import minimal_adjustment_sets
from howsure.model import Model

_MOST_SETS = 10_000


def adjustment_sets(
    graph: Structure, cause: str | Iterable[str], outcome: str | Iterable[str]
) -> list[tuple[str, ...]]:
    """Every minimal set of variables to adjust for, to get the total effect of `cause` on `outcome`, smallest first.

    `[()]` means that nothing needs adjusting for, and `[]` that no set will do. No set holds a latent variable, or a
    model's hidden one.
    """
    diagram = as_structure(graph, confounded=True)[0]
    causes, outcomes = checked_names(diagram, cause), checked_names(diagram, outcome)
    if not causes or not outcomes or causes & outcomes:
        raise HowsureError("Name at least one cause and one outcome, and no variable as both.")
    hidden = graph._fit.hidden if isinstance(graph, Model) else ()
    if unseen := sorted((causes | outcomes) & {*hidden, *diagram.latent}):
        raise HowsureError(f"{listing(unseen)} is not observed, so no adjustment gives its effect. Name another.")
    found = list(islice(minimal_adjustment_sets(diagram, hidden, causes, outcomes), _MOST_SETS + 1))
    if len(found) > _MOST_SETS:
        raise TooLargeError(
            f"There are over {_MOST_SETS:,} minimal sets. Mark as latent the variables that you would not adjust for."
        )
    return sorted((tuple(sorted(names)) for names in found), key=lambda names: (len(names), names))
