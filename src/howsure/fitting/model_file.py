"""The `.howsure` file: a fit as a versioned document."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from howsure.core import checks
from howsure.core.conditional import Conditional, Refit
from howsure.core.contradiction import Contradiction
from howsure.core.dataset import ColumnNote, Origin
from howsure.core.errors import HowsureError, TooLargeError
from howsure.core.files import PathLike, as_path, reading, replacing
from howsure.core.fit import PRIORS, DesignRecord, EmRecord, Fit, Member, Prior
from howsure.core.graph import Graph
from howsure.core.local import Local
from howsure.core.network import Layout, Network
from howsure.core.parallel import generator
from howsure.core.schema import Schema, Variable
from howsure.core.sharing import nameless
from howsure.core.steps import Steps, checked_steps
from howsure.fitting.diagram_file import diagram_document, restored_diagram
from howsure.fitting.disclosure import suppressed_pool
from howsure.fitting.saved import format_1, format_2
from howsure.fitting.saved.container import DAMAGED, Document, packed, require_room, unpacked
from howsure.fitting.saved.old_notes import with_range_rounded
from howsure.fitting.saved.records import frozen, layout_of, record, variable_of, with_cells
from howsure.learning.local import stored
from howsure.learning.local.choice import KINDS
from howsure.learning.local.settled import SettledTable, settled
from howsure.learning.regression.model import Regression

VERSION = 3
_FORMAT = "howsure model"
_CONDITIONALS: dict[str, type[Conditional]] = {kind.kind: kind for kind in (Regression, SettledTable)}
_LISTS_OF_WORLDS = ("worlds", "fixed_worlds", "estimate")


def write_model(fit: Fit, path: PathLike) -> None:
    expert, places = fit.prior.expert, dict[Local | Conditional, int]()
    refits = list(dict.fromkeys(refit for name in _LISTS_OF_WORLDS for refit in getattr(fit, name)))

    def member_document(member: Member | Refit) -> Document:
        return {
            "weight": member.weight,
            "own_variables": [_variable_document(added) for added in member.layout.schema.variables[len(fit.schema) :]],
            "parents": member.layout.parents,
            "locals": [places.setdefault(local, len(places)) for local in member.locals],
        }

    def refit_document(refit: Refit) -> Document:
        cells = [
            {"edges": np.searchsorted(whole.grid.edges, part.grid.edges), "trend": part.grid.trend}
            if part.grid and whole.grid
            else None
            for whole, part in zip(fit.schema, refit.layout.schema, strict=False)
        ]
        return member_document(refit) | {"causal": refit.causal, "cells": cells}

    document = {
        "format": _FORMAT,
        "version": VERSION,
        "seed": fit.seed,
        "rows": fit.rows,
        "origin": asdict(fit.origin),
        "prior": {"name": fit.prior.name, "size": fit.prior.size, "expert": expert and _network_document(expert)},
        "search": fit.search and dict(fit.search),
        "em": fit.em and asdict(fit.em),
        "design": fit.design and asdict(fit.design),
        "diagram": fit.diagram and {"arcs": fit.diagram.arcs, "confounded": fit.diagram.confounded},
        "influence": fit.influence and diagram_document(fit.influence),
        "steps": fit.steps and asdict(fit.steps),
        "warnings": fit.warnings,
        "limits": fit.limits,
        "contradictions": [asdict(found) for found in fit.contradictions],
        "variables": [_variable_document(variable) for variable in fit.schema],
        "main": member_document(fit.main),
        "pool": [member_document(member) for member in fit.pool],
        "refits": [refit_document(refit) for refit in refits],
        **{name: [refits.index(refit) for refit in getattr(fit, name)] for name in _LISTS_OF_WORLDS},
        "locals": [{"kind": local.kind} | local.document() for local in places],
    }
    content = packed(document)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def read_model(path: PathLike) -> Fit:
    with reading(path):
        require_room(as_path(path).stat().st_size)
        content = as_path(path).read_bytes()
    try:
        document = unpacked(content)
        if document["format"] != _FORMAT:
            raise ValueError("another format")
        version = checks.whole_number("version", document["version"], 1)
        if version <= VERSION:
            with np.errstate(over="raise", invalid="raise"):
                return _fit(document, version, content)
    except TooLargeError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        AssertionError,
        HowsureError,
        *DAMAGED,
    ) as error:
        raise HowsureError(
            f"{path} is not a whole howsure model: it is cut off, damaged or another kind of file. "
            "Copy it again from its source, or fit the model again."
        ) from error
    raise HowsureError(
        f"{path} was saved by a newer howsure (format {version}; this one reads up to {VERSION}). Upgrade howsure."
    )


def _variable_document(variable: Variable) -> Document:
    document = asdict(variable)
    if variable.grid is not None:
        document["grid"] |= {name: np.array(document["grid"][name]) for name in ("edges", "points", "masses")}
    return document


def _network_document(network: Network) -> Document:
    return {
        "variables": [_variable_document(variable) for variable in network.schema],
        "parents": network.layout.parents,
        "values": network.values,
        "experience": network.experience,
    }


def _network(document: Document) -> Network:
    schema = Schema(tuple(variable_of(variable) for variable in document["variables"]))
    layout = layout_of(schema, document["parents"])
    values = stored.array(document["values"], layout.cells)
    if not np.allclose(layout.row_sums(values), 1):
        raise ValueError("rows that don't sum to 1")
    experience = document.get("experience")
    return Network(layout, values, None if experience is None else stored.array(experience, len(layout.row_sizes)))


def _prior(document: Document) -> Prior:
    name = checks.choice("prior", document["name"], (*PRIORS, "expert"))
    size = checks.positive("size", document["size"]) if name in ("bdeu", "expert") else None
    return Prior(name, size, _network(document["expert"]) if name == "expert" else None)


def _locals(layout: Layout, places: list[int], kinds: Any, saved: list[Document], restored: dict[int, Any]) -> Any:
    """`restored` keeps those that members or steps share."""
    for variable, place in zip(range(len(layout.sizes)), places, strict=True):
        kind = kinds[saved[place]["kind"]]
        if place not in restored:
            restored[place] = kind.restored(layout.variables(variable), saved[place])
        if nameless(restored[place].family) != nameless(layout.variables(variable)):
            raise ValueError("a local model of another family")
    return tuple(restored[place] for place in places)


def _networks(document: Document, schema: Schema) -> dict[str, Any]:
    """The fields of a Fit that hold them."""
    restored: dict[int, Any] = {}

    def parts(member: Document, variables: Iterable[Variable], kinds: Any) -> tuple[Layout, Any, float]:
        layout = layout_of(Schema((*variables, *map(variable_of, member["own_variables"]))), member["parents"])
        found = _locals(layout, member["locals"], kinds, document["locals"], restored)
        return layout, found, checks.positive("weight", member["weight"])

    def refit(member: Document) -> Refit:
        cells = (
            schema.binned
            if not member["causal"]
            else (with_cells(*pair) for pair in zip(schema, member["cells"], strict=True))
        )
        found = Refit(*parts(member, cells, _CONDITIONALS), bool(member["causal"]))
        if {local.lanes for local in found.locals} != {found.lanes} or not found.lanes:
            raise ValueError("families with other worlds")
        return found

    main, *pool = (Member(*parts(member, schema.binned, KINDS)) for member in (document["main"], *document["pool"]))
    refits = list(map(refit, document.get("refits", ())))
    lists = {name: tuple(refits[place] for place in document.get(name, ())) for name in _LISTS_OF_WORLDS}
    if schema.has_grids and not lists["worlds"]:
        raise ValueError("numbers without worlds")
    return {"main": main, "pool": tuple(pool), "numbers": schema if schema.has_grids else None, **lists}


def _contradictions(documents: list[Document], graph: Graph) -> tuple[Contradiction, ...]:
    found = tuple(record(Contradiction, own) for own in documents)
    if Graph([*graph.arcs, *(own.arc for own in found)], graph.variables).variables != graph.variables:
        raise ValueError("an arc between other variables")
    return found


def _diagram(document: Document | None, graph: Graph) -> Graph | None:
    if document is None:
        return None
    diagram = Graph(document["arcs"], graph.variables, confounded=document["confounded"])
    if diagram.variables != graph.variables or not set(diagram.arcs) <= set(graph.arcs):
        raise ValueError("a diagram of another graph")
    return diagram


def _design(document: Document | None) -> DesignRecord | None:
    if document is None:
        return None
    total = document["weight_total"]
    return DesignRecord(
        checks.whole_number("clusters", document["clusters"], 1),
        checks.whole_number("strata", document["strata"], 1),
        checks.positive("freedom", document["freedom"]),
        None if total is None else checks.positive("weight_total", total),
    )


def _old_networks(document: Document, schema: Schema, version: int, content: bytes) -> dict[str, Any]:
    if version == 2 and format_2.needs_conversion(document):
        # Only the old file repeats these draws, so the new one can't be solved for the posteriors behind them.
        return format_2.converted(document, schema, generator(int.from_bytes(hashlib.sha256(content).digest())))
    networks = _networks(document, schema)
    if not document["pools_values"]:  # format 1 took its values from its best graph alone
        networks["estimate"] = (settled(networks["main"]),)
    return networks | {"pool": suppressed_pool(networks["pool"], networks["main"], document["seed"])}


def _fit(document: Document, version: int, content: bytes) -> Fit:
    prior, rows = _prior(document["prior"]), 0 if document["rows"] == 0 else checks.positive("rows", document["rows"])
    schema = Schema(tuple(map(variable_of, (document["network"] if version == 1 else document)["variables"])))
    if version == 1:
        document = format_1.migrated(document, prior, partial(layout_of, schema))
    notes = tuple(record(ColumnNote, note) for note in document["origin"]["notes"])
    if version < VERSION:
        networks, notes = _old_networks(document, schema, version, content), tuple(map(with_range_rounded, notes))
    else:
        networks = _networks(document, schema)
    main = networks["main"]
    return Fit(
        **networks,
        prior=prior,
        rows=rows,
        seed=checks.whole_number("seed", document["seed"]),
        # No frame went in to a loaded model, so its frames come out as polars.
        origin=record(Origin, document["origin"] | {"library": "polars", "notes": notes}),
        search=None if document["search"] is None else frozen(dict(document["search"])),
        em=None if document["em"] is None else record(EmRecord, document["em"]),
        design=_design(document.get("design")),
        warnings=tuple(map(str, document["warnings"])),
        limits=tuple(map(str, document["limits"])),
        contradictions=_contradictions(document.get("contradictions", []), main.layout.graph),
        diagram=_diagram(document.get("diagram"), main.layout.graph),
        influence=restored_diagram(document.get("influence"), main.layout),
        inner=len(main.locals) - len(schema),
        steps=checked_steps(record(Steps, document["steps"]), schema) if document.get("steps") else None,
    )
