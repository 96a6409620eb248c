"""An influence diagram's decisions and payoffs in a model file."""

from typing import Any

import numpy as np

from howsure.core.diagram import Choice, Diagram, Payoff
from howsure.core.limits import MAX_AMOUNT
from howsure.core.network import Layout


def diagram_document(diagram: Diagram) -> dict[str, Any]:
    return {
        "decisions": [{"name": choice.name, "knowing": choice.knowing} for choice in diagram.choices],
        "payoffs": [
            {"name": payoff.name, "parents": payoff.parents, "amounts": payoff.amounts.ravel()}
            for payoff in diagram.payoffs
        ],
    }


def restored_diagram(document: dict[str, Any] | None, layout: Layout) -> Diagram | None:
    if document is None:
        return None
    schema, payoffs = layout.schema, []
    for saved in document["payoffs"]:
        parents = [schema[name] for name in saved["parents"]]
        amounts = np.array(saved["amounts"], np.float64).reshape([len(parent.states) for parent in parents])
        if not (np.abs(amounts) <= MAX_AMOUNT).all() or saved["name"] in schema:
            raise ValueError("a payoff that is no amount, or has a variable's name")
        payoffs.append(Payoff(str(saved["name"]), tuple(parent.name for parent in parents), amounts))
    choices = (
        Choice(schema[saved["name"]], tuple(schema[name].name for name in saved["knowing"]))
        for saved in document["decisions"]
    )
    diagram = Diagram(tuple(choices), tuple(payoffs))
    diagram.graph(layout.graph)  # refuses a cycle
    return diagram
