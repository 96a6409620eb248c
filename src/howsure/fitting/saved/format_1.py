"""Turning a model file of format 1, which held flat counts for each graph, into one of the present format."""

from collections.abc import Callable
from typing import Any

import numpy as np

from howsure.core.fit import SPANNING, Prior, Tally
from howsure.core.network import Layout
from howsure.learning.local import stored
from howsure.learning.local.choice import plain_table

Document = dict[str, Any]


def migrated(document: Document, prior: Prior, layout_of: Callable[[list[list[int]]], Layout]) -> Document:
    """Its tables stay plain and its values those of its one best graph, so that it answers as it did."""
    tables: list[Document] = []

    def member(tally: Document | None, parents: list[list[int]], values: list[float] | None) -> Document:
        layout, first = layout_of(parents), len(tables)
        given = None if values is None else stored.array(values, layout.cells)
        counts = np.zeros(layout.cells) if tally is None else stored.array(tally["counts"], layout.cells)
        whole = Tally(layout, counts, () if tally is None else stored.completions(tally["completions"], layout.cells))
        if len(whole.completions) not in (0, 2 if prior.name in SPANNING else 1):
            raise ValueError("completed tables for other priors")
        for own in range(len(parents)):
            table = plain_table(
                layout.variables(own), prior, *whole.of(own), None if given is None else layout.table(given, own)
            )
            tables.append({"kind": table.kind} | table.document() | ({"counts": None} if tally is None else {}))
        weight = 1 if tally is None else tally["weight"]
        return {
            "parents": parents,
            "locals": range(first, len(tables)),
            "weight": weight,
            "own_variables": [],
        }

    network = document["network"]
    return document | {
        "main": member(document["tally"], network["parents"], network["values"]),
        "pool": [member(own, own["parents"], None) for own in document["alternatives"]],
        "locals": tables,
        "limits": [],
        "pools_values": not document["alternatives"],
    }
