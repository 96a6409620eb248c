"""The commands that set one condition against another."""

from collections.abc import Sequence
from functools import reduce
from typing import Annotated, Any

import typer

import howsure as hs
from howsure.cli.flags import Case, Json, ModelPath, Options, assignments, case_flags, sampling_flags
from howsure.cli.interval_flags import interval_flags
from howsure.cli.output import estimate_json, how_found, print_json

Target = Annotated[str, typer.Argument(metavar="TARGET", help="The variable to ask about.")]
States = Annotated[
    list[str] | None,
    typer.Argument(metavar="STATE", help="The outcome: states, or a range such as '>365'; none for the mean."),
]
First = Annotated[list[str], typer.Option("--first", metavar="NAME=STATE", help="The first condition. Repeatable.")]
Second = Annotated[
    list[str] | None, typer.Option("--second", metavar="NAME=STATE", help="The second condition. Repeatable.")
]
Intervene = Annotated[bool, typer.Option("--intervene", help="Set the two conditions by intervention.")]
Among = Annotated[
    list[str] | None,
    typer.Option("--among", metavar="NAME=STATE", help="The group, as observed, whose effect it is. Repeatable."),
]
UpTo = Annotated[
    float | None, typer.Option("--up-to", metavar="NUMBER", help="In a mean, larger numbers count as this horizon.")
]


@case_flags("do")
@sampling_flags()
@interval_flags()
def compare(
    path: ModelPath,
    target: Target,
    first: First,
    states: States = None,
    second: Second = None,
    intervene: Intervene = False,
    among: Among = None,
    up_to: UpTo = None,
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
    sampling: Options,
) -> None:
    """One probability or mean under two conditions: their difference and ratios, with intervals."""
    from howsure.report.text.effects import effect_remarks  # not at the top, which `--help` pays for

    model, evidence, _ = case.loaded(path)
    found = model.compare(
        target,
        outcome_of(model, target, states),
        assignments(model, first),
        assignments(model, second),
        given=evidence,
        intervene=intervene,
        among=assignments(model, among),
        up_to=up_to,
        **interval,
        **sampling,
    )
    if not as_json:
        print(found)
        return
    names = ("first", "second", "difference", "ratio", "odds_ratio")
    numbers = {name: (estimate := getattr(found, name)) and estimate_json(estimate) for name in names}
    defence = {"e_value": found.e_value._asdict(), "unsupported": found.unsupported, "remarks": effect_remarks(found)}
    print_json({"questions": found.questions, **numbers, **defence, **how_found(found, found.first)})


@case_flags("do")
@sampling_flags()
@interval_flags()
def mediation(
    path: ModelPath,
    target: Target,
    first: First,
    through: Annotated[list[str], typer.Option(metavar="NAME", help="A mediator. Repeatable.")],
    states: States = None,
    second: Second = None,
    up_to: UpTo = None,
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
    sampling: Options,
) -> None:
    """An effect, split into the part that passes through some variables and the rest."""
    from howsure.report.text.effects import mediation_remarks

    model, evidence, _ = case.loaded(path)
    outcome, one, other = outcome_of(model, target, states), assignments(model, first), assignments(model, second)
    split = model.mediation(
        target, outcome, one, other, through=through, given=evidence, up_to=up_to, **interval, **sampling
    )
    if not as_json:
        print(split)
        return
    effects = {name: estimate_json(getattr(split, name)) for name in ("direct", "indirect", "total")}
    about = {name: getattr(split, name) for name in ("question", "through", "unsupported", "warnings")}
    how = {"remarks": mediation_remarks(split), "level": split.total.level, "method": split.total.method}
    print_json(effects | about | how)


def outcome_of(model: "hs.Model", target: str, texts: Sequence[str] | None) -> Any:
    """Some of the target's states, or else one range, written '>365', 'time>365' or '100<time<=365'."""
    from howsure.cli.ranges import overlap, typed_range

    variable = model._reaching(target)._schema[target]
    if not texts or all(variable.find(text) is not None for text in texts):
        return texts or None
    written = (target + text if text.lstrip().startswith(tuple("<>≤≥")) else text for text in texts)
    ranges = [found[1] for text in written if (found := typed_range(text, [target]))]
    if len(ranges) < len(texts):
        return texts  # which the model refuses, naming its states
    return reduce(lambda one, other: overlap(target, one, other), ranges)
