"""The commands that question a model."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

import howsure as hs
from howsure.cli.flags import (
    DoFlag,
    Experience,
    GivenFlag,
    Json,
    ModelPath,
    Options,
    SoftFlag,
    assignments,
    sampling_flags,
)
from howsure.cli.interval_flags import interval_flags
from howsure.cli.output import estimate_json, print_json, tell
from howsure.core.errors import HowsureError, listing, unknown_name
from howsure.report.text import estimate_table, printable

Targets = Annotated[list[str] | None, typer.Argument(metavar="TARGET", help="The variables to ask about.")]


@sampling_flags()
@interval_flags()
def query(
    path: ModelPath,
    targets: Targets = None,
    given: GivenFlag = None,
    soft: SoftFlag = None,
    do: DoFlag = None,
    cuts: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Ask about the ranges between these numbers, not the states.")
    ] = None,
    experience: Experience = None,
    as_json: Json = False,
    *,
    interval: Options,
    sampling: Options,
) -> None:
    """A probability with its interval: of one variable, of several jointly, or with no target of each."""
    model = hs.load(path, experience=experience)
    evidence, forced = assignments(model, given, soft), assignments(model, do)
    if targets or cuts is not None:
        points: Any = None if cuts is None else cuts.split(",")
        answer = model.query(targets or [], evidence, do=forced, cuts=points, **interval, **sampling)
        print_json(_answer_json(answer)) if as_json else print(answer)
        return
    answers = model.marginals(evidence, do=forced, **interval, **sampling)
    warned: dict[str, list[str]] = {}
    for name, answer in answers.items():
        for message in answer.warnings:
            warned.setdefault(message, []).append(name)
    for message, names in warned.items():
        tell(f"Warning on {listing(names, 5)}: {message}")
    if as_json:
        print_json({"answers": {name: _answer_json(answer) for name, answer in answers.items()}})
    else:
        print(*answers.values(), sep="\n\n")


@sampling_flags()
@interval_flags()
def mean(
    path: ModelPath,
    target: Annotated[str, typer.Argument(metavar="TARGET", help="The number to ask about.")],
    given: GivenFlag = None,
    soft: SoftFlag = None,
    do: DoFlag = None,
    experience: Experience = None,
    as_json: Json = False,
    *,
    interval: Options,
    sampling: Options,
) -> None:
    """The mean of a number, with its interval."""
    model = hs.load(path, experience=experience)
    found = model.mean(target, assignments(model, given, soft), do=assignments(model, do), **interval, **sampling)
    if as_json:
        print_json({"question": found.question, **estimate_json(found), **_how_found(found, found)})
    else:
        print(printable(f"{found.question} = {found!r}"), *filter(None, [found.sampling]), sep="\n")


def _answer_json(answer: "hs.Answer") -> dict[str, Any]:
    first = next(iter(answer.values()))
    return {
        "question": answer.question,
        "states": {label: estimate_json(own) for label, own in zip(answer._labels(), answer.values(), strict=True)},
        **_how_found(answer, first),
    }


def _how_found(result: "hs.Answer | hs.Comparison | hs.Mean", estimate: "hs.Estimate") -> dict[str, Any]:
    sampling = None if result.sampling is None else asdict(result.sampling)
    return {"level": estimate.level, "method": estimate.method, "sampling": sampling, "warnings": result.warnings}


@sampling_flags()
@interval_flags()
def compare(
    path: ModelPath,
    target: Annotated[str, typer.Argument(metavar="TARGET", help="The variable to ask about.")],
    first: Annotated[list[str], typer.Option(metavar="NAME=STATE", help="The first condition. Repeatable.")],
    states: Annotated[
        list[str] | None, typer.Argument(metavar="STATE", help="The outcome: one state or several; none for its mean.")
    ] = None,
    second: Annotated[
        list[str] | None, typer.Option(metavar="NAME=STATE", help="The second condition; none by default. Repeatable.")
    ] = None,
    given: GivenFlag = None,
    soft: SoftFlag = None,
    intervene: Annotated[bool, typer.Option("--intervene", help="Set the two conditions by intervention.")] = False,
    experience: Experience = None,
    as_json: Json = False,
    *,
    interval: Options,
    sampling: Options,
) -> None:
    """One probability or mean under two conditions: their difference and ratios, with intervals."""
    model = hs.load(path, experience=experience)
    one, other = assignments(model, first), assignments(model, second)
    found = model.compare(
        target,
        states or None,
        one,
        other,
        given=assignments(model, given, soft),
        intervene=intervene,
        **interval,
        **sampling,
    )
    if not as_json:
        print(found)
        return
    names = ("first", "second", "difference", "ratio", "odds_ratio")
    numbers = {name: (own := getattr(found, name)) and estimate_json(own) for name in names}
    print_json({"questions": found.questions, **numbers, **_how_found(found, found.first)})


@interval_flags(without=("method", "fixed_graph"))
def parameters(
    path: ModelPath,
    variables: Annotated[list[str] | None, typer.Argument(metavar="VARIABLE", help="All by default.")] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="posterior, clt or bootstrap.")] = "posterior",
    experience: Experience = None,
    as_json: Json = False,
    *,
    interval: Options,
) -> None:
    """Every parameter of the model's one graph, with its count and interval."""
    from howsure.report.text.summary import one_graph_note  # not at the top, which `--help` pays for

    model = hs.load(path, experience=experience)
    for name in variables or ():
        if name not in model._schema:
            raise unknown_name("variable", name, model._schema.names)
    every = model.parameters(method=method, **interval).iter_rows(named=True)
    lines = [line for line in every if not variables or line["variable"] in variables]
    if note := one_graph_note(model._fit):
        tell(note)
    if as_json:
        print_json({"parameters": lines})
        return
    level = interval.get("level", hs.Estimate.level)

    def shown(line: Options) -> tuple[list[str], hs.Estimate]:
        cases = (
            "" if line["support"] is None else f"{round(line['count'], 1):,.12g} of {round(line['support'], 1):,.12g}"
        )
        labels = [line["variable"], line["given"], line["state"], cases, "yes" if line["reliable"] else "no"]
        return labels, hs.Estimate(line["value"], line["sd"], line["low"], line["high"], level)

    print(estimate_table(["variable", "given", "state", "cases", "reliable"], map(shown, lines)))


