"""Worlds with a second copy of the variables that are set: for effects among a group, and along some paths only."""

from collections.abc import Sequence
from dataclasses import replace

from howsure.core.conditional import Conditional, Refit
from howsure.core.evidence import Evidence
from howsure.core.graph import Graph
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable
from howsure.graphs.separation import reached
from howsure.questions.requests import Twin


def extended(
    refit: Refit, variables: Sequence[Variable], conditionals: Sequence[Conditional], parents: Sequence[Sequence[int]]
) -> Refit:
    """With further variables. `parents` are those of all, old and new."""
    added = (replace(variable, name=f"\0{len(refit.locals) + place}") for place, variable in enumerate(variables))
    schema = Schema((*refit.layout.schema, *added))
    arcs = [
        (schema.names[parent], name) for name, family in zip(schema.names, parents, strict=True) for parent in family
    ]
    return replace(refit, layout=Layout(schema, Graph(arcs, schema.names)), locals=(*refit.locals, *conditionals))


def with_twin(refit: Refit, evidence: Evidence, twin: Twin) -> tuple[Refit, Evidence]:
    layout, causes = refit.layout, sorted(evidence.intervened)
    copies = {cause: len(refit.locals) + place for place, cause in enumerate(causes)}
    if twin.mediators:
        switched = reached(twin.mediators, lambda variable: () if variable in copies else layout.parents[variable])
    else:  # what is known of a group was seen without the intervention, and so was all that lies above it
        switched = reached(twin.among.observed, layout.parents.__getitem__)
    parents = [
        tuple(copies.get(parent, parent) for parent in family) if variable in switched else family
        for variable, family in enumerate(layout.parents)
    ]
    parents += [tuple(copies.get(parent, parent) for parent in layout.parents[cause]) for cause in causes]
    doubled = extended(
        refit, [layout.schema.variables[at] for at in causes], [refit.locals[at] for at in causes], parents
    )
    return doubled, evidence.amended(twin.among.amended(twin.switched).renumbered(copies))
