"""The `.howsure` file: a fit as versioned JSON."""

import base64
import json
from dataclasses import asdict
from functools import partial
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from howsure.core import checks
from howsure.core.arrays import Floats
from howsure.core.contradiction import Contradiction
from howsure.core.dataset import ColumnNote, Origin
from howsure.core.errors import HowsureError
from howsure.core.files import PathLike, as_path, reading, write_text
from howsure.core.fit import PRIORS, DesignRecord, EmRecord, Fit, HeldOutCheck, Member, Prior
from howsure.core.graph import Graph
from howsure.core.grid import Grid
from howsure.core.local import Local
from howsure.core.network import Layout, Network
from howsure.core.schema import Schema, Variable
from howsure.core.sharing import nameless
from howsure.core.steps import Steps, checked_steps
from howsure.fitting.diagram_file import diagram_document, restored_diagram
from howsure.fitting.format_1 import migrated
from howsure.learning.local import stored
from howsure.learning.local.choice import KINDS
from howsure.learning.local.surveyed import Surveyed

VERSION = 2
_MOST_SPELT_NUMBERS = 64  # a longer array of fractions is written in base64, at half the size
_FORMAT = "howsure model"
Document = dict[str, Any]
Record = TypeVar("Record")


def write_model(fit: Fit, path: PathLike) -> None:
    expert, places = fit.prior.expert, dict[Local, int]()

    def member_document(member: Member) -> Document:
        return {
            "weight": member.weight,
            "causal": member.causal,
            "own_variables": [asdict(own) for own in member.layout.schema.variables[len(fit.schema) :]],
            "parents": member.layout.parents,
            "locals": [places.setdefault(local, len(places)) for local in member.locals],
        }

    document = {
        "format": _FORMAT,
        "version": VERSION,
        "seed": fit.seed,
        "rows": fit.rows,
        "origin": {key: own for key, own in asdict(fit.origin).items() if key != "static" or own},
        "prior": {"name": fit.prior.name, "size": fit.prior.size, "expert": expert and _network_document(expert)},
        "search": fit.search and dict(fit.search),
        "em": fit.em and asdict(fit.em),
        "design": fit.design and asdict(fit.design),
        "warnings": fit.warnings,
        "limits": fit.limits,
        "contradictions": [asdict(own) for own in fit.contradictions],
        "check": fit.check and asdict(fit.check),
        "pools_values": fit.pools_values,
        **({"steps": asdict(fit.steps)} if fit.steps else {}),
        **({"influence": diagram_document(fit.influence)} if fit.influence else {}),
        "variables": [asdict(variable) for variable in fit.schema],
        "main": member_document(fit.main),
        "pool": [member_document(member) for member in fit.pool],
        "locals": [{"kind": local.kind} | local.document() for local in places],
    }
    if fit.diagram is not None:
        document["diagram"] = {"arcs": fit.diagram.arcs, "confounded": fit.diagram.confounded}
    lines = (f'"{key}": {json.dumps(own, separators=(",", ":"), default=_packed)}' for key, own in document.items())
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read_model(path: PathLike) -> Fit:
    with reading(path):
        content = as_path(path).read_bytes()
    try:
        document = json.loads(content, object_hook=_unpacked)
        if document["format"] != _FORMAT:
            raise ValueError("another format")
        version = checks.whole_number("version", document["version"], 1)
        if version <= VERSION:
            return _fit(document, version)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError, HowsureError) as error:
        raise HowsureError(
            f"{path} is not a whole howsure model: it is cut off, damaged or another kind of file. "
            "Copy it again from its source, or fit the model again."
        ) from error
    raise HowsureError(
        f"{path} was saved by a newer howsure (format {version}; this one reads up to {VERSION}). Upgrade howsure."
    )


def _packed(array: Floats) -> Any:
    if np.abs(array).max(initial=0) < 2**53 and np.array_equal(array, np.round(array)) and array.size:
        return array.astype(np.int64).tolist()
    if 0 < array.size <= _MOST_SPELT_NUMBERS:
        return array.tolist()
    return {"shape": array.shape, "float64": base64.b64encode(array.astype("<f8").tobytes()).decode()}


def _unpacked(document: Document) -> Any:
    if document.keys() != {"shape", "float64"}:
        return document
    return np.frombuffer(base64.b64decode(document["float64"], validate=True), "<f8").reshape(document["shape"])


def _network_document(network: Network) -> Document:
    return {
        "variables": [asdict(variable) for variable in network.schema],
        "parents": network.layout.parents,
        "values": network.values,
        "experience": network.experience,
    }


def _frozen(value: Any) -> Any:
    """JSON's lists back as the tuples that they were."""
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _record(kind: type[Record], document: Document) -> Record:
    fields, hints = _frozen(document), get_type_hints(kind)
    if not all(_is_a(value, hints[name]) for name, value in fields.items()):
        raise TypeError(f"a field of the wrong type in a {kind.__name__}")
    return kind(**fields)