def _comparing(metavar: str, what: str) -> Any:
    return typer.Option(metavar=metavar, help=f"For advice on a comparison. {what} Repeatable.")


@interval_flags(without=("method", "level"))
def enough(
    path: ModelPath,
    targets: Targets = None,
    given: GivenFlag = None,
    soft: SoftFlag = None,
    do: DoFlag = None,
    state: Annotated[list[str] | None, _comparing("STATE", "The outcome, as one state or any of several.")] = None,
    first: Annotated[list[str] | None, _comparing("NAME=STATE", "The first condition.")] = None,
    second: Annotated[list[str] | None, _comparing("NAME=STATE", "The second condition.")] = None,
    intervene: Annotated[bool, typer.Option("--intervene", help="Set the two conditions by intervention.")] = False,
    epsilon: Annotated[float, typer.Option(metavar="ERROR", help="The error allowed.")] = 0.05,
    delta: Annotated[float, typer.Option(metavar="RISK", help="The risk allowed of a larger error.")] = 0.025,
    rule: Annotated[str, typer.Option(metavar="NAME", help="normal, chebyshev or paper.")] = "normal",
    relative: Annotated[bool, typer.Option("--relative", help="Take the error as a share of the answer.")] = False,
    experience: Experience = None,
    as_json: Json = False,
    *,
    interval: Options,
) -> None:
    """Is there enough data: for one answer, for a comparison, or with no target for every parameter?"""
    model = hs.load(path, experience=experience)
    evidence, forced = assignments(model, given, soft), assignments(model, do)
    subject: list[str] | hs.Comparison | None = targets or None
    if state or first or second or intervene:
        if not (first and targets and len(targets) == 1):
            raise HowsureError(
                "Advice on a comparison needs one TARGET and --first, and unless it is of means, --state."
            )
        sides = assignments(model, first), assignments(model, second)
        subject, evidence = model.compare(targets[0], state or None, *sides, given=evidence, intervene=intervene), {}
    advice = model.enough(
        subject, evidence, do=forced, epsilon=epsilon, delta=delta, rule=rule, relative=relative, **interval
    )
    if not as_json:
        print(advice)
        return
    fields = (
        "enough",
        "rows_needed",
        "rows",
        "clusters_needed",
        "clusters",
        "question",
        "epsilon",
        "relative",
        "delta",
        "rule",
        "warnings",
    )
    kinds = {"short": advice.short.to_dicts(), "unseen": advice.unseen.to_dicts()}
    print_json({name: getattr(advice, name) for name in fields} | kinds)