def _is_a(value: object, hint: Any) -> bool:
    outer, inner = get_origin(hint), get_args(hint)
    if outer is tuple:
        return isinstance(value, tuple) and all(_is_a(item, inner[0]) for item in value)
    if outer is not None:
        return value in inner if outer is Literal else any(_is_a(value, own) for own in inner)
    return isinstance(value, int | float if hint in (int, float) else hint)


def _layout(schema: Schema, parents: list[list[int]]) -> Layout:
    arcs = [(schema.names[parent], name) for name, own in zip(schema.names, parents, strict=True) for parent in own]
    return Layout(schema, Graph(arcs, schema.names))


def _variable(document: Document) -> Variable:
    grid = document.get("grid")
    return _record(Variable, document | {"grid": grid and _record(Grid, grid)})


def _network(document: Document) -> Network:
    schema = Schema(tuple(_variable(variable) for variable in document["variables"]))
    layout = _layout(schema, document["parents"])
    values = stored.array(document["values"], layout.cells)
    if not np.allclose(layout.row_sums(values), 1):
        raise ValueError("rows that don't sum to 1")
    experience = document.get("experience")
    return Network(layout, values, None if experience is None else stored.array(experience, len(layout.row_sizes)))


def _prior(document: Document) -> Prior:
    name = checks.choice("prior", document["name"], (*PRIORS, "expert"))
    size = checks.positive("size", document["size"]) if name in ("bdeu", "expert") else None
    return Prior(name, size, _network(document["expert"]) if name == "expert" else None)


def _member(document: Document, schema: Schema, saved: list[Document], restored: dict[int, Local]) -> Member:
    """`restored` keeps the local models that members share."""
    schema = schema if document["causal"] else schema.binned
    if document["own_variables"]:
        schema = Schema((*schema.variables, *map(_variable, document["own_variables"])))
    layout = _layout(schema, document["parents"])
    for variable, place in zip(range(len(schema)), document["locals"], strict=True):
        if place not in restored:
            restored[place] = KINDS[saved[place]["kind"]].restored(layout.variables(variable), saved[place])
        if nameless(restored[place].family) != nameless(layout.variables(variable)):
            raise ValueError("a local model of another family")
    weight = checks.positive("weight", document["weight"])
    return Member(layout, tuple(restored[place] for place in document["locals"]), weight, bool(document["causal"]))


def _contradictions(documents: list[Document], graph: Graph) -> tuple[Contradiction, ...]:
    found = tuple(_record(Contradiction, own) for own in documents)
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


def _design(document: Document | None, members: tuple[Member, ...]) -> DesignRecord | None:
    contrasts = {own.contrasts if isinstance(own, Surveyed) else None for member in members for own in member.locals}
    if len(contrasts) > 1 or (document is None) != (None in contrasts):
        raise ValueError("local models of different designs")
    if document is None:
        return None
    size, total, pairs = len(members[0].locals), document["weight_total"], document["pair_effects"]
    return DesignRecord(
        checks.whole_number("clusters", document["clusters"], 1),
        checks.whole_number("strata", document["strata"], 1),
        checks.positive("freedom", document["freedom"]),
        None if total is None else checks.positive("weight_total", total),
        None if pairs is None else stored.array(pairs, size, size),
    )


def _fit(document: Document, version: int) -> Fit:
    prior = _prior(document["prior"])
    schema = Schema(tuple(map(_variable, (document["network"] if version == 1 else document)["variables"])))
    if version == 1:
        document = migrated(document, prior, partial(_layout, schema))
    notes, restored = tuple(_record(ColumnNote, note) for note in document["origin"]["notes"]), dict[int, Local]()
    main, *pool = (_member(own, schema, document["locals"], restored) for own in (document["main"], *document["pool"]))
    return Fit(
        main=main,
        prior=prior,
        rows=0 if document["rows"] == 0 else checks.positive("rows", document["rows"]),
        seed=checks.whole_number("seed", document["seed"]),
        # No frame went in to a loaded model, so its frames come out as polars.
        origin=_record(Origin, document["origin"] | {"library": "polars", "notes": notes}),
        search=None if document["search"] is None else _frozen(dict(document["search"])),
        pool=tuple(pool),
        check=None if document["check"] is None else _record(HeldOutCheck, document["check"]),
        em=None if document["em"] is None else _record(EmRecord, document["em"]),
        design=_design(document.get("design"), (main, *pool)),
        warnings=tuple(map(str, document["warnings"])),
        limits=tuple(map(str, document["limits"])),
        contradictions=_contradictions(document.get("contradictions", []), main.layout.graph),
        diagram=_diagram(document.get("diagram"), main.layout.graph),
        influence=restored_diagram(document.get("influence"), main.layout),
        inner=len(main.locals) - len(schema),
        steps=checked_steps(_record(Steps, document["steps"]), schema) if document.get("steps") else None,
        pools_values=bool(document["pools_values"]),
    )
